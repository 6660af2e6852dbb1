from builders import (
    FAILED,
    NOT_RUN,
    PASSED,
    TIMEOUT,
    finding,
    graded,
)

from mutagrade.grading.findings import (
    FINISHES,
)
from mutagrade.grading.results import (
    CheckReport,
    CheckResult,
    StudentRow,
    Verdict,
)
from mutagrade.grading.rows import student_row


def row(verdict=CheckResult.FAIL, file="a.py", **fields):
    return student_row(
        "ann",
        CheckReport("x", Verdict(verdict, 0.5, assisted=True), **fields),
        late=True,
        file=file,
        feedback="ann.html",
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
    assert row(tests=tests, findings=(finding(),)).note == "breaks valid; only the probe objects"


def test_without_a_mistake_to_name_a_note_counts_the_tests():
    assert (
        row(tests=graded(PASSED, TIMEOUT, NOT_RUN), findings=(finding(FINISHES),)).note == "does not pass 2 of 3 tests"
    )


def test_a_pass_needs_no_note():
    assert row(CheckResult.PASS, tests=graded(PASSED)).note == ""
