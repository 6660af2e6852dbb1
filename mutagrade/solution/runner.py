"""Runs solutions against an exercise's tests and probe, side by side."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from msgspec import structs

from ..counterexample.findings import Behaviour, Examination
from ..counterexample.probe_search import ProbeSearch
from ..errors import ExerciseError
from ..exercise.cache import cached, cached_each
from ..exercise.judges import Search, assigned_suite, new_search
from ..exercise.model import Exercise
from ..exercise.policy import own_work_tests, require_complete_rubric
from ..once import Once, OncePerKey
from ..process.outcomes import IMPORT
from ..process.session import Session
from ..source.code import Candidate, Mutant
from ..suite.results import Baseline, SuiteRun, Test
from ..suite.vetting import is_conclusive, require_loaded, require_proven, require_tests
from ..suite.worker.protocol import PLAIN, Job
from .confirmation import with_unconfirmed, without_belief, without_skipped_subtests
from .parts import parts_of
from .results import CheckReport, CheckResult
from .verdict import check_report, failed_tests, lookalikes, named, tests_of_kind


class MistakeNamer:
    """Names a mistake after the mutant that behaves the same. The mutants run when a name is first needed."""

    def __init__(self, session: Session, exercise: Exercise, search: Search) -> None:
        self._session, self._exercise, self._search = session, exercise, search
        self._mutants = [mutant for mutant in exercise.known.mutants if not mutant.defect]
        self._behaviours: OncePerKey[tuple[Mutant, ...], dict[str, Behaviour]] = OncePerKey()

    def _run(self, mutants: Sequence[Mutant]) -> list[Behaviour]:
        candidates = [self._exercise.project.candidate(mutant.id, mutant.sources) for mutant in mutants]
        return list(self._session.map(self._search.behaviour, candidates))

    def behaviours(self, mutants: Sequence[Mutant] | None = None) -> dict[str, Behaviour]:
        """Returns how these mutants behave, or else all of them, by their ids."""
        wanted = tuple(self._mutants if mutants is None else mutants)

        def find() -> dict[str, Behaviour]:
            found = cached_each(self._session, self._exercise.without_mutants, wanted, Behaviour, self._run)
            return {mutant.id: behaviour for mutant, behaviour in zip(wanted, found, strict=True)}

        return self._behaviours.get(wanted, find)

    def name(self, examined: Examination) -> Examination:
        """A mutant with the very same answers has the better claim than a rule, and a mere resemblance has not."""
        mutants = [each for each in self._mutants if examined.findings and each.id not in self._search.diagnosed]
        if not (mutants and examined.behaviour.wrong):
            return examined
        alike = named(examined, mutants, self.behaviours(mutants))
        ruled = {finding.pitfall for finding in examined.findings} - {None}
        return examined if ruled and ruled >= {finding.pitfall for finding in alike.findings} - {None} else alike


class _Tested(NamedTuple):
    baseline: Baseline
    tests: list[Test]
    run: SuiteRun
    reference: SuiteRun
    obstacles: tuple[tuple[str, str], ...] = ()  # Each names a test, and says why its pass cannot be confirmed.


class Studied(NamedTuple):
    report: CheckReport
    behaviour: Behaviour
    imports: bool


class SolutionRunner:
    def __init__(self, session: Session, exercise: Exercise) -> None:
        require_tests(exercise.id, exercise.project.suite.paths)
        self._session, self._exercise = session, exercise
        self._suite = assigned_suite(session, exercise)
        self._parts = parts_of(session, exercise, self._suite)
        visible = self._parts[0]  # A student sees what the search finds, so it knows no withheld test.
        self.search = new_search(session, visible.exercise, visible.suite)
        self.namer = MistakeNamer(session, visible.exercise, self.search)
        self._flaky: OncePerKey[str, bool] = OncePerKey()
        self._mutant_failures = Once(self._cached_mutant_failures)
        self.failing_statements = visible.suite.failing_statements

    def close(self) -> None:
        for part in self._parts:
            part.close()
        self.search.close()

    def measure_reference(self) -> None:
        """Measures the whole baseline. That pays off for many solutions, while a single one can skip costly tests."""
        baseline, _ = self._session.both(lambda: self._suite.baseline, self.search.check_reference)
        require_loaded(self._exercise.id, baseline)
        require_proven(self._exercise.id, baseline.tests, baseline.run, self._exercise.project.limits_table)

    def _run_solution(self, candidate: Candidate, baseline: Baseline | None, tests: Sequence[Test] | None) -> SuiteRun:
        return reduce(SuiteRun.followed_by, (part.run(candidate, baseline, tests) for part in self._parts))

    def _confirmed(self, candidate: Candidate, tested: _Tested) -> _Tested:
        run, obstacles = tested.run, dict[str, str]()
        for part in self._parts:
            run, of_part = part.confirm(candidate, tested.baseline, tested.tests, run)
            obstacles |= of_part
        if run.steps != tested.run.steps:
            run = without_belief(run, obstacles)
        names = tuple((test.name, obstacles[test.id]) for test in tested.tests if test.id in obstacles)
        return tested._replace(run=run, obstacles=names)

    def _reference_on(self, tests: Sequence[Test], children: int) -> SuiteRun:
        """Returns a run of the reference that covers at least `tests`."""
        if complete := self._suite.known_baseline:
            return complete.run
        shares = [tests[child::children] for child in range(min(children, len(tests)))]
        reference = SuiteRun()
        for run in self._session.map(self._suite.run_reference, shares):
            reference = reference.followed_by(run)
        return reference if is_conclusive(tests, reference) else self._suite.baseline.run

    def _run_beside_reference(self, candidate: Candidate) -> _Tested:
        """Runs the solution and the reference at once. The solution runs again if it collects different tests."""
        run, baseline = self._session.both(
            lambda: self._run_solution(candidate, None, None), self._suite.measure_cheaply
        )
        require_loaded(self._exercise.id, baseline)
        if run.collected and [test.id for test in run.collected] != [test.id for test in baseline.tests]:
            run = self._run_solution(candidate, baseline, baseline.tests)
        cheap = [test for test in baseline.tests if not test.is_costly]
        return _Tested(
            baseline,
            list(baseline.tests),
            run,
            baseline.run if is_conclusive(cheap, baseline.run) else self._suite.baseline.run,
        )

    def _run_chosen_tests(self, candidate: Candidate, kind: str | None) -> _Tested:
        exercise = self._exercise
        baseline = self._suite.known_baseline or self._suite.collect()
        require_loaded(exercise.id, baseline)
        tests = tests_of_kind(exercise.id, own_work_tests(baseline.tests, exercise, candidate), kind)
        run, reference = self._session.both(
            lambda: self._run_solution(candidate, baseline, tests),
            lambda: self._reference_on([test for test in tests if not test.is_costly], children=1),
        )
        return _Tested(baseline, tests, run, reference)

    def _test(self, candidate: Candidate, kind: str | None) -> _Tested:
        """Unless the baseline is known, a costly test runs on the reference only if the solution does not pass it."""
        exercise = self._exercise
        if kind is not None or exercise.assignment.regressions or self._suite.known_baseline:
            baseline, tests, run, reference, _ = self._run_chosen_tests(candidate, kind)
        else:
            baseline, tests, run, reference, _ = self._run_beside_reference(candidate)
        failed = [test for test in tests if not run.passed(test.id) or run.steps[test.id].skipped_subtests]
        unchecked = [test for test in failed if test.id not in reference.steps]
        if unchecked:
            reference = reference.followed_by(self._reference_on(unchecked, self._session.options.workers))
        checked = [test for test in tests if test in failed or not test.is_costly]
        require_proven(exercise.id, checked, reference, exercise.project.limits_table)
        for test in failed:
            if test.uses_entropy and self._is_flaky(test, reference):
                raise ExerciseError(
                    f"{exercise.id}: {test.name} is flaky: it passes on the reference only some of the time, so its "
                    "failure says nothing about the solution. Seed it, or take the clock out of it."
                )
        return self._confirmed(candidate, _Tested(baseline, tests, without_skipped_subtests(run, reference), reference))

    def _is_flaky(self, test: Test, reference: SuiteRun) -> bool:
        return self._flaky.get(test.id, lambda: bool(self._suite.flaky_among([test], reference)))

    def _test_and_probe(
        self, candidate: Candidate, kind: str | None, tries_guesses: bool
    ) -> tuple[_Tested, Examination]:
        probe = self.search
        if kind:
            return self._test(candidate, kind), Examination()
        if isinstance(probe, ProbeSearch):
            return self._session.both(lambda: self._test(candidate, kind), lambda: probe.examine(candidate))
        # What a derived probe may say, and how long it waits for an answer, depends on the tests.
        if self._suite.known_baseline:
            tested = self._test(candidate, kind)
        else:
            tested, _ = self._session.both(lambda: self._test(candidate, kind), probe.check_reference)
        failed = failed_tests(tested.tests, tested.run, tested.reference)
        return tested, probe.examine_solution(candidate, tested.run, failed, tries_guesses=tries_guesses)

    def study(self, candidate: Candidate, kind: str | None = None, *, tries_guesses: bool = False) -> Studied:
        """With `tries_guesses`, a passing solution is compared with the reference on guessed calls too."""
        tested, examined = self._test_and_probe(candidate, kind, tries_guesses)
        examined = self.namer.name(examined)
        rubric = self._exercise.assignment.rubric
        if kind is None:
            require_complete_rubric(tested.tests, rubric)
        report = check_report(self._exercise.id, tested.tests, tested.run, tested.reference, examined, rubric)
        report = with_unconfirmed(report, dict(tested.obstacles), "" if kind else self.search.why_unconfirmed)
        known = self._exercise.known
        if not (known.can_triage or kind or report.message or report.verdict.result is CheckResult.PASS):
            alike = report.resembles or lookalikes(report, known.mutants, self._mutant_failures.get())
            report = structs.replace(report, resembles=alike)
        return Studied(report, examined.behaviour, imports=not tested.run.outcome(IMPORT).is_failure)

    def _cached_mutant_failures(self) -> dict[str, list[str]]:
        return cached(self._session, self._exercise, "failures of mutants", dict[str, list[str]], self._run_mutants)

    def _run_mutants(self) -> dict[str, list[str]]:
        baseline, mutants = self._suite.baseline, self._exercise.known.mutants
        runs = self._session.map(
            lambda mutant: SuiteRun() if mutant.defect else self._suite.run(PLAIN, Job(first_failure=False), mutant),
            mutants,
        )
        return {
            mutant.id: [test.name for test in baseline.passing if run.outcome(test.id).is_failure]
            for mutant, run in zip(mutants, runs, strict=True)
        }
