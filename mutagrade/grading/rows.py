"""A student's row in the class's results."""

import re
from collections.abc import Iterable

from msgspec import structs

from ..outcomes import StepOutcome
from ..text import one_line
from .findings import FINISHES, by_mistake
from .results import CheckReport, CheckResult, Doubt, LearnerTestsGrade, StudentRow
from .verdict import share

_CELL_LENGTH = 300


def _cause(report: CheckReport) -> str:
    """It holds no timing, address or output, so a regrade repeats it."""
    if report.message:
        return re.sub(r" at 0x[0-9a-fA-F]+", "", report.message)
    certain = [each for each in report.findings if each.clause != FINISHES and (each.pitfall or not each.is_guess)]
    groups = by_mistake(certain)
    mistakes = list(dict.fromkeys(group[0].name or group[0].summary or f"breaks {group[0].clause}" for group in groups))
    failed = sum(test.counted and test.outcome is not StepOutcome.PASSED for test in report.tests)
    if report.findings and not failed:
        mistakes.append("only the probe objects")
    if failed and not mistakes:
        return f"does not pass {failed} of {sum(test.counted for test in report.tests)} tests"
    return "; ".join(mistakes)


def shortfall(tests: LearnerTestsGrade | None) -> str:
    """Why a student's own tests do not pass; empty if they do, or were not graded."""
    if tests is None or tests.passed:
        return ""
    text = f"own tests catch {tests.caught} of {tests.caught + len(tests.missed)} bugs"
    if tests.rejecting or tests.inspecting:
        text += " and reject right code"
    if tests.fail_on_own:
        text += " and fail on own code"
    return tests.message or text


def _note(report: CheckReport) -> str:
    return "; ".join(filter(None, (_cause(report), shortfall(report.learner_tests))))


def student_row(
    student: str, report: CheckReport, *, late: bool, file: str, feedback: str, platform_id: str
) -> StudentRow:
    verdict = report.verdict
    score = None if verdict.result is CheckResult.ERROR else verdict.score
    return StudentRow(
        student=student,
        result=verdict.result,
        score=score,
        pitfalls=tuple(report.pitfalls),
        note=one_line(_note(report), _CELL_LENGTH),
        assisted=verdict.assisted,
        late=late,
        file=one_line(file, _CELL_LENGTH),
        feedback=feedback,
        counterexample=report.counterexample,
        id=one_line(platform_id),
        earned=score,
    )


def with_late_penalty(row: StudentRow, penalty: float) -> StudentRow:
    """`penalty` is a share of the score that was earned."""
    if row.score is None or not row.late:
        return row
    return structs.replace(row, score=share(row.score * (1 - penalty), 1))


def with_override(row: StudentRow, score: float, reason: str) -> StudentRow:
    """An override is final: no penalty applies to it."""
    return structs.replace(row, score=score, override=one_line(reason, _CELL_LENGTH) or "no reason given")


def solution_standing(report: CheckReport) -> tuple[bool, float]:
    """Whether the solution got as far as its tests, and its score without the student's own."""
    return bool(report.tests), report.learner_tests.solution_score if report.learner_tests else report.verdict.score


def could_leniency_help(report: CheckReport) -> bool:
    does_not_load = bool(report.tests and report.message)
    return does_not_load or report.verdict.result in (CheckResult.DRIFT, CheckResult.BLOCKED)


def doubts_of(reports: Iterable[tuple[str, CheckReport]]) -> tuple[Doubt, ...]:
    """From each student's name and report. The call on which most of them differ comes first."""
    doubts: dict[str, Doubt] = {}
    for student, report in reports:
        for finding in report.doubts:
            call = finding.witness.text
            doubt = doubts.get(call) or Doubt(call, finding.expected, finding.got, ())
            doubts[call] = structs.replace(doubt, students=(*doubt.students, student))
    return tuple(sorted(doubts.values(), key=lambda doubt: len(doubt.students), reverse=True))
