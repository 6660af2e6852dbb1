"""Starts a Python that does one job, or that serves many by forking. `forks` is the other end."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .. import timeouts
from .confinement import kill_group, start_group
from .forks import MAIN

if sys.platform == "linux":
    from . import linux


def _with_limited_writes(
    writable: Iterable[str], start: Callable[[], "subprocess.Popen[bytes]"]
) -> "subprocess.Popen[bytes]":
    """Calls `start` in a new thread, since Landlock binds a thread and what it starts, and the judge must stay free."""

    def restricted() -> "subprocess.Popen[bytes]":
        if sys.platform == "linux":
            linux.limit_writes_of_thread(writable)
        return start()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(restricted).result()


class Child:
    """The process of one job. `pid` is known once it has started, and `code` once `ended` is set."""

    def __init__(self) -> None:
        self.pid: int | None = None
        self.code: int | None = None  # It stays None if nobody saw the process end.
        self.ended = threading.Event()

    def kill(self) -> None:
        if self.pid is not None and not self.ended.is_set():
            kill_group(self.pid)

    def interrupt(self) -> None:
        """Acts as Ctrl-C would, and gives pytest the time to tear its fixtures down."""
        if sys.platform != "win32" and self.pid is not None:
            with contextlib.suppress(OSError):
                os.killpg(self.pid, signal.SIGINT)
            self.ended.wait(timeouts.TEARDOWN)


class Process:
    """A Python that the judge starts. Its command must call `forks.keep` first, then `forks.serve` if it serves."""

    def __init__(
        self,
        command: Sequence[str],
        home: Path,
        variables: Mapping[str, str],
        output: Path,
        *,
        serves: bool,
        writable: Sequence[str] | None = None,
    ) -> None:
        """If `writable` is given, the process can change no other files."""
        self.main, self.is_serving = Child(), False
        self.started = threading.Event()  # It is set once the process serves, or has gone.
        self._children, self._is_over = {MAIN: self.main}, False
        self._resting: Child | None = None  # This child has done its job, and waits for another.
        self._lock = threading.Lock()
        self._pipes: dict[str, int] = {}
        theirs: list[int] = []
        if sys.platform != "win32":
            (lifeline, self._pipes["lifeline"]), (self._answers, answers), requests = os.pipe(), os.pipe(), -1
            if serves:
                requests, self._pipes["requests"] = os.pipe()
            # The width is fixed, since the length of an argument would move every later address.
            command = [*command, *(f"{descriptor:05}" for descriptor in (lifeline, requests, answers))]
            theirs = [descriptor for descriptor in (lifeline, requests, answers) if descriptor >= 0]

        def start() -> "subprocess.Popen[bytes]":
            with output.open("ab") as log:
                streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
                return start_group(command, cwd=home, env=variables, pass_fds=theirs, **streams)

        try:
            self._process = start() if writable is None else _with_limited_writes(writable, start)
        finally:
            for descriptor in theirs:
                os.close(descriptor)
        if sys.platform == "win32":  # There is no keeper.
            self.main.pid = self._process.pid
        self._follower = threading.Thread(target=self._follow, daemon=True)
        self._follower.start()

    def _read_answers(self) -> None:
        with os.fdopen(self._answers, "rb") as answers:
            for line in answers:
                match line.decode().split():
                    case ["ready"]:
                        self.is_serving = True
                        self.started.set()
                    case ["started", name, pid]:
                        self._children[name].pid = int(pid)
                    case ["rests", name]:
                        child, self._resting = self._children[name], Child()
                        self._children[name], self._resting.pid, child.code = self._resting, child.pid, 0
                        child.ended.set()
                    case ["ended", name, code]:
                        child = self._children.pop(name)
                        child.code = int(code)
                        child.ended.set()
                        if child is self.main:
                            return

    def _follow(self) -> None:
        if sys.platform == "win32":
            self.main.code = self._process.wait()
            kill_group(self._process.pid)
        else:
            self._read_answers()
        with self._lock:
            self._is_over, self.is_serving = True, False
            for child in self._children.values():
                child.ended.set()
        self.started.set()

    def wake(self) -> Child | None:
        """Returns the child that was resting, if there is one. It takes up the next job."""
        child, self._resting = self._resting, None
        if sys.platform == "win32" or child is None or child.pid is None or child.ended.is_set():
            return None
        with contextlib.suppress(ProcessLookupError):
            os.kill(child.pid, signal.SIGCONT)
        return child

    def _end_resting_child(self) -> None:
        child, self._resting = self._resting, None
        if child:
            child.kill()
            child.ended.wait(timeouts.PROCESS_EXIT)

    def fork(self, name: str) -> Child:
        """Asks the server for a child. If the server has gone, the child has ended without a code."""
        self._end_resting_child()
        child = Child()
        with self._lock, contextlib.suppress(OSError, KeyError):
            self._children[name] = child
            if self._is_over:
                child.ended.set()
            os.write(self._pipes["requests"], name.encode())
        return child

    def _hang_up(self, pipe: str) -> None:
        with self._lock:
            if pipe in self._pipes:
                os.close(self._pipes.pop(pipe))

    def dismiss(self) -> None:
        """Tells a server that there are no more jobs, so that it can end its session in order."""
        self._end_resting_child()
        self._hang_up("requests")

    def abort(self) -> None:
        """Begins to end the process with all that it has started."""
        self._hang_up("requests")
        self._hang_up("lifeline")
        if sys.platform == "win32":
            self.main.kill()

    def close(self) -> None:
        self.abort()
        self._follower.join(timeouts.PROCESS_EXIT)
        if self.main.code is None and self._process.poll() is None:
            kill_group(self._process.pid)
        self._process.wait()
