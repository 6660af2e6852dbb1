"""The pure functions that decide verdicts and scores. `make self-mutation` runs mutmut on them with this file."""

import pytest
from msgspec import structs

from mutagrade.exercise.code import Mutant
from mutagrade.exercise.headers import Header
from mutagrade.grading import baseline, kills, suite_grade, verdict
from mutagrade.grading.findings import (
    Examination,
    Pitfall,
    by_mistake,
    explained_trial,
    findings_of,
    plain_findings,
    stopped_trial,
)
from mutagrade.grading.results import (
    CheckResult,
    FalseClaim,
    Finding,
    GradedTest,
    MatrixReport,
    MutantResult,
    MutantStatus,
    Rejection,
    Verdict,
    Witness,
)
from mutagrade.outcomes import StepOutcome, StepResult, SuiteRun
from mutagrade.probe import Blame, Diagram, Illustration, Probe, Trial

PASSED, FAILED, TIMEOUT, CRASHED, NOT_RUN = StepOutcome
KILLED, SURVIVED, NO_DIFFERENCE, INVALID = MutantStatus


def case(name, catches=(), weight=1.0):
    return baseline.Test(f"id:{name}", name, Header(name.partition("[")[0], "because", catches=catches), weight)


def row(**outcomes):
    steps = {
        name if name in ("import", "collect", "canary") else f"id:{name}": outcome for name, outcome in outcomes.items()
    }
    return SuiteRun({step: StepResult(step, outcome, "said", "a.py:1", "printed") for step, outcome in steps.items()})


def finding(clause="valid", pitfall=None, text="w", got="g"):
    return Finding(clause, pitfall, Witness(text, 1), "e", got)


def graded(*outcomes, **fields):
    return [GradedTest("t", outcome, **fields) for outcome in outcomes]


def result(status=KILLED, name="m", origin="named", designated=None, killed_by=(), **fields):
    return MutantResult(name, origin, designated, tuple(killed_by), status, **fields)


def test_a_test_answers_to_its_name_its_function_and_its_class():
    test = baseline.Test("id", "a.py::TestK::test_x[p[0]]", Header("TestK::test_x"))
    names = ["a.py::TestK::test_x[p[0]]", "a.py::TestK::test_x", "TestK::test_x", "test_x", "TestK"]
    assert all(map(test.answers_to, names)) and not any(map(test.answers_to, ["", "test", "test_x[p"]))


@pytest.mark.parametrize("outcome", StepOutcome)
def test_a_test_keeps_the_outcome_that_was_reported(outcome):
    expected = GradedTest("a", outcome, "said", "because", "a.py:1", "printed", 2.0)
    assert verdict.grade_test(case("a", weight=2.0), row(a=outcome), row(a=PASSED)) == expected


def test_a_missing_report_counts_against_the_solution():
    def message(candidate):
        test = verdict.grade_test(case("a", weight=2.0), candidate, row(a=PASSED))
        assert structs.replace(test, message="") == GradedTest("a", NOT_RUN, "", "because", weight=2.0)
        return test.message

    assert message(row()) == "the run ended before this test"
    assert message(row(**{"import": FAILED})) == "the solution does not import: said (a.py:1)"
    assert message(SuiteRun({"collect": StepResult("collect", CRASHED, "said")})) == "the tests cannot run: said"


def test_only_a_test_that_neither_side_passes_is_excused():
    excused = verdict.grade_test(case("a", weight=2.0), row(a=FAILED), row(a=FAILED))
    message = "not counted: the reference does not pass it"
    assert excused == GradedTest("a", NOT_RUN, message, "because", weight=2.0, counted=False)
    assert verdict.grade_test(case("a"), row(a=PASSED), row()).counted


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
def test_verdict_and_score(tests, probe_objects, expected):
    assert verdict.decide(tests, probe_objects=probe_objects) == expected


def test_a_canary_that_passes_voids_every_report():
    assert verdict.without_forgery(row(a=PASSED)) == row(a=PASSED)
    voided = verdict.without_forgery(row(a=PASSED, canary=PASSED))
    assert voided.outcome("id:a") is NOT_RUN
    assert voided.load_failure == StepResult("collect", FAILED, "the solution changes how pytest reports results")


def test_a_share_is_rounded_down_but_not_by_float_error():
    assert [verdict.share(*pair) for pair in ((99_999, 100_000), (0.57, 1), (0, 5), (1, 0))] == [0.9999, 0.57, 0, 0]


MUTANT = Mutant("m", (), group="g", name="n", symptom="s", designated="b", required=True)


