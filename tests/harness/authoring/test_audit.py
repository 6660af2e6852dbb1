import pytest
from builders import (
    FAILED,
    INVALID,
    NO_DIFFERENCE,
    PASSED,
    RIGHT,
    SURVIVED,
    TIMEOUT,
    baseline,
    case,
    cases,
    finding,
    matrix,
    result,
    run,
    unit,
)

from mutagrade.authoring import audit
from mutagrade.counterexample.findings import Examination
from mutagrade.mutation.results import FalseClaim, Rejection
from mutagrade.solution.results import LearnerTestsGrade, MissedBug
from mutagrade.source.code import Candidate, Mutant, Source


def listed(problems):
    return [(problem.kind, problem.message) for problem in problems]


def test_the_reference_must_match_its_contract_unless_it_is_superseded():
    lacking = RIGHT.replace("def h", "def i")
    units = [unit(), unit("b.py", lacking), unit("c.py", lacking, is_superseded=True)]
    assert listed(audit.contract_problems(units, [])) == [
        ("contract", "impl/b.py: h() is missing. Define it as the contract does.")
    ]


def test_a_right_solution_must_match_the_contract():
    solutions = [Candidate(name, (Source("pkg.a", text),)) for name, text in (("good", RIGHT), ("bad", ""))]
    assert listed(audit.contract_problems([unit()], solutions)) == [
        ("contract", "the right solution bad: the file is empty. Was it saved?")
    ]


def test_tests_that_reject_right_code_vary_never_run_or_claim_falsely_are_problems():
    report = matrix(
        rejects_right=(Rejection("a", "reference", "no"), Rejection("a", "s", "no")),
        flaky=("b",),
        not_run=("c",),
        false_claims=(FalseClaim("catches", "d", "m", "untrue"),),
    )
    assert listed(audit.matrix_problems(report, [])) == [
        ("rejects_right", "a rejects the reference: no"),
        ("rejects_right", "a rejects the right solution s: no"),
        ("flaky", "b gives different outcomes on the same code"),
        ("not_run", "c does not run on the reference, so it proves nothing"),
        ("false_claim", "untrue"),
    ]


def test_an_invalid_mutant_is_a_problem_only_if_it_is_named():
    results = (
        result(INVALID, reason="no patch"),
        result(INVALID, "n", reason="x" * 301),
        result(INVALID, "g", "generated"),
    )
    assert listed(
        audit.matrix_problems(matrix(mutants=results), [Mutant("m", (), defect="no patch"), Mutant("n", ())])
    ) == [
        ("bad_patch", "mutant m is invalid, not killed: no patch"),
        ("invalid_mutant", f"mutant n is invalid, not killed: {'x' * 297}..."),
    ]


@pytest.mark.parametrize(
    ("fields", "more"),
    [
        ({}, ""),
        ({"findings": (finding(),)}, '; it breaks "valid" on w'),
        ({"unreached": True}, "; the probe never runs its line either"),
    ],
)
def test_a_survivor_is_a_problem_with_what_the_probe_knows(fields, more):
    report = matrix(mutants=(result(), result(NO_DIFFERENCE), result(SURVIVED, **fields)))
    assert listed(audit.matrix_problems(report, [])) == [("survivor", f"mutant m survives every test{more}")]


def test_survivors_of_an_ungradable_suite_are_not_listed():
    assert not listed(audit.matrix_problems(matrix(mutants=(result(SURVIVED),), message="no tests"), []))


def test_a_suite_without_any_header_owes_none():
    assert not listed(audit.header_problems([case("a", why=""), case("b", why="")], []))


def test_once_there_is_a_header_each_function_owes_a_why_and_a_kind():
    tests = [case("a", kind=("unit",)), case("b[1]"), case("b[2]"), case("c", why="")]
    assert listed(audit.header_problems(tests, [])) == [
        ("header", "b has no KIND. Add `# KIND: ...` under its def."),
        ("header", "c has no WHY and no KIND. Add `# WHY: ...` under its def."),
    ]


def test_catches_must_name_a_known_or_generated_mutant():
    tests = [case("a", ("m", "x_f__mutmut_1", "z"), kind=("unit",))]
    assert listed(audit.header_problems(tests, ["m"])) == [
        ("false_claim", "a claims CATCHES z, but there is no such mutant")
    ]


def test_a_setting_must_name_a_test():
    assert listed(audit.setting_problems("weights", ["a", "z"], cases("a[1]", "b"))) == [
        ("settings", "pyproject.toml: tool.mutagrade.weights names z, which is not a test")
    ]


def test_the_stub_must_not_pass_every_test():
    assert listed(audit.stub_problems(cases("a"), run(a=PASSED))) == [
        ("stub_passes", "the untouched stub passes every test")
    ]
    assert not listed(audit.stub_problems(cases("a", "b"), run(a=PASSED, b=FAILED)))
    assert not listed(audit.stub_problems([], run()))


def test_an_outcome_must_not_depend_on_test_order():
    usual = baseline(cases("a", "b"), run(a=PASSED, b=PASSED))
    assert listed(audit.order_problems(usual, run(a=PASSED, b=FAILED))) == [
        ("order", "b depends on test order: passed as listed, failed in reverse")
    ]


