"""Locks for `multiprocessing` that are the child's own. The usual ones need /dev/shm, which all children share."""

import _multiprocessing  # type: ignore[import-not-found]
import contextlib
import ctypes
import mmap
import tempfile
from pathlib import Path
from typing import Any, Self

_USUAL = _multiprocessing.SemLock
_KEPT: list[object] = []  # A lock would close its semaphore as it goes, and these were never opened.


def _file_of(name: str) -> Path:
    return Path(tempfile.gettempdir(), f"semaphore-{name.lstrip('/')}")


class _SemLock:
    """The usual lock, around a POSIX semaphore in shared memory. A lock that keeps its name lies in a file."""

    SEM_VALUE_MAX = _USUAL.SEM_VALUE_MAX

    def __init__(self, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> None:
        if not unlink:
            _file_of(name).write_bytes(bytes(mmap.PAGESIZE))
        self._open(kind, maxvalue, None if unlink else name)
        ctypes.CDLL(None).sem_init(ctypes.c_void_p(self._lock.handle), 1, value)

    def _open(self, kind: int, maxvalue: int, name: str | None) -> None:
        if name is None:
            memory = mmap.mmap(-1, mmap.PAGESIZE)
        else:
            with _file_of(name).open("r+b") as file:
                memory = mmap.mmap(file.fileno(), 0)
        self.name = name
        self._lock = _USUAL._rebuild(ctypes.addressof(ctypes.c_char.from_buffer(memory)), kind, maxvalue, None)
        _KEPT.append((memory, self._lock))

    @classmethod
    def _rebuild(cls, handle: int, kind: int, maxvalue: int, name: str) -> Self:
        lock = cls.__new__(cls)
        lock._open(kind, maxvalue, name)
        return lock

    def __getattr__(self, name: str) -> Any:
        return getattr(self._lock, name)


def _unlink(name: str) -> None:
    with contextlib.suppress(OSError):
        _file_of(name).unlink()


def use_own_locks() -> None:
    vars(_multiprocessing).update(SemLock=_SemLock, sem_unlink=_unlink)


def prepare_for_processes() -> None:
    import multiprocessing.heap  # Most suites start no process, and need not wait for this.

    multiprocessing.heap.Arena._dir_candidates = []  # type: ignore[attr-defined]
    # From Python 3.14 on, the default is a fork server, which needs a Unix socket.
    default: Any = multiprocessing.context._default_context
    default._default_context = multiprocessing.get_context("fork")
