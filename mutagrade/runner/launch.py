"""The two ways to start a child: fork it from a warm server, or spawn a fresh interpreter."""

import contextlib
import os
import site
import subprocess
import sys
import threading
from pathlib import Path
from typing import IO, Protocol

from .. import timeouts
from ..process.boot import IMPORT_HARNESS
from ..process.sandbox import kill_group, start_group
from .protocol import ERRORS_FILE, INSIDE_RUNNER

# Everything else stays behind, so a candidate never sees the grader's secrets.
_INHERITED = ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SYSTEMROOT", "PYTHONHOME", "OPENBLAS_CORETYPE")
_FIXED = {
    INSIDE_RUNNER: "1",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "TZ": "UTC",
    "MALLOC_ARENA_MAX": "1",  # each further arena would reserve address space against the memory limit
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"),
}
_BOOT = f"""\
import gc
gc.disable()
{IMPORT_HARNESS}
from mutagrade.runner.child.server import main
main()"""


def _environment() -> dict[str, str]:
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ} | _FIXED
    environment |= {"PYTHONUSERBASE": site.getuserbase(), "HYPOTHESIS_STORAGE_DIRECTORY": ".hypothesis"}
    if extra := os.environ.get("PYTHONPATH"):
        environment["PYTHONPATH"] = os.pathsep.join(str(Path(path).resolve()) for path in extra.split(os.pathsep))
    return environment


def _start(mode: str, folder: Path, pipe: int) -> "subprocess.Popen[bytes]":
    command = [sys.executable, "-P", "-c", _BOOT, mode, str(folder)]
    with (folder / ERRORS_FILE).open("ab") as errors:
        return start_group(command, stdin=pipe, stdout=pipe, stderr=errors, cwd=folder, env=_environment())


class Child:
    """A job's process. `pid` is known once it has started, and `code` once `ended` is set."""

    def __init__(self) -> None:
        self.pid: int | None = None
        self.code: int | None = None  # stays None if nobody saw it end
        self.ended = threading.Event()

    def kill(self) -> None:
        if self.pid is not None and not self.ended.is_set():
            kill_group(self.pid)


class Launcher(Protocol):
    folder: Path  # holds the setup, and a folder for each job

    def wait_until_warm(self) -> bool:
        """False if that takes too long."""

    def launch(self, job: Path) -> Child: ...

    def dismiss(self) -> None:
        """Begin to end every child."""

    def close(self) -> None:
        """End every child, and wait until they are gone."""


class ForkLauncher:
    """Talks to `child/server.py`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._server = _start("serve", folder, subprocess.PIPE)
        assert self._server.stdin is not None
        self._requests = self._server.stdin
        self._children: dict[str, Child] = {}
        self._lock = threading.Lock()
        self._is_over = False
        self._warm = threading.Event()
        self._reader = threading.Thread(target=self._read, args=[self._server.stdout], daemon=True)
        self._reader.start()

    def _read(self, answers: IO[bytes]) -> None:
        with answers:
            answers.readline()
            self._warm.set()  # or gone
            for verb, name, value in (line.decode().split() for line in answers):
                if verb == "started":
                    self._children[name].pid = int(value)
                else:
                    child = self._children.pop(name)
                    child.code = int(value)
                    child.ended.set()
        with self._lock:
            self._is_over = True
            for child in self._children.values():
                child.ended.set()

    def wait_until_warm(self) -> bool:
        return self._warm.wait(timeouts.SERVER_START)

    def launch(self, job: Path) -> Child:
        child = Child()
        with self._lock, contextlib.suppress(OSError, ValueError):  # the reader notices a dead server
            self._children[job.name] = child
            if self._is_over:
                child.ended.set()
            self._requests.write(job.name.encode())
            self._requests.flush()
        return child

    def dismiss(self) -> None:
        with self._lock, contextlib.suppress(OSError):
            self._requests.close()
        if not self._warm.is_set():
            self._server.kill()  # no need to let it finish its imports

    def close(self) -> None:
        self.dismiss()
        self._reader.join(timeouts.PROCESS_EXIT)  # it ends when the server has gone
        self._server.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._server.wait(timeouts.PROCESS_EXIT)


class SpawnLauncher:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._running: set[Child] = set()

    def wait_until_warm(self) -> bool:
        return True

    def launch(self, job: Path) -> Child:
        process = _start("once", job, subprocess.DEVNULL)
        child = Child()
        child.pid = process.pid

        def reap() -> None:
            child.code = process.wait()
            child.kill()  # whatever it left behind
            self._running.discard(child)
            child.ended.set()

        self._running.add(child)
        threading.Thread(target=reap, daemon=True).start()
        return child

    def dismiss(self) -> None:
        for child in list(self._running):
            child.kill()

    def close(self) -> None:
        self.dismiss()
        for child in list(self._running):
            child.ended.wait(timeouts.PROCESS_EXIT)
