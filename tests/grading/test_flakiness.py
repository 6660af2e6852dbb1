from builders import (
    CRASHED,
    FAILED,
    PASSED,
    TIMEOUT,
    case,
    cases,
    result,
    run,
)

from mutagrade.errors import ExerciseError
from mutagrade.grading.flakiness import flaky_test_error, is_confirmed_kill, kills_to_confirm, varying


def test_a_test_varies_only_if_it_both_passes_and_fails():
    runs = [run(a=PASSED, b=PASSED, c=FAILED, d=PASSED, e=FAILED), run(a=TIMEOUT, b=PASSED, c=CRASHED)]
    assert varying(cases(*"abcde"), runs) == {"a"}


def test_a_kill_needs_confirming_if_it_rests_on_one_plain_failure():
    outcomes = {"a": FAILED, "b": FAILED, "c": TIMEOUT}
    killers = {"m1": "ba", "m2": "a", "m3": "a", "m4": "c", "m5": ""}
    assert kills_to_confirm(result(id=id, killed_by=tests, outcomes=outcomes) for id, tests in killers.items()) == {
        "a": "m2"
    }


def test_a_flaky_test_is_the_exercises_fault():
    error = flaky_test_error("x", case("a"))
    assert isinstance(error, ExerciseError) and str(error).startswith("x: a is flaky")


def test_a_kill_is_confirmed_if_it_repeats_and_the_reference_passes():
    test, fails, passes = case("a"), run(a=FAILED), run(a=PASSED)
    assert is_confirmed_kill(test, [fails, fails], passes)
    assert not is_confirmed_kill(test, [fails, passes], passes)
    assert not is_confirmed_kill(test, [fails, fails], fails)
