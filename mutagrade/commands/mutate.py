"""`mutate`: grade a suite by the mutants that it kills, and write the tests that it lacks."""

from collections.abc import Collection
from pathlib import Path

from msgspec import structs

from ..engine.mutants import MutantSelection, Scope
from ..engine.mutation import Progress, ReportFiles, run_project
from ..engine.session import Session
from ..errors import UsageError
from ..exercise.code import Which
from ..exercise.model import Exercise
from ..exercise.suites import user_suite
from ..files import refuse_existing
from ..grading.results import MatrixReport, MutantStatus
from ..options import Options
from ..report.changes import located


def _threshold(exercise: Exercise, given: float | None) -> float:
    if given is not None and not 0 <= given <= 1:
        raise UsageError(f"threshold={given} must be from 0 to 1.")
    return exercise.assignment.threshold if given is None else given


def _tests_to_grade(exercise: Exercise, given: Path | None) -> Path:
    """A learner's folder stands for the tests that the module asks for in it."""
    owed = exercise.assignment.owed_tests
    if owed and (given is None or (given / owed.path).exists()):
        return (given or Path()) / owed.path
    if given is None:
        raise UsageError(f"give the tests to grade: mutagrade mutate {exercise.id} TESTS")
    return given


def mutate_project(
    exercise: Exercise,
    *,
    threshold: float | None,
    scope: Scope,
    suggest: Path | None,
    files: ReportFiles,
    progress: Progress,
    options: Options | None,
) -> MatrixReport:
    threshold = _threshold(exercise, threshold)
    files.refuse_foreign()
    if suggest:
        from ..engine.project_suggestions import require_sandbox, with_suggestions

        refuse_existing(suggest)
        if suggest.suffix != ".py":
            raise UsageError(f"--suggest {suggest} must be a Python file, such as tests/test_pins.py.")
        require_sandbox(options or Options())
    with Session(options) as session:
        report, run = run_project(session, exercise, progress, first_kill=True, threshold=threshold, scope=scope)
        if suggest:
            report = with_suggestions(session, exercise, run, report, suggest, progress)
    files.write(exercise, report, run.mutants)
    return report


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
    progress: Progress,
    options: Options | None,
) -> MatrixReport:
    # Only now, since a project does without the probes, and its rerun must be quick.
    from ..engine.mutant_runner import MatrixRequest, run_matrix
    from ..engine.probers import prober_for
    from ..engine.suggestions import suggest_tests

    known = exercise.known
    tests = _tests_to_grade(exercise, tests)
    threshold = _threshold(exercise, threshold)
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
        report = located(exercise.project, report, selection.mutants(), with_diffs=False)
        if suggest is None:
            return report
        results = zip(selection.mutants(), report.mutants, strict=True)
        survivors = {mutant: result for mutant, result in results if result.status is MutantStatus.SURVIVED}
        return structs.replace(report, suggested=suggest_tests(session, exercise, suite, survivors, suggest))
