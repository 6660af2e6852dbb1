"""Verdicts in an ordinary project: on its suite, on a test that kills, and on each mutant."""

from collections.abc import Sequence
from enum import Enum, auto

from msgspec import structs

from ..errors import ExerciseError
from ..exercise.code import Mutant
from ..outcomes import StepOutcome, SuiteRun
from ..text import count, one_line
from .baseline import Test
from .kills import mutant_result, mutation_score, redundant_tests, sole_killers
from .results import MatrixReport, MutantResult, MutantStatus
from .suite_grade import suite_passes

_SHOWN_FAILURES = 5


class Steadiness(Enum):
    """Of a test, on the code as it is."""

    ALONE = auto()
    IN_ORDER = auto()  # it needs tests that come before it
    FLAKY = auto()


def failures_in(run: SuiteRun) -> list[str]:
    """The loading included."""
    return [step for step, result in run.steps.items() if result.outcome.is_failure]


def _failure_line(run: SuiteRun, step: str, name: str) -> str:
    result = run.steps[step]
    cause = one_line(result.message if result.outcome is StepOutcome.FAILED else f"it {result.message}")
    return "\n  " + " ".join(filter(None, (f"{name}: {cause}", result.where and f"({result.where})", result.advice)))


def require_green(run: SuiteRun) -> None:
    """A test that fails anyway would kill every mutant."""
    if failure := run.load_failure:
        lacks_module = "ModuleNotFoundError" in failure.message
        fix = "Install mutagrade where the project's dependencies are." if lacks_module else "Make `pytest` pass first."
        raise ExerciseError(f"the tests cannot be collected: {one_line(failure.message, 400).rstrip('.')}. {fix}")
    names = {test.id: test.name for test in run.collected}
    if failed := failures_in(run):
        lines = "".join(_failure_line(run, step, names[step]) for step in failed[:_SHOWN_FAILURES])
        raise ExerciseError(
            f"the suite is red, so no mutant was run. Before any change, {count(len(failed), 'test')} failed:{lines}\n"
            "Mend them, mark them skip or xfail, or leave them out with --deselect in PYTEST_ADDOPTS."
        )
    if not any(map(run.passed, names)):
        cause = "every test is skipped or expected to fail" if names else "pytest finds no tests"
        fix = "Name the code first, and then the tests: mutagrade mutate SOURCE TESTS"
        raise ExerciseError(f"{cause}, so nothing can kill a mutant. {fix}")


def never_fails(test: str, runs: Sequence[SuiteRun]) -> bool:
    return all(test in run.steps and not run.outcome(test).is_failure for run in runs)


def always_fails(test: str, runs: Sequence[SuiteRun]) -> bool:
    return all(run.outcome(test).is_failure for run in runs)


def uncovered(mutant: Mutant) -> MutantResult:
    return structs.replace(mutant_result(mutant, SuiteRun(), ()), status=MutantStatus.UNCOVERED)


def judged(mutant: Mutant, run: SuiteRun, ran: Sequence[Test]) -> MutantResult:
    """A mutant with which the tests cannot be collected says nothing about them."""
    result = mutant_result(mutant, run, ran)
    if failure := run.load_failure:
        return structs.replace(result, status=MutantStatus.INVALID, reason=one_line(failure.message))
    return result


def project_report(draft: MatrixReport, results: Sequence[MutantResult]) -> MatrixReport:
    """`draft` has all that does not follow from the results."""
    is_scored = any(result.status is not MutantStatus.INVALID for result in results)
    report = structs.replace(draft, mutants=tuple(results), score=mutation_score(results) if is_scored else 1.0)
    if not draft.first_kill:
        report = structs.replace(
            report, sole_killers=sole_killers(results), redundant=redundant_tests(results, draft.tests)
        )
    return structs.replace(report, passed=not draft.is_unfinished and suite_passes(report))
