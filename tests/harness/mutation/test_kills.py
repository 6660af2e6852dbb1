import re

import pytest
from builders import (
    CRASHED,
    FAILED,
    INVALID,
    KILLED,
    NO_DIFFERENCE,
    NOT_RUN,
    PASSED,
    SURVIVED,
    TIMEOUT,
    UNCOVERED,
    baseline,
    case,
    finding,
    result,
    run,
    step,
)
from msgspec import structs

from mutagrade.counterexample.findings import Examination, with_probe
from mutagrade.mutation.plans import Plan, batches_of
from mutagrade.mutation.results import FalseClaim, MutantResult, MutantStatus
from mutagrade.mutation.scores import (
    as_uncovered,
    cover,
    false_claims,
    mutant_result,
    mutation_score,
    redundant_tests,
    sole_killers,
    unrun_result,
    with_noticed_lines,
)
from mutagrade.process.outcomes import StepResult
from mutagrade.source.code import Edit, Mutant, Unit
from mutagrade.suite.coverage import Coverage, Reach
from mutagrade.suite.results import NO_BASELINE, SuiteRun
from mutagrade.suite.worker.events import FINISH

MUTANT = Mutant("m", (), group="g", name="n", symptom="s", designated="b", required=True)


def result_of(mutant, seen, tests):
    return mutant_result(mutant, seen, baseline(tests, run()), tests)


def test_failures_timeouts_and_crashes_kill():
    tests = [case(name) for name in "abcde"]
    judged = result_of(MUTANT, run(a=FAILED, b=TIMEOUT, c=CRASHED, d=PASSED), tests)
    outcomes = {"a": FAILED, "b": TIMEOUT, "c": CRASHED, "e": NOT_RUN}
    assert judged == MutantResult("m", "named", "b", ("a", "b", "c"), KILLED, "g", "n", "s", True, outcomes, True)
    assert not result_of(MUTANT, run(a=FAILED, b=PASSED), tests).killed_by_designated


@pytest.mark.parametrize(
    ("steps", "status", "reason"),
    [
        ({"a": PASSED, "b": NOT_RUN}, SURVIVED, ""),
        ({"a": NOT_RUN}, SURVIVED, ""),
        ({"import": FAILED}, INVALID, "it does not import: said (a.py:1)"),
        ({"collect": FAILED}, SURVIVED, ""),
        ({"import": FAILED, "a": FAILED}, INVALID, "it does not import: said (a.py:1)"),
        ({"collect": FAILED, "a": FAILED}, KILLED, ""),
    ],
)
def test_a_test_that_did_not_run_is_not_a_kill(steps, status, reason):
    judged = result_of(MUTANT, run(**steps), [case("a"), case("b")])
    assert (judged.status, judged.reason) == (status, reason)


def test_a_generated_mutant_with_which_no_test_can_be_collected_is_invalid():
    judged = result_of(Mutant("g", (), origin="generated"), run(collect=FAILED), [case("a")])
    assert (judged.status, judged.reason) == (INVALID, "the tests cannot run: said (a.py:1)")


def test_a_mutant_that_cannot_be_built_is_invalid():
    judged = result_of(Mutant("m", (), defect="no patch"), SuiteRun(), [case("a")])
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
    assert with_probe(result(before, origin=origin), Examination(findings, 7), lambda: True) == result(
        after, origin=origin, findings=findings, cases_tried=7
    )


def test_harmless_and_invalid_mutants_are_left_out_of_the_score():
    assert (
        mutation_score(
            [result(status) for status in (KILLED, KILLED, KILLED, SURVIVED, NO_DIFFERENCE, INVALID, INVALID)]
        )
        == 0.75
    )


def test_a_mutant_keeps_its_origin():
    assert result_of(Mutant("m", (), "generated"), run(), []).origin == "generated"


SURVIVOR = result(SURVIVED, origin="generated")


def test_a_survivor_whose_line_the_probe_never_runs_is_not_harmless():
    assert with_probe(SURVIVOR, Examination(cases=7), lambda: False) == structs.replace(
        SURVIVOR, cases_tried=7, unreached=True
    )


def test_a_survivor_that_the_probe_could_not_judge_is_not_harmless():
    assert with_probe(SURVIVOR, Examination(unsent="a socket"), lambda: True) == SURVIVOR
    assert with_probe(SURVIVOR, Examination(load_failure=step(FAILED)), lambda: True) == SURVIVOR


def test_a_mutant_with_which_pytest_finds_no_tests_is_invalid_and_one_that_fails_the_session_is_killed():
    def ending_with(code):
        last = StepResult(FINISH, FAILED, f"pytest ended with exit code {code}", name="the end")
        return result_of(MUTANT, SuiteRun({FINISH: last}), [])

    assert (ending_with(5).status, ending_with(5).reason, ending_with(5).killed_by) == (
        INVALID,
        "pytest finds no tests",
        (),
    )
    assert (ending_with(1).status, ending_with(1).killed_by) == (KILLED, ("the end",))


