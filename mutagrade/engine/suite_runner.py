"""Runs one suite: on the reference for a baseline, and on candidates within limits that follow from it."""

from collections.abc import Sequence

from msgspec import structs

from .. import timeouts
from ..exercise.code import Candidate, Mutant
from ..exercise.headers import HeaderIndex
from ..exercise.model import Assignment
from ..exercise.project import Project, Suite
from ..grading.baseline import Baseline, Test, describe_tests
from ..outcomes import SuiteRun
from ..runner.protocol import RunTests, SuiteSubject
from ..runner.suites import run_tests
from .servers import start_runner
from .session import Session

_MAX_HANGS = 3


class SuiteRunner:
    def __init__(self, session: Session, project: Project, suite: Suite, assignment: Assignment | None = None) -> None:
        """`assignment` gives weights, and picks the smoke tests among those of dependencies."""
        self._project, self._assignment, self._seed = project, assignment or Assignment(), session.options.seed
        self._runner = start_runner(session, project, SuiteSubject(suite))
        has_course_tests = bool(project.suite.paths) and set(project.suite.paths) <= set(suite.paths)
        self._replays = project.replay_examples and has_course_tests
        seconds = project.limits.reference_seconds if has_course_tests else timeouts.USER_TEST_ON_REFERENCE
        self._reference_budgets = timeouts.reference_budgets(seconds)

    def close(self) -> None:
        self._runner.close()

    def run_reference(self, tests: Sequence[Test] | None, *, record_examples: bool = False) -> SuiteRun:
        """None stands for all that pytest collects."""
        ids = None if tests is None else tuple(test.id for test in tests)
        job = RunTests(self._project.candidate().sources, self._seed, ids, record_examples=record_examples)
        return run_tests(self._runner, job, self._reference_budgets, "reference", _MAX_HANGS)

    def _describe(self, run: SuiteRun) -> tuple[Test, ...]:
        assignment = self._assignment
        return describe_tests(
            run.collected, HeaderIndex().lookup, self._project.suite.paths, assignment.regressions, assignment.weights
        )

    def collect(self) -> Baseline:
        """A baseline in which no test has run yet."""
        run = self.run_reference(())
        return Baseline(self._describe(run), run, is_complete=False)

    def measure(self) -> Baseline:
        chosen = self.collect().tests if self._assignment.regressions else None
        run = self.run_reference(chosen, record_examples=self._replays)
        return Baseline(self._describe(run), run, is_complete=True)

    def budgets(self, baseline: Baseline, least_seconds: float) -> timeouts.SuiteBudgets:
        slow = self._project.limits.slow_tests
        floors = {
            test.id: max([least_seconds, *(seconds for name, seconds in slow.items() if test.answers_to(name))])
            for test in baseline.tests
        }
        return timeouts.candidate_budgets(baseline.run, floors)

    def run(
        self,
        candidate: Candidate,
        baseline: Baseline,
        tests: Sequence[Test],
        budgets: timeouts.SuiteBudgets,
        *,
        first_failure: bool = False,
        shrink: bool = False,
        seed: int | None = None,
    ) -> SuiteRun:
        """With a `seed` of its own, examples are drawn afresh and not replayed."""
        job = RunTests(candidate.sources, self._seed, tuple(test.id for test in tests), first_failure, shrink)
        if seed is None:
            examples = {step: result.examples for step, result in baseline.run.steps.items() if result.examples}
            job = structs.replace(job, examples=examples)
        else:
            job = structs.replace(job, seed=seed)
        return run_tests(self._runner, job, budgets, candidate.name, _MAX_HANGS)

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
        candidate = self._project.candidate(mutant.id, mutant.sources)
        budgets = self.budgets(baseline, timeouts.MUTANT_TEST[mutant.origin])
        return self.run(candidate, baseline, tests, budgets, first_failure=first_failure, seed=seed)

    def run_right_solution(
        self, solution: Candidate, baseline: Baseline, tests: Sequence[Test], seed: int | None = None
    ) -> SuiteRun:
        """Every test gets its turn, however many hang."""
        candidate = self._project.candidate(solution.name, solution.sources)
        budgets = self.budgets(baseline, timeouts.RIGHT_SOLUTION_TEST)
        run = SuiteRun()
        while tests and not run.load_failure:
            run = run.followed_by(self.run(candidate, baseline, tests, budgets, seed=seed))
            unrun = [test for test in tests if test.id not in run.steps]
            if len(unrun) == len(tests):
                break
            tests = unrun
        return run
