"""What a student may see of a report, where the rubric withholds tests."""

from collections.abc import Sequence

from msgspec import structs

from ..exercise.headers import without_parameters
from ..outcomes import StepOutcome
from .results import CheckReport, Finding, GradedTest


def _is_withheld(test: GradedTest, is_after_due_date: bool) -> bool:
    return test.visibility == "hidden" or (test.visibility != "visible" and not is_after_due_date)


def _only_repeats(finding: Finding, failed: Sequence[GradedTest]) -> bool:
    """Whether one of these tests shows the same: the very call, or the mistake that it is designated to catch."""
    if finding.summary:
        return any(test.call == finding.witness.text for test in failed)
    return any(without_parameters(test.name) == finding.test for test in failed)


def for_student(report: CheckReport, *, is_after_due_date: bool) -> CheckReport:
    """A counterexample could be the input of a withheld test that fails, so then only those that add nothing stay."""
    withheld = [test for test in report.tests if _is_withheld(test, is_after_due_date)]
    if not withheld:
        return report
    shown = tuple(test for test in report.tests if test not in withheld)
    findings = report.findings
    if any(test.outcome is not StepOutcome.PASSED and test.counted for test in withheld):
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
