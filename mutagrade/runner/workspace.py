"""The temporary folder of one command, its servers, and its share of the cores."""

import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import structs

from ..errors import HarnessError
from ..process.disk import remove_tree
from .launch import ForkLauncher, Launcher, SpawnLauncher
from .protocol import SETUP_FILE, Setup


@contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        fix = "Free some space, or set TMPDIR to another folder."
        raise HarnessError(f"the runner cannot start in the temporary folder: {error}. {fix}") from error


class Workspace:
    def __init__(self, jobs: int, fork: bool) -> None:
        with _disk_errors():
            self.folder = Path(tempfile.mkdtemp(prefix="mutagrade-")).resolve()
        self._jobs = jobs
        self._slots = threading.BoundedSemaphore(jobs)
        self._queue = threading.Lock()  # held while waiting for slots, so that a job which needs all gets them
        self.disk_last_full = 0.0  # on the monotonic clock
        self.doubts = 0  # results that the state of the machine may have brought about
        self.is_closed = False
        self._forks = fork
        self._launchers: list[Launcher] = []
        self._lock = threading.Lock()

    @contextmanager
    def slot(self, *, alone: bool = False) -> Iterator[None]:
        """A turn to run a child; with `alone`, while no other runs."""
        needed = self._jobs if alone else 1
        with self._queue:
            for _ in range(needed):
                self._slots.acquire()
        try:
            yield
        finally:
            self._slots.release(needed)

    def note_full_disk(self) -> None:
        self.disk_last_full = time.monotonic()

    def open_launcher(self, setup: Setup) -> Launcher:
        with self._lock, _disk_errors():
            self.raise_if_closed()
            folder = self.folder / f"{len(self._launchers):04}"
            self.folder.mkdir(mode=0o700, exist_ok=True)  # the last server to go removes it
            folder.mkdir(mode=0o700)
            hidden_file = folder / "hidden.json"
            hidden_file.write_bytes(msgspec.json.encode([*setup.hidden, str(self.folder)]))
            setup = structs.replace(setup, hidden=(), hidden_file=str(hidden_file))
            (folder / SETUP_FILE).write_bytes(msgspec.json.encode(setup))
            self._launchers.append((ForkLauncher if self._forks else SpawnLauncher)(folder))
            return self._launchers[-1]

    def raise_if_closed(self) -> None:
        if self.is_closed:
            raise HarnessError("the run was interrupted")

    def close(self) -> None:
        with self._lock:
            self.is_closed = True
        for launcher in self._launchers:
            launcher.dismiss()  # all first, so that they go at the same time
        for launcher in self._launchers:
            launcher.close()
        remove_tree(self.folder)
