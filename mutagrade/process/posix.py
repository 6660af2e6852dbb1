"""Resource limits and process groups, on Linux and macOS."""

import contextlib
import os
import resource
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

_MAX_OPEN_FILES = 1024  # This is the usual default of a shell.
_USUAL_STACK_BYTES = 8 << 20
_LINGERING_THREADS = 3  # A thread that has just ended may still hold its stack.
_MOST_STACK_BYTES = 32 << 30  # This is for all threads together.


def start_group(command: Sequence[str], **options: Any) -> "subprocess.Popen[bytes]":
    """Starts a process in a new session, so that Ctrl-C reaches only the judge, which ends the rest in order."""
    if sys.platform != "linux":
        return subprocess.Popen(command, start_new_session=True, **options)
    from .linux import fixed_addresses

    with fixed_addresses():
        return subprocess.Popen(command, start_new_session=True, **options)


def kill_group(pid: int) -> None:
    for kill in (os.kill, os.killpg):  # The process may not have made its own group yet.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)


def is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _set_limit(kind: int, soft: int, hard: int) -> None:
    ceiling = resource.getrlimit(kind)[1]
    if ceiling != resource.RLIM_INFINITY:
        soft, hard = min(soft, ceiling), min(hard, ceiling)
    resource.setrlimit(kind, (soft, hard))


def _limit_address_space(memory_mb: int) -> None:
    """A thread's stack is only reserved, yet counts against the limit. So the limit grows by each stack."""
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    base = mapped + (memory_mb << 20)
    _set_limit(resource.RLIMIT_AS, base, base + _MOST_STACK_BYTES)
    default_stack = max(resource.getrlimit(resource.RLIMIT_STACK)[0], _USUAL_STACK_BYTES)
    start_thread = threading.Thread.start

    def start(thread: threading.Thread) -> None:
        chosen_stack = threading.stack_size()
        threading.stack_size(chosen_stack)  # Asking for the size has reset it.
        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        needed = base + (threading.active_count() + _LINGERING_THREADS) * max(chosen_stack, default_stack)
        resource.setrlimit(resource.RLIMIT_AS, (min(max(soft, needed), hard), hard))
        start_thread(thread)

    threading.Thread.start = start  # type: ignore[method-assign, assignment]


def limit_resources(memory_mb: int, file_mb: int) -> None:
    _set_limit(resource.RLIMIT_CORE, 0, 0)
    _set_limit(resource.RLIMIT_FSIZE, file_mb << 20, file_mb << 20)
    _set_limit(resource.RLIMIT_NOFILE, _MAX_OPEN_FILES, _MAX_OPEN_FILES)
    if sys.platform == "linux":  # Elsewhere the judge only watches memory from outside.
        _limit_address_space(memory_mb)
