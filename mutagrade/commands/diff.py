"""`diff`: a solution against the reference, which is withheld until the solution passes."""

from difflib import unified_diff
from pathlib import Path

from ..engine.checker import check_path
from ..exercise.model import Exercise
from ..grading.readiness import RefDeps
from ..grading.results import CheckResult, DiffReport
from ..grading.rows import shortfall
from ..options import Options
from ..submission.given import open_given


def diff(exercise: Exercise, path: Path, *, spoil: bool, ref_deps: RefDeps, options: Options | None) -> DiffReport:
    if not spoil:
        report = check_path(exercise, path, None, ref_deps, options)
        if report.verdict.result is not CheckResult.PASS:
            cause = (
                report.message or shortfall(report.learner_tests).removesuffix(".") or "the solution does not pass yet"
            )
            message = f"{cause}. The diff shows the reference: pass first, or add --spoil."
            return DiffReport(exercise.id, None, report.verdict.result, message)

    units = exercise.project.units
    with open_given(exercise, path) as work:
        texts = [work.text(unit) for unit in units]
        if all(text is None for text in texts):
            return DiffReport(exercise.id, None, CheckResult.NOT_STARTED, work.absence or f"{units[0].path} is missing")
    lines: list[str] = []
    for unit, text in zip(units, texts, strict=True):
        yours, theirs = (text or "").splitlines(keepends=True), unit.reference.splitlines(keepends=True)
        lines += unified_diff(yours, theirs, f"yours/{unit.path}", f"reference/{unit.path}")
    return DiffReport(exercise.id, "".join(lines))
