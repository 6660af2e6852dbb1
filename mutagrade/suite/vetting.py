"""Checks whether the tests of a baseline can be relied on, and tells their author what to do if not."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec import structs

from ..errors import ExerciseError
from ..process.outcomes import IMPORT, StepOutcome, StepResult
from ..text import one_line
from .results import Baseline, SuiteRun, Test

_GENERAL_ADVICE = (
    "Mend the test or the reference, or mark the test skip or xfail. "
    "If plain pytest passes it, --no-sandbox shows whether the sandbox is the cause."
)


def with_distinct_names(tests: Sequence[Test]) -> tuple[Test, ...]:
    """Tests that share a name get their file's name in front, and if need be their folder's."""
    uses = Counter(test.name for test in tests)
    uses_by_file_name = Counter((test.name, Path(test.file).name) for test in tests)

    def distinct(test: Test) -> Test:
        file = Path(test.file)
        place = file.name if uses_by_file_name[test.name, file.name] == 1 else f"{file.parent.name}/{file.name}"
        return structs.replace(test, name=f"{place}::{test.name}") if uses[test.name] > 1 else test

    return tuple(map(distinct, tests))


def varying(tests: Iterable[Test], runs: Sequence[SuiteRun]) -> set[str]:
    """Returns the names of the tests that pass in one of the runs and fail in another."""
    return {
        test.name
        for test in tests
        if any(run.passed(test.id) for run in runs) and any(run.outcome(test.id).is_failure for run in runs)
    }


def explain_load_failure(step: StepResult, who: str = "the solution") -> str:
    what = f"{who} does not import" if step.step == IMPORT else "the tests cannot run"
    text = f"{what}: {step.message} ({step.where})" if step.where else f"{what}: {step.message}"
    return f"{text}. {step.advice.rstrip('.')}" if step.advice else text


def require_tests(exercise_id: str, tests: Sequence[object]) -> None:
    if not tests:
        raise ExerciseError(f"{exercise_id} has no tests, so there is nothing to grade by.")


def require_loaded(exercise_id: str, baseline: Baseline) -> None:
    """A suite that does not load on the reference is the exercise's fault, never a candidate's."""
    if failure := baseline.run.load_failure:
        fix = " Install it beside mutagrade." if "ModuleNotFoundError" in failure.message else ""
        raise ExerciseError(f"{exercise_id}: {explain_load_failure(failure, 'the reference')}.{fix}")
    require_tests(exercise_id, baseline.tests)


def with_deselected_excused(run: SuiteRun) -> SuiteRun:
    """A test that the suite's own settings deselect counts if the reference passes it, and is left out if not."""
    excuse = "deselected by pytest's settings"
    failing = [test.id for test in run.collected if test.is_deselected and run.outcome(test.id).is_failure]
    excused = {step: StepResult(step, StepOutcome.NOT_RUN, excuse, excuse=excuse) for step in failing}
    return structs.replace(run, steps=run.steps | excused)


def is_conclusive(tests: Iterable[Test], partial: SuiteRun) -> bool:
    """Returns whether a run of only these tests settles them. One that fails or skips may need an earlier test."""
    return all(partial.passed(test.id) or (test.is_marked and partial.excuse(test.id)) for test in tests)


def _unproven(tests: Iterable[Test], reference: SuiteRun) -> list[Test]:
    """Returns the tests that the reference does not pass, and that their author does not excuse either."""
    return [test for test in tests if not reference.passed(test.id) and not reference.excuse(test.id)]


def _what_went_wrong(test: Test, result: StepResult | None, limits_table: str) -> str:
    if result is None:
        return f"the reference does not finish {test.name}. Run `mutagrade verify`."
    cause = one_line(result.message, 300).rstrip(".")
    if result.outcome is StepOutcome.TIMEOUT:
        return f"the reference does not finish {test.name}: it {cause}. Raise `reference_seconds` in {limits_table}."
    verb = "does not finish" if result.outcome is StepOutcome.CRASHED else "fails"
    return f"the reference {verb} {test.name}: {cause}. {result.advice or _GENERAL_ADVICE}"


def require_proven(exercise_id: str, tests: Iterable[Test], reference: SuiteRun, limits_table: str) -> None:
    """Raises if a test is unproven, since dropping it could pass wrong code, and keeping it fail right code."""
    if broken := _unproven(tests, reference):
        first = _what_went_wrong(broken[0], reference.steps.get(broken[0].id), limits_table)
        others = f" Also not passed: {one_line(', '.join(test.name for test in broken[1:]))}." if broken[1:] else ""
        raise ExerciseError(f"{exercise_id} cannot be graded, as {first}{others}")
