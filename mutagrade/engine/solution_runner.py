"""Runs solutions against an exercise's tests and probe, side by side."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import structs

from .. import timeouts
from ..exercise.code import Candidate
from ..exercise.model import Exercise
from ..exercise.suites import with_regressions
from ..grading.baseline import Baseline, Test, own_work_tests, require_loaded, require_proven, require_tests, unproven
from ..grading.findings import Examination
from ..grading.flakiness import flaky_test_error
from ..grading.results import CheckReport, CheckResult
from ..grading.verdict import check_report, lookalikes, tests_of_kind, without_forgery
from ..outcomes import StepOutcome, SuiteRun
from .once import Once, OncePerKey
from .probe_runner import probe_runner_for
from .session import Session
from .steadiness import flaky_on_reference
from .suite_runner import SuiteRunner


class _Tested(NamedTuple):
    tests: list[Test]
    run: SuiteRun
    reference: SuiteRun


class SolutionRunner:
    def __init__(self, session: Session, exercise: Exercise) -> None:
        require_tests(exercise.id, exercise.project.suite.paths)
        self._session, self._exercise = session, exercise
        self._suite = SuiteRunner(session, exercise.project, with_regressions(exercise), exercise.assignment)
        self._probe = probe_runner_for(session, exercise)
        self._baseline = Once(self._suite.measure)
        self._flaky: OncePerKey[str, bool] = OncePerKey()
        self._mutant_failures = Once(self._cached_mutant_failures)

    def close(self) -> None:
        self._suite.close()
        if self._probe:
            self._probe.close()

    def measure_reference(self) -> None:
        """Worth doing before many solutions. One alone does without the costly tests that it passes."""
        baseline, _ = self._session.both(self._baseline.get, self._check_probe)
        require_loaded(self._exercise.id, baseline)
        require_proven(self._exercise.id, baseline.tests, baseline.run, self._exercise.project.limits_table)

    def _check_probe(self) -> None:
        if self._probe:
            self._probe.check_reference()

    def _run_solution(self, candidate: Candidate, baseline: Baseline, tests: Sequence[Test]) -> SuiteRun:
        """Without the reference's timings the limits are a guess. If it proves too low, the candidate runs again."""
        seconds = self._exercise.project.limits.cpu_seconds
        guessed = self._suite.budgets(baseline, seconds)

        def budgets_after(hangs: int) -> timeouts.SuiteBudgets:
            if hangs == 0:
                return guessed
            measured = self._baseline.get()
            return timeouts.budgets_after_hangs(self._suite.budgets(measured, seconds), measured.run, hangs)

        # A probe finds the smallest case far sooner than shrinking would.
        run = self._suite.run_solution(candidate, baseline, tests, budgets_after, shrink=self._probe is None)
        timed_out = [step for step, result in run.steps.items() if result.outcome is StepOutcome.TIMEOUT]
        if timed_out and not baseline.is_complete:
            fair = self._suite.budgets(self._baseline.get(), seconds)
            if fair.for_step(timed_out[0]).exceeds(guessed.for_step(timed_out[0])):
                return self._run_solution(candidate, self._baseline.get(), tests)
        return run

    def _reference_on(self, tests: Sequence[Test], children: int) -> SuiteRun:
        """The reference's results for `tests` at least."""
        if complete := self._baseline.if_computed():
            return complete.run
        shares = [tests[child::children] for child in range(min(children, len(tests)))]
        reference = SuiteRun()
        for run in self._session.map(self._suite.run_reference, shares):
            reference = reference.followed_by(run)
        # A test that fails here may only have missed an earlier one.
        return self._baseline.get().run if unproven(tests, reference) else reference

    def _is_costly(self, test: Test) -> bool:
        is_slow = any(map(test.answers_to, self._exercise.project.limits.slow_tests))
        return (test.is_hypothesis or is_slow) and not test.is_marked

    def _test(self, candidate: Candidate, kind: str | None) -> _Tested:
        """A costly test runs on the reference only if the solution does not pass it."""
        exercise = self._exercise
        baseline = self._baseline.if_computed() or self._suite.collect()
        require_loaded(exercise.id, baseline)
        tests = tests_of_kind(exercise.id, own_work_tests(baseline.tests, exercise, candidate), kind)
        run, reference = self._session.both(
            lambda: without_forgery(self._run_solution(candidate, baseline, tests)),
            lambda: self._reference_on([test for test in tests if not self._is_costly(test)], children=1),
        )
        failed = [test for test in tests if not run.passed(test.id)]
        unchecked = [test for test in failed if test.id not in reference.steps]
        if unchecked:
            reference = reference.followed_by(self._reference_on(unchecked, self._session.options.workers))
        checked = [test for test in tests if test in failed or not self._is_costly(test)]
        require_proven(exercise.id, checked, reference, exercise.project.limits_table)
        for test in failed:
            if test.uses_entropy and self._is_flaky(test, reference):
                raise flaky_test_error(exercise.id, test)
        return _Tested(tests, run, reference)

    def _is_flaky(self, test: Test, reference: SuiteRun) -> bool:
        return self._flaky.get(test.id, lambda: bool(flaky_on_reference(self._session, self._suite, reference, [test])))

    def grade(self, candidate: Candidate, kind: str | None = None) -> CheckReport:
        def examine() -> Examination:
            return self._probe.examine(candidate, wants_notes=True) if self._probe and not kind else Examination()

        tested, examined = self._session.both(lambda: self._test(candidate, kind), examine)
        report = check_report(self._exercise.id, tested.tests, tested.run, tested.reference, examined)
        if self._probe or kind or report.message or report.verdict.result is CheckResult.PASS:
            return report
        resembles = lookalikes(report, self._exercise.known.mutants, self._mutant_failures.get())
        return structs.replace(report, resembles=resembles)

    def _cached_mutant_failures(self) -> dict[str, list[str]]:
        cache = self._session.cache
        key = cache.key(self._exercise, "failures of mutants")
        return cache.fetch_result(self._exercise, key, dict[str, list[str]], self._run_mutants)

    def _run_mutants(self) -> dict[str, list[str]]:
        baseline, mutants = self._baseline.get(), self._exercise.known.mutants
        runs = self._session.map(lambda mutant: self._suite.run_mutant(mutant, baseline, baseline.passing), mutants)
        return {
            mutant.id: [test.name for test in baseline.passing if run.outcome(test.id).is_failure]
            for mutant, run in zip(mutants, runs, strict=True)
        }
