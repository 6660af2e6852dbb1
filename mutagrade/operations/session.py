"""The life of one command: its options, cache, threads and child processes."""

import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from .. import bundled
from ..errors import HarnessError, MutagradeError
from ..exercise.imports import imported_names
from ..exercise.model import Candidate, Exercise, Suite
from ..exercise.syntax import try_parse
from ..runner.protocol import Job, Setup
from .cache import Store, cache_folder, digest, digest_files, digest_installation
from .options import Options

if TYPE_CHECKING:
    from ..runner.runner import Runner, Workspace

T = TypeVar("T")
R = TypeVar("R")

TEMPLATE = Path(__file__).parents[1] / "template"  # what `new` copies, reference and all


class Session:
    """No process starts, and the runner is not even imported, until something is missing from the cache."""

    def __init__(self, options: Options | None = None, hidden: Iterable[Path] = ()) -> None:
        self.options = options or Options()
        self._hidden = [*hidden, cache_folder(), bundled.ROOT, TEMPLATE]
        self._store = Store(cache_folder()) if self.options.cache else None
        self._workspace: Workspace | None = None
        self._is_closed = False
        self._values: dict[object, Any] = {}
        self._locks: dict[object, threading.Lock] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock("workspace"):
            self._is_closed = True
        if self._workspace:
            self._workspace.close()

    def raise_if_closed(self) -> None:
        if self._is_closed:
            raise HarnessError("the run was interrupted")

    def _lock(self, key: object) -> threading.Lock:
        return self._locks.setdefault(key, threading.Lock())

    def once(self, key: object, compute: Callable[[], T]) -> T:
        """The value for `key`, computed by the first thread that asks."""
        with self._lock(key):
            if key not in self._values:
                try:
                    self._values[key] = compute()
                except MutagradeError as error:  # kept too, or every student of a class would try again
                    self._values[key] = error
        if isinstance(self._values[key], MutagradeError):
            raise self._values[key]
        return self._values[key]  # type: ignore[no-any-return]

    def key(self, exercise: Exercise, *request: object) -> str:
        """The hash of a request and of everything else that can change its result."""

        def of_exercise() -> str:
            inputs = [*exercise.suite.paths, *exercise.suite.inputs, *exercise.suite.importable]
            inputs += [str(exercise.probe.parent)] if exercise.probe else []
            inputs += [regression.path for regression in exercise.regressions]
            options = self.options
            return digest(
                digest_installation(),
                digest_files(inputs),
                exercise,
                options.seed,
                options.forks,
                options.sandbox,
            )

        return digest(self.once(("key", exercise.id), of_exercise), *request)

    def cached(self, key: str, kind: type[T], compute: Callable[[], T]) -> T:
        value = self._store.get(key, kind) if self._store else None
        if value is None:
            value = compute()
            if self._store:
                self._store.put(key, value)
        return value

    def runner(self, exercise: Exercise, suite: Suite | None) -> "Runner":
        """A runner for `suite`, or for the exercise's probe."""
        from ..runner.runner import Runner, Workspace

        with self._lock("workspace"):
            self.raise_if_closed()
            if self._workspace is None:
                self._workspace = Workspace(self.options.workers, self.options.forks)
        reference = exercise.candidate()
        trees = [
            try_parse(source.text) for each in (*exercise.dependencies, exercise) for source in each.reference_sources
        ]
        names = [*(source.module for source in reference.sources), *_aliases(exercise)]
        roots = [each.root for each in (*exercise.dependencies, exercise)]
        setup = Setup(
            suite=suite,
            probe=None if suite else str(exercise.probe),
            libraries=tuple(dict.fromkeys(name for tree in trees if tree for name in imported_names(tree))),
            provided=tuple({name.partition(".")[0] for name in names} - {"mutagrade"}),
            hidden=tuple(str(path.absolute()) for path in (*self._hidden, *roots)),
            memory_mb=exercise.limits.memory_mb,
            processes=exercise.limits.processes,
            sandbox=self.options.sandbox,
        )
        return Runner(self._workspace, setup)

    def job(self, exercise: Exercise, candidate: Candidate) -> Job:
        return Job(
            candidate.sources,
            _aliases(exercise),
            tuple(unit.module for unit in exercise.units),
            self.options.seed,
        )

    def map(self, function: Callable[[T], R], items: Iterable[T], threads: int | None = None) -> Iterator[R]:
        """Like map, in threads. The workspace decides how many children really run at once."""
        from concurrent.futures import ThreadPoolExecutor

        pool = ThreadPoolExecutor(threads or self.options.workers + 1)
        try:
            yield from pool.map(function, items)
        finally:
            # Not waiting: after Ctrl-C, the threads end when __exit__ kills their children.
            pool.shutdown(wait=False, cancel_futures=True)

    def both(self, first: Callable[[], T], second: Callable[[], R]) -> tuple[T, R]:
        calls: list[Callable[[], Any]] = [first, second]
        one, other = self.map(lambda call: call(), calls, threads=2)
        return one, other


def _aliases(exercise: Exercise) -> dict[str, str]:
    return {alias: unit.module for unit in exercise.units for alias in unit.aliases if alias != unit.module}
