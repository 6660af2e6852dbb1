"""The temporary folder of one run on a project, with its snapshot and a runner for each worker."""

import queue
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Self, TypeVar

from .. import timeouts
from ..errors import HarnessError
from ..options import Options
from ..process.meter import TICK
from ..process.scratch import Scratch
from ..project.interpreter import Interpreter
from ..project.model import Project
from ..project.snapshot import Snapshot
from ..store import cache_folder
from .runner import SuiteRunner
from .terms import Terms

T = TypeVar("T")


class Workshop:
    def __init__(
        self,
        project: Project,
        interpreter: Interpreter,
        options: Options,
        scratch: Scratch,
        added_files: Mapping[Path, str] = {},
    ) -> None:
        """The copies have `added_files` too, by their paths in the user's tree."""
        self._folder = scratch.new_folder()
        self.workers = options.workers
        left_out = (scratch.folder, cache_folder().resolve())
        snapshot = Snapshot(project, interpreter, self._folder / "snapshot", left_out)
        for path, text in added_files.items():
            snapshot.add(path, text)
        (scratch.folder / "shared").mkdir(exist_ok=True)
        self.terms = Terms(
            project,
            interpreter,
            snapshot,
            scratch.folder / "shared",
            scratch.variables,
            options.seed,
            options.forks,
            options.sandbox,
            timeouts.reference_budgets(project.limits.reference_seconds),
            memory_mb=1 << 30,
        )
        self._runners: dict[int, SuiteRunner] = {}
        self._threads = ThreadPoolExecutor(2 * self.workers)
        self._first_runner = self._threads.submit(self._runner, 0)  # its copy is made while the mutants are

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.terms.is_interrupted.set()
        self._threads.shutdown()
        closing = [threading.Thread(target=runner.close) for runner in self._runners.values()]
        for thread in closing:
            thread.start()
        for thread in closing:
            thread.join()

    def _runner(self, number: int) -> SuiteRunner:
        if number not in self._runners:
            try:
                self._runners[number] = SuiteRunner(self.terms, self._folder / str(number))
            except OSError as error:
                fix = "Free some space, lower --jobs, or set TMPDIR to another folder."
                raise HarnessError(f"cannot make a copy of the project in {self._folder}: {error}. {fix}") from error
        return self._runners[number]

    def share(self, work: Callable[[SuiteRunner, T], None], items: Iterable[T]) -> None:
        """Each worker takes the next item. Tests never run in the calling thread, which has to meet Ctrl-C."""
        self._first_runner.result()
        waiting: queue.SimpleQueue[T] = queue.SimpleQueue()
        for item in items:
            waiting.put(item)

        def work_through(number: int) -> None:
            while not self.terms.is_interrupted.is_set():
                stuck = sum(runner.seems_stuck for runner in list(self._runners.values()))
                if number >= self.workers + stuck and not waiting.empty():
                    time.sleep(TICK)
                    continue
                try:
                    item = waiting.get_nowait()
                except queue.Empty:
                    return
                work(self._runner(number), item)

        # A spare worker takes the core of one that waits for a time limit. With one job, nothing may overlap.
        threads = min(1 if self.workers == 1 else 2 * self.workers, waiting.qsize())
        futures = [self._threads.submit(work_through, number) for number in range(threads)]
        for future in wait(futures, return_when=FIRST_EXCEPTION).done:
            future.result()

    def alone(self, work: Callable[[SuiteRunner], T]) -> T:
        return self._threads.submit(work, self._first_runner.result()).result()
