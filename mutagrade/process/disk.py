"""Measures the space that a child uses and that the disk has left, and writes, copies and removes files."""

import contextlib
import errno
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from .. import timeouts
from ..errors import HarnessError

_LEAST_FREE_BYTES = 1 << 20
_BYTES_PER_ENTRY = 4096  # This makes empty files count too.
_SAMPLE = bytes(64 << 10)


def _size(status: os.stat_result) -> int:
    return _BYTES_PER_ENTRY + (status.st_size if sys.platform == "win32" else status.st_blocks * 512)


def _deleted_but_open(pid: int) -> Iterator[os.stat_result]:
    """Yields the files that a process has deleted but still holds open. Only Linux shows these."""
    with contextlib.suppress(OSError):
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(OSError):
                if (status := descriptor.stat()).st_nlink == 0:
                    yield status


def space_used(scratch: Path, pid: int, enough: int) -> int:
    """Returns the bytes that a child uses. It stops counting at `enough`, so its time is bounded."""
    used = sum(map(_size, _deleted_but_open(pid)))
    folders = [str(scratch)]
    while folders and used < enough:
        try:
            with os.scandir(folders.pop()) as entries:
                for entry in entries:
                    used += _size(entry.stat(follow_symlinks=False))
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
                    if used >= enough:
                        break
        except OSError as error:  # Most errors mean that the child has just removed something.
            if error.errno == errno.ENAMETOOLONG:
                return enough  # The tree is too deep to count.
    return used


def is_full(folder: Path) -> bool:
    return shutil.disk_usage(folder).free < _LEAST_FREE_BYTES


def takes_a_write(folder: Path) -> bool:
    """Tries a write, since a user's quota or the last inode can run out while the disk still has room."""
    try:
        (folder / "sample").write_bytes(_SAMPLE)
    except OSError:
        return False
    return True


def remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        if path.is_dir() and not path.is_symlink():
            remove_tree(path)
        else:
            path.unlink()


def remove_tree(folder: Path) -> None:
    """Removes a folder, whatever state a candidate has left it in."""
    with contextlib.suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    if sys.platform != "win32" and folder.exists():  # It is nested too deeply, or lacks permissions.
        for command in (["chmod", "-R", "u+rwx", str(folder)], ["rm", "-rf", str(folder)]):
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                subprocess.run(command, capture_output=True, timeout=timeouts.REMOVING_FILES, check=False)


def write_anew(path: Path, content: bytes) -> None:
    """Removes the old file first, since ext4 flushes the new content of an emptied file to the disk."""
    path.unlink(missing_ok=True)
    path.write_bytes(content)


def copy_file(source: str | Path, target: str | Path) -> None:
    """Copies a file with its mode and times. On Windows, `shutil.copy2` makes a call that Wine lacks."""
    shutil.copyfile(source, target)
    shutil.copystat(source, target)


def full_disk_error(folder: Path) -> HarnessError:
    return HarnessError(f"the disk that holds {folder} is full. Free some space, or set TMPDIR to another folder.")
