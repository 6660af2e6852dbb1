"""An exercise's results on disk, each under the hash of everything that can change it. Deleting them is always safe."""

import os
import re
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path
from typing import TypeVar

from .. import debug
from ..process.session import Session
from ..project.model import Project, Suite
from ..project.suites import code_under, named_files, with_conftests
from ..source.code import Source
from ..store import TooManyFiles, digest, digest_files, digest_installation, loose_import_folders
from .model import Exercise, with_regressions

K = TypeVar("K")
T = TypeVar("T")

_IMPORTS_A_CLOCK = re.compile(r"\b(import|from)\s[\w, ]*\b(time|timeit|secrets|uuid|threading|concurrent)\b")
_ASKS_FOR_CHANCE = re.compile(
    r"\b(urandom|getrandom|SystemRandom|token_\w+|randbelow|uuid[14]|getpid|today|now|utcnow|time_ns|localtime|gmtime)\("
    r"|\b(time|Random|RandomState|default_rng|seed)\(\s*(None\s*)?\)"
)


def _is_contained() -> bool:
    from ..process.confinement import is_contained  # A cached result needs no processes.

    return is_contained()


def _digest_readable(session: Session, paths: Sequence[Path], *, reads_code: bool, skipped: Sequence[Path] = ()) -> str:
    try:
        return digest_files(paths, [*session.hidden, *skipped], reads_code=reads_code)
    except TooManyFiles:
        return os.urandom(16).hex()  # This matches no entry.


def digest_suite(session: Session, project: Project, suite: Suite, further: Sequence[Path] = ()) -> str:
    """Hashes all that its tests can read in the sandbox."""
    inputs = [*with_conftests(suite), *map(Path, suite.inputs), *further]
    inputs += [Path(folder) for folder in suite.importable if folder != suite.root]
    return _digest_readable(session, [*inputs, *named_files(session, project, suite).paths], reads_code=True)


def result_key(session: Session, exercise: Exercise, *request: object) -> str:
    """Hashes a request, the exercise, and the files that its suite names."""

    def digest_exercise() -> str:
        options, known = session.options, exercise.known
        strategies = [each.parent for each in (known.probe, known.inputs) if each]  # They may be borrowed.
        files = digest_suite(session, exercise.project, with_regressions(exercise), strategies)
        return digest(digest_installation(), files, exercise, options.seed, options.forks, options.sandbox)

    key = ("exercise", exercise.id, exercise.project.suite.clearance, len(exercise.known.mutants))
    return digest(session.once(key, digest_exercise), *request)


def _may_vary(session: Session, exercise: Exercise, solution: Sequence[Source]) -> bool:
    """Returns whether some code may ask for the time or for chance that no seed controls. Tests may time a call."""
    project, suite = exercise.project, with_regressions(exercise)
    paths = with_conftests(suite)
    tests = code_under([*paths, *named_files(session, project, suite).imported])
    sources = [source.text for source in (*project.candidate().sources, *solution)]
    return any(map(_IMPORTS_A_CLOCK.search, sources)) or any(map(_ASKS_FOR_CHANCE.search, chain(sources, tests)))


def cached_each(
    session: Session,
    exercise: Exercise,
    requests: Sequence[K],
    kind: type[T],
    compute: Callable[[Sequence[K]], Sequence[T]],
    solution: Sequence[Source] = (),
) -> list[T]:
    """Returns a value for each request, and computes in one call those that the cache lacks.

    Nothing is cached without the sandbox, as the tests may then depend on any file, or on the network.
    """
    store = session.store
    if store is None or not session.options.sandbox:
        return list(compute(requests))
    folders = (exercise.project.root, *(folder for folder in loose_import_folders() if folder not in session.hidden))
    unread = [exercise.project.root / "mutants"]  # No child can read it, and the exercise has what it holds.
    surroundings = session.once(
        ("folders", folders), lambda: _digest_readable(session, folders, reads_code=False, skipped=unread)
    )

    def key_of(request: K, *, is_contained: bool) -> str:
        return result_key(session, exercise, request, surroundings, is_contained)

    def stored(request: K) -> T | None:
        """A contained run's result serves every run. Finding out whether this one is contained takes a while."""
        value = store.get(key := key_of(request, is_contained=True), kind)
        if value is None and (uncontained := store.get(key_of(request, is_contained=False), kind)) is not None:
            value = None if _is_contained() else uncontained
        debug.log(f"cache {'miss' if value is None else 'hit'}: {key}")
        return value

    values = {at: value for at, request in enumerate(requests) if (value := stored(request)) is not None}
    if lacking := [at for at in range(len(requests)) if at not in values]:
        values |= zip(lacking, compute([requests[at] for at in lacking]), strict=True)
        for at in () if session.was_disturbed or _may_vary(session, exercise, solution) else lacking:
            store.try_put(key_of(requests[at], is_contained=_is_contained()), values[at])
    return [values[at] for at in range(len(requests))]


def cached(
    session: Session,
    exercise: Exercise,
    request: object,
    kind: type[T],
    compute: Callable[[], T],
    solution: Sequence[Source] = (),
) -> T:
    return cached_each(session, exercise, [request], kind, lambda _: [compute()], solution)[0]
