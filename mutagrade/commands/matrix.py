"""`matrix`: which test kills which mutant."""

from collections.abc import Collection
from pathlib import Path

from ..engine.mutants import MutantSelection, Scope
from ..engine.mutation import Progress, ReportFiles, run_project
from ..engine.session import Session
from ..exercise.code import Which
from ..exercise.model import Exercise
from ..exercise.suites import user_suite
from ..grading.results import MatrixReport
from ..options import Options
from ..report.changes import located


def matrix_of_project(
    exercise: Exercise,
    *,
    first_kill: bool,
    scope: Scope,
    files: ReportFiles,
    progress: Progress,
    options: Options | None,
) -> MatrixReport:
    files.refuse_foreign()
    with Session(options) as session:
        report, run = run_project(session, exercise, progress, first_kill=first_kill, threshold=None, scope=scope)
    files.write(exercise, report, run.mutants)
    return report


def matrix(
    exercise: Exercise,
    *,
    tests: Path | None,
    which: Which,
    only: Collection[str],
    first_kill: bool,
    bound: int | None,
    right_solutions: bool,
    files: ReportFiles,
    progress: Progress,
    options: Options | None,
) -> MatrixReport:
    # Only now, since a project does without the probes, and its rerun must be quick.
    from ..engine.mutant_runner import MatrixRequest, run_matrix
    from ..engine.probers import prober_for

    files.refuse_foreign()
    suite = user_suite(exercise.project, tests) if tests else exercise.project.suite
    request = MatrixRequest(
        suite, first_kill, bound, right_solutions, witnesses=files.html is not None, confirms_kills=tests is not None
    )
    with Session(options) as session:
        selection = MutantSelection(session.cache, exercise.project, exercise.known.mutants, which, only)
        report = run_matrix(session, exercise, request, selection, prober_for(session, exercise), progress)
        report = located(exercise.project, report, selection.mutants(), with_diffs=True)
    files.write(exercise, report, selection.mutants())
    return report
