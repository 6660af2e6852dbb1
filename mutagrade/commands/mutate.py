"""`mutate`: grade a suite by the mutants that it kills, and write the tests that it lacks."""

from collections.abc import Callable, Collection
from pathlib import Path

from msgspec import structs

from ..engine.mutant_runner import MatrixRequest, run_matrix
from ..engine.mutants import MutantSelection
from ..engine.probers import prober_for
from ..engine.session import Session
from ..engine.suggestions import suggest_tests
from ..errors import UsageError
from ..exercise.model import Exercise
from ..exercise.suites import user_suite
from ..files import refuse_existing
from ..grading.results import MatrixReport, MutantStatus
from ..options import Options
from ..report.changes import located
from ..source.code import Which


def _tests_to_grade(exercise: Exercise, given: Path | None) -> Path:
    """A learner's folder stands for the tests that the module asks for in it."""
    owed = exercise.assignment.owed_tests
    if owed and (given is None or (given / owed.path).exists()):
        return (given or Path()) / owed.path
    if given is None:
        raise UsageError(f"give the tests to grade: mutagrade mutate {exercise.id} TESTS")
    return given


def mutate(
    exercise: Exercise,
    tests: Path | None,
    *,
    which: Which | None,
    only: Collection[str],
    threshold: float | None,
    first_kill: bool,
    bound: int | None,
    suggest: Path | None,
    progress: Callable[[int, int], None],
    options: Options | None,
) -> MatrixReport:
    known = exercise.known
    tests = _tests_to_grade(exercise, tests)
    threshold = exercise.assignment.threshold if threshold is None else threshold
    if which is None:
        which = "all" if known.can_triage or not known.mutants else "named"
    suite = user_suite(exercise.project, tests)
    request = MatrixRequest(suite, first_kill, bound, right_solutions=True, threshold=threshold, confirms_kills=True)

    with Session(options) as session:
        selection = MutantSelection(session.cache, exercise.project, exercise.mutants_for_tests, which, only)
        probe = prober_for(session, exercise)
        if suggest:
            refuse_existing(suggest)
        if suggest and not probe.writes_tests:
            raise UsageError(
                f"--suggest needs a probe with as_test(), and {exercise.id} has none. Add one, or use --with."
            )
        report = run_matrix(session, exercise, request, selection, probe, progress)
        report = located(exercise.project.units, report, selection.mutants(), with_diffs=False)
        if suggest is None:
            return report
        results = zip(selection.mutants(), report.mutants, strict=True)
        survivors = {mutant: result for mutant, result in results if result.status is MutantStatus.SURVIVED}
        return structs.replace(report, suggested=suggest_tests(session, exercise, suite, survivors, suggest))
