import pytest
from builders import FAILED, NOT_RUN, PASSED, finding

from mutagrade.classroom.rows import for_student
from mutagrade.solution.results import CheckReport, CheckResult, GradedTest, Unconfirmed, Verdict

FAIL = Verdict(CheckResult.FAIL, 0.5)
OPEN = (GradedTest("fails[0]", FAILED, call="f(1)"), GradedTest("passes", PASSED, call="f(2)"))
REPEATING = (finding(text="f(1)", summary="wrong"), finding(test="fails"))
TELLING = (finding(text="f(2)", summary="wrong", test="fails"), finding(test="passes"), finding(text="f(1)"))


def shown(secret, *, is_after_due_date=False):
    report = CheckReport(
        "x",
        FAIL,
        tests=(*OPEN, secret),
        findings=(*REPEATING, *TELLING),
        coverage="all",
        notes=("slow", "secret is skipped"),
        resembles=("m",),
        doubts=TELLING,
    )
    return for_student(report, is_after_due_date=is_after_due_date)


@pytest.mark.parametrize(
    ("visibility", "before", "after"),
    [("visible", 0, 0), ("after_due_date", 1, 0), ("after_published", 1, 0), ("hidden", 1, 1)],
)
def test_a_test_is_withheld_for_good_or_until_the_due_date(visibility, before, after):
    secret = GradedTest("secret", FAILED, visibility=visibility)
    assert [shown(secret, is_after_due_date=each).withheld for each in (False, True)] == [before, after]


def test_beside_a_withheld_failure_only_findings_that_repeat_a_visible_one_stay():
    expected = CheckReport("x", FAIL, tests=OPEN, findings=REPEATING, notes=("slow",), withheld=1)
    assert shown(GradedTest("secret", FAILED, visibility="hidden")) == expected


@pytest.mark.parametrize(("outcome", "counted"), [(PASSED, True), (NOT_RUN, False)])
def test_findings_cannot_give_away_a_test_that_did_not_fail(outcome, counted):
    secret = GradedTest("secret", outcome, counted=counted, visibility="hidden")
    assert shown(secret).findings == (*REPEATING, *TELLING)


def test_a_failure_text_replaces_the_details_and_the_findings_that_could_tell_them():
    fields = {"call": "f(1)", "where": "a.py:1", "output": "1", "failure_text": "Try again."}
    failed, passed = (GradedTest("quiet", outcome, "said", **fields) for outcome in (FAILED, PASSED))
    told = GradedTest("quiet", FAILED, "Try again.", failure_text="Try again.")
    assert (shown(failed).tests[-1], shown(failed).findings, shown(failed).withheld) == (told, REPEATING, 0)
    assert shown(passed).tests[-1] == passed


def test_a_student_is_not_told_which_points_rest_on_trust():
    report = CheckReport(
        "x", FAIL, tests=OPEN, coverage="all", unconfirmed=(Unconfirmed("passes", "it measures", 0.5),)
    )
    assert for_student(report, is_after_due_date=False) == CheckReport("x", FAIL, tests=OPEN, coverage="all")
