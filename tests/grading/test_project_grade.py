import pytest
from msgspec import structs

from mutagrade.errors import ExerciseError
from mutagrade.exercise.headers import Header
from mutagrade.grading import baseline
from mutagrade.grading.project_grade import (
    always_fails,
    failures_in,
    judged,
    never_fails,
    project_report,
    require_green,
    uncovered,
)
from mutagrade.grading.results import Interrupted, MatrixReport
from mutagrade.outcomes import CollectedTest, StepOutcome, StepResult, SuiteRun
from mutagrade.source.code import Mutant

MUTANT = Mutant("m", ())
TESTS = [baseline.Test(name, name, Header(name)) for name in "ab"]
DRAFT = MatrixReport("p", ("a", "b"), (), 0.0, False, first_kill=True, threshold=0.5)


def ran(message="no", where="", advice="", **outcomes):
    steps = {
        step: StepResult(step, StepOutcome(each), message, where, advice=advice) for step, each in outcomes.items()
    }
    return SuiteRun(steps, tuple(CollectedTest(step, name=f"test_{step}") for step in outcomes if step != "collect"))


def refusal(run):
    with pytest.raises(ExerciseError) as raised:
        require_green(run)
    return str(raised.value)


def test_a_suite_is_green_if_a_test_passes_and_none_fails():
    run = ran(collect="passed", a="passed", b="not_run")
    assert require_green(run) is None and failures_in(run) == []
    assert refusal(ran(collect="passed", a="not_run")).startswith("every test is skipped or expected to fail, so")
    assert refusal(ran(collect="passed")).startswith("pytest finds no tests, so")
    assert refusal(ran(collect="passed")).endswith("mutagrade mutate SOURCE TESTS")


def test_a_red_suite_names_its_first_failures():
    lines = refusal(ran("is  wrong", "a.py:1: x", "Raise it.", a="failed", b="timeout", c="passed")).split("\n")
    assert lines[0].endswith("2 tests failed:") and lines[3].startswith("Mend them")
    assert lines[1:3] == ["  test_a: is wrong (a.py:1: x) Raise it.", "  test_b: it is wrong (a.py:1: x) Raise it."]
    assert refusal(ran(**dict.fromkeys("abcdef", "failed"))).split("\n")[1:-1] == [f"  test_{n}: no" for n in "abcde"]


def test_a_suite_that_cannot_be_collected_gives_the_cause_and_a_fix():
    assert refusal(ran("Oops.", collect="failed")) == "the tests cannot be collected: Oops. Make `pytest` pass first."
    assert "Install mutagrade where" in refusal(ran("ModuleNotFoundError: yaml", collect="failed"))
    assert refusal(ran("z" * 400, collect="failed")).count("z") == 400
    assert refusal(ran("z" * 401, collect="failed")).count("z") == 397


def test_a_test_that_did_not_get_its_turn_neither_passes_nor_fails():
    passed, failed, skipped = ran(a="passed"), ran(a="failed"), ran(a="not_run")
    assert never_fails("a", [passed, skipped]) and always_fails("a", [failed, ran(a="timeout")])
    assert not any(never_fails("a", runs) or always_fails("a", runs) for runs in ([passed, failed], [ran()]))


def test_a_mutant_that_breaks_the_collection_is_not_scored():
    broken = judged(MUTANT, ran("bad\nimport", collect="failed"), [])
    assert (broken.id, broken.status, broken.reason) == ("m", "invalid", "bad import")
    assert project_report(DRAFT, [broken]).passed and project_report(DRAFT, []).score == 1


def test_an_uncovered_mutant_is_a_gap():
    killed = judged(MUTANT, ran(a="passed", b="failed"), TESTS)
    assert killed.killed_by == ("b",) and (uncovered(MUTANT).id, uncovered(MUTANT).status) == ("m", "uncovered")
    half = project_report(DRAFT, [killed, uncovered(MUTANT)])
    assert (half.score, half.passed, len(half.mutants), half.redundant) == (0.5, True, 2, ())
    assert project_report(DRAFT, [uncovered(MUTANT)]).score == 0
    whole = project_report(structs.replace(DRAFT, threshold=None, first_kill=False), half.mutants)
    assert (whole.exit, whole.sole_killers, whole.redundant) == (1, {"b": ("m",)}, ("a",))


def test_an_unfinished_run_never_passes():
    report = project_report(structs.replace(DRAFT, is_unfinished=True), [])
    assert (report.passed, report.exit, Interrupted(report).report) == (False, 130, report)
