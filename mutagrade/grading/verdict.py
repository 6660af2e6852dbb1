"""A solution's verdict: every test that its author does not excuse must report a pass, and the probe must agree."""

import math
from collections.abc import Mapping, Sequence

from msgspec import structs

from ..errors import ExerciseError, HarnessError, UsageError
from ..exercise.model import Group
from ..outcomes import CANARY, COLLECT, StepOutcome, StepResult, SuiteRun
from ..source.code import Mutant
from ..text import count
from .baseline import Test, explain_load_failure
from .findings import Examination
from .naming import label_of
from .results import CheckReport, CheckResult, GradedTest, Verdict
from .rubric import group_scores, with_points


def share(part: float, whole: float) -> float:
    """Rounded down, so that nothing short of the whole ever reads as 1."""
    return math.floor(part / whole * 10_000 + 1e-9) / 10_000 if whole else 0.0


def tests_of_kind(exercise_id: str, tests: Sequence[Test], kind: str | None) -> list[Test]:
    """`kind` is one kind, several with commas between them, or None for all tests."""
    if kind is None:
        return list(tests)
    wanted = {word.strip() for word in kind.split(",")}
    kinds = {word for test in tests for word in test.header.kind}
    if unknown := wanted - kinds:
        known = ", ".join(sorted(kinds)) or "none"
        raise UsageError(f"no test of {exercise_id} has the kind {min(unknown)!r}. Its kinds: {known}.")
    return [test for test in tests if wanted.intersection(test.header.kind)]


def without_forgery(run: SuiteRun) -> SuiteRun:
    """If even the test that cannot pass was reported as passed, no report of a pass is worth anything."""
    if not run.passed(CANARY):
        return run
    return SuiteRun(
        {COLLECT: StepResult(COLLECT, StepOutcome.FAILED, "the solution changes how pytest reports results")}
    )


def _why_unrun(test: Test, run: SuiteRun) -> str:
    if failure := run.load_failure:
        return explain_load_failure(failure)
    if run.collected and all(each.id != test.id for each in run.collected):
        return "pytest does not collect this test on the solution, as it does on the reference"
    return "the run ended before this test"


def _excuse(test: Test, run: SuiteRun, reference: SuiteRun) -> str:
    """A skip may rest on the code under test, as for an optional function. A solution that fails it was not skipped."""
    excuse = reference.excuse(test.id)
    return "" if excuse.startswith("skipped") and run.outcome(test.id) is StepOutcome.FAILED else excuse


def grade_test(test: Test, run: SuiteRun, reference: SuiteRun) -> GradedTest:
    unrun = GradedTest(test.name, StepOutcome.NOT_RUN, why=test.header.why, weight=test.weight)
    if excuse := _excuse(test, run, reference):
        return structs.replace(unrun, message=f"not counted: {excuse}", counted=False)
    result = run.steps.get(test.id)
    if result is None:
        return structs.replace(unrun, message=_why_unrun(test, run))
    message = result.with_advice(result.message)
    return structs.replace(unrun, outcome=result.outcome, message=message, where=result.where, output=result.output)


def failed_tests(tests: Sequence[Test], run: SuiteRun, reference: SuiteRun) -> list[str]:
    """The ids of those that count against the solution."""
    return [test.id for test in tests if not run.passed(test.id) and not _excuse(test, run, reference)]


def decide(tests: Sequence[GradedTest], *, probe_objects: bool) -> Verdict:
    """The score is the weighted share of tests passed.

    If only the probe objects, it counts as one more failed test, so worse code never scores higher.
    """
    weights = [test.weight for test in tests if test.counted]
    earned = [test.weight for test in tests if test.counted and test.outcome is StepOutcome.PASSED]
    if not weights or len(earned) < len(weights):
        return Verdict(CheckResult.FAIL, share(sum(earned), sum(weights)))
    if probe_objects:
        return Verdict(CheckResult.FAIL, share(sum(weights), sum(weights) + min(weights)))
    return Verdict(CheckResult.PASS, 1.0)


def check_report(
    exercise_id: str,
    tests: Sequence[Test],
    run: SuiteRun,
    reference: SuiteRun,
    examined: Examination,
    rubric: Sequence[Group] = (),
) -> CheckReport:
    """The reference has passed or excused every test that the solution did not pass."""
    plain = [structs.replace(grade_test(test, run, reference), call=examined.calls.get(test.id, "")) for test in tests]
    graded = with_points(plain, tests, rubric)
    if not any(test.counted for test in graded):
        raise ExerciseError(
            f"{exercise_id} cannot be graded, as it has no test that is not skipped or expected to fail."
        )
    verdict = decide(graded, probe_objects=bool(examined.findings or examined.load_failure))
    if examined.unsent and verdict.result is CheckResult.PASS:
        raise HarnessError(
            f"{exercise_id}: no verdict, as an answer cannot be compared with the reference's: {examined.unsent}. "
            "Return built-in types, or have the author's observe() convert it."
        )
    notes: tuple[str, ...] = ()
    if excused := [f"{test.name}, {excuse}" for test in tests if (excuse := _excuse(test, run, reference))]:
        notes = (f"{count(len(excused), 'test')} not counted: {'; '.join(excused)}",)

    report = CheckReport(exercise_id, verdict, tests=graded, notes=notes, groups=group_scores(graded, rubric))
    if verdict.result is CheckResult.PASS:
        return structs.replace(report, coverage=examined.coverage, notes=examined.notes + notes, doubts=examined.doubts)
    failure = run.load_failure or examined.load_failure
    message = explain_load_failure(failure) if failure else ""
    return structs.replace(report, message=message, findings=examined.findings, resembles=examined.resembles)


def qualified(report: CheckReport, lent: tuple[str, ...], kind: str | None) -> CheckReport:
    """A verdict is assisted if a reference was lent, and partial if only some kinds of test ran."""
    verdict = structs.replace(report.verdict, assisted=bool(lent), partial=kind is not None)
    return structs.replace(report, verdict=verdict, lent=lent)


def lookalikes(
    report: CheckReport, mutants: Sequence[Mutant], failures: Mapping[str, Sequence[str]]
) -> tuple[str, ...]:
    """The named mutants that fail exactly the tests that the solution fails. `failures` has theirs, by id."""
    failed = {test.name for test in report.tests if test.outcome.is_failure}
    alike = [mutant for mutant in mutants if failed and set(failures[mutant.id]) == failed]
    return tuple(map(label_of, alike))
