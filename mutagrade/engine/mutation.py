"""One mutation run, of an exercise or of an ordinary project, as `matrix` and `mutate` both make it."""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec import structs

from ..errors import UsageError
from ..exercise.code import Mutant
from ..exercise.model import Exercise
from ..files import refuse_foreign, write_atomically
from ..grading.results import Interrupted, MatrixReport
from ..report.changes import located
from .mutants import GeneratedMutants, Scope
from .session import Session

if TYPE_CHECKING:
    from .project_runner import ProjectRun

Progress = Callable[[int, int], None]


class ReportFiles(NamedTuple):
    html: Path | None
    stryker: Path | None

    def refuse_foreign(self) -> None:
        if self.html:
            refuse_foreign(self.html, ".html")
        if self.stryker:
            refuse_foreign(self.stryker, ".json")

    def write(self, exercise: Exercise, report: MatrixReport, mutants: Sequence[Mutant]) -> None:
        if self.html:
            from ..report.pages import matrix_page

            write_atomically(self.html, matrix_page(exercise, report))
        if self.stryker:
            from ..report.stryker import stryker_json

            write_atomically(self.stryker, stryker_json(exercise, report, mutants))


def changed_since(exercise: Exercise, revision: str | None) -> Exercise:
    if revision is None:
        return exercise
    from ..exercise.changed_lines import only_changed

    return structs.replace(exercise, project=only_changed(exercise.project, revision))


def refuse_misplaced(exercise: Exercise, bound: int | None, lender: object, import_time: bool) -> None:
    if exercise.project.is_ordinary and (bound is not None or lender is not None):
        raise UsageError(f"--bound and --with are for exercises, and {exercise.id} is an ordinary project.")
    if not exercise.project.is_ordinary and not import_time:
        raise UsageError(f"--skip-import-time is for ordinary projects, and {exercise.id} is an exercise.")


def run_project(
    session: Session,
    exercise: Exercise,
    progress: Progress,
    *,
    first_kill: bool,
    threshold: float | None,
    scope: Scope,
) -> tuple[MatrixReport, "ProjectRun"]:
    from .project_runner import ProjectRun

    draft = MatrixReport(exercise.id, (), (), 0.0, False, first_kill=first_kill, threshold=threshold, is_project=True)
    with closing(GeneratedMutants(session.cache, exercise.project, scope)) as generated:  # made during the survey
        run = ProjectRun(session, exercise, draft, progress, scope=scope)
        try:
            return located(exercise.project, run.report(generated), run.mutants, with_diffs=True), run
        except Interrupted as interruption:
            interruption.report = located(exercise.project, interruption.report, run.mutants, with_diffs=True)
            raise
