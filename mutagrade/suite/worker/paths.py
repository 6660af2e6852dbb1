"""Path functions that keep working while a test has patched `os` or `os.path`, and that its mocks never see."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from types import ModuleType


def _private_copy(module: ModuleType) -> ModuleType:
    copy = type(module)(f"_mutagrade_{module.__name__}")
    vars(copy).update(vars(module))
    return copy


def _private_path_module() -> ModuleType:
    """Returns a copy of `os.path`. Its functions look `os` up in their globals, so the module is run again."""
    module = type(os)(f"_mutagrade_{os.path.__name__}")
    spec: ModuleSpec = os.path.__spec__
    exec(spec.loader.get_code(spec.name), vars(module))  # type: ignore[union-attr]
    vars(module)["os"] = system
    return module


if TYPE_CHECKING:
    import os as system
    from os import path
else:
    system = _private_copy(os)
    path = _private_path_module()

__all__ = ["folder_of", "is_within", "path", "signature", "system"]


def is_within(name: str, folders: Iterable[str]) -> bool:
    return any(name == folder or name.startswith(folder.rstrip(path.sep) + path.sep) for folder in folders)


def signature(name: str) -> tuple[int, int, int] | None:
    """Returns a value that differs after any change to the file or the folder's entries, or None if it is missing."""
    try:
        status = system.lstat(name)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_mtime_ns, status.st_ctime_ns


def folder_of(descriptor: int) -> str:
    if sys.platform == "darwin":
        import fcntl

        return system.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return system.readlink(f"/proc/self/fd/{descriptor}")
