"""What a derived probe's findings do to verdicts, kills, rows and `verify`."""

from builders import FAILED, PASSED, SKIPPED, SURVIVED, cases, finding, graded, matrix, result, run, unit

from mutagrade.authoring import audit
from mutagrade.classroom.results import Doubt
from mutagrade.classroom.rows import doubts_of, student_row
from mutagrade.counterexample.findings import Examination, with_probe
from mutagrade.probe.protocol import Finding, Witness
from mutagrade.solution.results import CheckReport, CheckResult, Verdict
from mutagrade.solution.verdict import check_report, failed_tests
from mutagrade.source.code import Edit, Mutant

GUESS = finding(summary="f raises KeyError", is_guess=True)


def report(**fields):
    return CheckReport("x", Verdict(CheckResult.FAIL), tests=tuple(graded(FAILED)), **fields)


def row(*findings):
    return student_row("ann", report(findings=findings), late=False, file="", feedback="", platform_id="")


def test_an_excused_test_is_not_a_failed_one():
    solution, reference = run(a=PASSED, b=FAILED, c=SKIPPED, e=FAILED), run(a=PASSED, b=PASSED, c=SKIPPED, e=SKIPPED)
    assert failed_tests(cases(*"abcde"), solution, reference) == ["id:b", "id:d", "id:e"]


def test_a_report_carries_calls_resemblances_and_doubts():
    examined = Examination(calls={"id:b": "f(1)"}, resembles=("m",), doubts=(GUESS,))
    reference = run(a=PASSED, b=PASSED)
    failing = check_report("x", cases("a", "b"), run(a=PASSED, b=FAILED), reference, examined)
    assert ([test.call for test in failing.tests], failing.resembles) == (["", "f(1)"], ("m",))
    passing = check_report("x", cases("a", "b"), reference, reference, examined)
    assert (passing.verdict.result, passing.doubts) == (CheckResult.PASS, (GUESS,))


def test_the_row_has_the_smallest_witness():
    findings = [Finding("answer", None, Witness(text, len(text)), "e", "g") for text in ("f(10)", "g(1)", "h(100)")]
    assert (row(*findings).counterexample, row().counterexample) == ("g(1)", "")


def test_a_guess_stays_out_of_the_note_unless_it_led_to_a_name():
    assert row(finding(summary="f raises KeyError")).note == "f raises KeyError"
    assert row(GUESS).note == "does not pass 1 of 1 tests"
    assert row(finding(pitfall="m", name="off by one", is_guess=True)).note == "off by one"


def test_doubts_are_grouped_by_call_with_the_commonest_first():
    doubts = [("ann", "f(2)", "a"), ("bo", "f(1)", "b"), ("cy", "f(1)", "c")]
    reports = [(student, report(doubts=(finding(text=call, got=got),))) for student, call, got in doubts]
    assert doubts_of(reports) == (Doubt("f(1)", "e", "b", ("bo", "cy")), Doubt("f(2)", "e", "a", ("ann",)))


def test_guesses_never_make_a_survivor_harmless():
    survivor = result(SURVIVED, origin="generated")
    assert with_probe(survivor, Examination(only_guesses=True), lambda: True) == survivor


def test_verify_leaves_learned_and_generated_survivors_to_the_inputs():
    caught = {"findings": (finding(),)}
    mutants = (
        result(SURVIVED, "learned", group="learned", **caught),
        result(SURVIVED, "generated", "generated", **caught),
        result(SURVIVED, "authored", **caught),
        result(SURVIVED, "guessed", group="learned", findings=(GUESS,)),
        result(SURVIVED, "unseen", "generated"),
        result(id="killed", group="learned", **caught),
    )
    report = matrix(mutants=mutants)
    assert audit.survivors_caught_by_probe(report, is_derived=False) == ["learned"]
    excused = audit.survivors_caught_by_probe(report, is_derived=True)
    problems = audit.matrix_problems(report, (), excused)
    assert [problem.message.split()[1] for problem in problems] == ["authored", "guessed", "unseen"]
    assert audit.summary("x", 0, report.mutants, 1, len(excused)).endswith(
        "1 of 6 mutants killed; 2 more pass the tests, and fail on the probe's inputs"
    )


def test_a_guess_rejects_no_right_solution():
    assert list(audit.probe_problems("right", Examination((GUESS,)), is_right=True)) == []


def test_a_derived_contract_is_not_held_against_its_reference():
    assert list(audit.contract_problems([unit(reference="", has_derived_contract=True)], [])) == []


def test_generated_mutants_outside_the_names_with_inputs_are_not_judged():
    def mutant(function, origin="generated"):
        return Mutant(function, (Edit(unit(), 0, 1, "", function),), origin)

    assert audit.without_inputs([mutant("f"), mutant("A.g"), mutant("g"), mutant("h", "named")], ["f", "A"]) == ["g"]
