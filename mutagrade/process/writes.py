"""Starts a process that can write only in given places. It takes Landlock, and covers programs in any language."""

import contextlib
import ctypes
import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TypeVar

from ..outcomes import Layer
from .sandbox import available_layers

T = TypeVar("T")

_FIRST_ABI_WITH_RENAMES = 2  # before it, Landlock refuses to move any file to another folder


@cache
def can_limit_writes() -> bool:
    if sys.platform != "linux" or Layer.LANDLOCK not in available_layers():
        return False
    from landlock import landlock_abi_version

    ctypes.set_errno(0)
    return bool(landlock_abi_version() >= _FIRST_ABI_WITH_RENAMES)


def _restrict_thread(writable: Iterable[str]) -> None:
    from landlock import FSAccess, Ruleset

    unrestricted = FSAccess.EXECUTE | FSAccess.READ_FILE | FSAccess.READ_DIR | FSAccess.IOCTL_DEV
    on_folders = FSAccess.all() & ~unrestricted
    on_files = on_folders & FSAccess.all_file()
    rules = dict.fromkeys(("/dev", "/proc"), on_files)  # terminals and the like, but no new entries
    rules |= {path: on_folders if Path(path).is_dir() else on_files for path in ("/dev/shm", *writable)}
    ruleset = Ruleset(on_folders)
    try:
        for path, rights in rules.items():
            ctypes.set_errno(0)
            with contextlib.suppress(FileNotFoundError, PermissionError):
                ruleset.allow(path, rules=rights)
        ctypes.set_errno(0)
        ruleset.apply()
    finally:
        os.close(ruleset._fd)


def with_limited_writes(writable: Iterable[str], start: Callable[[], T]) -> T:
    """Landlock binds a thread and what it starts, so a thread of its own calls `start`, and the judge stays free."""

    def restricted() -> T:
        _restrict_thread(writable)
        return start()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(restricted).result()
