"""Forks that leave nothing behind: the keeper of a pytest process, and a server's child for each job."""

from __future__ import annotations

import contextlib
import gc
import os
import random
import select
import signal
import sys
from collections.abc import Collection

from .protocol import CODE_BYTES

_PR_SET_CHILD_SUBREAPER = 36


def _adopt_orphans() -> None:
    """From now on, a process below this one stays below it, even if it detaches. Only Linux offers that."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError):
            import ctypes

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def _children() -> set[int]:
    if sys.platform != "linux":
        return set()
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return set()
    found = set()
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as file:
            if int(file.read().rpartition(b") ")[2].split()[1]) == os.getpid():
                found.add(int(pid))
    return found


def _end_descendants(group: int, spared: Collection[int] = ()) -> None:
    with contextlib.suppress(OSError):
        os.killpg(group, signal.SIGKILL)
    while children := _children().difference(spared):  # each round adopts the children of the last
        for pid in children:
            with contextlib.suppress(ProcessLookupError, ChildProcessError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


def _fork() -> int:
    """The child has a process group of its own, and the state of `random`, which a fork would reseed."""
    state = random.getstate()
    pid = os.fork()
    if pid == 0:
        os.setpgid(0, 0)
        random.setstate(state)
    return pid


def keep(lifeline: int, channel: Collection[int]) -> None:
    """Returns in a child. The parent stays as its keeper, and ends all below it when the child or the lifeline goes."""
    _adopt_orphans()
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    pid = _fork()
    if pid == 0:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for descriptor in (lifeline, woken, wake):
            os.close(descriptor)
        return
    for descriptor in channel:
        os.close(descriptor)
    code = None
    while code is None and lifeline not in select.select([lifeline, woken], [], [])[0]:
        os.read(woken, 4096)
        # Adopted processes are reaped too, since a test may be waiting for one to disappear.
        while code is None and (ended := os.waitpid(-1, os.WNOHANG))[0]:
            code = os.waitstatus_to_exitcode(ended[1]) if ended[0] == pid else None
    _end_descendants(pid)
    os._exit(1 if code is None else code if code >= 0 else 128 - code)


def serve(requests: int, answers: int) -> bool:
    """Returns True in a child for each request, and False in the server once there are no more."""

    def answer(code: int) -> None:
        os.write(answers, code.to_bytes(CODE_BYTES, "big", signed=True))

    _adopt_orphans()
    own_children = _children()
    gc.freeze()  # so that no child scans, and thereby copies, the server's memory
    answer(0)
    while os.read(requests, 1):
        pid = _fork()
        if pid == 0:
            os.close(requests)
            os.close(answers)
            return True
        while (ended := os.waitpid(-1, 0))[0] != pid:
            own_children.discard(ended[0])
        _end_descendants(pid, own_children)
        answer(os.waitstatus_to_exitcode(ended[1]))
    return False
