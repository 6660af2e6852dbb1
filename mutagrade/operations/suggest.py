"""`mutate --suggest`: turns the survivors' witnesses into a few tests, each run before it is offered."""

import ast
import re
import tempfile
import textwrap
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from ..errors import UsageError
from ..exercise.headers import test_files
from ..exercise.imports import imported_names
from ..exercise.model import Exercise, Mutant, Unit
from ..exercise.signatures import public_names
from ..exercise.suites import user_suite
from ..exercise.syntax import parse, read_text, try_parse
from ..files import write_new
from ..grading.kills import cover, judge_mutant
from ..grading.results import Finding, MatrixReport, MutantResult, Status
from .bench import Bench
from .matrix import Request, examiner_of, rejections, right_candidates, select_mutants
from .session import Session

_WIDTH = 96


class _Proposal(NamedTuple):
    name: str
    finding: Finding
    mutant: MutantResult


def _proposals(survivors: Sequence[MutantResult]) -> Iterator[_Proposal]:
    scripts: dict[str, tuple[Finding, MutantResult]] = {}
    for survivor in survivors:
        for finding in survivor.findings:
            if finding.reproduce and try_parse(finding.reproduce):
                scripts.setdefault(finding.reproduce, (finding, survivor))
    uses: Counter[str] = Counter()
    for finding, survivor in scripts.values():
        topic = finding.name or (survivor.name if survivor.origin == "named" else "")
        words = re.findall(r"[a-z0-9]+", f"{finding.clause} {topic and 'against'} {topic}".lower().replace("'", ""))
        name = "_".join(["test", *words[:9]])
        uses[name] += 1
        yield _Proposal(name + f"_{uses[name]}" * (uses[name] > 1), finding, survivor)


def _function(proposal: _Proposal, catches: Sequence[str], body: Sequence[str]) -> str:
    finding = proposal.finding
    why = f'The clause "{finding.clause}": on {finding.witness.text}, expect {finding.expected}, not {finding.got}.'
    comments = [
        line
        for key, text in (("WHY", why), ("KIND", "regression"), ("CATCHES", ", ".join(catches)))
        for line in textwrap.wrap(
            f"{key}: {text}", _WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
    ]
    lines = [*(f"# {comment}" for comment in comments), *body]
    return f"def {proposal.name}():\n" + textwrap.indent("\n".join(lines), "    ") + "\n"


def _import_name(unit: Unit, imported: Collection[str]) -> str:
    return next((name for name in (unit.module, *unit.aliases) if name in imported), unit.import_name)


def _render(
    exercise: Exercise, imported: Collection[str], proposals: Sequence[_Proposal], catches: Mapping[str, Sequence[str]]
) -> str:
    imports: set[str] = set()
    functions = []
    for proposal in proposals:
        lines = proposal.finding.reproduce.split("\n")
        imports.update(line for line in lines if line.startswith("import "))
        body = [line for line in lines if not line.startswith("import ")]
        functions.append(_function(proposal, catches.get(proposal.name, ()), body))
    used = {node.id for text in functions for node in ast.walk(parse(text)) if isinstance(node, ast.Name)}
    own = [
        f"from {_import_name(unit, imported)} import {', '.join(sorted(names))}"
        for unit in exercise.units
        if (names := used.intersection(public_names(unit)))
    ]
    head = [f'"""Tests that close gaps in a suite for {exercise.id}. Each passes on every known right solution."""']
    return (
        "\n\n\n".join(
            [
                "\n\n".join(filter(None, [*head, "\n".join(sorted(imports)), "\n".join(own)])),
                *(f.rstrip() for f in functions),
            ]
        )
        + "\n"
    )


def _suggest(
    session: Session,
    exercise: Exercise,
    imported: Collection[str],
    survivors: Sequence[MutantResult],
    mutants: Mapping[str, Mutant],
) -> tuple[str, dict[str, list[str]]]:
    """A test file, and the survivors that each of its tests kills."""
    proposals = list(_proposals(survivors))
    if not proposals:
        return "", {}
    with tempfile.TemporaryDirectory(prefix="mutagrade-") as folder:
        file = Path(folder, "test_suggested.py")
        file.write_text(_render(exercise, imported, proposals, {}), encoding="utf-8")
        bench = Bench(session, exercise, user_suite(exercise, file))
        passing = bench.passing()
        refusals = session.map(lambda solution: list(rejections(bench, solution, passing)), right_candidates(exercise))
        refused = {rejection.test for found in refusals for rejection in found}
        tests = [test for test in passing if test.name not in refused]

        def killers(survivor: MutantResult) -> tuple[str, ...]:
            mutant = mutants[survivor.id]
            # Its own witnesses first: repeated hangs on the other tests would end the run.
            scripts = {finding.reproduce for finding in survivor.findings}
            own = {proposal.name for proposal in proposals if proposal.finding.reproduce in scripts}
            order = sorted(tests, key=lambda test: test.name not in own)
            row = bench.run_mutant(mutant, order)
            result = judge_mutant(mutant, row, tests)
            # A test that hangs on a bug is a poor one to hand out, unless nothing else shows the bug.
            return tuple(name for name in result.killed_by if result.outcomes[name] == "failed") or result.killed_by

        killed_by = dict(zip((survivor.id for survivor in survivors), session.map(killers, survivors), strict=True))
        bench.close()
    kills = {test.name: [name for name, names in killed_by.items() if test.name in names] for test in tests}
    chosen = {name: kills[name] for name in cover(kills)}
    # Generated ids shift whenever the reference is edited, so a header names them only as a last resort.
    catches = {name: [each for each in ids if mutants[each].origin == "named"] or ids for name, ids in chosen.items()}
    return _render(exercise, imported, [proposal for proposal in proposals if proposal.name in chosen], catches), chosen


def require_test_writer(session: Session, exercise: Exercise) -> None:
    examiner = examiner_of(session, exercise)
    if not (examiner and examiner.writes_tests):
        raise UsageError(f"--suggest needs a probe with as_test(), and {exercise.id} has none. Add one, or use --with.")


def write_suggestions(
    session: Session, exercise: Exercise, request: Request, report: MatrixReport, path: Path
) -> MatrixReport:
    """`report` with the tests that were written to `path`. Without any, there is no file."""
    mutants = {mutant.id: mutant for mutant in select_mutants(session, exercise, request.which)}
    # The new tests import the unit by the name that the suite uses, so they run wherever it does.
    trees = [try_parse(read_text(file)) for file in test_files(request.suite.paths)]
    imported = {name for tree in trees if tree for name in imported_names(tree)}
    text, kills = _suggest(
        session, exercise, imported, [m for m in report.mutants if m.status is Status.SURVIVED], mutants
    )
    if kills:
        write_new(path, text)
    return structs.replace(report, suggested={name: tuple(ids) for name, ids in kills.items()})
