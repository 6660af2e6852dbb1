import pytest
from builders import FAILED, NOT_RUN, PASSED, SKIPPED, case, cases, refusal, run
from msgspec import structs

from mutagrade.counterexample.findings import Examination
from mutagrade.errors import ExerciseError
from mutagrade.exercise.model import Group
from mutagrade.exercise.policy import require_complete_rubric, visibility_of
from mutagrade.solution.results import GradedTest, GroupScore
from mutagrade.solution.verdict import check_report, group_scores, with_points

REST = Group("rest", 1)


def group_of(test, *rubric):
    (graded,) = with_points([GradedTest(test.name, PASSED)], [test], rubric)
    return graded.group


@pytest.mark.parametrize(
    ("named", "is_in"),
    [
        ({"tests": ("TestA::test_b[1]",)}, True),
        ({"tests": ("TestA::test_b",)}, True),
        ({"tests": ("other", "test_b")}, True),
        ({"tests": ("Test?",)}, True),
        ({"tests": ("test_file.py",)}, True),
        ({"kinds": ("edge", "other")}, True),
        ({"tests": ("test_c",), "kinds": ("other",)}, False),
    ],
)
def test_a_group_names_tests_by_function_class_file_pattern_or_kind(named, is_in):
    test = structs.replace(case("TestA::test_b[1]", kind=("edge",)), id="/tests/test_file.py::TestA::test_b#0")
    assert group_of(test, REST, Group("named", 1, **named)) == ("named" if is_in else "rest")


def test_the_first_group_that_names_a_test_gets_it():
    assert group_of(case("a"), Group("first", 1, ("a",)), Group("second", 1, ("*",))) == "first"


def test_a_groups_points_are_shared_by_weight_among_its_counted_tests():
    tests = [case("a", weight=2), case("b"), case("skipped", weight=5), case("c"), case("alone")]
    rubric = (
        Group("most", 10, ("a", "b", "skipped")),
        Group("none", 3, ("alone",)),
        Group("rest", 2, visibility="hidden"),
    )
    reference = run(a=PASSED, b=PASSED, c=PASSED, skipped=SKIPPED, alone=SKIPPED)
    report = check_report("x", tests, run(a=PASSED, b=FAILED, c=PASSED), reference, Examination(), rubric)
    assert report.groups == (GroupScore("most", 6.6667, 10, "visible"), GroupScore("rest", 2, 2, "hidden"))
    assert report.verdict.score == 0.7222
    assert [(test.weight, test.visibility) for test in report.tests[2:4]] == [(0, "visible"), (2, "hidden")]


def test_without_a_rubric_nothing_changes():
    graded = (GradedTest("a", NOT_RUN, weight=3),)
    assert with_points(graded, cases("a"), ()) == graded and group_scores(graded, ()) == ()
    require_complete_rubric(cases("a"), ())


def test_every_test_needs_a_group_and_every_group_a_test():
    only_a = Group("one", 1, ("a",))
    require_complete_rubric(cases("a", "b"), [only_a, REST])
    assert refusal(ExerciseError, require_complete_rubric, cases("a", "b"), [only_a]).startswith("b is in no [[")
    assert refusal(ExerciseError, require_complete_rubric, cases("a"), [Group("kind", 1, kinds=("k",))]).startswith(
        "a is in no"
    )
    assert "'rest' gets no test" in refusal(ExerciseError, require_complete_rubric, cases("a"), [only_a, REST])


@pytest.mark.parametrize(
    ("own", "of_group", "strictest"),
    [("hidden", "after_due_date", "hidden"), ("visible", "after_due_date", "after_due_date")],
)
def test_the_stricter_visibility_of_a_test_and_its_group_holds(own, of_group, strictest):
    test, rubric = case("a", visibility=own), [Group("all", 1, visibility=of_group)]
    assert (visibility_of(test, rubric), visibility_of(test, ())) == (strictest, own)
    report = check_report("x", [test], run(a=PASSED), run(a=PASSED), Examination(), rubric)
    assert report.tests[0].visibility == report.groups[0].visibility == strictest
