"""An exercise's results on disk, each under the hash of everything that can change it. Deleting them is always safe."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from .. import debug
from ..process.session import Session
from ..project.model import Project, Suite
from ..project.suites import conftests_above, named_files
from ..store import TooManyFiles, digest, digest_files, digest_installation, loose_import_folders
from .model import Exercise, with_regressions

T = TypeVar("T")


def _digest_readable(session: Session, paths: Sequence[Path], *, reads_code: bool) -> str:
    try:
        return digest_files(paths, session.hidden, reads_code=reads_code)
    except TooManyFiles:
        return os.urandom(16).hex()  # This matches no entry.


def digest_suite(session: Session, project: Project, suite: Suite, further: Sequence[Path] = ()) -> str:
    """Hashes all that its tests can read in the sandbox."""
    tests = [Path(path) for path in suite.paths]
    inputs = [*tests, *conftests_above(tests, Path(suite.root)), *map(Path, suite.inputs), *further]
    inputs += [Path(folder) for folder in suite.importable if folder != suite.root]
    return _digest_readable(session, [*inputs, *named_files(session, project, suite).paths], reads_code=True)


def result_key(session: Session, exercise: Exercise, *request: object) -> str:
    """Hashes a request, the exercise, and the files that its suite names."""

    def digest_exercise() -> str:
        options, known = session.options, exercise.known
        strategies = [each.parent for each in (known.probe, known.inputs) if each]  # They may be borrowed.
        files = digest_suite(session, exercise.project, with_regressions(exercise), strategies)
        return digest(digest_installation(), files, exercise, options.seed, options.forks, options.sandbox)

    return digest(session.once(("exercise", exercise.id), digest_exercise), *request)


def cached(session: Session, exercise: Exercise, request: object, kind: type[T], compute: Callable[[], T]) -> T:
    """Nothing is cached without the sandbox, as the tests may then depend on any file, or on the network."""
    if session.store is None or not session.options.sandbox:
        return compute()
    folders = (exercise.project.root, *(folder for folder in loose_import_folders() if folder not in session.hidden))
    surroundings = session.once(("folders", folders), lambda: _digest_readable(session, folders, reads_code=False))
    key = result_key(session, exercise, request, surroundings)
    value = session.store.get(key, kind)
    debug.log(f"cache {'miss' if value is None else 'hit'}: {key}")
    if value is None:
        value = compute()
        if not session.was_disturbed:
            session.store.try_put(key, value)
    return value
