"""`check`: grade one solution."""

from pathlib import Path

from ..engine.checker import check_path
from ..exercise.model import Exercise
from ..files import refuse_foreign, write_atomically
from ..grading.readiness import RefDeps
from ..grading.results import CheckReport
from ..options import Options


def check(
    exercise: Exercise, path: Path, *, kind: str | None, ref_deps: RefDeps, junit: Path | None, options: Options | None
) -> CheckReport:
    if junit:
        refuse_foreign(junit, ".xml")
    report = check_path(exercise, path, kind, ref_deps, options)
    if junit:
        from ..report.junit import junit_xml

        write_atomically(junit, junit_xml(report))
    return report
