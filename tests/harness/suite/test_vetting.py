from types import SimpleNamespace

import pytest
from builders import (
    CRASHED,
    FAILED,
    NOT_RUN,
    PASSED,
    SKIPPED,
    TIMEOUT,
    baseline,
    case,
    cases,
    import_failure,
    refusal,
    run,
    step,
    unit,
)
from msgspec import structs

from mutagrade.errors import ExerciseError
from mutagrade.exercise.model import Assignment, Exercise, Regression
from mutagrade.exercise.policy import counted_tests, own_work_tests
from mutagrade.process.outcomes import COLLECT, StepResult
from mutagrade.source.code import Candidate, Mutant, Source
from mutagrade.suite.headers import Header
from mutagrade.suite.results import SuiteRun, Test, by_function
from mutagrade.suite.vetting import (
    explain_load_failure,
    is_conclusive,
    require_loaded,
    require_proven,
    require_tests,
    varying,
    with_deselected_excused,
    with_distinct_names,
)


def test_a_test_answers_to_its_name_its_function_and_its_class():
    test = structs.replace(case("a.py::TestK::test_x[p[0]]"), header=Header("TestK::test_x"))
    names = ["a.py::TestK::test_x[p[0]]", "a.py::TestK::test_x", "TestK::test_x", "test_x", "TestK"]
    assert all(map(test.answers_to, names)) and not any(map(test.answers_to, ["", "test", "test_x[p", None]))
    assert test.function == "a.py::TestK::test_x"


def test_a_test_claims_a_mutant_by_designation_or_by_header():
    mutant = Mutant("m", (), designated="a")
    assert [test.claims(mutant) for test in (case("a[1]"), case("b", ("m",)), case("c", ("n",)))] == [True, True, False]


def test_a_passing_test_is_one_that_passes_without_an_excuse():
    reference = run(a=PASSED, b=FAILED, c=step(PASSED, excuse="expected to fail"))
    assert baseline(cases(*"abcd"), reference).passing == cases("a")


def test_parameters_group_under_their_function():
    assert by_function(cases("a[1]", "b", "a[2]")) == {"a": cases("a[1]", "a[2]"), "b": cases("b")}


def described(*places, own=(), regressions=(), weights=None):
    parts = (place.split("::", 1) for place in places)
    collected = [Test(f"{file}::{name}", name, Header(name), file) for file, name in parts]
    return with_distinct_names(counted_tests(own, Assignment((), regressions, weights or {}), collected))


def test_a_test_varies_only_if_it_both_passes_and_fails():
    runs = [run(a=PASSED, b=PASSED, c=FAILED, d=PASSED, e=FAILED), run(a=TIMEOUT, b=PASSED, c=CRASHED)]
    assert varying(cases(*"abcde"), runs) == {"a"}


def test_tests_that_share_a_name_get_just_enough_of_their_path():
    tests = described("/t/f.py::a", "/t/f.py::b", "/t/g.py::b", "/u/g.py::b", "/t/f.py::c", "/t/g.py::c")
    assert [test.name for test in tests] == ["a", "f.py::b", "t/g.py::b", "u/g.py::b", "f.py::c", "g.py::c"]


def test_a_weight_applies_to_each_parameter_and_is_otherwise_one():
    assert [test.weight for test in described("/f.py::a[1]", "/f.py::a[2]", "/f.py::b", weights={"a": 3})] == [3, 3, 1]


def test_beside_a_test_with_points_one_without_is_worth_nothing():
    collected = [case("a", points=2), case("b"), case("c", points=2)]
    assert [test.weight for test in counted_tests([], Assignment((), (), {"c": 3}), collected)] == [2, 0, 3]


def test_the_most_specific_weight_applies():
    tests = described(
        "/f.py::K::a[1]",
        "/f.py::K::a[2]",
        "/f.py::K::b",
        "/f.py::K::c",
        weights={"K": 2, "b": 3, "K::a": 4, "K::a[1]": 5},
    )
    assert [test.weight for test in tests] == [5, 4, 3, 2]


