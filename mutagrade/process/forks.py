"""The forks inside a process that we start: its keeper, and a server's child for each job.

Both report to the judge in lines: `started NAME PID`, `ended NAME CODE`, and from a server `ready` and `rests NAME`.
A project's own interpreter runs this file too, so it needs only the standard library of Python 3.10.
"""

from __future__ import annotations

import contextlib
import gc
import os
import select
import signal
import sys
from collections.abc import Collection
from typing import NamedTuple

MAIN = "main"  # The keeper reports its own child under this name.
NAME_LENGTH = 8  # Every job's name has this length.
_PR_SET_CHILD_SUBREAPER = 36


class Channel(NamedTuple):
    requests: int
    answers: int


def _answer(answers: int, line: str) -> None:
    with contextlib.suppress(BrokenPipeError):  # The judge is gone.
        os.write(answers, f"{line}\n".encode())


def adopt_orphans() -> None:
    """Keeps every process below this one there, even if it detaches. Only Linux offers that."""
    if sys.platform == "linux":
        with contextlib.suppress(ImportError):
            import ctypes  # Some builds of Python lack it.

            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def children() -> set[int]:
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
    while left := children().difference(spared):  # Each round adopts the children of the last.
        for pid in left:
            with contextlib.suppress(ProcessLookupError, ChildProcessError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)


def _fork_group() -> int:
    pid = os.fork()
    if pid == 0:
        os.setpgid(0, 0)
    return pid


def keep() -> Channel | None:
    """Forks, and returns in the child, with a channel if it is to serve.

    The parent stays as its keeper. It ends every process below it once the child ends or the judge hangs up.
    The last three arguments are descriptors from `launch.Process`. On Windows a job object does this work.
    """
    if sys.platform == "win32":
        return None
    lifeline, requests, answers = map(int, sys.argv[-3:])
    del sys.argv[-3:]
    adopt_orphans()
    woken, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    pid = _fork_group()
    if pid == 0:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for descriptor in (lifeline, woken, wake):
            os.close(descriptor)
        if requests < 0:
            os.close(answers)
            return None
        os.set_inheritable(requests, False)
        os.set_inheritable(answers, False)
        return Channel(requests, answers)

    _answer(answers, f"started {MAIN} {pid}")
    code = None
    while code is None and lifeline not in select.select([lifeline, woken], [], [])[0]:
        os.read(woken, 4096)
        # Adopted processes are reaped too, since a test may be waiting for one to disappear.
        while code is None and (ended := os.waitpid(-1, os.WNOHANG))[0]:
            code = os.waitstatus_to_exitcode(ended[1]) if ended[0] == pid else None
    _end_descendants(pid)
    _answer(answers, f"ended {MAIN} {-signal.SIGKILL if code is None else code}")
    os._exit(0)


def rest() -> None:
    """Stops the child of a server whose jobs do not overlap, until the judge wakes it for another job or ends it."""
    os.kill(os.getpid(), signal.SIGSTOP)


def _supervise(name: str, channel: Channel, spared: set[int], *, may_rest: bool) -> bool:
    """Returns True in the job's child, and False in the parent once nothing of the job is left."""
    pid = _fork_group()
    if pid == 0:
        os.close(channel.requests)
        os.close(channel.answers)
        return True
    _answer(channel.answers, f"started {name} {pid}")
    while (ended := os.waitpid(-1, os.WUNTRACED if may_rest else 0))[0] != pid or os.WIFSTOPPED(ended[1]):
        if ended[0] == pid:
            _answer(channel.answers, f"rests {name}")
        elif not os.WIFSTOPPED(ended[1]):
            spared.discard(ended[0])
    _end_descendants(pid, spared)
    _answer(channel.answers, f"ended {name} {os.waitstatus_to_exitcode(ended[1])}")
    return False


def serve(channel: Channel, *, jobs_overlap: bool) -> str | None:
    """Returns a job's name in the child for that job, and None in the server once there are no more.

    Where jobs overlap, each has a fork of its own to supervise it. The server then keeps no record of its jobs, so
    every child starts from the same memory.
    """
    adopt_orphans()
    spared = set() if jobs_overlap else children()
    if jobs_overlap:
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The supervisors then need no reaping.
    gc.freeze()  # Otherwise each child would scan, and thereby copy, the server's memory.
    _answer(channel.answers, "ready")
    request = [bytearray(NAME_LENGTH)]  # It is reused, so that a request allocates nothing.
    while os.readv(channel.requests, request):
        if jobs_overlap:
            if os.fork():
                continue
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            adopt_orphans()
        if _supervise(request[0].decode(), channel, spared, may_rest=not jobs_overlap):
            return request[0].decode()
        if jobs_overlap:
            os._exit(0)
    return None
