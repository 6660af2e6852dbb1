"""One worker's copy of the project. Whatever a test does to it can be undone."""

import codecs
import contextlib
import itertools
import os
import re
import shutil
import stat
import time
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ..errors import HarnessError
from ..groups import grouped
from ..process import disk
from ..source.code import Edit, Unit, edited
from ..source.patches import encoding_of
from .model import Project
from .notices import Notices
from .snapshot import TEMPORARY, TREE, Snapshot

_BYTECODE = "__pycache__"
_STORED_BYTECODE = re.compile(r"/__pycache__/[^/]+\.pyc(\.\d+)?$")  # A number marks a file that is being written.


class _State(NamedTuple):
    """The status of a file, which any change alters. A folder has only its mode, as its entries are scanned too."""

    mode: int
    inode: int = 0
    size: int = 0
    written: int = 0
    changed: int = 0

    @classmethod
    def of(cls, status: os.stat_result) -> "_State":
        if stat.S_ISDIR(status.st_mode):
            return cls(status.st_mode)
        return cls(status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _scan(top: Path, watch: Callable[[str], None]) -> dict[str, _State]:
    """Maps each path below `top` to its state, folders first. Bytecode is skipped, as Python checks it itself."""
    found: dict[str, _State] = {}
    start = len(str(top)) + 1
    pending = [entry for entry in os.scandir(top) if entry.name in (TREE, TEMPORARY)]
    while pending:
        entry = pending.pop()
        status = entry.stat(follow_symlinks=False)
        is_folder = stat.S_ISDIR(status.st_mode)
        if not (is_folder and entry.name == _BYTECODE):
            found[entry.path[start:]] = _State.of(status)
        if is_folder:
            watch(entry.path)
            with contextlib.suppress(OSError):  # A test has removed the permissions, and the mode shows that.
                inner = list(os.scandir(entry.path))
                pending += [each for each in inner if not (entry.name == _BYTECODE and each.name.endswith(".pyc"))]
    return found


def _copy_entry(source: Path, target: Path) -> None:
    if source.is_symlink():
        target.symlink_to(source.readlink(), target_is_directory=source.is_dir())
    elif source.is_file():
        disk.copy_file(source, target)
    elif source.is_dir():
        target.mkdir(exist_ok=True)


def _encoded_like(unit: Unit, text: str) -> bytes:
    """Encodes `text` with the encoding and the line ends of the unit's file."""
    is_crlf = unit.saved.partition(b"\n")[0].endswith(b"\r")
    mark = codecs.BOM_UTF8 * unit.saved.startswith(codecs.BOM_UTF8)
    return mark + (text.replace("\n", "\r\n") if is_crlf else text).encode(encoding_of(unit), "backslashreplace")


class Places(NamedTuple):
    """Where a file of the project lies."""

    copy: Path
    original: Path  # This is in the snapshot.
    name: str  # This is relative to the copy's folder.


class PrivateCopy:
    def __init__(self, project: Project, snapshot: Snapshot, folder: Path) -> None:
        self.folder, self._project, self._snapshot = folder, project, snapshot
        shutil.copytree(snapshot.folder, folder, symlinks=True, copy_function=disk.copy_file)
        self._notices, self.places_of = Notices(), cache(self._find_places)
        self._expected = self._scan()
        self._of_snapshot = dict(self._expected)
        self._kept: set[str] = set()  # These entries differ from the snapshot's, and `undo` keeps them so.
        self._shelf = folder / "kept"
        self.usual_bytes = disk.space_used(folder, 0, 1 << 60)
        # Caches know a file by its size and the second in which it was written, so each write gets a new second.
        self._seconds = itertools.count(int(time.time()) + 2)

    def _scan(self) -> dict[str, _State]:
        return _scan(self.folder, self._notices.watch)

    def place_of(self, path: Path) -> Path:
        return self._snapshot.place_of(path, self.folder)

    def _find_places(self, reference_path: str) -> Places:
        path = self._project.root / reference_path
        place = self.place_of(path)
        if not Path(os.path.realpath(place.parent)).is_relative_to(self.folder / TREE):
            raise HarnessError(f"{path} lies behind a link that leads out of the project. Give its real path.")
        return Places(place, self._snapshot.place_of(path), str(place.relative_to(self.folder)))

    def apply(self, edits: Iterable[Edit]) -> None:
        """The copy must be as `undo` leaves it. A link at a file's place is replaced, and never followed."""
        for file, of_file in grouped(edits, lambda edit: edit.unit.reference_path).items():
            places = self.places_of(file)
            disk.write_anew(places.copy, _encoded_like(of_file[0].unit, edited(of_file)))
            os.utime(places.copy, (next(self._seconds),) * 2)
            shutil.copymode(places.original, places.copy)

    def _restore(self, name: str, found: _State | None) -> None:
        source = (self._shelf if name in self._kept else self._snapshot.folder) / name
        target, expected = self.folder / name, self._expected[name]
        # A server may hold the file open, so it is rewritten where it is still the same one.
        is_same_file = found and stat.S_ISREG(found.mode) and (found.mode, found.inode) == expected[:2]
        is_same_folder = found and stat.S_ISDIR(found.mode) and stat.S_ISDIR(expected.mode)
        if not (is_same_folder or (is_same_file and os.access(target, os.W_OK))):
            disk.remove(target)
        if name in self._kept:
            target.parent.mkdir(exist_ok=True)  # The parent may be a folder of bytecode, which is not scanned.
        _copy_entry(source, target)
        if stat.S_ISDIR(expected.mode):
            target.chmod(stat.S_IMODE(expected.mode))
            self._notices.watch(str(target))
        self._expected[name] = _State.of(target.lstat())

    def _undo_noticed(self, spared: set[str]) -> bool:
        """Returns False unless all that has changed is bytecode, or files that were there and still are."""
        if (changed := self._notices.take()) is None:
            return False
        start, found = len(str(self.folder)) + 1, {}
        for path in (path for path in changed if not _STORED_BYTECODE.search(path)):
            try:
                found[path[start:]] = _State.of(os.lstat(path))
            except OSError:
                return False
        if not all(stat.S_ISREG(state.mode) and name in self._expected for name, state in found.items()):
            return False
        for name in (name for name, state in found.items() if name not in spared and state != self._expected[name]):
            self._restore(name, found[name])
        return True

    def undo(self, but_for: Iterable[Edit] = ()) -> None:
        """Undoes all changes, but may leave the files that `but_for` edits, as they are about to be rewritten."""
        spared = {self.places_of(edit.unit.reference_path).name for edit in but_for}
        if not self._undo_noticed(spared):
            self._undo_by_scanning()

    def _undo_by_scanning(self) -> None:
        self._notices.take()
        found = self._scan()
        if found == self._expected:
            return
        # Folders come first and on their own, since one without permissions hides what it holds.
        while locked := [name for name, state in found.items() if self._is_locked_folder(name, state)]:
            for name in locked:
                (self.folder / name).chmod(stat.S_IRWXU)
            found = self._scan()
        for name in found.keys() - self._expected.keys():
            disk.remove(self.folder / name)
        for name in sorted(name for name, state in self._expected.items() if found.get(name) != state):
            self._restore(name, found.get(name))
        self._notices.take()

    def _is_locked_folder(self, name: str, state: _State) -> bool:
        is_locked = stat.S_ISDIR(state.mode) and state.mode & stat.S_IRWXU != stat.S_IRWXU
        return is_locked and state != self._expected.get(name)

    def keep_changes(self) -> None:
        """Makes `undo` return to the present state until `reset`. A server's children need the files that it made."""
        found = self._scan()
        for name, state in found.items():
            if state != self._expected.get(name):
                (self._shelf / name).parent.mkdir(parents=True, exist_ok=True)
                _copy_entry(self.folder / name, self._shelf / name)
                self._kept.add(name)
        self._of_snapshot, self._expected = self._expected, found

    def reset(self) -> None:
        if self._kept or self._expected.keys() != self._of_snapshot.keys():
            unchanged = {name: state for name, state in self._expected.items() if name not in self._kept}
            self._expected = {name: unchanged.get(name, state) for name, state in self._of_snapshot.items()}
            self._kept.clear()
            disk.remove(self._shelf)
        self._undo_by_scanning()
