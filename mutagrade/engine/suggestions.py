"""Turns witnesses into a few tests, each of which is run before it is offered."""

import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from .. import timeouts
from ..exercise.code import Candidate, Mutant
from ..exercise.headers import Header, catalogue
from ..exercise.imports import imported_names
from ..exercise.model import Exercise
from ..exercise.project import Suite
from ..exercise.suites import test_files, user_suite
from ..exercise.syntax import read_text, try_parse
from ..grading import kills
from ..grading.results import Finding, MutantResult
from ..report.suggested_tests import Proposal, proposals_for, render_tests
from .mutant_runner import MatrixRequest, MutantRunner
from .session import Session


class Suggestions(NamedTuple):
    text: str  # a file of tests
    kills: dict[str, tuple[str, ...]]  # the targets that each of them kills


class Target(NamedTuple):
    """Wrong code for the tests to catch."""

    candidate: Candidate
    findings: Sequence[Finding]
    seconds: float  # the least time for a test on it


class TestWriter:
    """The tests import the unit as `suite` does, and have headers unless the exercise's own tests do without."""

    __test__ = False  # to pytest

    def __init__(self, session: Session, exercise: Exercise, suite: Suite) -> None:
        self._session, self._exercise = session, exercise
        trees = [try_parse(read_text(file)) for file in test_files(suite)]
        self._imported = {name for tree in trees if tree for name in imported_names(tree)}
        headers = catalogue(test_files(exercise.project.suite))
        self._has_headers = any(header != Header(header.name) for header in headers)

    def text(self, proposals: Sequence[Proposal], catches: Mapping[str, Sequence[str]]) -> str:
        return render_tests(self._exercise, self._imported, proposals, catches, with_headers=self._has_headers)

    @contextmanager
    def _runner(self, proposals: Sequence[Proposal]) -> Iterator[MutantRunner]:
        with tempfile.TemporaryDirectory(prefix="mutagrade-") as folder:
            file = Path(folder, "test_suggested.py")
            file.write_text(self.text(proposals, {}), encoding="utf-8")
            request = MatrixRequest(user_suite(self._exercise.project, file), right_solutions=True)
            runner = MutantRunner(self._session, self._exercise, request, probe=None)
            try:
                yield runner
            finally:
                runner.suite.close()

    def trial(
        self, proposals: Sequence[Proposal], targets: Collection[Target], *, in_order: bool = False
    ) -> dict[str, list[str]]:
        """Each proposal that passes on all right code, with the names of the targets that it kills."""
        if not proposals:
            return {}
        with self._runner(proposals) as runner:
            vetted = runner.vetted.get()

            def killers(target: Target) -> tuple[str, ...]:
                # Its own witnesses first: repeated hangs on the other tests would end the run.
                scripts = () if in_order else {finding.reproduce for finding in target.findings}
                own = {proposal.name for proposal in proposals if proposal.finding.reproduce in scripts}
                order = sorted(vetted.usable, key=lambda test: test.name not in own)
                run = runner.suite.run_wrong_code(target.candidate, vetted.baseline, order, target.seconds)
                return kills.best_killers(kills.mutant_result(Mutant(target.candidate.name, ()), run, vetted.usable))

            names = [target.candidate.name for target in targets]
            killed_by = dict(zip(names, self._session.map(killers, targets), strict=True))
        return {test.name: [name for name in names if test.name in killed_by[name]] for test in vetted.usable}


def suggest_tests(
    session: Session, exercise: Exercise, suite: Suite, survivors: Mapping[Mutant, MutantResult]
) -> Suggestions:
    described = [
        (finding, result.name if result.origin == "named" else "")
        for result in survivors.values()
        for finding in result.findings
    ]
    proposals, writer = list(proposals_for(described)), TestWriter(session, exercise, suite)
    targets = [
        Target(
            exercise.project.candidate(mutant.id, mutant.sources), result.findings, timeouts.MUTANT_TEST[mutant.origin]
        )
        for mutant, result in survivors.items()
    ]
    killed = writer.trial(proposals, targets)
    chosen = {name: tuple(killed[name]) for name in kills.cover(killed)}
    # Generated ids shift whenever the reference is edited, so a header names them only as a last resort.
    named = {mutant.id for mutant in survivors if mutant.origin == "named"}
    catches = {name: [each for each in ids if each in named] or ids for name, ids in chosen.items()}
    return Suggestions(writer.text([each for each in proposals if each.name in chosen], catches), chosen)
