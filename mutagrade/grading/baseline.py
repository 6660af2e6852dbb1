"""The tests as the reference collects and runs them. A candidate has no say in which tests there are."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from pathlib import Path

from msgspec import Struct, structs

from ..errors import ExerciseError
from ..exercise.code import Mutant
from ..exercise.headers import Header, without_parameters
from ..exercise.model import Regression
from ..outcomes import IMPORT, CollectedTest, StepOutcome, StepResult, SuiteRun


class Test(Struct, frozen=True):
    id: str
    name: str
    header: Header
    weight: float = 1.0
    randomised: bool = False

    @property
    def function(self) -> str:
        return without_parameters(self.name)

    def answers_to(self, name: str | None) -> bool:
        """By its own name, or by that of its function or class, whatever its parameters."""
        return name in (self.name, self.function, self.header.name, *self.function.split("::"))

    def claims(self, mutant: Mutant) -> bool:
        return self.answers_to(mutant.designated) or mutant.id in self.header.catches


class Baseline(Struct, frozen=True):
    tests: tuple[Test, ...]
    run: SuiteRun
    is_complete: bool  # the reference has run every test, in order

    @property
    def passing(self) -> list[Test]:
        return [test for test in self.tests if self.run.passed(test.id)]


def by_function(tests: Iterable[Test]) -> dict[str, list[Test]]:
    """Each test function, with the tests that its parameters make of it."""
    functions: dict[str, list[Test]] = {}
    for test in tests:
        functions.setdefault(test.function, []).append(test)
    return functions


def _with_distinct_names(tests: Sequence[tuple[Test, Path]]) -> list[Test]:
    """Tests that share a name get their file's name in front, and if need be their folder's."""
    uses = Counter(test.name for test, _ in tests)
    uses_by_file_name = Counter((test.name, file.name) for test, file in tests)
    renamed = []
    for test, file in tests:
        if uses[test.name] > 1:
            place = file.name if uses_by_file_name[test.name, file.name] == 1 else f"{file.parent.name}/{file.name}"
            test = structs.replace(test, name=f"{place}::{test.name}")
        renamed.append(test)
    return renamed


def describe_tests(
    collected: Iterable[CollectedTest],
    header_of: Callable[[str, str], Header],
    own_paths: Sequence[str],
    regressions: Sequence[Regression],
    weights: Mapping[str, float],
) -> tuple[Test, ...]:
    """The tests that count, named and weighted. Of a dependency's suite, only its smoke tests count."""
    kept: list[tuple[Test, Path]] = []
    for each in collected:
        test, file = (
            Test(each.id, each.name, header_of(each.file, each.name), randomised=each.randomised),
            Path(each.file),
        )
        owner = next((regression for regression in regressions if file.is_relative_to(regression.path)), None)
        if owner is None or any(map(file.is_relative_to, own_paths)):
            kept.append((test, file))
        elif any(test.answers_to(smoke.rpartition(".py::")[2]) for smoke in owner.names):
            kept.append((structs.replace(test, name=f"{owner.exercise}::{test.name}"), file))

    def weight(test: Test) -> float:
        return next((weight for name, weight in weights.items() if test.answers_to(name)), 1.0)

    return tuple(_with_distinct_names([(structs.replace(test, weight=weight(test)), file) for test, file in kept]))


def explain_load_failure(step: StepResult, who: str = "the solution") -> str:
    what = f"{who} does not import" if step.step == IMPORT else "the tests cannot run"
    return f"{what}: {step.message} ({step.where})" if step.where else f"{what}: {step.message}"


def require_tests(exercise_id: str, tests: Sized) -> None:
    if not tests:
        raise ExerciseError(f"{exercise_id} has no tests, so there is nothing to grade by.")


def require_loaded(exercise_id: str, baseline: Baseline) -> None:
    """A suite that does not load on the reference is the exercise's fault, never a candidate's."""
    if failure := baseline.run.load_failure:
        fix = " Install it beside mutagrade." if "ModuleNotFoundError" in failure.message else ""
        raise ExerciseError(f"{exercise_id}: {explain_load_failure(failure, 'the reference')}.{fix}")
    require_tests(exercise_id, baseline.tests)


def require_finished(exercise_id: str, tests: Iterable[Test], reference: SuiteRun) -> None:
    """An accident of the reference's must not excuse a test."""
    for test in tests:
        if test.id not in reference.steps or reference.outcome(test.id) in (StepOutcome.TIMEOUT, StepOutcome.CRASHED):
            raise ExerciseError(f"the reference of {exercise_id} does not finish {test.name}. Run `mutagrade verify`.")
