"""Runs solutions against an exercise's tests and probe, side by side."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import structs

from ..exercise.code import Candidate
from ..exercise.model import Exercise
from ..exercise.suites import with_regressions
from ..grading.baseline import Baseline, Test, require_loaded, require_tests
from ..grading.findings import Examination
from ..grading.results import CheckReport, CheckResult
from ..grading.verdict import check_report, lookalikes, tests_of_kind, without_forgery
from ..outcomes import StepOutcome, SuiteRun
from .once import Once
from .probe_runner import probe_runner_for
from .session import Session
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
        self._mutant_failures = Once(self._cached_mutant_failures)

    def close(self) -> None:
        self._suite.close()
        if self._probe:
            self._probe.close()

    def measure_reference(self) -> None:
        """Worth doing before many solutions. One alone needs the reference only where it does not pass."""
        baseline, _ = self._session.both(self._baseline.get, self._check_probe)
        require_loaded(self._exercise.id, baseline)

    def _check_probe(self) -> None:
        if self._probe:
            self._probe.check_reference()

    def _run_fairly(self, candidate: Candidate, baseline: Baseline, tests: Sequence[Test]) -> SuiteRun:
        """Without the reference's timings the limits are a guess. If it proves too low, the candidate runs again."""
        seconds = self._exercise.project.limits.cpu_seconds
        shrink = self._probe is None  # a probe finds the smallest case far sooner than shrinking would
        guessed = self._suite.budgets(baseline, seconds)
        run = self._suite.run(candidate, baseline, tests, guessed, shrink=shrink)
        timed_out = [step for step, result in run.steps.items() if result.outcome is StepOutcome.TIMEOUT]
        if timed_out and not baseline.is_complete:
            fair = self._suite.budgets(self._baseline.get(), seconds)
            if any(fair.for_step(step).exceeds(guessed.for_step(step)) for step in timed_out):
                return self._suite.run(candidate, baseline, tests, fair, shrink=shrink)
        return run

    def _reference_on(self, tests: Sequence[Test]) -> SuiteRun:
        """The reference's results for `tests` at least."""
        if complete := self._baseline.if_computed():
            return complete.run
        workers = self._session.options.workers
        shares = [tests[worker::workers] for worker in range(min(workers, len(tests)))]
        reference = SuiteRun()
        for run in self._session.map(self._suite.run_reference, shares):
            reference = reference.followed_by(run)
        # A test that fails here may only have missed an earlier one.
        return reference if all(reference.passed(test.id) for test in tests) else self._baseline.get().run

    def _test(self, candidate: Candidate, kind: str | None) -> _Tested:
        baseline = self._baseline.if_computed() or self._suite.collect()
        require_loaded(self._exercise.id, baseline)
        tests = tests_of_kind(self._exercise.id, baseline.tests, kind)
        run = without_forgery(self._run_fairly(candidate, baseline, tests))
        return _Tested(tests, run, self._reference_on([test for test in tests if not run.passed(test.id)]))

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
        return cache.fetch(cache.key(self._exercise, "failures of mutants"), dict[str, list[str]], self._run_mutants)

    def _run_mutants(self) -> dict[str, list[str]]:
        baseline, mutants = self._baseline.get(), self._exercise.known.mutants
        runs = self._session.map(lambda mutant: self._suite.run_mutant(mutant, baseline, baseline.passing), mutants)
        return {
            mutant.id: [test.name for test in baseline.passing if run.outcome(test.id).is_failure]
            for mutant, run in zip(mutants, runs, strict=True)
        }
