from builders import (
    CRASHED,
    FAILED,
    NOT_RUN,
    PASSED,
    TIMEOUT,
    finding,
    graded,
)
from msgspec import structs

from mutagrade.classroom.results import StudentRow
from mutagrade.classroom.rows import (
    could_leniency_help,
    solution_standing,
    student_row,
    with_late_penalty,
    with_override,
)
from mutagrade.counterexample.findings import FINISHES
from mutagrade.solution.results import CheckReport, CheckResult, LearnerTestsGrade, MissedBug, Unconfirmed, Verdict

BUG = MissedBug("m", "name", "symptom", required=False)


def row(verdict=CheckResult.FAIL, file="a.py", **fields):
    return student_row(
        "ann",
        CheckReport("x", Verdict(verdict, 0.5, assisted=True), **fields),
        late=True,
        file=file,
        feedback="ann.html",
        platform_id="7\n",
    )


def test_a_row_holds_the_verdict_and_the_submission():
    assert row(tests=graded(FAILED), findings=(finding(pitfall="m", name="Off by one"),)) == StudentRow(
        "ann",
        CheckResult.FAIL,
        0.5,
        ("m",),
        "Off by one",
        assisted=True,
        late=True,
        file="a.py",
        feedback="ann.html",
        counterexample="w",
        id="7",
        earned=0.5,
    )


def test_an_error_is_never_a_students_zero():
    assert row(CheckResult.ERROR).score is None


def test_a_message_is_the_note_without_its_addresses():
    assert row(message="bad <A at 0x7f3a>", findings=(finding(),)).note == "bad <A>"


def test_a_cell_is_one_short_line():
    long = row(message="a\n" + "x" * 300, file="a\n" + "x" * 300)
    assert long.note == long.file == "a " + "x" * 295 + "..."


def test_a_note_names_each_mistake_once():
    findings = (finding("a", "m", name="Named"), finding("b", "m"), finding("c"), finding("d"), finding("c", text="v"))
    assert row(tests=graded(FAILED), findings=findings).note == "Named; breaks c"


def test_a_note_says_when_only_the_probe_objects():
    tests = graded(PASSED) + graded(NOT_RUN, counted=False)
    assert row(tests=tests, findings=(finding(),)).note == "breaks valid; every test passes"


def test_without_a_mistake_to_name_a_note_counts_the_tests():
    hung = row(tests=graded(PASSED, TIMEOUT, NOT_RUN), findings=(finding(FINISHES),))
    assert hung.note == "does not pass 2 of 3 tests; runs out of time"
    assert row(tests=graded(CRASHED, TIMEOUT)).note == "does not pass 2 of 2 tests; runs out of time; crashes"
    assert row(tests=graded(FAILED) + graded(CRASHED, counted=False)).note == "does not pass 1 of 1 tests"


def test_a_pass_needs_no_note():
    assert row(CheckResult.PASS, tests=graded(PASSED)).note == ""


def test_a_note_says_how_the_students_own_tests_fall_short():
    def note(message="", **fields):
        tests = LearnerTestsGrade(0.5, 0.5, **{"passed": False, "caught": 2, "missed": (BUG,)} | fields)
        return row(message=message, learner_tests=tests).note

    assert note(passed=True, message="bad") == "bad"
    assert note() == "own tests catch 2 of 3 bugs"
    assert note(rejecting=("t",)) == note(inspecting=("t",)) == "own tests catch 2 of 3 bugs and reject right code"
    assert note(rejecting=("t",), fail_on_own=("u",)).endswith("3 bugs and reject right code and fail on own code")
    assert row(message="bad", learner_tests=LearnerTestsGrade(0.5, 0, False, "none")).note == "bad; none"


def test_a_penalty_takes_its_share_off_a_late_score_only():
    late, punctual, error = row(), structs.replace(row(), late=False), row(CheckResult.ERROR)
    assert with_late_penalty(late, 0.2) == structs.replace(late, score=0.4)
    assert [with_late_penalty(each, 0.2) for each in (punctual, error)] == [punctual, error]


def test_an_override_keeps_what_was_earned_and_always_shows():
    assert with_override(row(), 0.9, "ill\nthat week") == structs.replace(row(), score=0.9, override="ill that week")
    assert with_override(row(), 0, "").override == "no reason given"
    assert with_override(row(), 0, "x" * 301).override == "x" * 297 + "..."


def test_leniency_can_help_only_a_solution_that_was_not_tested():
    def report(result, **fields):
        return CheckReport("x", Verdict(result, 0.5), **fields)

    tested, unloaded = (report(CheckResult.FAIL, tests=graded(FAILED), message=each) for each in ("", "no import"))
    hopeful = [unloaded, report(CheckResult.DRIFT), report(CheckResult.BLOCKED)]
    assert all(map(could_leniency_help, hopeful))
    assert not any(map(could_leniency_help, [tested, report(CheckResult.FAIL, message="ruled out")]))
    blended = report(CheckResult.DRIFT, learner_tests=LearnerTestsGrade(0.5, 1, True, solution_score=0.25))
    assert (solution_standing(tested), solution_standing(blended)) == ((True, 0.5), (False, 0.25))


def test_a_row_says_how_much_of_its_score_is_not_confirmed():
    assert row(unconfirmed=(Unconfirmed("a", "it measures", 0.25),)).unconfirmed == 0.25
