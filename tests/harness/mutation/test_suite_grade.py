import pytest
from builders import (
    FAILED,
    INVALID,
    NO_DIFFERENCE,
    NOT_RUN,
    PASSED,
    SKIPPED,
    SURVIVED,
    TIMEOUT,
    baseline,
    case,
    cases,
    import_failure,
    matrix,
    refusal,
    result,
    run,
    step,
)

from mutagrade.errors import ExerciseError
from mutagrade.mutation.results import CatchRate, FalseClaim, MatrixReport, MutantStatus, Rejection
from mutagrade.mutation.scores import (
    VettedSuite,
    catch_rates,
    matrix_report,
    reference_rejections,
    rescored,
    solution_rejections,
    suite_passes,
    why_ungradable,
    with_advice_on_tests,
)
from mutagrade.process.outcomes import Drawn, StepResult
from mutagrade.source.code import Mutant
from mutagrade.suite.results import Baseline, SuiteRun

CLAIM = FalseClaim("catches", "t", "m", "")


@pytest.mark.parametrize(
    ("fields", "passes"),
    [
        ({}, True),
        ({"message": "no tests"}, False),
        ({"mutants": (result(SURVIVED),)}, False),
        ({"mutants": (result(INVALID),)}, False),
        ({"mutants": (result(INVALID, origin="generated"), result(NO_DIFFERENCE), result())}, True),
        ({"false_claims": (CLAIM,)}, False),
        ({"threshold": 0.8, "mutants": (result(SURVIVED), result(required=True)), "false_claims": (CLAIM,)}, True),
        ({"threshold": 0.8001}, False),
        ({"threshold": 0.8, "mutants": (result(SURVIVED, required=True),)}, False),
        ({"threshold": 0.8, "rejects_right": (Rejection("t", "s"),)}, False),
    ],
)
def test_what_passes_matrix_and_what_passes_mutate(fields, passes):
    assert suite_passes(matrix(**fields)) is passes


def suite(tests, reference, rejected="", is_own=False, flaky=""):
    rejections = tuple(Rejection(name, "s") for name in rejected)
    return VettedSuite(baseline(tests, reference), rejections, is_own, frozenset(flaky))


def test_only_a_test_that_always_passes_on_all_right_code_is_usable():
    reference = run(a=PASSED, b=PASSED, c=PASSED, d=FAILED, e=SKIPPED)
    assert suite(cases(*"abcde"), reference, rejected="b", flaky="c").usable == cases("a")


def test_a_flaky_test_is_named_as_flaky_and_not_as_rejecting_right_code():
    assert suite([], run(), rejected="ab", flaky="c").with_flaky(["a"]) == suite([], run(), rejected="b", flaky="ac")


def test_a_test_that_fails_on_the_reference_rejects_it_with_its_message_and_advice():
    reference = run(a=PASSED, b=step(TIMEOUT, "too\nslow", advice="Raise it."), c=SKIPPED)
    assert reference_rejections(baseline(cases(*"abcd"), reference)) == [
        Rejection("b", "reference", "too slow\nRaise it.")
    ]


def test_only_a_failure_rejects_a_right_solution():
    assert solution_rejections("s", cases(*"abcd"), run(a=PASSED, b=FAILED, c=SKIPPED)) == [Rejection("b", "s", "said")]


def test_a_suite_that_does_not_load_on_a_right_solution_rejects_it_with_every_test():
    assert solution_rejections("s", cases(*"ab"), run(collect=FAILED)) == [
        Rejection(name, "s", "said") for name in "ab"
    ]


def test_a_right_solution_that_does_not_import_is_the_exercises_fault():
    assert (
        refusal(ExerciseError, solution_rejections, "s", [], import_failure())
        == "the right solution s does not import: said"
    )


@pytest.mark.parametrize(
    ("vetted", "why"),
    [
        (suite(cases("a"), run(a=PASSED)), ""),
        (suite([], run(collect=FAILED)), "the suite does not import: said"),
        (
            suite([], run(collect=step(FAILED, "x" * 401, advice="Do."))),
            f"the suite does not import: {'x' * 397}... Do.",
        ),
        (suite([], run()), "the suite holds no tests. Name files test_*.py and functions test_*."),
        (suite(cases("a"), run(a=FAILED)), "no test passes on right code, so none can kill a mutant"),
        (
            suite(cases("a"), run(a=PASSED), flaky="a"),
            "no test passes on right code every time, so none can kill a mutant",
        ),
    ],
)
def test_a_users_suite_is_gradable_only_with_a_usable_test(vetted, why):
    assert why_ungradable("x", vetted) == why


@pytest.mark.parametrize(
    "vetted", [suite([], run(), is_own=True), suite([], run(collect=FAILED), is_own=True), suite([], import_failure())]
)
def test_a_broken_course_suite_or_reference_is_the_exercises_fault(vetted):
    assert refusal(ExerciseError, why_ungradable, "x", vetted).startswith(("x has no tests", "x: "))


