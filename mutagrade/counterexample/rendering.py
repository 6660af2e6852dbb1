"""Writes findings as a file of tests."""

import ast
import itertools
import re
import textwrap
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..probe.protocol import Finding
from ..source.code import Edit, Unit
from ..source.names import bound_names
from ..source.syntax import parse, try_parse
from ..text import count, printable

SIGNATURE = '"""Tests that close gaps in a suite for'
_PINS = """They pin today's behaviour, right or wrong: each expected value is what the code gave when they were written.
Keep those that say what you mean."""
_COMMENT_WIDTH = 96
_WORDS_IN_A_NAME = 9


class Proposal(NamedTuple):
    """A test that has not been run yet."""

    name: str
    finding: Finding


def _title(finding: Finding, mistake: str) -> str:
    if finding.summary:  # The call itself makes the best title.
        call = re.sub(r"^(import [\w.]+; )*", "", finding.witness.text)
        return re.sub(r"\[\]|(?<!\w)\(\)|''|\{\}", " empty ", re.sub(r"-(?=\d)", " minus ", call))
    mistake = finding.name or mistake
    return f"{finding.clause} against {mistake}" if mistake else finding.clause


def proposals_for(findings: Iterable[tuple[Finding, str]]) -> Iterator[Proposal]:
    """Yields a test for each distinct script. Each finding comes with the name of its mistake, if that is known."""
    scripts: dict[str, tuple[Finding, str]] = {}
    for finding, mistake in findings:
        if finding.reproduce and try_parse(finding.reproduce):
            scripts.setdefault(finding.reproduce, (finding, mistake))
    taken: set[str] = set()
    for finding, mistake in scripts.values():
        words = re.findall(r"[a-z0-9]+", _title(finding, mistake).lower().replace("'", ""))
        name = stem = "_".join(["test", *words[:_WORDS_IN_A_NAME]])
        numbers = itertools.count(2)
        while name in taken:
            name = f"{stem}_{next(numbers)}"
        taken.add(name)
        yield Proposal(name, finding)


def _why(finding: Finding) -> str:
    if not finding.summary:
        return (
            f'The clause "{finding.clause}": on {finding.witness.text}, expect {finding.expected}, not {finding.got}.'
        )
    why = f"A known wrong answer: {finding.got}." if finding.got else "Many wrong solutions fail on this input."
    return f"{why} The input is a guess, so check that the task allows it." if finding.is_guess else why


def _comments(why: str, catches: Sequence[str], with_headers: bool) -> list[str]:
    wrapper = textwrap.TextWrapper(
        _COMMENT_WIDTH, subsequent_indent="  " if with_headers else "", break_long_words=False, break_on_hyphens=False
    )
    entries = [why]
    if with_headers:
        entries = [f"WHY: {why}", "KIND: regression", *([f"CATCHES: {', '.join(catches)}"] if catches else [])]
    return [f"# {line}" for entry in entries for line in wrapper.wrap(entry)]


def _file(docstring: str, comments: Mapping[Proposal, Sequence[str]], homes: Mapping[str, str]) -> str:
    library_imports: set[str] = set()
    functions = []
    for proposal, heading in comments.items():
        lines = proposal.finding.reproduce.split("\n")
        library_imports.update(line for line in lines if line.startswith("import "))
        body = [*heading, *(line for line in lines if not line.startswith("import "))]
        functions.append(f"def {proposal.name}():\n" + textwrap.indent("\n".join(body), "    ").rstrip())
    used = {node.id for text in functions for node in ast.walk(parse(text)) if isinstance(node, ast.Name)}
    by_module: dict[str, list[str]] = {}
    for name in sorted(used.intersection(homes)):
        by_module.setdefault(homes[name], []).append(name)
    own_imports = [f"from {module} import {', '.join(names)}" for module, names in sorted(by_module.items())]
    blocks = [docstring, "\n".join(sorted(library_imports)), "\n".join(own_imports)]
    head = "\n\n".join(block for block in blocks if block)
    return "\n\n\n".join([head, *functions]) + "\n"


def _importable(unit: Unit) -> set[str]:
    return {name for name in bound_names(parse(unit.contract or unit.reference).body) if not name.startswith("_")}


def _import_name(unit: Unit, imported: Collection[str]) -> str:
    return next((name for name in (unit.module, *unit.aliases) if name in imported), unit.import_name)


def render_tests(
    title: str,
    units: Sequence[Unit],
    imported: Collection[str],
    proposals: Sequence[Proposal],
    catches: Mapping[str, Sequence[str]],
    *,
    with_headers: bool,
) -> str:
    """A unit is imported by its name among `imported`, so that the tests run wherever the user's suite does."""
    bodies = {
        proposal: _comments(_why(proposal.finding), catches.get(proposal.name, ()), with_headers)
        for proposal in proposals
    }
    homes = {name: _import_name(unit, imported) for unit in units for name in _importable(unit)}
    return _file(f'{SIGNATURE} {title}. Each passes on every known right solution."""', bodies, homes)


def _catches(edits: Sequence[Edit]) -> str:
    lines: dict[str, set[int]] = {}
    for edit in edits:
        lines.setdefault(edit.unit.reference_path, set()).add(edit.line)
    places = "; ".join(f"{file}:{', '.join(map(str, sorted(numbers)))}" for file, numbers in lines.items())
    return printable(f"Kills {count(len(edits), 'mutant')} at {places}.")


def render_pins(name: str, tests: Mapping[Proposal, Sequence[Edit]], homes: Mapping[str, str]) -> str:
    """Returns a project's file of tests. Each comes with the edits that it catches. `homes` has each name's module."""
    title = name if re.fullmatch(r"[\w./, -]{1,50}", name) else "this project"
    comments = {proposal: _comments(_catches(edits), (), False) for proposal, edits in tests.items()}
    return _file(f'{SIGNATURE} {title}.\n\n{_PINS}\n"""', comments, homes)
