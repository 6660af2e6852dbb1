"""Turns witnesses into a few tests, each of which is run before it is offered."""

import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from ..exercise.headers import Header, catalogue
from ..exercise.imports import imported_names
from ..exercise.model import Exercise
from ..exercise.project import Suite
from ..exercise.suites import test_files, user_suite
from ..files import write_atomically, write_new
from ..grading import kills
from ..grading.results import Finding, MutantResult
from ..probe.writing import is_timed
from ..report.suggested_tests import Proposal, proposals_for, render_tests
from ..source.code import Candidate, Mutant, is_generated_id
from ..source.syntax import read_text, try_parse
from .mutant_runner import MatrixRequest, MutantRunner
from .session import Session

Claims = dict[str, list[str]]  # for each written test, the targets that it kills


class Suggestions(NamedTuple):
    text: str  # a file of tests
    kills: dict[str, tuple[str, ...]]  # the targets that each of them kills


class Target(NamedTuple):
    """Wrong code for the tests to catch."""

    candidate: Candidate
    findings: Sequence[Finding]
    seconds: float  # the least time for a test on it


def without_timing_accidents(claims: Claims, proposals: Sequence[Proposal], targets: Mapping[str, Target]) -> Claims:
    """A timed test claims only the code that it is a witness of. Other code may have missed its limit by a hair."""
    scripts = {proposal.name: proposal.finding.reproduce for proposal in proposals}

    def is_witness(test: str, name: str) -> bool:
        return any(finding.reproduce == scripts[test] for finding in targets[name].findings)

    return {
        test: [name for name in names if is_witness(test, name) or not is_timed(scripts[test])]
        for test, names in claims.items()
    }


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

    def _kills(
        self, runner: MutantRunner, proposals: Sequence[Proposal], targets: Collection[Target], *, in_order: bool
    ) -> Claims:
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

    def trial(self, proposals: Sequence[Proposal], targets: Collection[Target], *, in_order: bool = False) -> Claims:
        """Each proposal that passes on all right code, with the names of the targets that it kills."""
        if not proposals:
            return {}
        with self._runner(proposals) as runner:
            return self._kills(runner, proposals, targets, in_order=in_order)

    def choose_alone(self, proposals: Sequence[Proposal], targets: Mapping[str, Target]) -> Claims:
        """A few tests, each with the targets that it kills when no other test has run before it."""
        if not proposals:
            return {}
        with self._runner(proposals) as runner:
            claims, vetted = self._kills(runner, proposals, targets.values(), in_order=False), runner.vetted.get()
            claims = without_timing_accidents(claims, proposals, targets)
            tests = {test.name: test for test in vetted.usable}

            def holds(claim: tuple[str, str]) -> bool:
                test, target = tests[claim[0]], targets[claim[1]]
                run = runner.suite.run_wrong_code(target.candidate, vetted.baseline, [test], target.seconds)
                return run.outcome(test.id).is_failure

            proved: set[str] = set()
            while unproved := set(kills.cover(claims)) - proved:
                pairs = [(test, name) for test in sorted(unproved) for name in claims[test]]
                for (test, name), is_true in zip(pairs, list(self._session.map(holds, pairs)), strict=True):
                    if not is_true:
                        claims[test].remove(name)
                proved |= unproved
        return {test: claims[test] for test in kills.cover(claims)}


def _within_suite(
    session: Session, exercise: Exercise, suite: Suite, file: Path, claims: Claims, targets: Mapping[str, Target]
) -> Claims:
    """The claims that hold when `file`, which has the tests, runs as part of `suite`."""
    whole = suite if file in test_files(suite) else structs.replace(suite, paths=(*suite.paths, str(file)))
    runner = MutantRunner(session, exercise, MatrixRequest(whole, right_solutions=True), probe=None)
    with closing(runner.suite):
        vetted = runner.vetted.get()
        files = {test.id: Path(test.file).resolve() for test in vetted.baseline.run.collected}
        written = {test.header.name: test for test in vetted.usable if files[test.id] == file}

        def killers(name: str) -> list[str]:
            """Without the written tests that make no claim on it, as a few hangs would end the run."""
            claimants = [test for each, test in written.items() if name in claims[each]]
            tests = [test for test in vetted.usable if test in claimants or files[test.id] != file]
            run = runner.suite.run_wrong_code(targets[name].candidate, vetted.baseline, tests, targets[name].seconds)
            return [test.header.name for test in claimants if run.outcome(test.id).is_failure]

        claimed = [name for name in targets if any(name in names for names in claims.values())]
        killed_by = dict(zip(claimed, session.map(killers, claimed), strict=True))
    held = {test: [name for name in names if test in killed_by[name]] for test, names in claims.items()}
    return {test: names for test, names in held.items() if names}


def suggest_tests(
    session: Session, exercise: Exercise, suite: Suite, survivors: Mapping[Mutant, MutantResult], file: Path
) -> dict[str, tuple[str, ...]]:
    """Writes `file` if any test holds, and returns the survivors that each kills, alone and within `suite`."""
    described = [
        (finding, result.name if result.origin == "named" else "")
        for result in survivors.values()
        for finding in result.findings
    ]
    proposals, writer = list(proposals_for(described)), TestWriter(session, exercise, suite)
    targets = {
        mutant.id: Target(
            exercise.project.candidate(mutant.id, mutant.sources), result.findings, exercise.project.seconds_on(mutant)
        )
        for mutant, result in survivors.items()
    }
    # A header names no borrowed mutant, which `verify` would not find. Generated ids shift whenever the reference is
    # edited, so they are a last resort.
    named = {mutant.id for mutant in survivors if mutant.origin == "named" and not mutant.is_borrowed}

    def text(claims: Claims) -> str:
        catches = {
            test: [each for each in names if each in named] or list(filter(is_generated_id, names))
            for test, names in claims.items()
        }
        return writer.text([each for each in proposals if each.name in claims], catches)

    claims = writer.choose_alone(proposals, targets)
    if not claims:
        return {}
    write_new(file, text(claims))
    held: Claims = {}
    try:
        held = _within_suite(session, exercise, suite, file.resolve(), claims, targets)
        write_atomically(file, text(held))
    finally:
        if not held:
            file.unlink()
    return {test: tuple(names) for test, names in held.items()}
