"""Gives an exercise that has only a reference its guessed inputs and a first suite."""

from collections.abc import Mapping
from contextlib import closing
from itertools import islice
from pathlib import Path

from ..counterexample.calls.book import may_guess
from ..errors import ExerciseError
from ..exercise.catalog import Catalog
from ..exercise.folder import INPUTS
from ..exercise.judges import call_search
from ..exercise.mutating import MatrixRequest, run_matrix
from ..exercise.suggesting import with_suggestions
from ..files import write_atomically
from ..options import Options, no_progress
from ..process.session import Session
from ..project.suites import test_files
from ..source.doctests import doctests_of
from ..source.syntax import parse
from ..suite.vetting import explain_load_failure
from .guessed_inputs import guesses_for, text_of


def _is_fit(session: Session, root: Path, name: str, strategy: str) -> bool:
    """Returns whether the reference answers every call in good time, and raises only what it means to."""
    write_atomically(root / INPUTS, text_of({name: [strategy]}))
    with closing(call_search(session, Catalog().load(root))) as search:
        try:
            return not search.accidents()
        except ExerciseError:
            return False


def _fit_guesses(root: Path, guesses: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """Keeps for each name the widest strategy that the reference copes with, if there is one."""
    exercise, fit = Catalog().load(root), {}
    with Session(Options(cache=False)) as session:
        with closing(call_search(session, exercise)) as search:
            if failure := search.load_failure():
                raise ExerciseError(f"{explain_load_failure(failure, 'the reference')}.")
        for name, strategies in guesses.items():
            allowed = strategies if may_guess(exercise.project, session.options) else []
            fit[name] = list(islice((each for each in allowed if _is_fit(session, root, name, each)), 1))
    return fit


def write_first_suite(root: Path, *, only_doctests: bool) -> None:
    """The exercise's one test file has its doctests, or else no test yet. It keeps none if no input can be guessed.

    Doctests say what the task is, so the guesses for their functions stay comments until the author vouches for them.
    """
    project = Catalog().load(root).project
    guesses = {name: found for unit in project.units for name, found in guesses_for(unit.reference).items()}
    documented = {name for unit in project.units for name in doctests_of(parse(unit.reference))}
    has_tests = only_doctests or bool(documented)
    unused = {name: found for name, found in guesses.items() if found and (only_doctests or name in documented)}
    guesses = {name: found for name, found in guesses.items() if not has_tests or (found and name not in unused)}
    if guesses or not has_tests:
        guesses = _fit_guesses(root, guesses)
    if guesses or unused:
        write_atomically(root / INPUTS, text_of(guesses, unused))
    if not any(guesses.values()):
        return
    exercise, (file,) = Catalog().load(root), test_files(project.suite)
    draft = file.with_name(f"{file.stem}_further.py")
    with Session(Options(cache=False)) as session:
        request = MatrixRequest(exercise.project.suite, "generated", threshold=1)
        report, mutants = run_matrix(session, exercise, (), request, no_progress)
        if with_suggestions(session, exercise, request.suite, report, mutants, draft).suggested and not has_tests:
            draft.replace(file)
