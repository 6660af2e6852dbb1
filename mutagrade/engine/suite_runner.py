"""Runs one suite: on the reference for a baseline, and on candidates within limits that follow from it."""

from collections import Counter
from collections.abc import Callable, Sequence

from msgspec import structs

from .. import timeouts
from ..calls.model import Interface, TestCall
from ..exercise.headers import HeaderIndex
from ..exercise.model import Assignment
from ..exercise.project import Project, Suite
from ..grading.baseline import Baseline, Test, describe_tests, with_deselected_excused
from ..outcomes import SuiteRun
from ..runner.protocol import Reached, RunTests, SuiteSubject
from ..runner.suites import ENDLESS, Patience, failing_statements, record_calls, run_tests, trace_tests
from ..source.code import Candidate, Mutant
from .servers import start_runner
from .session import Session

_THREE_HANGS = Patience(hangs=3)  # the verdict on a mutant or a reference is clear by then


class SuiteRunner:
    def __init__(self, session: Session, project: Project, suite: Suite, assignment: Assignment | None = None) -> None:
        """`assignment` gives weights, and picks among the tests of earlier exercises."""
        self._project, self._assignment, self._seed = project, assignment or Assignment(), session.options.seed
        self._runner = start_runner(session, project, SuiteSubject(suite))
        has_course_tests = bool(project.suite.paths) and set(project.suite.paths) <= set(suite.paths)
        self._replays = project.replay_examples and has_course_tests
        seconds = project.limits.reference_seconds if has_course_tests else timeouts.USER_TEST_ON_REFERENCE
        self._reference_budgets = timeouts.reference_budgets(seconds)

    def close(self) -> None:
        self._runner.close()

    def _run_reference(self, job: RunTests) -> SuiteRun:
        return run_tests(self._runner, job, lambda _: self._reference_budgets, "reference", _THREE_HANGS)

    def _reference_job(self, tests: Sequence[Test] | None, **options: bool) -> RunTests:
        """None stands for all that pytest collects."""
        ids = None if tests is None else tuple(test.id for test in tests)
        return structs.replace(RunTests(self._project.candidate().sources, self._seed, ids), **options)

    def run_reference(self, tests: Sequence[Test]) -> SuiteRun:
        return self._run_reference(self._reference_job(tests))

    def record(self, interface: Interface) -> dict[str, tuple[TestCall, ...]]:
        """The calls of each test, by its id. An earlier exercise's tests are not this exercise's."""
        job = structs.replace(self._reference_job(None), records=interface)
        recorded = record_calls(self._runner, job, timeouts.guessed_budgets(timeouts.RECORDED_TEST, {}))
        return {test: calls for test, calls in recorded.items() if test.startswith(self._project.suite.paths)}

    def _describe(self, run: SuiteRun) -> tuple[Test, ...]:
        assignment = self._assignment
        return describe_tests(
            run.collected, HeaderIndex().lookup, self._project.suite.paths, assignment.regressions, assignment.weights
        )

    def collect(self) -> Baseline:
        """A baseline in which no test has run yet."""
        run = self._run_reference(self._reference_job((), describes=True))
        return Baseline(self._describe(run), run, is_complete=False)

    def measure_cheaply(self) -> Baseline:
        """A baseline without the costly tests."""
        run = self._run_reference(self._reference_job(None, describes=True, skips_costly=True))
        return Baseline(self._describe(run), run, is_complete=False)

    def measure(self) -> Baseline:
        chosen = self.collect().tests if self._assignment.regressions else None
        run = with_deselected_excused(
            self._run_reference(self._reference_job(chosen, describes=True, record_examples=self._replays))
        )
        return Baseline(self._describe(run), run, is_complete=True)

    def budgets(self, baseline: Baseline, least_seconds: float) -> timeouts.SuiteBudgets:
        slow = self._project.limits.slow_tests
        floors = {
            test.id: max([least_seconds, *(seconds for name, seconds in slow.items() if test.answers_to(name))])
            for test in baseline.tests
        }
        return timeouts.candidate_budgets(baseline.run, floors)

    def _job(self, candidate: Candidate, baseline: Baseline, tests: Sequence[Test], seed: int | None) -> RunTests:
        """With a `seed` of its own, examples are drawn afresh and not replayed."""
        sizes = Counter(test.function_id for test in baseline.run.collected)
        job = RunTests(candidate.sources, self._seed, tuple(test.id for test in tests), sizes=dict(sizes))
        if seed is not None:
            return structs.replace(job, seed=seed)
        examples = {step: result.examples for step, result in baseline.run.steps.items() if result.examples}
        return structs.replace(job, examples=examples)

    def reach(self, baseline: Baseline, marked: dict[str, int]) -> Reached | None:
        """Its positions are those of the baseline's tests."""
        job = structs.replace(self._job(self._project.candidate(), baseline, baseline.tests, None), marked=marked)
        return trace_tests(self._runner, job, self.budgets(baseline, timeouts.RIGHT_SOLUTION_TEST))

    def run_solution(
        self,
        solution: Candidate,
        baseline: Baseline | None,
        tests: Sequence[Test] | None,
        budgets_after: Callable[[SuiteRun], timeouts.SuiteBudgets],
        *,
        shrink: bool,
    ) -> SuiteRun:
        """Every test gets its turn; with no baseline, every test that the solution collects.

        `budgets_after` gives the limits after a hang or crash, from the results so far.
        """
        if baseline is None or tests is None:
            job = RunTests(solution.sources, self._seed)
        else:
            job = self._job(solution, baseline, tests, None)
        return run_tests(self._runner, structs.replace(job, shrink=shrink), budgets_after, solution.name, ENDLESS)

    def failing_statements(self, guarded: Candidate) -> tuple[dict[str, dict[int, str]], bool]:
        limit = timeouts.Budget.of(max(timeouts.LOADING, self._project.limits.cpu_seconds))
        return failing_statements(self._runner, RunTests(guarded.sources, self._seed, (), has_guards=True), limit)

    def run_mutant(
        self,
        mutant: Mutant,
        baseline: Baseline,
        tests: Sequence[Test],
        *,
        first_failure: bool = False,
        seed: int | None = None,
    ) -> SuiteRun:
        if mutant.defect:
            return SuiteRun()
        candidate, seconds = self._project.candidate(mutant.id, mutant.sources), self._project.seconds_on(mutant)
        return self.run_wrong_code(candidate, baseline, tests, seconds, first_failure=first_failure, seed=seed)

    def run_wrong_code(
        self,
        candidate: Candidate,
        baseline: Baseline,
        tests: Sequence[Test],
        seconds: float,
        *,
        first_failure: bool = False,
        seed: int | None = None,
    ) -> SuiteRun:
        job = structs.replace(self._job(candidate, baseline, tests, seed), first_failure=first_failure)
        budgets = self.budgets(baseline, seconds)
        return run_tests(self._runner, job, lambda _: budgets, candidate.name, _THREE_HANGS)

    def run_right_solution(
        self, solution: Candidate, baseline: Baseline, tests: Sequence[Test], seed: int | None = None
    ) -> SuiteRun:
        if not tests:
            return SuiteRun()
        job = self._job(self._project.candidate(solution.name, solution.sources), baseline, tests, seed)
        budgets = self.budgets(baseline, timeouts.RIGHT_SOLUTION_TEST)
        return run_tests(self._runner, job, lambda _: budgets, solution.name, ENDLESS)
