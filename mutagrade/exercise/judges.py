"""What judges a candidate for an exercise: its assigned tests, and its search for a difference."""

from functools import partial

from ..counterexample.calls.book import CallBook, recorded_calls
from ..counterexample.calls.model import Interface, TestCall
from ..counterexample.calls.search import CallSearch
from ..counterexample.probe_search import ProbeSearch
from ..process.session import Session
from ..project.model import Project
from ..suite.confined.suite import ConfinedSuite
from .cache import cached
from .model import Exercise, with_regressions
from .policy import counted_tests

Search = ProbeSearch | CallSearch


def calls_of_suite(session: Session, project: Project, interface: Interface) -> dict[str, tuple[TestCall, ...]]:
    if not project.suite.paths:
        return {}
    with ConfinedSuite(session, project, project.suite) as suite:
        return recorded_calls(suite, project, interface)


def call_search(session: Session, exercise: Exercise, suite: ConfinedSuite | None = None) -> CallSearch:
    """If the exercise's `suite` has a server already, the calls of its tests are recorded there."""
    project = exercise.project
    record = partial(recorded_calls, suite, project) if suite else partial(calls_of_suite, session, project)
    remember = partial(cached, session, exercise, "calls", CallBook)
    return CallSearch(session, project, exercise.known.inputs, record, remember=remember)


def new_search(session: Session, exercise: Exercise, suite: ConfinedSuite | None = None) -> Search:
    if probe := exercise.known.probe:
        return ProbeSearch(session, exercise.project, probe, exercise.known.mutants)
    return call_search(session, exercise, suite)


def search_for(session: Session, exercise: Exercise) -> Search:
    """Returns the session's one search for this exercise."""
    return session.once(("search", exercise.id), lambda: new_search(session, exercise))


def assigned_suite(session: Session, exercise: Exercise) -> ConfinedSuite:
    """Returns the tests that grade a solution: the exercise's own, and those of earlier ones that must keep passing."""
    choose = partial(counted_tests, exercise.project.suite.paths, exercise.assignment)
    return ConfinedSuite(session, exercise.project, with_regressions(exercise), choose)
