"""The life of one command: its options, cache, threads and child processes."""

import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from .. import bundled
from ..errors import HarnessError
from ..exercise.named_files import NamedFiles, files_named_by
from ..exercise.project import Project, Suite
from ..options import Options
from ..store import cache_folder
from .cache import ResultCache
from .once import OncePerKey

if TYPE_CHECKING:
    from ..runner.workspace import Workspace

T = TypeVar("T")
R = TypeVar("R")


class Session:
    """No process starts, and the runner is not even imported, until something is missing from the cache."""

    def __init__(
        self, options: Options | None = None, hidden: Iterable[Path] = (), guarded: Iterable[Path] = ()
    ) -> None:
        """`hidden` adds to what no candidate may read. `guarded` is as in `process/sandbox/users.py`."""
        self.guarded = tuple(str(path.resolve()) for path in guarded)
        self.options = options or Options()
        self.hidden = tuple(path.resolve() for path in (*hidden, cache_folder(), bundled.ROOT, bundled.TEMPLATE))
        self._workspace: Workspace | None = None
        self._named_files: OncePerKey[object, NamedFiles] = OncePerKey()
        self.cache = ResultCache(
            self.options, self.hidden, self.named_files, lambda: self._workspace.doubts if self._workspace else 0
        )
        self._is_closed = False
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._is_closed = True
        if self._workspace:
            self._workspace.close()

    def raise_if_closed(self) -> None:
        if self._is_closed:
            raise HarnessError("the run was interrupted")

    @property
    def workspace(self) -> "Workspace":
        from ..runner.workspace import Workspace

        with self._lock:
            self.raise_if_closed()
            if self._workspace is None:
                self._workspace = Workspace(self.options.workers, self.options.forks)
            return self._workspace

    def named_files(self, project: Project, suite: Suite) -> NamedFiles:
        return self._named_files.get(
            (project.root, project.units, suite.paths), lambda: files_named_by(project, suite, self.hidden)
        )

    def map(self, function: Callable[[T], R], items: Iterable[T], threads: int = 0) -> Iterator[R]:
        """Like map, in threads. The workspace decides how many children really run at once."""
        from concurrent.futures import ThreadPoolExecutor

        pool = ThreadPoolExecutor(threads or self.options.workers + 1)
        try:
            yield from pool.map(function, items)
        finally:
            # Not waiting: after Ctrl-C, the threads end when __exit__ kills their children.
            pool.shutdown(wait=False, cancel_futures=True)

    def both(self, first: Callable[[], T], second: Callable[[], R]) -> tuple[T, R]:
        from concurrent.futures import ThreadPoolExecutor

        pool = ThreadPoolExecutor(2)
        try:
            one, other = pool.submit(first), pool.submit(second)
            return one.result(), other.result()
        finally:
            pool.shutdown(wait=False)
