"""Takes back the passes that do not hold apart from the tests, and marks the points that cannot be confirmed."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from msgspec import structs

from ..process.outcomes import StepOutcome, StepResult
from ..suite.results import Separation, SuiteRun, Test
from ..text import count, share
from .results import CheckReport, CheckResult, Unconfirmed
from .verdict import decide

_JUDGES_ITSELF = (
    "It passes only because an object of the solution's says so. Return a plain value, as the reference does."
)
_ONLY_BESIDE = "It passes only while the solution shares the tests' process. Apart from them:"
_NOT_BELIEVED = "Its pass cannot be confirmed, and another pass of this solution's has proved false."


def _with_results(run: SuiteRun, results: Iterable[StepResult]) -> SuiteRun:
    return structs.replace(run, steps=run.steps | {result.step: result for result in results})


def without_skipped_subtests(run: SuiteRun, reference: SuiteRun) -> SuiteRun:
    """Fails each test in which the solution skips more subtests than the reference does."""
    usual = {step: result.skipped_subtests for step, result in reference.steps.items()}
    further = {step: each.skipped_subtests - usual.get(step, 0) for step, each in run.steps.items() if each.earned}
    return _with_results(
        run,
        (
            StepResult(step, StepOutcome.FAILED, f"it skips {count(number, 'subtest')} that the reference runs")
            for step, number in further.items()
            if number > 0
        ),
    )


def falling_short(tests: Sequence[Test], run: SuiteRun, apart: SuiteRun, known: Separation) -> list[Test]:
    """Where a mock or chance may be the cause, a test falls short only if an object has tried to judge itself."""
    lower = [test for test in tests if apart.earned(test.id) < run.earned(test.id)]
    return [test for test in lower if test.id not in known.obstacles or apart.account(test.id).has_refused]


def with_refuted(run: SuiteRun, refuted: Sequence[Test], apart: SuiteRun) -> SuiteRun:
    def result(test: str) -> StepResult:
        seen = apart.steps.get(test) or apart.load_failure or StepResult(test, StepOutcome.NOT_RUN, "the run ended")
        message = _JUDGES_ITSELF if apart.account(test).has_refused else f"{_ONLY_BESIDE} {seen.message}"
        return StepResult(test, StepOutcome.FAILED, message, credit=apart.earned(test))

    return _with_results(run, (result(test.id) for test in refuted))


def without_belief(run: SuiteRun, unconfirmed: Collection[str]) -> SuiteRun:
    """A solution that has been caught in one false pass earns no other on its own word."""
    doubted = filter(run.earned, unconfirmed)
    return _with_results(run, (StepResult(test, StepOutcome.FAILED, _NOT_BELIEVED) for test in doubted))


def with_unconfirmed(report: CheckReport, reasons: Mapping[str, str], of_search: str) -> CheckReport:
    """`reasons` are by the names of tests. `of_search` says why the search's own word counts, if it does."""
    counted = [test for test in report.tests if test.counted]
    whole = sum(test.weight for test in counted)
    marks = [
        Unconfirmed(test.name, reasons[test.name], share(test.earned, whole))
        for test in counted
        if test.name in reasons and test.earned
    ]
    if of_search and report.verdict.result is CheckResult.PASS:
        marks.append(Unconfirmed("the probe", of_search, round(1 - decide(report.tests, probe_objects=True).score, 4)))
    return structs.replace(report, unconfirmed=tuple(marks))
