"""The names at one level of a download, whether it is a folder or a zip."""

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ..errors import UsageError
from .entries import Entry, is_clutter, open_zip, walk
from .limits import MAX_CLASS_ENTRIES, MAX_ZIP_BYTES


class Item(NamedTuple):
    """A file or folder, and how to list what it holds."""

    name: str
    is_folder: bool
    entries: Callable[[], list[Entry]]
    on_disk: Path | None = None

    @property
    def may_hold_files(self) -> bool:
        return self.is_folder or self.name.lower().endswith(".zip")

    def start(self, size: int) -> bytes:
        """Of a file: its first `size` bytes, and perhaps some more. Nothing, if it is refused."""
        chunks, data = self.entries()[0].chunks, bytearray()
        for chunk in chunks() if chunks else ():
            data += chunk
            if len(data) >= size:
                break
        return bytes(data)


def _is_same_file(path: Path, other: Path) -> bool:
    try:
        return path.samefile(other)
    except OSError:
        return False


def folder_items(folder: Path, excluded: Path) -> list[Item]:
    try:
        paths = sorted(path for path in folder.iterdir() if not is_clutter(path.name))
    except OSError as error:
        raise UsageError(f"cannot read {folder}: {error.strerror}") from error
    # Unlike Path.is_dir, os.path.isdir never raises. A path that cannot be read fails later, in its own row.
    return [
        Item(
            path.name,
            os.path.isdir(path) and not os.path.islink(path),  # noqa: PTH112, PTH114
            partial(walk, path, PurePosixPath(path.name)),
            path,
        )
        for path in paths
        if not _is_same_file(path, excluded)
    ]


def _implies_folder(entry: Entry) -> bool:
    """Whether the first part of the entry's path is a folder."""
    is_empty_folder = entry.chunks is None and not entry.refusal
    return is_empty_folder or len(entry.path.parts) > 1


def archive_items(entries: Sequence[Entry]) -> list[Item]:
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(entry.path.parts[0], []).append(entry)
    return [Item(name, any(map(_implies_folder, group)), group.copy) for name, group in sorted(groups.items())]


def items_inside(item: Item, excluded: Path, stack: ExitStack) -> list[Item]:
    if item.is_folder and item.on_disk:
        return folder_items(item.on_disk, excluded)
    entries = item.entries()
    if item.is_folder:
        below = [entry for entry in entries if len(entry.path.parts) > 1]
        return archive_items([entry._replace(path=PurePosixPath(*entry.path.parts[1:])) for entry in below])
    archive = entries[0]
    # A zip inside a zip has to be copied, so its size is limited.
    if not archive.is_zip or (archive.on_disk is None and archive.cost > MAX_ZIP_BYTES):
        return []
    return archive_items(open_zip(archive, MAX_CLASS_ENTRIES, stack))