def test_failures_timeouts_and_crashes_kill_but_only_by_usable_tests():
    tests = [case(name) for name in "abcde"]
    judged = kills.mutant_result(MUTANT, row(a=FAILED, b=TIMEOUT, c=CRASHED, d=PASSED, other=FAILED), tests)
    outcomes = {"a": FAILED, "b": TIMEOUT, "c": CRASHED, "e": NOT_RUN}
    assert judged == MutantResult("m", "named", "b", ("a", "b", "c"), KILLED, "g", "n", "s", True, outcomes, True)
    assert not kills.mutant_result(MUTANT, row(a=FAILED, b=PASSED), tests).killed_by_designated


@pytest.mark.parametrize(
    ("steps", "status", "reason"),
    [
        ({"a": PASSED, "b": NOT_RUN}, SURVIVED, ""),
        ({"a": NOT_RUN}, SURVIVED, ""),
        ({"import": FAILED}, INVALID, "it does not import: said (a.py:1)"),
        ({"collect": FAILED}, SURVIVED, ""),
        ({"import": FAILED, "a": FAILED}, KILLED, ""),
        ({"collect": FAILED, "a": FAILED}, KILLED, ""),
    ],
)
def test_a_test_that_did_not_run_is_not_a_kill(steps, status, reason):
    judged = kills.mutant_result(MUTANT, row(**steps), [case("a"), case("b")])
    assert (judged.status, judged.reason) == (status, reason)


def test_a_mutant_that_cannot_be_built_is_invalid():
    judged = kills.mutant_result(Mutant("m", (), defect="no patch"), SuiteRun(), [case("a")])
    assert (judged.status, judged.reason) == (INVALID, "no patch")


@pytest.mark.parametrize(
    ("before", "origin", "findings", "after"),
    [
        (SURVIVED, "generated", (), NO_DIFFERENCE),
        (SURVIVED, "generated", (finding(),), SURVIVED),
        (SURVIVED, "named", (), SURVIVED),
        (KILLED, "generated", (), KILLED),
    ],
)
def test_only_a_generated_survivor_can_be_harmless(before, origin, findings, after):
    assert kills.with_probe(result(before, origin=origin), Examination(findings, 7)) == result(
        after, origin=origin, findings=findings, cases_tried=7
    )


def test_harmless_and_invalid_mutants_are_left_out_of_the_score():
    assert (
        kills.mutation_score(
            [result(status) for status in (KILLED, KILLED, KILLED, SURVIVED, NO_DIFFERENCE, INVALID, INVALID)]
        )
        == 0.75
    )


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
    assert suite_grade.suite_passes(structs.replace(MatrixReport("x", (), (), 0.8, False), **fields)) is passes


def claims(results, tests, usable=None, own_suite=True, first_kill=False):
    usable = [test.name for test in tests] if usable is None else usable
    return list(kills.false_claims(results, tests, usable, own_suite=own_suite, first_kill=first_kill))


def test_a_claim_holds_if_any_parameter_of_its_test_kills():
    tests = [case("a[x[1]]", ("m",)), case("a[2]", ("m",))]
    assert claims([result(designated="a", killed_by=["a[2]"])], tests) == []
    assert claims([result(INVALID), result(designated="a", outcomes={"a[2]": NOT_RUN})], tests) == [
        FalseClaim("catches", "a", "m", "a claims CATCHES m, but it passes on that mutant")
    ]


def test_a_false_claim_says_why():
    tests = [case("a[1]", ("m",)), case("a[2]", ("m",))]
    unrun = result(killed_by=["b"], outcomes={"a[1]": NOT_RUN})
    assert claims([unrun], tests, usable=[])[0].message.endswith("but it does not pass on right code")
    assert claims([unrun], tests, usable=["a[1]"])[0].message.endswith("but it did not run on that mutant")


def test_first_kill_excuses_only_claims_that_got_no_turn_after_a_kill():
    tests = [case("a", ("m",)), case("b", ("m",))]
    killed = result(killed_by=["c"], outcomes={"a": NOT_RUN})
    assert [claim.test for claim in claims([killed], tests, first_kill=True)] == ["b"]
    assert [claim.test for claim in claims([result(SURVIVED, outcomes={"a": NOT_RUN})], tests, first_kill=True)] == [
        "a",
        "b",
    ]


