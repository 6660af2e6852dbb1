"""The tests as the reference collects and runs them. A candidate has no say in which tests there are."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from pathlib import Path

from msgspec import Struct, structs

from ..errors import ExerciseError
from ..exercise.headers import Header, without_parameters
from ..exercise.model import Exercise, Regression
from ..outcomes import IMPORT, CollectedTest, StepOutcome, StepResult, SuiteRun
from ..source.code import Candidate, Mutant
from ..text import one_line

_GENERAL_ADVICE = (
    "Mend the test or the reference, or mark the test skip or xfail. "
    "If plain pytest passes it, --no-sandbox shows whether the sandbox is the cause."
)


class Test(Struct, frozen=True):
    id: str
    name: str
    header: Header
    weight: float = 1.0
    dependency: str | None = None  # the earlier exercise whose test this is
    # As in CollectedTest:
    randomised: bool = False
    is_costly: bool = False
    uses_entropy: bool = False
    is_marked: bool = False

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
        return [test for test in self.tests if self.run.passed(test.id) and not self.run.excuse(test.id)]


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
    """The tests that count, named and weighted. Of another exercise's, those that its regression names."""
    kept: list[tuple[Test, Path]] = []
    for each in collected:
        test = Test(
            id=each.id,
            name=each.name,
            header=header_of(each.file, each.name),
            randomised=each.randomised,
            is_costly=each.is_costly,
            uses_entropy=each.uses_entropy,
            is_marked=each.is_marked,
        )
        file = Path(each.file)
        owner = next((regression for regression in regressions if file.is_relative_to(regression.path)), None)
        if owner is None or any(map(file.is_relative_to, own_paths)):
            kept.append((test, file))
        elif owner.is_whole or any(test.answers_to(smoke.rpartition(".py::")[2]) for smoke in owner.names):
            kept.append((structs.replace(test, name=f"{owner.exercise}::{test.name}", dependency=owner.exercise), file))

    def weight(test: Test) -> float:
        most_specific_first = (test.name, test.function, test.header.name, *reversed(test.function.split("::")))
        return next((weights[name] for name in most_specific_first if name in weights), 1.0)

    return tuple(_with_distinct_names([(structs.replace(test, weight=weight(test)), file) for test, file in kept]))


def explain_load_failure(step: StepResult, who: str = "the solution") -> str:
    what = f"{who} does not import" if step.step == IMPORT else "the tests cannot run"
    text = f"{what}: {step.message} ({step.where})" if step.where else f"{what}: {step.message}"
    return f"{text}. {step.advice.rstrip('.')}" if step.advice else text


def require_tests(exercise_id: str, tests: Sized) -> None:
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


def own_work_tests(tests: Sequence[Test], exercise: Exercise, candidate: Candidate) -> list[Test]:
    """Without the smoke tests of dependencies that are wholly lent: the reference earns a learner no points."""
    lent_modules = {source.module for source in candidate.sources if source.is_lent}
    dependencies = exercise.assignment.dependencies
    lent = {each.id for each in dependencies if all(unit.module in lent_modules for unit in each.project.units)}
    return [test for test in tests if test.dependency not in lent]


def is_conclusive(tests: Iterable[Test], partial: SuiteRun) -> bool:
    """Whether a run of only these tests settles them. One that fails or skips itself may have missed an earlier one."""
    return all(partial.passed(test.id) or (test.is_marked and partial.excuse(test.id)) for test in tests)


def _unproven(tests: Iterable[Test], reference: SuiteRun) -> list[Test]:
    """The tests that the reference does not pass, and that their author does not excuse either."""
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
    """Leaving such a test out could pass wrong code, and keeping it would fail right code."""
    if broken := _unproven(tests, reference):
        first = _what_went_wrong(broken[0], reference.steps.get(broken[0].id), limits_table)
        others = f" Also not passed: {one_line(', '.join(test.name for test in broken[1:]))}." if broken[1:] else ""
        raise ExerciseError(f"{exercise_id} cannot be graded, as {first}{others}")
