"""The loop of a project's server. It speaks as `server.py` does, but a child returns from it into pytest."""

import contextlib
import fcntl
import gc
import os
import select
import signal
import stat
import threading
from collections.abc import Callable
from pathlib import Path

from ...disk import remove_tree
from ...protocol import JOB_NAME_LENGTH
from ...sandbox import kill_group


def _stateful_descriptors() -> set[int]:
    """Forks would share the position in these files, or the one end of a connection."""
    found = set()
    for descriptor in map(int, os.listdir("/dev/fd")):  # noqa: PTH208
        with contextlib.suppress(OSError):
            is_log = fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_APPEND
            if not is_log and not stat.S_ISCHR(os.fstat(descriptor).st_mode):
                found.add(descriptor)
    return found


class Forker:
    """It needs no supervisors: trusted tests may start from memory that differs a little."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._requests, self._answers = os.dup(0), os.dup(1)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._usual_descriptors = _stateful_descriptors()
        self._running: dict[int, str] = {}

    @property
    def can_copy_process(self) -> bool:
        return threading.active_count() == 1 and _stateful_descriptors() <= self._usual_descriptors

    def _answer(self, line: str) -> None:
        with contextlib.suppress(BrokenPipeError):  # the judge is gone
            os.write(self._answers, f"{line}\n".encode())

    def _reap(self) -> None:
        for pid in list(self._running):
            has_ended, status = os.waitpid(pid, os.WNOHANG)
            if has_ended:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(pid, signal.SIGKILL)  # whatever it left behind
                self._answer(f"ended {self._running.pop(pid)} {os.waitstatus_to_exitcode(status)}")

    def _end(self) -> None:
        for pid in self._running:
            kill_group(pid)
            os.waitpid(pid, 0)
        remove_tree(self._folder)
        with contextlib.suppress(OSError):
            self._folder.parent.rmdir()  # the last server to go removes the run's folder
        os.killpg(0, signal.SIGKILL)  # with whatever a conftest has started

    def wait_for_job(self, before_fork: Callable[[], None]) -> Path:
        """Returns the job's folder, and only in a child."""
        woken, wake = os.pipe()
        os.set_blocking(wake, False)
        handler, wakeup = signal.signal(signal.SIGCHLD, lambda *_: None), signal.set_wakeup_fd(wake)
        self._answer("ready")
        while True:
            ready = select.select([self._requests, woken], [], [])[0]
            if woken in ready:
                os.read(woken, 4096)
                self._reap()
            if self._requests not in ready:
                continue
            name = os.read(self._requests, JOB_NAME_LENGTH).decode()
            if not name:
                self._end()
            before_fork()
            gc.freeze()  # so that no child scans, and thereby copies, the server's memory
            pid = os.fork()
            if pid == 0:
                break
            self._running[pid] = name
            self._answer(f"started {name} {pid}")
        os.setsid()
        signal.set_wakeup_fd(wakeup)
        signal.signal(signal.SIGCHLD, handler)
        for descriptor in (self._requests, self._answers, woken, wake):
            os.close(descriptor)
        return self._folder / name
