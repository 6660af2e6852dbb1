"""The life of one command: its options, cache, threads, temporary folder and child processes."""

import queue
import sys
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from .. import bundled
from ..errors import HarnessError
from ..once import OncePerKey
from ..options import Options
from ..store import Store, cache_folder

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

    from .launch import Process
    from .scratch import Scratch

T = TypeVar("T")
R = TypeVar("R")


class Cores:
    """Lets only so many children run at once."""

    def __init__(self, count: int) -> None:
        self._count = self._free = count
        self._changed = threading.Condition()
        self._queue = threading.Lock()  # It is held while waiting, so that a child which needs all cores gets them.
        self._thread = threading.local()

    def add(self, count: int) -> None:
        with self._changed:
            self._free += count
            self._changed.notify_all()

    @contextmanager
    def turn(self, *, alone: bool = False) -> Iterator[None]:
        """A turn within a turn of the same thread needs no more cores."""
        if getattr(self._thread, "has_turn", False):
            yield
            return
        needed = self._count if alone else 1
        with self._queue, self._changed:
            self._changed.wait_for(lambda: self._free >= needed)
            self._free -= needed
        self._thread.has_turn = True
        try:
            yield
        finally:
            self._thread.has_turn = False
            self.add(needed)


@contextmanager
def _threads(count: int) -> Iterator["ThreadPoolExecutor"]:
    from concurrent.futures import ThreadPoolExecutor  # A cached result needs no threads.

    pool = ThreadPoolExecutor(count)
    try:
        yield pool
    except BaseException:
        pool.shutdown(wait=False, cancel_futures=True)
        raise
    # Nothing waits for the threads. After Ctrl-C they end when the session kills their children.
    pool.shutdown(wait=False)


class Session:
    """The resources of one command. It starts no process and makes no folder until the cache lacks something."""

    def __init__(
        self, options: Options | None = None, hidden: Iterable[Path] = (), guarded: Iterable[Path] = ()
    ) -> None:
        """`hidden` adds to what no candidate may read. `users.py` explains `guarded`."""
        self.options = options or Options()
        self.hidden = tuple(path.resolve() for path in (*hidden, cache_folder(), bundled.ROOT, bundled.TEMPLATE))
        self.guarded = tuple(str(path.resolve()) for path in guarded)
        self.store = Store(cache_folder()) if self.options.cache else None
        self.cores = Cores(self.options.workers)
        self.disk_last_full = 0.0  # This is a time on the monotonic clock.
        self.was_disturbed = False  # The state of the machine may have decided some result.
        self.is_closed = False
        self._values: OncePerKey[Hashable, Any] = OncePerKey()
        self._scratch: Scratch | None = None
        self._processes: set[Process] = set()
        self._may_have_strays = sys.platform != "linux"
        self._lock = threading.RLock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self.is_closed, processes = True, list(self._processes)
        for process in processes:
            process.abort()  # They all go at the same time.
        for process in processes:
            self.end(process)
        if self._scratch:
            self._scratch.close(may_have_strays=self._may_have_strays)

    def raise_if_closed(self) -> None:
        if self.is_closed:
            raise HarnessError("the run was interrupted")

    @property
    def scratch(self) -> "Scratch":
        from .scratch import Scratch  # A cached result needs no processes.

        with self._lock:
            self.raise_if_closed()
            self._scratch = self._scratch or Scratch()
            return self._scratch

    def start(self, launch: Callable[[], "Process"]) -> "Process":
        """Starts a process, which ends with the session at the latest."""
        with self._lock:
            self.raise_if_closed()
            process = launch()
            self._processes.add(process)
        return process

    def end(self, process: "Process") -> None:
        process.close()
        with self._lock:
            self._processes.discard(process)
            self._may_have_strays |= process.main.code is None  # Its keeper did not report.

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        value: T = self._values.get(key, compute)
        return value

    def submit(self, work: Callable[[], T]) -> "Future[T]":
        with _threads(1) as pool:
            return pool.submit(work)

    def start_once(self, key: Hashable, work: Callable[[], object]) -> None:
        self.once(("started", key), lambda: self.submit(work))

    def both(self, first: Callable[[], T], second: Callable[[], R]) -> tuple[T, R]:
        one, other = self.submit(first), self.submit(second)
        return one.result(), other.result()

    def map(self, function: Callable[[T], R], items: Iterable[T], threads: int = 0) -> Iterator[R]:
        """Works like `map`, in threads. `cores` decides how many children really run at once."""
        with _threads(threads or self.options.workers + 1) as pool:
            yield from pool.map(function, items)

    def share(self, function: Callable[[T], R], items: Iterable[T], threads: int = 0) -> list[R]:
        """Works like `map` for very many items, as it holds no future for each. The first error stops the rest."""
        waiting: queue.SimpleQueue[tuple[int, T]] = queue.SimpleQueue()
        for numbered in enumerate(items):
            waiting.put(numbered)
        results: list[Any] = [None] * waiting.qsize()
        has_failed = threading.Event()

        def work_through(_: int) -> None:
            try:
                with suppress(queue.Empty):
                    while not (has_failed.is_set() or self.is_closed):
                        position, item = waiting.get_nowait()
                        results[position] = function(item)
            except BaseException:
                has_failed.set()
                raise

        threads = threads or self.options.workers + 1
        list(self.map(work_through, range(min(threads, len(results))), threads))
        self.raise_if_closed()
        return results
