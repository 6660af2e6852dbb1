"""The temporary folder of one command, its servers, and its share of the cores."""

import shutil
import tempfile
import threading
from pathlib import Path

import msgspec
from msgspec import structs

from ..errors import HarnessError
from .launch import ForkLauncher, Launcher, SpawnLauncher
from .protocol import SETUP_FILE, Setup


class Workspace:
    def __init__(self, jobs: int, fork: bool) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="mutagrade-")).resolve()
        self.slots = threading.BoundedSemaphore(jobs)
        self.is_closed = False
        self._launcher_type = ForkLauncher if fork else SpawnLauncher
        self._launchers: list[Launcher] = []
        self._lock = threading.Lock()

    def open_launcher(self, setup: Setup) -> Launcher:
        with self._lock:
            self.raise_if_closed()
            folder = self.folder / f"{len(self._launchers):04}"
            folder.mkdir(parents=True)
            setup = structs.replace(setup, hidden=(*setup.hidden, str(self.folder)))
            (folder / SETUP_FILE).write_bytes(msgspec.json.encode(setup))
            self._launchers.append(self._launcher_type(folder))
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
        shutil.rmtree(self.folder, ignore_errors=True)
