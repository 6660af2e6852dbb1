"""Points by group of tests."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import PurePath

from msgspec import structs

from ..errors import ExerciseError
from ..exercise.model import Group
from ..outcomes import StepOutcome
from .baseline import Test
from .results import GradedTest, GroupScore

_TABLE = "[[tool.mutagrade.rubric]]"


def _names(group: Group, test: Test) -> bool:
    file = PurePath(test.id.partition("::")[0]).name
    names = (file, test.function, *test.function.split("::"))
    is_named = any(test.name == pattern or fnmatchcase(name, pattern) for pattern in group.tests for name in names)
    return is_named or bool(set(group.kinds) & set(test.header.kind))


def _group_of(test: Test, rubric: Sequence[Group]) -> Group:
    naming = [group for group in rubric if _names(group, test)]
    for_the_rest = [group for group in rubric if not (group.tests or group.kinds)]
    if not (naming or for_the_rest):
        raise ExerciseError(
            f"{test.name} is in no {_TABLE}. Name it in one, or add a group with no `tests` for the rest."
        )
    return [*naming, *for_the_rest][0]


def require_whole(tests: Sequence[Test], rubric: Sequence[Group]) -> None:
    """Raises ExerciseError unless every test has a group, and every group a test."""
    used = [_group_of(test, rubric) for test in tests if rubric]
    if unused := [group.name for group in rubric if group not in used]:
        raise ExerciseError(
            f"the {_TABLE} {unused[0]!r} gets no test. Check its `tests` and `kinds`, and earlier groups."
        )


def with_points(graded: Sequence[GradedTest], tests: Sequence[Test], rubric: Sequence[Group]) -> tuple[GradedTest, ...]:
    """A group's points are shared among its counted tests, by their weights."""
    if not rubric:
        return tuple(graded)
    groups = {test.name: _group_of(test, rubric) for test in tests}
    members = [(each, groups[each.name]) for each in graded]
    totals = {group: sum(each.weight for each, own in members if own == group and each.counted) for group in rubric}
    return tuple(
        structs.replace(
            each,
            weight=group.points * each.weight / totals[group] if each.counted else 0,
            group=group.name,
            visibility=group.visibility,
        )
        for each, group in members
    )


def group_scores(graded: Sequence[GradedTest], rubric: Sequence[Group]) -> tuple[GroupScore, ...]:
    """Without a group of which no test counts."""
    scores = []
    for group in rubric:
        if members := [test for test in graded if test.group == group.name and test.counted]:
            earned = sum(test.weight for test in members if test.outcome is StepOutcome.PASSED)
            scores.append(GroupScore(group.name, round(earned, 4), group.points, group.visibility))
    return tuple(scores)
