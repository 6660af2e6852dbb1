"""The folder that tests run in. It holds the files that they name, so relative paths work as under plain pytest."""

import contextlib
import os
import shutil
from collections.abc import Collection, Iterable
from itertools import islice
from pathlib import Path

_MOST_COPIED_FILES, _MOST_COPIED_BYTES = 200, 4 << 20


class WorkingFolder:
    """Small entries are copied, so that a test may change them. Large ones are linked."""

    def __init__(self, entries: Iterable[Path], found: Iterable[Path], home: Path, hidden: Collection[Path]) -> None:
        self._hidden = hidden
        self._entries: dict[Path, Path] = {}
        for entry in entries:
            place = entry.relative_to(home) if entry.parent.is_relative_to(home) else Path(entry.name)
            if entry.exists() and entry.resolve() not in hidden:
                self._entries.setdefault(place, entry)
                self._entries.setdefault(Path(entry.name), entry)  # for a suite that is run from its own folder
        self._entries |= {
            file.relative_to(home): file for file in found if file.exists() and file.resolve() not in hidden
        }
        self._small = {entry for entry in self._entries.values() if _is_small(entry)}

    def _ignored(self, folder: str, names: list[str]) -> list[str]:
        return [name for name in names if name == "__pycache__" or Path(folder, name).resolve() in self._hidden]

    def copy(self, entry: Path, target: Path) -> None:
        """Without what is hidden."""
        if entry.resolve() in self._hidden:
            return
        if entry.is_dir():
            shutil.copytree(entry, target, symlinks=True, ignore=self._ignored, copy_function=shutil.copy)
        else:
            shutil.copy(entry, target)

    def make(self, folder: Path) -> None:
        folder.mkdir()
        for place, entry in sorted(self._entries.items()):  # a folder comes before what it holds
            target = folder / place
            if os.path.lexists(target) or any(parent.is_symlink() for parent in target.parents[: len(place.parts)]):
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            if entry not in self._small:
                with contextlib.suppress(OSError):  # Windows allows links only in developer mode
                    target.symlink_to(entry, entry.is_dir())
            if not os.path.lexists(target):
                with contextlib.suppress(PermissionError, shutil.Error):  # the test that needs it will say so
                    self.copy(entry, target)


def _is_small(entry: Path) -> bool:
    files = list(islice(entry.rglob("*"), _MOST_COPIED_FILES + 1)) if entry.is_dir() else [entry]
    return len(files) <= _MOST_COPIED_FILES and sum(file.lstat().st_size for file in files) <= _MOST_COPIED_BYTES
