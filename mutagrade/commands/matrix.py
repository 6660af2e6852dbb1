"""`matrix`: which test kills which mutant."""

from collections.abc import Callable, Collection
from pathlib import Path

from ..engine.mutant_runner import MatrixRequest, run_matrix
from ..engine.mutants import MutantSelection
from ..engine.probers import prober_for
from ..engine.session import Session
from ..exercise.model import Exercise
from ..exercise.suites import user_suite
from ..grading.results import MatrixReport
from ..options import Options
from ..report.changes import located
from ..report.files import ReportFiles
from ..source.code import Which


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
    progress: Callable[[int, int], None],
    options: Options | None,
) -> MatrixReport:
    files.refuse_foreign()
    suite = user_suite(exercise.project, tests) if tests else exercise.project.suite
    request = MatrixRequest(
        suite, first_kill, bound, right_solutions, witnesses=files.html is not None, confirms_kills=tests is not None
    )
    with Session(options) as session:
        selection = MutantSelection(session.cache, exercise.project, exercise.known.mutants, which, only)
        report = run_matrix(session, exercise, request, selection, prober_for(session, exercise), progress)
        report = located(exercise.project.units, report, selection.mutants(), with_diffs=True)
    files.write(exercise.title, exercise.project.units, report, selection.mutants(), exercise.assignment.threshold)
    return report
