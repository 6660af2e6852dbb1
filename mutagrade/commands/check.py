"""`check`: grade one solution."""

from pathlib import Path

from msgspec import structs

from ..engine.checker import check_path
from ..exercise.model import Exercise
from ..files import JUNIT, refuse_foreign, write_report
from ..grading.readiness import RefDeps
from ..grading.results import CheckReport
from ..options import Options


def check(
    exercise: Exercise,
    path: Path,
    *,
    kind: str | None,
    ref_deps: RefDeps,
    junit: Path | None,
    lenient: bool | None,
    options: Options | None,
) -> CheckReport:
    if junit:
        refuse_foreign(junit, JUNIT)
    report = check_path(exercise, path, kind, ref_deps, options, lenient)
    if (weight := exercise.assignment.learner_tests_weight) and report.tests and not report.learner_tests:
        note = f"Your own tests will count for {weight:.0%} of the grade. `mutagrade mutate` shows what they miss."
        report = structs.replace(report, notes=(*report.notes, note))
    if junit:
        from ..report.junit import junit_xml

        write_report(junit, JUNIT, junit_xml(report))
    return report
