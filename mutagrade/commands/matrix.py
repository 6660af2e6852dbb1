"""`matrix`: which test kills which mutant."""

from pathlib import Path

from ..engine.mutant_runner import MatrixRequest, run_matrix
from ..engine.mutants import MutantSelection
from ..engine.probers import prober_for
from ..engine.session import Session
from ..exercise.code import Which
from ..exercise.model import Exercise
from ..exercise.suites import user_suite
from ..files import refuse_foreign, write_atomically
from ..grading.results import MatrixReport
from ..options import Options


def matrix(
    exercise: Exercise,
    *,
    tests: Path | None,
    which: Which,
    first_kill: bool,
    bound: int | None,
    right_solutions: bool,
    html: Path | None,
    stryker: Path | None,
    options: Options | None,
) -> MatrixReport:
    if html:
        refuse_foreign(html, ".html")
    if stryker:
        refuse_foreign(stryker, ".json")
    suite = user_suite(exercise.project, tests) if tests else exercise.project.suite
    request = MatrixRequest(
        suite, first_kill, bound, right_solutions, witnesses=html is not None, confirms_kills=tests is not None
    )
    with Session(options) as session:
        selection = MutantSelection(session.cache, exercise.project, exercise.known.mutants, which)
        report = run_matrix(session, exercise, request, selection, prober_for(session, exercise))
    if html:
        from ..report.pages import matrix_page

        write_atomically(html, matrix_page(exercise, report, selection.mutants()))
    if stryker:
        from ..report.stryker import stryker_json

        write_atomically(stryker, stryker_json(exercise, report, selection.mutants()))
    return report