def test_of_a_dependencys_tests_only_its_smoke_tests_count():
    places = ["/d/f.py::a", "/d/f.py::b", "/d/f.py::c", "/d/own/f.py::d", "/t/f.py::e"]
    tests = described(*places, own=["/d/own"], regressions=[Regression("D", "/d", ("a", "tests/f.py::b"))])
    assert [(test.name, test.dependency) for test in tests] == [("D::a", "D"), ("D::b", "D"), ("d", None), ("e", None)]


def test_a_load_failure_names_what_failed_where_and_the_advice():
    failure = import_failure(where="a.py:1", advice="Allow it.").load_failure
    assert explain_load_failure(failure) == "the solution does not import: said (a.py:1). Allow it"
    assert explain_load_failure(StepResult(COLLECT, FAILED, "said"), "it") == "the tests cannot run: said"


def test_an_exercise_needs_tests():
    require_tests("x", cases("a"))
    require_loaded("x", baseline(cases("a"), run()))
    assert (
        refusal(ExerciseError, require_loaded, "x", baseline([], run()))
        == "x has no tests, so there is nothing to grade by."
    )


@pytest.mark.parametrize(
    ("message", "fix"), [("said", ""), ("ModuleNotFoundError: n", " Install it beside mutagrade.")]
)
def test_a_reference_that_does_not_load_is_the_exercises_fault(message, fix):
    assert (
        refusal(ExerciseError, require_loaded, "x", baseline([], import_failure(message)))
        == f"x: the reference does not import: {message}.{fix}"
    )


def test_a_deselected_test_is_excused_only_if_the_reference_fails_it():
    collected = tuple(Test(f"id:{name}", is_deselected=name != "c") for name in "abc")
    why = "deselected by pytest's settings"
    before, after = run(a=FAILED, b=PASSED, c=FAILED), run(a=step(NOT_RUN, why, excuse=why), b=PASSED, c=FAILED)
    assert with_deselected_excused(SuiteRun(before.steps, collected)) == SuiteRun(after.steps, collected)


def test_smoke_tests_of_a_wholly_lent_dependency_earn_no_points():
    def exercise(id, *paths, dependencies=()):
        return Exercise(id, "", SimpleNamespace(units=[unit(path) for path in paths]), Assignment(dependencies))

    whole = exercise("x", dependencies=(exercise("lent", "a.py"), exercise("half", "b.py", "c.py")))
    candidate = Candidate("s", tuple(Source(name, "", is_lent=name != "c") for name in "abc"))
    tests = [case("a", dependency="lent"), case("b", dependency="half"), case("c")]
    assert own_work_tests(tests, whole, candidate) == tests[1:]


@pytest.mark.parametrize(
    ("outcome", "is_marked", "expected"),
    [
        (PASSED, False, True),
        (SKIPPED, True, True),
        (SKIPPED, False, False),
        (FAILED, True, False),
        (NOT_RUN, False, False),
    ],
)
def test_a_partial_run_settles_only_passes_and_marked_skips(outcome, is_marked, expected):
    assert is_conclusive([case("a"), case("b", is_marked=is_marked)], run(a=PASSED, b=outcome)) is expected


def test_a_test_is_proven_if_the_reference_passes_or_its_author_excuses_it():
    require_proven("x", cases(*"ab"), run(a=PASSED, b=SKIPPED), "[limits]")


@pytest.mark.parametrize(
    ("reference", "why"),
    [
        (run(), "does not finish a. Run `mutagrade verify`."),
        (run(a=step(TIMEOUT, "took 9 s.")), "does not finish a: it took 9 s. Raise `reference_seconds` in [limits]."),
        (run(a=step(CRASHED, advice="Do.")), "does not finish a: said. Do."),
        (run(a=step(FAILED, "x" * 301, advice="Do.")), f"fails a: {'x' * 297}. Do."),
    ],
)
def test_an_unproven_test_stops_grading_with_its_cause(reference, why):
    assert (
        refusal(ExerciseError, require_proven, "x", cases("a"), reference, "[limits]")
        == f"x cannot be graded, as the reference {why}"
    )


@pytest.mark.parametrize(("names", "others"), [("ab", "b"), ("abc", "b, c")])
def test_further_unproven_tests_are_listed(names, others):
    message = refusal(ExerciseError, require_proven, "x", cases(*names), run(a=FAILED), "[limits]")
    assert "fails a: said. Mend the test or the reference" in message
    assert message.endswith(f" Also not passed: {others}.")
