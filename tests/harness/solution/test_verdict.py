import pytest
from builders import (
    CRASHED,
    FAILED,
    NOT_RUN,
    PASSED,
    SKIPPED,
    TIMEOUT,
    case,
    cases,
    finding,
    graded,
    import_failure,
    refusal,
    run,
    step,
)
from msgspec import structs

from mutagrade.counterexample.findings import Examination
from mutagrade.errors import ExerciseError, HarnessError, UsageError
from mutagrade.process.outcomes import StepOutcome, StepResult
from mutagrade.solution.results import CheckReport, CheckResult, GradedTest, Verdict
from mutagrade.solution.verdict import (
    check_report,
    decide,
    grade_test,
    lookalikes,
    with_assisted_and_partial,
    without_forgery,
)
from mutagrade.solution.verdict import tests_of_kind as of_kind  # pytest would collect it under its own name
from mutagrade.source.code import Mutant
from mutagrade.suite.results import SuiteRun, Test
from mutagrade.text import share


@pytest.mark.parametrize("outcome", StepOutcome)
def test_a_test_keeps_the_outcome_that_was_reported(outcome):
    expected = GradedTest("a", outcome, "said", "because", "a.py:1", "printed", 2.0)
    assert grade_test(case("a", weight=2.0), run(a=outcome), run(a=PASSED)) == expected


def test_a_missing_report_counts_against_the_solution():
    def message(candidate):
        test = grade_test(case("a", weight=2.0), candidate, run(a=PASSED))
        assert structs.replace(test, message="") == GradedTest("a", NOT_RUN, "", "because", weight=2.0)
        return test.message

    assert message(run()) == "the run ended before this test"
    assert message(run(**{"import": FAILED})) == "the solution does not import: said (a.py:1)"
    assert message(SuiteRun({"collect": StepResult("collect", CRASHED, "said")})) == "the tests cannot run: said"


def test_a_test_that_the_solution_keeps_from_being_collected_says_so():
    def message(*ids):
        return grade_test(case("a"), SuiteRun({}, tuple(map(Test, ids))), run(a=PASSED)).message

    assert message("id:b") == "pytest does not collect this test on the solution, as it does on the reference"
    assert message("id:a", "id:b") == "the run ended before this test"


def test_advice_follows_a_tests_message():
    assert grade_test(case("a"), run(a=step(TIMEOUT, advice="Raise it.")), run()).message == "said\nRaise it."


@pytest.mark.parametrize("outcome", [PASSED, TIMEOUT])
def test_a_test_that_is_excused_on_the_reference_is_not_counted(outcome):
    excused = grade_test(case("a", weight=2.0), run(a=outcome), run(a=SKIPPED))
    assert excused == GradedTest("a", NOT_RUN, "not counted: skipped", "because", weight=2.0, counted=False)


def test_nothing_else_excuses_a_test():
    assert grade_test(case("a"), run(a=PASSED), run()).counted
    assert grade_test(case("a"), run(a=FAILED), run(a=FAILED)).counted
    assert grade_test(case("a"), run(a=SKIPPED), run(a=PASSED)).counted


@pytest.mark.parametrize(
    ("tests", "probe_objects", "expected"),
    [
        (graded(PASSED, PASSED), False, Verdict(CheckResult.PASS, 1.0)),
        (graded(PASSED) + graded(NOT_RUN, counted=False), False, Verdict(CheckResult.PASS, 1.0)),
        ([], False, Verdict(CheckResult.FAIL, 0.0)),
        (graded(PASSED, NOT_RUN), False, Verdict(CheckResult.FAIL, 0.5)),
        (graded(PASSED, FAILED, TIMEOUT, CRASHED), True, Verdict(CheckResult.FAIL, 0.25)),
        (graded(PASSED, weight=2) + graded(FAILED), False, Verdict(CheckResult.FAIL, 0.6666)),
        (graded(PASSED, weight=2) + graded(PASSED), True, Verdict(CheckResult.FAIL, 0.75)),
    ],
)
def test_a_pass_needs_every_counted_test_and_the_score_is_their_weighted_share(tests, probe_objects, expected):
    assert decide(tests, probe_objects=probe_objects) == expected


def test_a_canary_that_passes_voids_every_report():
    assert without_forgery(run(a=PASSED)) == run(a=PASSED)
    voided = without_forgery(run(a=PASSED, canary=PASSED))
    assert voided.outcome("id:a") is NOT_RUN
    assert voided.load_failure == StepResult("collect", FAILED, "the solution changes how pytest reports results")


def test_a_share_is_rounded_down_but_not_by_float_error():
    assert [share(*pair) for pair in ((99_999, 100_000), (0.57, 1), (0, 5), (1, 0))] == [0.9999, 0.57, 0, 0]


KINDS = [case("a", kind=("unit", "edge")), case("b", kind=("scale",)), case("c")]


