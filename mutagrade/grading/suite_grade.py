"""A suite's grade: which of its tests may kill, its score, and whether it passes."""

from collections.abc import Collection, Iterable, Sequence

from msgspec import Struct, structs

from ..errors import ExerciseError
from ..outcomes import IMPORT, StepOutcome, StepResult, SuiteRun
from ..text import one_line
from .baseline import Baseline, Test, require_loaded
from .kills import false_claims, mutation_score, redundant_tests, sole_killers
from .results import MatrixReport, MutantResult, MutantStatus, Rejection
from .verdict import share


class VettedSuite(Struct, frozen=True):
    """A suite after its runs on right code."""

    baseline: Baseline
    rejections: tuple[Rejection, ...]
    is_own: bool  # the exercise's course tests, and not a user's
    flaky: frozenset[str] = frozenset()

    @property
    def usable(self) -> list[Test]:
        """The tests that pass on all right code, every time. No other test can kill."""
        unusable = self.flaky.union(rejection.test for rejection in self.rejections)
        return [test for test in self.baseline.passing if test.name not in unusable]

    def with_flaky(self, names: Collection[str]) -> "VettedSuite":
        """A flaky test that failed on right code is named as flaky, whichever way its runs happened to fall."""
        rejections = tuple(rejection for rejection in self.rejections if rejection.test not in names)
        return structs.replace(self, rejections=rejections, flaky=self.flaky.union(names))


def _rejection(test: Test, solution: str, result: StepResult) -> Rejection:
    return Rejection(test.name, solution, result.with_advice(one_line(result.message)))


def reference_rejections(baseline: Baseline) -> list[Rejection]:
    run = baseline.run
    failed = [test for test in baseline.tests if run.outcome(test.id).is_failure]
    return [_rejection(test, "reference", run.steps[test.id]) for test in failed]


def solution_rejections(solution: str, tests: Iterable[Test], run: SuiteRun) -> list[Rejection]:
    """The tests that fail on a right solution. If the suite does not load on it, they all do."""
    failure = run.load_failure
    if failure and failure.step == IMPORT:
        raise ExerciseError(f"the right solution {solution} does not import: {failure.message}")
    results = [(test, run.steps.get(test.id, failure)) for test in tests]
    return [_rejection(test, solution, result) for test, result in results if result and result.outcome.is_failure]


def why_ungradable(exercise_id: str, suite: VettedSuite) -> str:
    """Empty if the suite can be graded. Raises ExerciseError if the exercise itself is at fault."""
    failure = suite.baseline.run.load_failure
    if suite.is_own or (failure and failure.step == IMPORT):
        require_loaded(exercise_id, suite.baseline)
    if failure:
        return f"the suite does not import: {one_line(failure.message, 400)} {failure.advice}".rstrip()
    if not suite.baseline.tests:
        return "the suite holds no tests. Name files test_*.py and functions test_*."
    if suite.usable:
        return ""
    return f"no test passes on right code{' every time' if suite.flaky else ''}, so none can kill a mutant"


def suite_passes(report: MatrixReport) -> bool:
    """With a threshold, as `mutate` judges; without one, as `matrix` does."""
    survivors = [mutant for mutant in report.mutants if mutant.status.is_gap]
    if report.message:
        return False
    if report.threshold is None:
        is_broken = any(mutant.status is MutantStatus.INVALID and mutant.origin == "named" for mutant in report.mutants)
        return not (survivors or report.false_claims or is_broken)
    spares_required = any(mutant.required for mutant in survivors)
    return report.score >= share(report.threshold, 1) and not spares_required and not report.rejects_right


def matrix_report(
    exercise_id: str, suite: VettedSuite, results: Sequence[MutantResult], *, first_kill: bool, threshold: float | None
) -> MatrixReport:
    tests, usable = suite.baseline.tests, [test.name for test in suite.usable]
    run, message = suite.baseline.run, why_ungradable(exercise_id, suite)
    claims = () if message else false_claims(results, tests, usable, own_suite=suite.is_own, first_kill=first_kill)
    report = MatrixReport(
        id=exercise_id,
        tests=tuple(test.name for test in tests),
        mutants=tuple(results),
        score=mutation_score(results),
        passed=not message,  # a suite that can be graded is judged below
        message=message,
        false_claims=tuple(claims),
        rejects_right=suite.rejections,
        not_run=tuple(
            test.name for test in tests if run.outcome(test.id) is StepOutcome.NOT_RUN or run.excuse(test.id)
        ),
        first_kill=first_kill,
        sole_killers={} if first_kill else sole_killers(results),
        redundant=() if first_kill else redundant_tests(results, usable),
        threshold=threshold,
        flaky=tuple(test.name for test in tests if test.name in suite.flaky),
    )
    return structs.replace(report, passed=report.passed and suite_passes(report))
