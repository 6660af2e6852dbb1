"""Watches what Python code changes outside the private copy, through audit events.

The user's tree is never changed. Elsewhere, the baseline's changes are recorded, and a mutant is held to those.
"""

from __future__ import annotations

import errno
import os
import sys

from .paths import folder_of, is_within, path, signature, system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .events import EventLog
    from .protocol import Settings

WRITES, CREATES, REMOVES, REPLACES, RETAGS = "writes", "creates", "removes", "replaces", "retags"

# Each event has what it does to a path, the position of that path, and that of the folder that it is relative to.
_CHANGES: dict[str, tuple[tuple[str, int, int | None], ...]] = {
    "open": ((WRITES, 0, None),),
    "os.truncate": ((WRITES, 0, None),),
    "shutil.copyfile": ((WRITES, 1, None),),
    "_winapi.CopyFile2": ((WRITES, 1, None),),
    "os.mkdir": ((CREATES, 0, 2),),
    "os.link": ((CREATES, 1, 3),),
    "os.symlink": ((CREATES, 1, 2),),
    "os.remove": ((REMOVES, 0, 1),),
    "os.rmdir": ((REMOVES, 0, 1),),
    "os.rename": ((REMOVES, 0, 2), (REPLACES, 1, 3)),
    "os.chmod": ((RETAGS, 0, 2),),
    "os.chown": ((RETAGS, 0, 3),),
    "os.utime": ((RETAGS, 0, 3),),
}
# Each event that starts a program has the position of its command line.
_PROGRAMS = {"subprocess.Popen": 1, "os.system": 0, "os.exec": 1, "os.posix_spawn": 1, "os.spawn": 2}
_SOCKETS = ("socket.bind", "socket.connect")
_WATCHED = frozenset((*_CHANGES, *_PROGRAMS, *_SOCKETS, "sqlite3.connect"))

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_DEVICES = ("/dev", "/proc", "\\\\.")
_SQLITE_COMPANIONS = ("-journal", "-wal", "-shm")
_FIRST_EPHEMERAL_PORT = 32768
_SHELL_MARKS = str.maketrans(dict.fromkeys("'\";&|<>()=", " "))
_LONGEST_PATH = 4096


def _resolved(name: Any, folder: int | None = None, *, follows_link: bool) -> str | None:
    """Returns the real path, or None for a descriptor and for anything that the operation itself will refuse."""
    try:
        text = system.fsdecode(name)
        if folder is not None and folder >= 0:
            text = path.join(folder_of(folder), text)
        parent, last = path.split(text.rstrip(path.sep))
        if follows_link or last in ("", ".", ".."):
            return path.realpath(text) if text else None
        return path.join(path.realpath(parent), last)
    except (TypeError, ValueError, OSError):
        return None


def _can_succeed(change: str, name: str) -> bool:
    """A change that fails anyway must fail with its own error, and earns no permission."""
    if path.lexists(name):
        return change != CREATES and not (change == WRITES and not path.isfile(name))
    return change not in (REMOVES, RETAGS) and system.access(path.dirname(name), os.W_OK)


def _words_in(command: Any) -> list[str]:
    """Returns each argument, and each word of one that a shell may take apart."""
    arguments = command if isinstance(command, list | tuple) else [command]
    texts = [system.fsdecode(each) for each in arguments if isinstance(each, str | bytes | os.PathLike)]
    texts = [path.expandvars(text) for text in texts if len(text) < _LONGEST_PATH]
    return [*texts, *(path.expanduser(word) for text in texts for word in text.translate(_SHELL_MARKS).split())]


class Guard:
    def __init__(self, settings: Settings, log: EventLog) -> None:
        self._private, self._tree, self._allowed = settings["private"], settings["tree"], settings["allowed"]
        self._log = log
        self._created: list[str] = []  # This process has made these, in folders that take new names.

    def install(self) -> None:
        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in _WATCHED and (event != "open" or arguments[2] & _WRITING):
                self._watch(event, arguments)

        sys.addaudithook(hook)

    def _watch(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _PROGRAMS:
            self._watch_program(arguments[_PROGRAMS[event]])
        elif event in _SOCKETS:
            self._watch_address(event, arguments[1])
        elif event == "sqlite3.connect":
            self._watch_database(arguments[0])
        elif not is_within(str(arguments[0]), self._private[:1]):  # The first private folder holds the event log.
            for change, position, folder in _CHANGES[event]:
                descriptor = None if folder is None else arguments[folder]
                self._watch_change(change, _resolved(arguments[position], descriptor, follows_link=change == WRITES))

    def _is_outside(self, name: str) -> bool:
        is_device = is_within(name, _DEVICES) and not is_within(name, [self._tree])
        return not (is_device or is_within(name, self._private))

    def _refuse(self, name: str) -> None:
        self._log.write("refused", name)
        raise PermissionError(errno.EACCES, "mutagrade keeps the tests from changing this", name)

    def _watch_change(self, change: str, name: str | None) -> None:
        if name is None or not self._is_outside(name):
            return
        if "__pycache__" in name.split(path.sep)[-2:] and change != REMOVES:
            # Python and pytest carry on without a word when they cannot store bytecode.
            raise PermissionError(errno.EACCES, "mutagrade stores no bytecode outside its copy", name)
        if not _can_succeed(change, name):
            return
        if is_within(name, [self._tree]):
            self._refuse(name)
        elif self._allowed is None:
            self._log.write("changed", name, change, signature(name))
        elif name in self._allowed["files"] or is_within(name, (*self._allowed["trees"], *self._created)):
            return
        elif path.dirname(name) in self._allowed["open_folders"] and not path.lexists(name):
            self._created.append(name)
        else:
            self._refuse(name)

    def _watch_database(self, database: Any) -> None:
        name = _resolved(database, follows_link=True)
        if name is not None and not str(database).startswith((":memory:", "file:")):
            self._watch_change(WRITES, name)
            for suffix in _SQLITE_COMPANIONS:
                self._watch_change(REPLACES, name + suffix)

    def _watch_address(self, event: str, address: Any) -> None:
        if isinstance(address, tuple):
            if address[1:] and isinstance(address[1], int) and 0 < address[1] < _FIRST_EPHEMERAL_PORT:
                self._log.write("shared")
        elif (name := _resolved(address, follows_link=False)) and self._is_outside(name):
            self._log.write("shared")
            if event == "socket.bind":
                self._watch_change(CREATES, name)

    def _watch_program(self, command: Any) -> None:
        """Another program's changes raise no event, so the paths on its command line stand for them."""
        words, names = [], []
        for word in _words_in(command):
            name = _resolved(word, follows_link=True) if path.isabs(word) or word.startswith(".") else None
            if name and self._is_outside(name):
                names.append(name)
            if not any(own in word for own in self._private):  # Private paths differ from copy to copy.
                words.append(word)
        if self._allowed is None:
            for name in names:
                self._log.write("named", name, signature(name), tuple(words))
        elif tuple(words) not in self._allowed["commands"]:
            for name in names:
                if is_within(name, self._allowed["exposed"]) and self._may_hold_other_files(name):
                    self._refuse(name)

    def _may_hold_other_files(self, name: str) -> bool:
        assert self._allowed is not None
        if is_within(name, (*self._allowed["trees"], *self._created)):
            return False
        is_known = name in self._allowed["files"] or name in self._allowed["named"]
        return path.isdir(name) or any(mark in name for mark in "*?[") or (path.lexists(name) and not is_known)
