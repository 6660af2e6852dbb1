"""Findings as a file of tests."""

import ast
import re
import textwrap
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..exercise.code import Unit
from ..exercise.model import Exercise
from ..exercise.signatures import public_names
from ..exercise.syntax import parse, try_parse
from ..grading.results import Finding, MutantResult

_COMMENT_WIDTH = 96
_WORDS_IN_A_NAME = 9


class Proposal(NamedTuple):
    """A test that has not been run yet."""

    name: str
    finding: Finding


def proposals_for(survivors: Sequence[MutantResult]) -> Iterator[Proposal]:
    """One for each distinct script among the survivors' findings."""
    scripts: dict[str, tuple[Finding, MutantResult]] = {}
    for survivor in survivors:
        for finding in survivor.findings:
            if finding.reproduce and try_parse(finding.reproduce):
                scripts.setdefault(finding.reproduce, (finding, survivor))
    uses: Counter[str] = Counter()
    for finding, survivor in scripts.values():
        mistake = finding.name or (survivor.name if survivor.origin == "named" else "")
        title = f"{finding.clause} against {mistake}" if mistake else finding.clause
        words = re.findall(r"[a-z0-9]+", title.lower().replace("'", ""))
        name = "_".join(["test", *words[:_WORDS_IN_A_NAME]])
        uses[name] += 1
        yield Proposal(name if uses[name] == 1 else f"{name}_{uses[name]}", finding)


def _function(proposal: Proposal, catches: Sequence[str], body: Sequence[str]) -> str:
    finding = proposal.finding
    why = f'The clause "{finding.clause}": on {finding.witness.text}, expect {finding.expected}, not {finding.got}.'
    wrapper = textwrap.TextWrapper(
        _COMMENT_WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )
    header = (f"WHY: {why}", "KIND: regression", f"CATCHES: {', '.join(catches)}")
    comments = [f"# {line}" for entry in header for line in wrapper.wrap(entry)]
    return f"def {proposal.name}():\n" + textwrap.indent("\n".join([*comments, *body]), "    ").rstrip()


def _import_name(unit: Unit, imported: Collection[str]) -> str:
    return next((name for name in (unit.module, *unit.aliases) if name in imported), unit.import_name)


def render_tests(
    exercise: Exercise, imported: Collection[str], proposals: Sequence[Proposal], catches: Mapping[str, Sequence[str]]
) -> str:
    """A unit is imported by its name among `imported`, so that the tests run wherever the user's suite does."""
    library_imports: set[str] = set()
    functions = []
    for proposal in proposals:
        lines = proposal.finding.reproduce.split("\n")
        library_imports.update(line for line in lines if line.startswith("import "))
        body = [line for line in lines if not line.startswith("import ")]
        functions.append(_function(proposal, catches.get(proposal.name, ()), body))
    used = {node.id for text in functions for node in ast.walk(parse(text)) if isinstance(node, ast.Name)}
    unit_imports = [
        f"from {_import_name(unit, imported)} import {', '.join(sorted(names))}"
        for unit in exercise.project.units
        if (names := used.intersection(public_names(unit)))
    ]
    docstring = f'"""Tests that close gaps in a suite for {exercise.id}. Each passes on every known right solution."""'
    blocks = [docstring, "\n".join(sorted(library_imports)), "\n".join(unit_imports)]
    head = "\n\n".join(block for block in blocks if block)
    return "\n\n\n".join([head, *functions]) + "\n"
