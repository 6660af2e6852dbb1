import pytest
from builders import refusal

from mutagrade.counterexample.calls.answers import Mark, Thing
from mutagrade.counterexample.calls.judging import (
    KnownErrors,
    Sighting,
    commands_among,
    counts,
    is_usable,
    require_sound,
)
from mutagrade.counterexample.calls.model import PROGRAM, Call, Rule
from mutagrade.errors import ExerciseError
from mutagrade.probe import Raised, Stalled

ERROR = Raised(("ValueError",))
PLAIN, ACCEPTING, VIEWING = Rule(), Rule(has_accept=True), Rule(has_view=True)


def seen(answer=1, origin="strategy", text="f(1)", **fields):
    return Sighting(Call("f", text, origin), answer, "shown", **fields)


def objection(rule, *sightings):
    return refusal(ExerciseError, require_sound, "inputs.py", rule, sightings, ["A"])


def test_only_calls_of_a_name_with_inputs_count_and_never_a_guess():
    assert counts(Call("f", "f()", "test"), ["f"])
    assert not counts(Call("g", "g()", "test"), ["f"])
    assert not counts(Call("f", "f()", "guess"), ["f"])


@pytest.mark.parametrize(
    ("sighting", "errors", "usable"),
    [
        (seen(), KnownErrors(), True),
        (seen(ERROR, is_accident=True), KnownErrors(), True),
        (seen(ERROR, is_early=True), KnownErrors(), False),
        (seen(repeats=False), KnownErrors(), False),
        (Sighting(Call(PROGRAM, "program()", "strategy"), ERROR), KnownErrors(), False),
        (Sighting(Call(PROGRAM, "program()", "strategy"), 1), KnownErrors(), True),
        (seen(Raised(("RecursionError", "RuntimeError"))), KnownErrors(), False),
        *(
            (seen(each), KnownErrors(), False)
            for each in (Stalled("time"), Mark.SKIPPED, Mark.OVERSIZED, Mark.UNREADABLE)
        ),
        (seen(1, "test"), KnownErrors(), True),
        (seen(1, "test"), KnownErrors(calls={"f(1)"}), False),
        (seen(ERROR, "test"), KnownErrors(), False),
        (seen(ERROR, "test"), KnownErrors(calls={"f(1)"}), True),
        (seen(1, "guess"), KnownErrors(), True),
        (seen(ERROR, "guess"), KnownErrors(), False),
        (seen(ERROR, "guess"), KnownErrors(kinds={("f", "KeyError"), ("g", "ValueError")}), False),
        (seen(ERROR, "guess"), KnownErrors(kinds={("f", "ValueError")}), True),
        (seen(ERROR, "guess", is_accident=True), KnownErrors(kinds={("f", "ValueError")}), False),
        (seen(Raised(("ValueError",), "too large"), "guess"), KnownErrors(), True),
        (seen(ERROR, "remix"), KnownErrors(), True),
        (seen(ERROR, "remix", is_accident=True), KnownErrors(), False),
    ],
)
def test_which_calls_can_be_held_against_a_solution(sighting, errors, usable):
    assert is_usable(sighting, errors) is usable


@pytest.mark.parametrize(
    ("rule", "sighting", "words"),
    [
        (PLAIN, seen(Stalled("time")), "gives shown. Narrow"),
        (PLAIN, seen(repeats=False), "gives another answer each time"),
        (PLAIN, seen(Mark.CHANGED), "changes its arguments"),
        (ACCEPTING, seen(1), "gives shown, which `accept`"),
        (VIEWING, seen(Mark.UNREADABLE), "gives shown, which `accept` or `view`"),
    ],
)
def test_one_bad_answer_of_the_reference_is_reported(rule, sighting, words):
    assert objection(rule, sighting).startswith(f"inputs.py: on f(1), the reference {words}")


def test_a_reference_that_raises_on_nearly_all_inputs_is_reported():
    first = Sighting(Call("f", "f(0)", "strategy"), ERROR, "the first")
    message = objection(PLAIN, first, *[seen(ERROR)] * 18, seen())
    assert "raises on 19 of 20 inputs for f: f(0) raises the first" in message
    assert require_sound("", PLAIN, [*[seen(ERROR)] * 18, seen()], ()) is None


def test_answers_with_nothing_to_compare_are_reported():
    assert "f gives nothing that can be compared" in objection(PLAIN, seen(None), seen(Thing("A", {})))
    assert "nothing" in objection(PLAIN, seen(Mark.UNREADABLE))
    assert "f changes a A in place" in objection(Rule(in_place=True), seen([None, ({1: Thing("A", {})},)]))


@pytest.mark.parametrize(
    ("rule", "answers"),
    [
        (PLAIN, [None, 0]),
        (PLAIN, [None, ERROR]),
        (PLAIN, [Thing("A", {"x": 1})]),
        (PLAIN, [Thing("A", {}, [1])]),
        (PLAIN, [1, Mark.UNREADABLE]),
        (ACCEPTING, [Mark.ACCEPTED, ERROR]),
        (VIEWING, [1]),
        (PLAIN, [[Thing("A", {})]]),
        (Rule(in_place=True), [[None, (Thing("A", {"x": 1}), Thing("function", {}), 1)]]),
    ],
)
def test_sound_inputs_pass(rule, answers):
    assert require_sound("", rule, list(map(seen, answers)), ["A"]) is None


def test_answers_that_the_tolerance_swallows_are_reported():
    assert "most answers of f are too close to 0" in objection(PLAIN, seen(1e-12), seen(-1e-12), seen(1.0))
    for rule, answers in ((PLAIN, [1e-12, 1.0]), (PLAIN, [0.0]), (PLAIN, [1e-8]), (Rule(tolerance=1e-12), [1e-12])):
        assert require_sound("", rule, list(map(seen, answers)), ["A"]) is None


def test_a_command_is_a_method_that_never_returns_anything():
    answers = {"a.push(1)": None, "a.push([])": ERROR, "a.get(1)": None, "a.get(2)": 0, "f(1)": None}
    assert commands_among([seen(answer, text=text) for text, answer in answers.items()]) == ("push",)
