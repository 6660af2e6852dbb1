"""Gives an exercise that has only a reference its guessed inputs and a first suite."""

from contextlib import closing
from itertools import islice
from pathlib import Path

from ..counterexample.calls.book import may_guess
from ..errors import ExerciseError
from ..exercise.catalog import Catalog
from ..exercise.folder import INPUTS, UNUSED_GUESSES
from ..exercise.judges import call_search
from ..exercise.mutating import MatrixRequest, run_matrix
from ..exercise.suggesting import with_suggestions
from ..files import write_atomically
from ..options import Options
from ..process.session import Session
from ..project.suites import test_files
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


def write_first_suite(root: Path) -> None:
    """The exercise's one test file has no test yet, and keeps none if no input can be guessed."""
    project = Catalog().load(root).project
    guesses = guesses_for(project.units[0].reference)
    with Session(Options(cache=False)) as session:
        with closing(call_search(session, Catalog().load(root))) as search:
            if failure := search.load_failure():
                raise ExerciseError(f"{explain_load_failure(failure, 'the reference')}.")
        for name, strategies in guesses.items():
            strategies = strategies if may_guess(project, session.options) else []
            guesses[name] = list(islice((each for each in strategies if _is_fit(session, root, name, each)), 1))
    write_atomically(root / INPUTS, text_of(guesses))
    if not any(guesses.values()):
        return
    exercise, (file,) = Catalog().load(root), test_files(project.suite)
    draft = file.with_name(f"{file.stem}_draft.py")
    with Session(Options(cache=False)) as session:
        request = MatrixRequest(exercise.project.suite, "generated", threshold=1)
        report, mutants = run_matrix(session, exercise, (), request, lambda done, total: None)
        if with_suggestions(session, exercise, request.suite, report, mutants, draft).suggested:
            draft.replace(file)


def write_unused_guesses(root: Path) -> None:
    """The doctests say what the task is, so guessed inputs stay comments until the author has vouched for them."""
    guesses = {
        name: found
        for unit in Catalog().load(root).project.units
        for name, found in guesses_for(unit.reference).items()
    }
    if entries := [f"# {name} = {found[0]}\n" for name, found in guesses.items() if found]:
        heading = "from hypothesis import strategies as st\n\nfrom mutagrade.inputs import keywords\n\n"
        write_atomically(root / INPUTS, f"{UNUSED_GUESSES}\n{heading}{''.join(entries)}")
