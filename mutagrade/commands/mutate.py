"""`mutate`: grade a suite by the mutants that it kills, and write the tests that it lacks."""

from pathlib import Path

from msgspec import structs

from ..engine.mutant_runner import MatrixRequest, run_matrix
from ..engine.mutants import MutantSelection
from ..engine.probers import prober_for
from ..engine.session import Session
from ..engine.suggestions import suggest_tests
from ..errors import UsageError
from ..exercise.code import Which
from ..exercise.model import Exercise
from ..exercise.suites import user_suite
from ..files import refuse_existing, write_new
from ..grading.results import MatrixReport, MutantStatus
from ..options import Options


def mutate(
    exercise: Exercise,
    tests: Path | None,
    *,
    which: Which | None,
    threshold: float | None,
    first_kill: bool,
    bound: int | None,
    suggest: Path | None,
    options: Options | None,
) -> MatrixReport:
    assignment, known = exercise.assignment, exercise.known
    if tests is None:
        if assignment.learner_tests is None:
            raise UsageError(f"give the tests to grade: mutagrade mutate {exercise.id} TESTS")
        tests = Path(assignment.learner_tests)
    if threshold is None:
        threshold = assignment.threshold
    elif not 0 <= threshold <= 1:
        raise UsageError(f"threshold={threshold} must be from 0 to 1.")
    if which is None:
        which = "all" if known.can_triage or not known.mutants else "named"
    suite = user_suite(exercise.project, tests)
    request = MatrixRequest(suite, first_kill, bound, right_solutions=True, threshold=threshold, confirms_kills=True)

    with Session(options) as session:
        selection = MutantSelection(session.cache, exercise.project, known.mutants, which)
        probe = prober_for(session, exercise)
        if suggest is None:
            return run_matrix(session, exercise, request, selection, probe)
        refuse_existing(suggest)
        if not probe.writes_tests:
            raise UsageError(
                f"--suggest needs a probe with as_test(), and {exercise.id} has none. Add one, or use --with."
            )
        report = run_matrix(session, exercise, request, selection, probe)
        results = zip(selection.mutants(), report.mutants, strict=True)
        survivors = {mutant: result for mutant, result in results if result.status is MutantStatus.SURVIVED}
        suggestions = suggest_tests(session, exercise, suite, survivors)
    if suggestions.kills:
        write_new(suggest, suggestions.text)
    return structs.replace(report, suggested=suggestions.kills)