@pytest.mark.parametrize(("kind", "names"), [(None, "abc"), ("edge", "a"), ("scale, unit", "ab")])
def test_kinds_select_the_tests_that_have_any_of_them(kind, names):
    assert of_kind("x", KINDS, kind) == [test for test in KINDS if test.name in names]


def test_an_unknown_kind_is_refused_with_the_known_ones():
    assert (
        refusal(UsageError, of_kind, "x", KINDS, "z,unit,y")
        == "no test of x has the kind 'y'. Its kinds: edge, scale, unit."
    )
    assert refusal(UsageError, of_kind, "x", cases("a"), "y").endswith("Its kinds: none.")


REFERENCE = run(a=PASSED, b=SKIPPED, c=SKIPPED)
EXCUSED = "2 tests not counted: b, c, skipped"


def checked(solution, names="a", **examined):
    return check_report("x", cases(*names), solution, REFERENCE, Examination(**examined))


def grades(solution):
    return tuple(grade_test(test, solution, REFERENCE) for test in cases(*"abc"))


def test_a_pass_carries_the_probes_coverage_and_notes():
    report = checked(run(a=PASSED), "abc", coverage="all", notes=("slow",))
    assert report == CheckReport(
        "x", Verdict(CheckResult.PASS, 1.0), tests=grades(run(a=PASSED)), coverage="all", notes=("slow", EXCUSED)
    )
    assert checked(run(a=PASSED)).notes == ()


def test_a_finding_fails_a_solution_that_passes_every_test():
    report = checked(run(a=PASSED), "abc", findings=(finding(),), coverage="all", notes=("slow",))
    assert report == CheckReport(
        "x", Verdict(CheckResult.FAIL, 0.5), "", grades(run(a=PASSED)), (finding(),), notes=(EXCUSED,)
    )


def test_a_solution_that_does_not_load_for_the_tests_or_the_probe_fails_and_says_why():
    in_probe = import_failure("in probe").load_failure
    report = checked(run(a=PASSED), load_failure=in_probe)
    assert (report.verdict.result, report.message) == (CheckResult.FAIL, "the solution does not import: in probe")
    assert checked(import_failure(), load_failure=in_probe).message == "the solution does not import: said"


def test_an_unjudged_answer_withholds_a_pass_but_not_a_fail():
    with pytest.raises(HarnessError, match=r"x: no verdict, .*: a socket\."):
        checked(run(a=PASSED), unsent="a socket")
    assert checked(run(a=FAILED), unsent="a socket").verdict == Verdict(CheckResult.FAIL, 0.0)


def test_an_exercise_with_only_excused_tests_cannot_be_graded():
    assert refusal(ExerciseError, checked, run(b=PASSED), "b").startswith("x cannot be graded")


@pytest.mark.parametrize(
    ("lent", "kind", "assisted", "partial"), [(("d",), None, True, False), ((), "unit", False, True)]
)
def test_lending_makes_a_verdict_assisted_and_a_kind_makes_it_partial(lent, kind, assisted, partial):
    report = with_assisted_and_partial(CheckReport("x", Verdict(CheckResult.PASS, 1.0)), lent, kind)
    assert report == CheckReport("x", Verdict(CheckResult.PASS, 1.0, assisted, partial), lent=lent)


def test_a_lookalike_fails_exactly_the_same_tests_and_at_least_one():
    failures = {"same": ["a"], "titled": ["a"], "more": ["a", "b"], "none": []}
    mutants = [Mutant(id, (), name="Title" if id == "titled" else id) for id in failures]
    assert lookalikes(checked(run(a=TIMEOUT), "ab"), mutants, failures) == ("same", "Title (titled)")
    assert lookalikes(checked(run(a=PASSED)), mutants, failures) == ()


def test_a_test_that_the_reference_skips_counts_for_a_solution_that_runs_and_fails_it():
    expected_to_fail = step(NOT_RUN, excuse="expected to fail")
    pairs = [(FAILED, SKIPPED), (PASSED, SKIPPED), (SKIPPED, SKIPPED), (FAILED, expected_to_fail)]
    counted = [grade_test(case("a"), run(a=own), run(a=reference)).counted for own, reference in pairs]
    assert counted == [True, False, False, False]


def test_a_failed_test_keeps_its_partial_credit_and_its_failure_text():
    tests = [case("a", weight=3, failure_text="Again."), case("b")]
    report = check_report("x", tests, run(a=step(FAILED, credit=0.5), b=PASSED), run(a=PASSED, b=PASSED), Examination())
    assert (report.verdict.score, report.tests[0].failure_text, report.tests[1].credit) == (0.625, "Again.", 0)


@pytest.mark.parametrize(("message", "call"), [("assert 1 == 2", "f(1)"), (">>> f(2)\nExpected: 1", "")])
def test_a_failed_doctest_gets_no_call_beside_its_own_example(message, call):
    examined = Examination(calls={"id:a": "f(1)"})
    assert check_report("x", cases("a"), run(a=step(FAILED, message)), run(a=PASSED), examined).tests[0].call == call
