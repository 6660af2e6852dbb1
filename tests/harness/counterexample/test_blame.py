import pytest

from mutagrade.counterexample.calls.judging import Evidence, call_that_went_wrong, is_blatant, loosely_tested, suspects
from mutagrade.counterexample.calls.model import MOST_STEPS, Call, TestCall
from mutagrade.probe import Raised, Stalled

ERROR = Raised(("ValueError",))


def calls(*texts):
    return [TestCall(Call(text[0], text)) for text in texts]


def test_the_first_wrong_call_is_shown_or_else_an_untried_one_or_else_the_last():
    made = calls("f(1)", "f(2)", "f(3)", "f(4)")
    assert call_that_went_wrong(made, Evidence({"f(4)", "f(3)"}, {"f(3)", "f(4)"})) == "f(3)"
    assert call_that_went_wrong(made, Evidence((), {"f(1)", "f(4)"})) == "f(2)"
    assert call_that_went_wrong(made, Evidence((), {"f(1)", "f(2)", "f(3)", "f(4)"})) == "f(4)"
    assert call_that_went_wrong([], Evidence((), ())) == ""


def test_a_test_that_outran_its_recording_shows_only_a_call_that_is_known_to_be_wrong():
    made = calls(*(f"f({number})" for number in range(MOST_STEPS)))
    assert call_that_went_wrong(made, Evidence((), ())) == ""
    assert call_that_went_wrong(made[1:], Evidence((), ())) == "f(1)"
    assert call_that_went_wrong(made, Evidence({"f(5)"}, ())) == "f(5)"


def test_a_failing_solution_is_told_about_what_its_failed_tests_call():
    tests = {"one": calls("f(1)"), "two": calls("g(1)")}
    assert suspects(tests, ["two", "unrecorded"], "fgh") == {"g"}
    assert suspects(tests, ["unrecorded"], "fgh") == suspects(tests, [], "fgh") == {"f", "g", "h"}


def test_a_test_that_passes_on_another_answer_is_loose():
    tests = {"failed": calls("f(1)"), "loose": calls("g(1)"), "agrees": calls("h(1)")}
    assert loosely_tested(tests, ["failed"], Evidence({"f(1)", "g(1)"}, ())) == {"g"}


@pytest.mark.parametrize(
    ("expected", "got", "blatant"),
    [
        ([1], ERROR, True),
        ([1], Stalled("time"), True),
        (Raised(("KeyError",)), ERROR, False),
        (True, None, True),
        (False, [1], True),
        (False, None, False),
        ([1, 2], [2, 1], False),
    ],
)
def test_what_is_wrong_whichever_answers_are_right(expected, got, blatant):
    assert is_blatant(expected, got) is blatant


def test_a_call_with_a_gap_is_not_shown():
    made = [*calls("f(1)"), TestCall(Call("f", "f(...)"), has_gap=True)]
    assert [call_that_went_wrong(made, Evidence({text}, ())) for text in ("f(1)", "f(...)")] == ["f(1)", ""]
