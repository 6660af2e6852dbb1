"""Resource limits and process groups, on Linux and macOS."""

import contextlib
import os
import resource
import signal
import sys
import threading
from pathlib import Path

from ..protocol import MAX_FILE_BYTES

_MAX_OPEN_FILES = 256


def kill_group(pid: int) -> None:
    for kill in (os.kill, os.killpg):  # it may not have made its own group yet
        with contextlib.suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)


def is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def limit_resources(memory_mb: int) -> None:
    limits = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_FSIZE: MAX_FILE_BYTES,
        resource.RLIMIT_NOFILE: _MAX_OPEN_FILES,
    }
    if sys.platform == "linux":  # elsewhere the judge watches memory from outside
        mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        limits[resource.RLIMIT_AS] = mapped + (memory_mb << 20)
    # A huge thread stack is only reserved, but would use up the address space before the code is even tried.
    set_stack_size = threading.stack_size
    threading.stack_size = lambda size=0, /: set_stack_size(min(size, memory_mb << 17))
    for kind, wanted in limits.items():
        ceiling = resource.getrlimit(kind)[1]
        value = wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)
        resource.setrlimit(kind, (value, value))
