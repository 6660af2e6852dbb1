"""Writing files so that nothing is half-written or overwritten by accident, and walking folders."""

import os
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

from .errors import UsageError

_TOOL_FOLDERS = {
    ".git",
    ".hg",
    ".hypothesis",
    ".mutmut",
    ".nox",
    ".tox",
    "__pycache__",
    "node_modules",
}


def write_atomically(path: Path, chunks: str | bytes | Iterable[str]) -> None:
    """A reader sees the old file or the whole new one, whenever this process is killed."""
    partial = path.with_name(f".{os.getpid()}-{threading.get_ident()}.partial")
    if isinstance(chunks, str | bytes):
        pieces: Iterable[str | bytes] = [chunks]
    else:
        pieces = chunks
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            for chunk in pieces:
                file.write(chunk if isinstance(chunk, bytes) else chunk.encode(errors="backslashreplace"))
        partial.replace(path)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}. Choose another path.") from error
    finally:
        if os.path.lexists(partial):
            partial.unlink()


def write_new(path: Path, content: str | bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(content if isinstance(content, bytes) else content.encode())
    except OSError as error:
        refuse_existing(path)
        raise UsageError(f"cannot write {path}: {error.strerror}. Choose another path.") from error


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise UsageError(f"{path} already exists, and is never overwritten. Move it, or choose another path.")


def refuse_foreign(path: Path, suffix: str) -> None:
    """A report may replace an earlier one, but not a file of another type given by a slip."""
    if path.is_dir() or (path.suffix.lower() != suffix and path.is_file() and path.stat().st_size):
        raise UsageError(f"{path} exists and is not a {suffix} file, so it is not overwritten. Choose another path.")


def files_under(path: Path) -> Iterator[Path]:
    """`path` itself or the files below it, sorted, without hidden folders, caches and environments."""
    if path.is_file():
        yield path
    for folder, folders, names in os.walk(path):
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith(".") and name != "__pycache__" and not Path(folder, name, "pyvenv.cfg").exists()
        )
        yield from (Path(folder, name) for name in sorted(names) if not name.startswith("."))


def is_tool_folder(path: Path) -> bool:
    """A version history, an environment or a tool's cache. No test reads these, and they may hold the reference."""
    if path.name in _TOOL_FOLDERS:
        return True
    return any(os.access(f"{path}{os.sep}{sign}", os.F_OK) for sign in ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"))