def test_a_matrix_report_gathers_every_judgement():
    reference = run(a=PASSED, b=PASSED, c=PASSED, d=PASSED, e=step(PASSED, excuse="expected to fail"))
    vetted = suite(cases(*"abcdef"), reference, rejected="c", is_own=True, flaky="d")
    results = (result(killed_by="a"), result(SURVIVED, "n", designated="z"))
    assert matrix_report("x", vetted, results, first_kill=False, threshold=0.5) == MatrixReport(
        id="x",
        tests=tuple("abcdef"),
        mutants=results,
        score=0.5,
        passed=False,
        false_claims=(FalseClaim("designated", "z", "n", "n is designated to z, but there is no such test"),),
        rejects_right=(Rejection("c", "s"),),
        not_run=("e", "f"),
        threshold=0.5,
        flaky=("d",),
    )


def test_stopping_at_the_first_kill_says_nothing_of_the_tests_that_got_no_turn():
    vetted = suite([case("a"), case("b", ("m",))], run(a=PASSED, b=PASSED))
    results = (result(killed_by="a", outcomes={"a": FAILED, "b": NOT_RUN}),)
    report = matrix_report("x", vetted, results, first_kill=True, threshold=None)
    assert report == MatrixReport("x", ("a", "b"), results, 1.0, True, first_kill=True)


def test_an_ungradable_suite_fails_without_false_claims():
    report = matrix_report(
        "x", suite([case("a", ("m",))], run(a=FAILED)), [result(SURVIVED)], first_kill=False, threshold=0
    )
    assert (report.passed, report.false_claims) == (False, ())
    assert report.message.startswith("no test passes")


def test_a_broken_exercise_gets_no_report():
    with pytest.raises(ExerciseError, match=r"^x has no tests"):
        matrix_report("x", suite([], run(), is_own=True), [], first_kill=False, threshold=None)


@pytest.mark.parametrize(
    ("status", "is_project", "score"), [(INVALID, True, 1), (SURVIVED, True, 0), (INVALID, False, 0)]
)
def test_only_a_project_passes_with_nothing_to_score(status, is_project, score):
    vetted = VettedSuite(baseline(cases("a"), run(a=PASSED)), is_project=is_project)
    report = matrix_report("x", vetted, [result(status)], first_kill=True, threshold=0.5)
    assert (report.score, report.passed, report.is_project) == (score, bool(score), is_project)


def test_a_project_whose_only_test_is_flaky_is_still_scored():
    vetted = VettedSuite(baseline(cases("a"), run(a=PASSED)), flaky=frozenset("a"), is_project=True)
    report = matrix_report("x", vetted, [result(SURVIVED)], first_kill=True, threshold=0)
    assert (report.message, report.passed) == ("", True)


def test_a_catch_rate_counts_the_seeds_on_which_a_test_fails_and_the_examples_that_it_took():
    def caught(examples):
        return SuiteRun({case("a").id: StepResult(case("a").id, FAILED, draws=Drawn(True, examples))})

    runs = [caught(1), caught(9), caught(4), run(a=PASSED, b=FAILED)]
    assert list(catch_rates(Mutant("m", ()), cases("a", "b", "c"), runs)) == [
        CatchRate("a", "m", 3, 4, 4),
        CatchRate("b", "m", 1, 4, None),
        CatchRate("c", "m", 0, 4, None),
    ]


def test_only_a_usable_test_is_called_redundant_and_only_once_it_has_met_every_mutant():
    def advice(has_all_mutants=True, **fields):
        unusable = {"rejects_right": (Rejection("c", "s"),), "flaky": ("d",), "not_run": ("e",)}
        report = matrix(tests=tuple("abcde"), mutants=(result(killed_by="a"),), **unusable, **fields)
        advised = with_advice_on_tests(report, has_all_mutants=has_all_mutants)
        return advised.sole_killers, advised.redundant

    assert advice() == ({"a": ("m",)}, ("b",))
    assert advice(has_all_mutants=False) == advice(is_unfinished=True) == ({"a": ("m",)}, ())
    assert advice(first_kill=True) == ({}, ())


def test_a_mutant_that_was_not_run_prevents_a_pass():
    assert not suite_passes(matrix(mutants=(result(), result(MutantStatus.NOT_RUN)), threshold=0))


def test_a_test_is_randomised_if_its_code_or_its_draws_show_it():
    tests = (case("a", randomised=True), case("b"), case("c"), case("d", randomised=True))
    steps = {each.id: StepResult(each.id, PASSED, draws=Drawn(each.name == "b")) for each in tests[:3]}
    assert VettedSuite(Baseline(tests, SuiteRun(steps))).randomised == list(tests[:2])
    assert not Baseline(tests, SuiteRun()).depends_on_seed(tests[1])


@pytest.mark.parametrize("partial", ["is_unfinished", "is_list"])
def test_a_report_of_mutants_that_have_not_run_never_passes(partial):
    report = rescored(MatrixReport("x", (), (), threshold=0, is_project=True, **{partial: True}))
    assert (report.score, report.passed) == (0, False)


def test_a_suite_is_a_users_unless_it_is_said_to_be_the_exercises():
    assert why_ungradable("x", VettedSuite(baseline([], run()))).startswith("the suite holds no tests")