def test_a_kill_says_what_the_mutant_was_kept_from_changing():
    seen = run(a=FAILED, b=step(FAILED, refused="/notes"))
    assert result_of(MUTANT, seen, [case("a"), case("b")]).reason == "it was kept from changing /notes"


def test_a_long_cause_of_an_invalid_mutant_is_cut():
    assert len(result_of(MUTANT, run(**{"import": step(FAILED, "x" * 500)}), []).reason) == 400


def test_a_survivor_is_uncovered_only_if_no_mutant_of_its_unreached_line_was_killed():
    statuses = {"a": SURVIVED, "b": KILLED, "c": SURVIVED, "d": INVALID, "e": SURVIVED, "f": KILLED, "g": SURVIVED}
    lines = {"a": 1, "b": 1, "c": 2, "d": 2, "g": 3}
    results = [
        as_uncovered(
            result(status, name, line=lines.get(name, 3), gap="not_run", explanation="None."),
            Plan(MUTANT, None, Reach(() if name in lines else ("test",)), None),
        )
        for name, status in statuses.items()
    ]
    judged = with_noticed_lines(results)
    assert {each.id: each.status for each in judged} == statuses | {"c": UNCOVERED, "g": UNCOVERED}
    assert judged[0] == result(SURVIVED, "a", line=1) and judged[1:] == results[1:]


def test_a_mutant_that_has_not_run_says_why():
    listed = unrun_result(Mutant("m", (), "generated", symptom="s", operator="guard"))
    assert listed == MutantResult("m", "generated", None, (), MutantStatus.NOT_RUN, "named", operator="guard")
    ignored, broken = unrun_result(Mutant("m", (), ignored="logging")), unrun_result(Mutant("m", (), defect="No."))
    assert [(each.status, each.reason) for each in (ignored, broken)] == [("ignored", "logging"), (INVALID, "No.")]


def claims(results, tests, usable=None, own_suite=True, first_kill=False):
    usable = [test.name for test in tests] if usable is None else usable
    return list(false_claims(results, tests, usable, own_suite=own_suite, first_kill=first_kill))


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
    results = [result(id=name, killed_by=tests) for name, tests in killers.items()]
    assert sole_killers(results) == {"a": ("m1", "m2")}
    assert redundant_tests(results, list("abcde")) == ("b", "d", "e")


def test_a_cover_is_greedy_and_drops_what_later_picks_made_needless():
    assert cover({"small": "1", "big": "12"}) == ["big"]
    assert cover({"middle": "2345", "left": "123", "right": "456"}) == ["left", "right"]


def test_a_claim_that_holds_hides_no_later_one():
    tests = [case("a", ("m",)), case("b", ("m",)), case("c")]
    found = claims([result(designated="c", killed_by="a")], tests)
    assert [(claim.kind, claim.test) for claim in found] == [("catches", "b"), ("designated", "c")]


def test_of_two_tests_that_became_needless_the_earlier_pick_stays():
    kills = {"first": "0abcdef", "second": "0ghij", "p": "abg1", "q": "cdh2", "r": "ei3", "s": "fj4"}
    assert cover(kills) == ["first", "p", "q", "r", "s"]


def test_a_test_that_only_a_mutant_has_is_a_killer_too():
    result = result_of(MUTANT, run(a=PASSED, new=FAILED), [case("a")])
    assert result.killed_by == ("id:new",) and redundant_tests([result], ["a"]) == ("a",)


def test_an_invalid_mutant_lists_its_failed_tests_but_has_no_killer():
    judged = result_of(Mutant("g", (), "generated"), run(collect=FAILED, a=TIMEOUT), [case("a")])
    assert (judged.status, judged.killed_by, judged.outcomes) == (INVALID, (), {"a": TIMEOUT})


def test_comparisons_that_stand_in_for_each_other_are_confirmed_apart():
    names = ("__lt__", "__gt__", "size")
    text = "class A:\n" + "".join(f"    def {name}(self, other):\n        return 1\n" for name in names)
    unit, plans = Unit("a.py", text, "a.py", (), None), []
    for name, found in zip(names, re.finditer("1", text), strict=True):
        mutant = Mutant(name, (Edit(unit, *found.span(), "2", function=f"A.{name}"),), "generated")
        plans.append(Plan.of(mutant, Coverage(NO_BASELINE))._replace(reach=Reach(("test",))))
    assert [[plan.around.name for plan in batch] for batch in batches_of(plans)] == [["__lt__", "size"], ["__gt__"]]
