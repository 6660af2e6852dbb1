"""A student's row in the class's results, the class's doubts, and the part of a report that a student may see."""

import re
from collections.abc import Iterable, Sequence

from msgspec import structs

from ..counterexample.findings import FINISHES, by_mistake
from ..probe.protocol import Finding
from ..process.outcomes import StepOutcome
from ..solution.results import CheckReport, CheckResult, GradedTest
from ..solution.tests_grade import shortfall
from ..suite.headers import without_parameters
from ..text import one_line, share
from .results import Doubt, StudentRow

_CELL_LENGTH = 300
_ENDINGS = {StepOutcome.TIMEOUT: "runs out of time", StepOutcome.CRASHED: "crashes"}


def _cause(report: CheckReport) -> str:
    """Returns why the solution falls short, with no timing, address or output, so that a regrade says the same."""
    if report.message:
        return re.sub(r" at 0x[0-9a-fA-F]+", "", report.message)
    certain = [each for each in report.findings if each.clause != FINISHES and (each.pitfall or not each.is_guess)]
    groups = by_mistake(certain)
    mistakes = list(dict.fromkeys(group[0].name or group[0].summary or f"breaks {group[0].clause}" for group in groups))
    failed = sum(test.counted and test.outcome is not StepOutcome.PASSED for test in report.tests)
    if report.findings and not failed:
        mistakes.append("every test passes")
    if failed and not mistakes:
        outcomes = [test.outcome for test in report.tests if test.counted]
        how = "".join(f"; {words}" for outcome, words in _ENDINGS.items() if outcome in outcomes)
        return f"does not pass {failed} of {len(outcomes)} tests{how}"
    return "; ".join(mistakes)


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
        unconfirmed=report.unconfirmed_share,
    )


def with_late_penalty(row: StudentRow, penalty: float) -> StudentRow:
    if row.score is None or not row.late:
        return row
    return structs.replace(row, score=share(row.score * (1 - penalty), 1))


def with_override(row: StudentRow, score: float, reason: str) -> StudentRow:
    """An override is final: no penalty applies to it."""
    return structs.replace(row, score=score, override=one_line(reason, _CELL_LENGTH) or "no reason given")


def solution_standing(report: CheckReport) -> tuple[bool, float]:
    """Returns whether the solution got as far as its tests, and its score apart from the student's own tests."""
    return bool(report.tests), report.learner_tests.solution_score if report.learner_tests else report.verdict.score


def could_leniency_help(report: CheckReport) -> bool:
    does_not_load = bool(report.tests and report.message)
    return does_not_load or report.verdict.result in (CheckResult.DRIFT, CheckResult.BLOCKED)


def doubts_of(reports: Iterable[tuple[str, CheckReport]]) -> tuple[Doubt, ...]:
    """Gathers the doubts from pairs of a student's name and report. The call on which most differ comes first."""
    doubts: dict[str, Doubt] = {}
    for student, report in reports:
        for finding in report.doubts:
            call = finding.witness.text
            doubt = doubts.get(call) or Doubt(call, finding.expected, finding.got, ())
            doubts[call] = structs.replace(doubt, students=(*doubt.students, student))
    return tuple(sorted(doubts.values(), key=lambda doubt: len(doubt.students), reverse=True))


def _is_withheld(test: GradedTest, is_after_due_date: bool) -> bool:
    return test.visibility == "hidden" or (test.visibility != "visible" and not is_after_due_date)


def as_shown(test: GradedTest) -> GradedTest:
    if not test.failure_text or test.outcome is StepOutcome.PASSED:
        return test
    return structs.replace(test, message=test.failure_text, call="", where="", output="")


def _only_repeats(finding: Finding, failed: Sequence[GradedTest]) -> bool:
    """Returns whether a failed test already shows the finding, by making its call or being its designated test."""
    if finding.summary:
        return any(test.call == finding.witness.text for test in failed)
    return any(without_parameters(test.name) == finding.test for test in failed)


def for_student(report: CheckReport, *, is_after_due_date: bool) -> CheckReport:
    """Removes the withheld tests. If one fails, findings that could reveal its input are removed too."""
    withheld = [test for test in report.tests if _is_withheld(test, is_after_due_date)]
    secretive = withheld + [test for test in report.tests if test.failure_text]
    report = structs.replace(report, unconfirmed=())  # It would tell a student where to cheat.
    if not secretive:
        return report
    shown = tuple(as_shown(test) for test in report.tests if test not in withheld)
    findings = report.findings
    if any(test.outcome is not StepOutcome.PASSED and test.counted for test in secretive):
        failed = [test for test in shown if test.outcome.is_failure]
        findings = tuple(finding for finding in findings if _only_repeats(finding, failed))
    return structs.replace(
        report,
        tests=shown,
        findings=findings,
        coverage="",
        notes=tuple(note for note in report.notes if not any(test.name in note for test in withheld)),
        resembles=(),
        doubts=(),
        withheld=len(withheld),
    )
