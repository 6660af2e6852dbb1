"""Results on disk, each under the hash of everything that can change it. Deleting them is always safe."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from .. import debug
from ..digests import TooManyFiles, digest, digest_files, digest_installation, loose_import_folders
from ..exercise.model import Exercise
from ..exercise.named_files import NamedFiles
from ..exercise.project import Project, Suite
from ..exercise.suites import conftests_above, with_regressions
from ..options import Options
from ..store import Store, cache_folder
from .once import OncePerKey

T = TypeVar("T")


class ResultCache:
    def __init__(
        self,
        options: Options,
        hidden: Sequence[Path],
        named_files: Callable[[Project, Suite], NamedFiles],
        doubts: Callable[[], int],
    ) -> None:
        """`hidden` is what no run can read. `doubts` counts the runs so far that the machine may have spoiled."""
        self._options, self._hidden, self._named_files, self._doubts = options, hidden, named_files, doubts
        self.store = Store(cache_folder()) if options.cache else None
        self._exercise_keys: OncePerKey[str, str] = OncePerKey()
        self._folder_keys: OncePerKey[tuple[Path, ...], str] = OncePerKey()

    def digest_files(self, paths: Sequence[Path], *, reads_code: bool) -> str:
        try:
            return digest_files(paths, self._hidden, reads_code=reads_code)
        except TooManyFiles:
            return os.urandom(16).hex()  # matches no entry

    def digest_suite(self, project: Project, suite: Suite, further: Sequence[Path] = ()) -> str:
        """Of all that its tests can read in the sandbox."""
        tests = [Path(path) for path in suite.paths]
        inputs = [*tests, *conftests_above(tests, Path(suite.root)), *map(Path, suite.inputs), *further]
        inputs += [Path(folder) for folder in suite.importable if folder != suite.root]
        return self.digest_files([*inputs, *self._named_files(project, suite).paths], reads_code=True)

    def _exercise_key(self, exercise: Exercise) -> str:
        options, known = self._options, exercise.known
        strategies = [each.parent for each in (known.probe, known.inputs) if each]  # they may be borrowed
        files = self.digest_suite(exercise.project, with_regressions(exercise), strategies)
        return digest(digest_installation(), files, exercise, options.seed, options.forks, options.sandbox)

    def key(self, exercise: Exercise, *request: object) -> str:
        """The hash of a request, of the exercise, and of the files that its suite names."""
        return digest(self._exercise_keys.get(exercise.id, lambda: self._exercise_key(exercise)), *request)

    def fetch_result(self, exercise: Exercise, request: object, kind: type[T], compute: Callable[[], T]) -> T:
        """For what comes of running code. With no sandbox, that can read files that it does not name."""
        if self.store is None or not self._options.sandbox:
            return compute()  # with --no-sandbox, tests may depend on any file, or on the network
        loose = [folder for folder in loose_import_folders() if folder not in self._hidden]
        folders = (exercise.project.root, *loose)
        surroundings = self._folder_keys.get(folders, lambda: self.digest_files(folders, reads_code=False))
        return self.fetch(self.key(exercise, request, surroundings), kind, compute)

    def get(self, key: str, kind: type[T]) -> T | None:
        if self.store is None:
            return None
        value = self.store.get(key, kind)
        debug.log(f"cache {'miss' if value is None else 'hit'}: {key}")
        return value

    def put(self, key: str, value: object) -> None:
        if self.store is not None and not self._doubts():
            self.store.try_put(key, value)

    def fetch(self, key: str, kind: type[T], compute: Callable[[], T]) -> T:
        value = self.get(key, kind)
        if value is None:
            value = compute()
            self.put(key, value)
        return value