def test_a_designation_is_a_claim_and_must_name_a_test_of_the_exercises_own_suite():
    designated = result(designated="a")
    assert claims([designated], [case("a"), case("b")]) == [
        FalseClaim("designated", "a", "m", "a is designated to kill m, but it passes on that mutant")
    ]
    assert claims([designated], [case("b")]) == [
        FalseClaim("designated", "a", "m", "m is designated to a, but there is no such test")
    ]
    assert claims([designated], [case("b")], own_suite=False) == claims([result()], [case("b")]) == []


def test_sole_killers_and_tests_that_add_no_kill():
    killers = {"m1": "a", "m2": "a", "m3": "ab", "m4": "cd", "m5": ""}
    results = [result(name=name, killed_by=tests) for name, tests in killers.items()]
    assert kills.sole_killers(results) == {"a": ("m1", "m2")}
    assert kills.redundant_tests(results, list("abcde")) == ("b", "d", "e")


def test_a_cover_is_greedy_and_drops_what_later_picks_made_needless():
    assert kills.cover({"small": "1", "big": "12"}) == ["big"]
    assert kills.cover({"middle": "2345", "left": "123", "right": "456"}) == ["left", "right"]


def probe(**parts):
    required = {"cases": None, "observe": None, "explain": lambda case, observed, reference: observed[case + reference]}
    return type("Sample", (Probe,), {name: staticmethod(part) for name, part in (required | parts).items()})()


def test_a_trial_holds_the_clauses_that_the_probe_names_or_the_harnesss_own():
    assert explained_trial(probe(), "c", {"cr": ["valid", 7]}, "r") == Trial(
        "c", {"cr": ["valid", 7]}, "r", ("valid", "7")
    )
    assert stopped_trial("c", "r", "hung") == Trial("c", None, "r", ("finishes",), "hung")


TRIALS = [
    Trial("", 0, 0, ()),
    Trial("a", 1, 2, ("valid",)),
    Trial("b", 3, 4, ("valid",)),
    Trial("cc", None, 5, ("valid", "finishes"), "hung"),
]


def test_without_optional_parts_each_clause_gets_its_smallest_case():
    assert findings_of(probe(), TRIALS[:1], {}) == ()
    assert findings_of(probe(), TRIALS, {}) == (
        Finding("valid", None, Witness("'a'", 1), "2", "1"),
        Finding("finishes", None, Witness("'cc'", 2), "an answer", "hung"),
    )
    assert findings_of(probe(), [Trial(7, "x" * 999, 0, ("valid",))], {})[0] == Finding(
        "valid", None, Witness("7", 0), "0", "'" + "x" * 396 + "..."
    )


@pytest.mark.parametrize(("witness", "pitfalls"), [(2, ["m", None]), (3, ["m", None, None])])
def test_a_named_mistake_hides_no_smaller_breach(witness, pitfalls):
    diagnosing = probe(diagnose=lambda trials: [Blame("valid", witness, "m")] * (trials == TRIALS))
    assert [each.pitfall for each in findings_of(diagnosing, TRIALS, {})] == pitfalls


def test_the_probe_says_what_smaller_means():
    by_letter = probe(diagnose=lambda trials: [Blame("valid", 2, "m")], size=ord)
    assert [each.pitfall for each in findings_of(by_letter, TRIALS[:3], {})] == ["m", None]


def test_a_finding_joins_the_probes_words_with_the_mutants():
    def illustrate(trial, clause, trials):
        return Illustration(f"{trial.case} {clause} {len(trials)}\x1b", "e", "g", Diagram(("x",)), "c")

    blames = [Blame("valid", 1, "m"), Blame("valid", 1, hint="own")]
    full = probe(
        diagnose=lambda trials: blames,
        illustrate=illustrate,
        as_test=lambda trial, clause: trial.case + clause,
        size=ord,
    )
    mutants = {"m": Pitfall("n", "h", "b")}
    named, unnamed = findings_of(full, TRIALS[:2], mutants)
    assert named == Finding(
        "valid", "m", Witness(r"a valid 2\x1b", 97), "e", "g", "n", "h", Diagram(("x",)), "c", "avalid", "b"
    )
    assert (unnamed.name, unnamed.hint, unnamed.test) == ("", "own", None)
    assert plain_findings(full, TRIALS[:2]) == (Finding("valid", None, Witness("'a'", 97), "2", "1"),)


def test_findings_group_by_pitfall_or_else_by_witness():
    findings = [finding("a", "m"), finding("b"), finding("c", "m", "other"), finding("d"), finding("e", got="else")]
    assert [[each.clause for each in group] for group in by_mistake(findings)] == [["a", "c"], ["b", "d"], ["e"]]
