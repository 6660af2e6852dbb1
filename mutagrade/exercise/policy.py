"""Which of an exercise's tests count, and for how much."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from msgspec import structs

from ..errors import ExerciseError
from ..source.code import Candidate
from ..suite.results import Test, Visibility, strictest
from .model import Assignment, Exercise, Group

_TABLE = "[[tool.mutagrade.rubric]]"


def counted_tests(own_paths: Sequence[str], assignment: Assignment, collected: Sequence[Test]) -> list[Test]:
    """Returns the tests that count, with their weights. An earlier exercise's count as its regression says."""
    kept: list[Test] = []
    for test in collected:
        file = Path(test.file)
        owner = next(
            (regression for regression in assignment.regressions if file.is_relative_to(regression.path)), None
        )
        if owner is None or any(map(file.is_relative_to, own_paths)):
            kept.append(test)
        elif owner.is_whole or any(test.answers_to(smoke.rpartition(".py::")[2]) for smoke in owner.names):
            kept.append(structs.replace(test, name=f"{owner.exercise}::{test.name}", dependency=owner.exercise))

    has_points = any(test.points is not None for test in kept)

    def weight(test: Test) -> float:
        """As on Gradescope, a test without `@weight` is worth nothing where others have one."""
        usual = test.points or 0.0 if has_points else 1.0
        most_specific_first = (test.name, test.function, test.header.name, *reversed(test.function.split("::")))
        return next((assignment.weights[name] for name in most_specific_first if name in assignment.weights), usual)

    return [structs.replace(test, weight=weight(test)) for test in kept]


def own_work_tests(tests: Sequence[Test], exercise: Exercise, candidate: Candidate) -> list[Test]:
    """Drops the smoke tests of dependencies that are wholly lent, because the reference earns a learner no points."""
    lent_modules = {source.module for source in candidate.sources if source.is_lent}
    dependencies = exercise.assignment.dependencies
    lent = {each.id for each in dependencies if all(unit.module in lent_modules for unit in each.project.units)}
    return [test for test in tests if test.dependency not in lent]


def _names(group: Group, test: Test) -> bool:
    file = PurePath(test.id.partition("::")[0]).name
    names = (file, test.function, *test.function.split("::"))
    is_named = any(test.name == pattern or fnmatchcase(name, pattern) for pattern in group.tests for name in names)
    return is_named or bool(set(group.kinds) & set(test.header.kind))


def group_of(test: Test, rubric: Sequence[Group]) -> Group:
    naming = [group for group in rubric if _names(group, test)]
    for_the_rest = [group for group in rubric if not (group.tests or group.kinds)]
    if not (naming or for_the_rest):
        raise ExerciseError(
            f"{test.name} is in no {_TABLE}. Name it in one, or add a group with no `tests` for the rest."
        )
    return [*naming, *for_the_rest][0]


def visibility_of(test: Test, rubric: Sequence[Group]) -> Visibility:
    return strictest([test.visibility, group_of(test, rubric).visibility]) if rubric else test.visibility


def require_complete_rubric(tests: Sequence[Test], rubric: Sequence[Group]) -> None:
    """Raises ExerciseError unless every test has a group, and every group a test."""
    used = [group_of(test, rubric) for test in tests if rubric]
    if unused := [group.name for group in rubric if group not in used]:
        raise ExerciseError(
            f"the {_TABLE} {unused[0]!r} gets no test. Check its `tests` and `kinds`, and earlier groups."
        )
