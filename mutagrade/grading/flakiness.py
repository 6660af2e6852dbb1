"""A flaky test is one whose outcome varies on the same code. It proves nothing about any code."""

from collections.abc import Iterable, Sequence

from ..errors import ExerciseError
from ..outcomes import StepOutcome, SuiteRun
from .baseline import Test
from .results import MutantResult


def varying(tests: Iterable[Test], runs: Sequence[SuiteRun]) -> set[str]:
    """The names of the tests that pass in one of the runs and fail in another."""
    return {
        test.name
        for test in tests
        if any(run.passed(test.id) for run in runs) and any(run.outcome(test.id).is_failure for run in runs)
    }


def kills_to_confirm(results: Iterable[MutantResult]) -> dict[str, str]:
    """Each test on whose failure alone some mutant's death rests, with the first such mutant."""
    deciding: dict[str, str] = {}
    for result in results:
        if len(result.killed_by) == 1 and result.outcomes[result.killed_by[0]] is StepOutcome.FAILED:
            deciding.setdefault(result.killed_by[0], result.id)
    return deciding


def flaky_test_error(exercise_id: str, test: Test) -> ExerciseError:
    return ExerciseError(
        f"{exercise_id}: {test.name} is flaky: it passes on the reference only some of the time, so its failure "
        "says nothing about the solution. Seed it, or take the clock out of it."
    )


def is_confirmed_kill(test: Test, on_mutant: Sequence[SuiteRun], on_reference: SuiteRun) -> bool:
    """All these runs have the same tests in the same order, since a test may depend on earlier ones."""
    return on_reference.passed(test.id) and all(run.outcome(test.id).is_failure for run in on_mutant)
