"""The two ways to start a child: fork it from a warm server, or spawn a fresh interpreter."""

import contextlib
import os
import signal
import site
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, Protocol

from .protocol import ERRORS_FILE, INSIDE_RUNNER

# Everything else stays behind, so a candidate never sees the grader's secrets.
_INHERITED = ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SYSTEMROOT", "PYTHONHOME", "OPENBLAS_CORETYPE")
_FIXED = {
    INSIDE_RUNNER: "1",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "TZ": "UTC",
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "MALLOC_ARENA_MAX": "1",  # each further arena would reserve address space against the memory limit
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"),
}
_BOOT = """\
import gc, importlib.util, sys
gc.disable()
spec = importlib.util.spec_from_file_location("mutagrade", sys.argv.pop())
sys.modules["mutagrade"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["mutagrade"])
from mutagrade.runner.server import main
main()"""


def _start(mode: str, folder: Path, pipe: int) -> "subprocess.Popen[bytes]":
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ} | _FIXED
    environment |= {"PYTHONUSERBASE": site.getuserbase(), "HYPOTHESIS_STORAGE_DIRECTORY": ".hypothesis"}
    if extra := os.environ.get("PYTHONPATH"):
        environment["PYTHONPATH"] = os.pathsep.join(str(Path(path).resolve()) for path in extra.split(os.pathsep))
    # By location, so that the child runs this very copy of mutagrade however it was imported.
    command = [
        sys.executable,
        "-P",
        "-c",
        _BOOT,
        mode,
        str(folder),
        str(Path(__file__).parents[1] / "__init__.py"),
    ]
    with (folder / ERRORS_FILE).open("ab") as errors:
        # Its own session: Ctrl-C reaches the judge alone, which then ends the rest in order.
        return subprocess.Popen(
            command,
            stdin=pipe,
            stdout=pipe,
            stderr=errors,
            cwd=folder,
            env=environment,
            start_new_session=True,
        )


class Child:
    """A running job. `pid` is known once it has started, and `code` once `ended` is set."""

    def __init__(self, kill: Callable[[], None]) -> None:
        self.kill = kill
        self.pid: int | None = None
        self.code: int | None = None  # stays None if the server died first
        self.ended = threading.Event()


class Launcher(Protocol):
    def launch(self, job: Path) -> Child: ...

    def close(self) -> None:
        """End every child, and wait until they are gone."""


class ForkLauncher:
    def __init__(self, folder: Path) -> None:
        self._server = _start("serve", folder, subprocess.PIPE)
        self._children: dict[str, Child] = {}
        self._lock = threading.Lock()
        self._is_over = self._has_forked = False
        self._reader = threading.Thread(target=self._read, args=[self._server.stdout], daemon=True)
        self._reader.start()

    def _read(self, answers: IO[bytes]) -> None:
        with answers:
            for verb, number, value in (line.decode().split() for line in answers):
                if verb == "started":
                    self._children[number].pid = int(value)
                    self._has_forked = True
                else:
                    child = self._children.pop(number)
                    child.code = int(value)
                    child.ended.set()
        with self._lock:
            self._is_over = True
            for child in self._children.values():
                child.ended.set()

    def _send(self, request: str) -> None:
        requests: Any = self._server.stdin
        with self._lock, contextlib.suppress(OSError, ValueError):  # the reader notices a dead server
            requests.write(f"{request}\n".encode())
            requests.flush()

    def launch(self, job: Path) -> Child:
        child = Child(lambda: self._send(f"kill {job.name}"))
        with self._lock:
            self._children[job.name] = child
            if self._is_over:
                child.ended.set()
        self._send(f"start {job.name}")
        return child

    def close(self) -> None:
        requests: Any = self._server.stdin
        with self._lock, contextlib.suppress(OSError):
            requests.close()
        if not (self._has_forked or self._children):
            self._server.kill()  # no need to let it finish its imports
        try:
            self._server.wait(timeout=5)
        except subprocess.TimeoutExpired:
            self._server.kill()
            self._server.wait()
        self._reader.join()


class SpawnLauncher:
    def __init__(self, folder: Path) -> None:
        self._running: set[Child] = set()

    def launch(self, job: Path) -> Child:
        process = _start("once", job, subprocess.DEVNULL)

        def kill() -> None:
            if hasattr(os, "killpg"):
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.kill()

        def reap() -> None:
            child.code = process.wait()
            kill()  # whatever it left behind
            self._running.discard(child)
            child.ended.set()

        child = Child(kill)
        child.pid = process.pid
        self._running.add(child)
        threading.Thread(target=reap, daemon=True).start()
        return child

    def close(self) -> None:
        for child in list(self._running):
            child.kill()
            child.ended.wait()
