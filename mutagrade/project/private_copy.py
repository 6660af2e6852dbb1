"""One worker's copy of the project. Whatever a test does to it can be undone."""

import contextlib
import io
import itertools
import os
import shutil
import stat
import time
import tokenize
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..errors import HarnessError
from ..process import disk
from ..source.code import Edit, edited
from .model import Project
from .snapshot import TEMPORARY, TREE, Snapshot

_BYTECODE = "__pycache__"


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


def _scan(top: Path) -> dict[str, _State]:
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


def _encoded_like(original: bytes, text: str) -> bytes:
    """Encodes `text` with the encoding and the line ends of `original`."""
    encoding, _ = tokenize.detect_encoding(io.BytesIO(original).readline)
    is_crlf = original.partition(b"\n")[0].endswith(b"\r")
    return (text.replace("\n", "\r\n") if is_crlf else text).encode(encoding, "backslashreplace")


class PrivateCopy:
    def __init__(self, project: Project, snapshot: Snapshot, folder: Path) -> None:
        self.folder, self._project, self._snapshot = folder, project, snapshot
        shutil.copytree(snapshot.folder, folder, symlinks=True, copy_function=disk.copy_file)
        self._expected = _scan(folder)
        self._of_snapshot = dict(self._expected)
        self._kept: set[str] = set()  # These entries differ from the snapshot's, and `undo` keeps them so.
        self._shelf = folder / "kept"
        self.usual_bytes = disk.space_used(folder, 0, 1 << 60)
        # Caches know a file by its size and the second in which it was written, so each write gets a new second.
        self._seconds = itertools.count(int(time.time()) + 2)

    def place_of(self, path: Path) -> Path:
        return self._snapshot.place_of(path, self.folder)

    def original_of(self, edit: Edit) -> Path:
        return self._snapshot.place_of(self._project.root / edit.unit.reference_path)

    def _write(self, path: Path, content: bytes) -> None:
        """Writes the copy of `path`, which is in the user's tree. A link at that place is replaced, never followed."""
        place = self.place_of(path)
        if not Path(os.path.realpath(place.parent)).is_relative_to(self.folder / TREE):
            raise HarnessError(f"{path} lies behind a link that leads out of the project. Give its real path.")
        place.parent.mkdir(parents=True, exist_ok=True)
        disk.write_anew(place, content)
        os.utime(place, (next(self._seconds),) * 2)

    def apply(self, edits: Iterable[Edit]) -> None:
        by_file: dict[str, list[Edit]] = {}
        for edit in edits:
            by_file.setdefault(edit.unit.reference_path, []).append(edit)
        for file, of_file in by_file.items():
            path, original = self._project.root / file, self.original_of(of_file[0])
            self._write(path, _encoded_like(original.read_bytes(), edited(of_file)))
            shutil.copymode(original, self.place_of(path))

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
        self._expected[name] = _State.of(target.lstat())

    def undo(self, but_for: Iterable[Edit] = ()) -> None:
        """Undoes all changes, but may leave the files that `but_for` edits, as they are about to be rewritten."""
        found = _scan(self.folder)
        for edit in but_for:
            name = str(self.place_of(self._project.root / edit.unit.reference_path).relative_to(self.folder))
            if name in found and found[name].mode == self._expected[name].mode:
                found[name] = self._expected[name]
        if found == self._expected:
            return
        # Folders come first and on their own, since one without permissions hides what it holds.
        while locked := [name for name, state in found.items() if self._is_locked_folder(name, state)]:
            for name in locked:
                (self.folder / name).chmod(stat.S_IRWXU)
            found = _scan(self.folder)
        for name in found.keys() - self._expected.keys():
            disk.remove(self.folder / name)
        for name in sorted(name for name, state in self._expected.items() if found.get(name) != state):
            self._restore(name, found.get(name))

    def _is_locked_folder(self, name: str, state: _State) -> bool:
        is_locked = stat.S_ISDIR(state.mode) and state.mode & stat.S_IRWXU != stat.S_IRWXU
        return is_locked and state != self._expected.get(name)

    def keep_changes(self) -> None:
        """Makes `undo` return to the present state until `reset`. A server's children need the files that it made."""
        found = _scan(self.folder)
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
        self.undo()