def test_a_designated_test_must_kill_alone_and_for_the_stated_reason():
    def problems(alone, fails_with=""):
        return listed(audit.designation_problems(Mutant("m", (), designated="a", fails_with=fails_with), alone))

    assert problems(run(a=FAILED)) == problems(run(a=FAILED), "aid") == []
    assert problems(run(a=PASSED)) == [("order", "a kills m only after other tests have run")]
    assert problems(run(a=FAILED), "cycle") == [
        ("false_claim", "a kills m with 'said', not with 'cycle' as its manifest says")
    ]


def test_the_probe_must_not_raise():
    assert listed(audit.probe_problems("m", Examination(fault="KeyError"), is_right=False)) == [
        ("probe", "the probe raised KeyError while describing m")
    ]


def test_the_probe_may_object_only_to_wrong_code():
    examined = Examination((finding(),))
    assert listed(audit.probe_problems("s", examined, is_right=True)) == [
        ("rejects_right", "the probe rejects the right solution s: valid on w")
    ]
    assert not listed(audit.probe_problems("m", examined, is_right=False))
    assert not listed(audit.probe_problems("s", Examination(), is_right=True))


def test_a_rejection_under_another_seed_names_the_seed():
    assert listed(audit.seeded_rejections(7, [Rejection("a", "s", "no")])) == [
        ("rejects_right", "a rejects s with --seed 7: no")
    ]


SEEDS = [run(a=FAILED, b=FAILED), run(a=TIMEOUT, b=PASSED), run(a=PASSED, b=PASSED, c=FAILED)]


def luck(tests, runs=SEEDS, killed_by=(), designated=None):
    return listed(audit.luck_problems(Mutant("m", (), designated=designated), killed_by, tests, runs))


def test_a_randomised_test_must_catch_what_it_claims_on_every_seed():
    lucky = [("lucky_kill", "a catches m on only 2 of 3 seeds")]
    assert luck([case("a", ("m",))]) == luck(cases("a"), designated="a") == lucky
    assert luck(cases("K::a"), [run(**{"K::a": FAILED}), run()], designated="a") == [
        ("lucky_kill", "K::a catches m on only 1 of 2 seeds")
    ]
    assert luck(cases("a")) == luck([case("a", ("m",))], SEEDS[:2]) == []


def test_any_parameter_may_make_a_seeds_catch():
    assert luck(cases("a[1]", "a[2]"), [run(**{"a[1]": FAILED}), run(**{"a[2]": FAILED})], designated="a") == []


def test_a_mutant_that_only_randomised_tests_kill_must_die_on_every_seed():
    lucky = [("lucky_kill", "m survives the whole suite on 1 of 3 seeds")]
    assert luck(cases("a", "b"), killed_by=["a"]) == luck(cases("a", "b"), killed_by=["a", "b"]) == lucky
    assert luck(cases("a", "b"), killed_by=["a", "plain"]) == luck(cases("a", "c"), killed_by=["a"]) == []


def test_a_summary_counts_kills_and_names_harmless_mutants():
    report = matrix(tests=("a",), mutants=(result(), result(), result(SURVIVED)))
    assert audit.summary("x", 1, report.mutants, 2) == "x: 1 test, 2 right solutions, 2 of 3 mutants killed"
    harmless = matrix(mutants=tuple(result(NO_DIFFERENCE, origin="generated", name=name) for name in "pq"))
    assert (
        audit.summary("x", 0, harmless.mutants, 1)
        == "x: 0 tests, 1 right solution, 0 of 2 mutants killed; no difference found for p, q"
    )


def test_an_earlier_modules_test_must_pass_on_this_reference():
    tests = [case("own"), case("old", dependency="w"), case("kept", dependency="w")]
    [problem] = audit.regression_problems(baseline(tests, run(own=FAILED, old=FAILED, kept=PASSED)))
    assert (problem.kind, problem.message) == ("rejects_right", "old rejects this module's reference: said")


def test_a_model_suite_must_pass_as_a_learners_would():
    missed = (MissedBug("m1", "", "", required=True), MissedBug("m2", "", "", required=False))

    def causes(score=0.5, passed=False, **fields):
        grade = LearnerTestsGrade(0, score, passed, caught=3, threshold=0.5, **fields)
        return [(each.kind, each.message.partition(": ")[2]) for each in audit.model_suite_problems(grade)]

    assert causes(passed=True) == list(audit.model_suite_problems(None)) == []
    assert causes(missed=missed) == [("model_suite", "the required mutant m1 survives")]
    assert (
        causes(0.25, rejecting=("t",))[0][1] == "t rejects right code; its score of 0.25 is under the threshold of 0.50"
    )
    assert causes(0, message="none")[0][1] == "none"
    assert audit.model_suite_summary(LearnerTestsGrade(0, 0, False, caught=3, missed=missed)).endswith("kills 3 of 5")
    assert "unproved" in audit.model_suite_summary(None)
