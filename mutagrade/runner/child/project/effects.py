"""What tests do that no statement's mark shows, as Python's audit events tell it."""

import errno
import os
import sys
import traceback
from collections.abc import Callable
from types import CodeType
from typing import Any

from .loading import real_path

_WRITING = os.O_WRONLY | os.O_RDWR
# For each event, the positions of the paths that it changes, each with that of the folder that it is relative to.
_CHANGES: dict[str, tuple[tuple[int, int | None], ...]] = {
    "open": ((0, None),),
    "os.link": ((1, 3),),
    "os.mkdir": ((0, 2),),
    "os.remove": ((0, 1),),
    "os.rename": ((0, 2), (1, 3)),
    "os.rmdir": ((0, 1),),
    "os.symlink": ((1, 2),),
    "os.truncate": ((0, None),),
    "shutil.rmtree": ((0, 1),),
    "sqlite3.connect": ((0, None),),
}
_STARTS_PROGRAM = ("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn")
_LISTS_FOLDER = ("os.listdir", "os.scandir")
_WATCHED = {
    *_CHANGES,
    *_STARTS_PROGRAM,
    *_LISTS_FOLDER,
    "socket.bind",
    "os.kill",
    "os.fork",
    "os.chmod",
    "os.chown",
    "os.utime",
    "socket.__new__",
}


def _absolute(path: object) -> str | None:
    if not isinstance(path, str | bytes | os.PathLike) or path in ("", ":memory:"):
        return None
    return real_path(os.path.abspath(os.fsdecode(path)))  # noqa: PTH100 - tests may have patched pathlib


def _within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


class Effects:
    """It keeps the project's code from being changed, and notes the rest."""

    def __init__(self, root: str, code: Callable[[], list[str]], is_library: Callable[[str], bool]) -> None:
        self._root, self._code, self._is_library = root, code, is_library
        self.private: list[str] = []  # folders that no other process uses
        self.on_creating: Callable[[str], None] = lambda path: None
        self.read: set[str] = set()  # files and folders
        self.signatures: set[str] = set()  # the names of functions whose defaults were read
        self.starts_programs = False
        self.reaches_outside = False  # it writes anywhere, or deals with another process
        self.shares_something = False  # a file or a port, which the same test in another process would use too

    def install(self) -> None:
        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in _WATCHED:
                self._note(event, arguments)
            elif event == "object.__getattr__" and arguments[1] in ("__defaults__", "__kwdefaults__"):
                self._note_signature(arguments[0].__code__)

        sys.addaudithook(hook)

    def _note_signature(self, code: CodeType) -> None:
        if _within(real_path(code.co_filename), self._root):
            self.signatures.add(code.co_name)

    def _is_private(self, path: str) -> bool:
        return any(_within(path, folder) for folder in (*self.private, os.devnull))

    def _matters(self, path: str) -> bool:
        is_systems = path.startswith(("/dev/", "/proc/", "/sys/", "\\\\.\\")) or "__pycache__" in path
        return not (is_systems or self._is_private(path) or self._is_library(path))

    def _is_projects_call(self) -> bool:
        """Python and pytest list folders too, in search of modules and tests."""
        for frame, _ in traceback.walk_stack(None):
            file = frame.f_code.co_filename
            if "importlib" in file:
                return False
            if _within(real_path(file), self._root) and not file.startswith("<") and not self._is_library(file):
                return True
        return False

    def _note(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _STARTS_PROGRAM:
            self.starts_programs = self.reaches_outside = True
        elif event not in _CHANGES and event not in _LISTS_FOLDER:
            self.reaches_outside = True
            self.shares_something |= (
                event == "socket.bind" and isinstance(arguments[1], tuple) and any(arguments[1][1:2])
            )
        elif event in _LISTS_FOLDER:
            if (path := _absolute(arguments[0] or ".")) and self._matters(path) and self._is_projects_call():
                self.read.add(path)
        elif event == "open" and not arguments[2] & _WRITING:
            if (path := _absolute(arguments[0])) and self._matters(path) and not os.path.isdir(path):  # noqa: PTH112
                self.read.add(path)
        else:
            for position, folder in _CHANGES[event]:
                is_by_descriptor = folder is not None and arguments[folder : folder + 1] not in ((), (None,), (-1,))
                path = None if is_by_descriptor else _absolute(arguments[position])
                if path and not self._is_private(path):
                    self.reaches_outside = True
                    if self._matters(path):
                        self._note_change(event, path)

    def _note_change(self, event: str, path: str) -> None:
        exists = os.path.lexists(path)
        if event == "os.mkdir" and exists:
            return
        if any(_within(file, path) for file in self._code()):
            raise PermissionError(errno.EACCES, "mutagrade keeps tests from changing the project's code", path)
        self.shares_something = True
        if event == "sqlite3.connect":
            self.read.add(path)
        if not exists and _within(path, self._root):
            self.on_creating(path)
