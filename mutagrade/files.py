"""Writing files so that nothing is half-written or overwritten by accident, and walking folders."""

import codecs
import contextlib
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from .errors import UsageError

# Each page has this signature near its start, once white space is removed.
PAGE = b'<metaname="generator"content="mutagrade">'
_USUAL_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_CLEAR_LEAD, _LEAD_OF_THE_USUAL = 1.25, 1.05  # A few names give low scores, so only their ratio says anything.
_SIGNED_BYTES = 1024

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


def _write_whole(path: Path, content: str | bytes | Iterable[str], put_in_place: Callable[[Path], object]) -> None:
    """On Linux the file has no name until it is whole, so that even SIGKILL leaves no part of it behind."""
    pieces: Iterable[str | bytes] = [content] if isinstance(content, str | bytes) else content
    partial = path.with_name(f".{os.getpid()}-{threading.get_ident()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        nameless = _nameless_file(path.parent)
        with open(partial if nameless is None else nameless, "wb") as file:  # noqa: PTH123 - it may be a descriptor
            file.writelines(
                each if isinstance(each, bytes) else each.encode(errors="backslashreplace") for each in pieces
            )
            if nameless is not None:
                file.flush()
                os.link(f"/proc/self/fd/{nameless}", partial, src_dir_fd=nameless, follow_symlinks=True)
        put_in_place(partial)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}. Choose another path.") from error
    finally:
        if os.path.lexists(partial):
            partial.unlink()


def _nameless_file(folder: Path) -> int | None:
    """Opens a file with no name and returns its descriptor, or None if the system has no such files."""
    if sys.platform == "linux" and os.access("/proc/self/fd", os.F_OK):
        with contextlib.suppress(OSError, AttributeError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None


def write_atomically(path: Path, content: str | bytes | Iterable[str]) -> None:
    """A reader sees the old file or the whole new one, whenever this process is killed."""
    _write_whole(path, content, lambda partial: partial.replace(path))


def write_new(path: Path, content: str | bytes) -> None:
    """Writes as `write_atomically` does, but refuses to replace an existing file."""

    def put_in_place(partial: Path) -> None:
        refuse_existing(path)
        partial.rename(path)

    _write_whole(path, content, put_in_place)


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise UsageError(f"{path} already exists, and is never overwritten. Move it, or choose another path.")


def is_signed(path: Path, signature: bytes) -> bool:
    with path.open("rb") as file:
        return signature in b"".join(file.read(_SIGNED_BYTES).split())


def refuse_foreign(path: Path, signature: bytes) -> None:
    """A report may replace an empty file or an earlier report, which has `signature` near its start."""
    try:
        if not os.path.lexists(path) or (path.is_file() and (not path.stat().st_size or is_signed(path, signature))):
            return
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}. Choose another path.") from error
    raise UsageError(
        f"{path} exists and is no such report of mutagrade's, so it is not overwritten. Choose another path."
    )


def write_report(path: Path, signature: bytes, content: str | bytes | Iterable[str]) -> None:
    """Checks the path again, since a run takes time, and writes the report. A link stays, and its target is written."""
    refuse_foreign(path, signature)
    write_atomically(Path(os.path.realpath(path)), content)


def files_under(path: Path, is_wanted: Callable[[str], bool] = lambda name: False) -> Iterator[Path]:
    """Yields `path` itself or the files below it, sorted, without caches, environments and unwanted hidden entries."""

    def is_listed(name: str) -> bool:
        return name != "__pycache__" and (not name.startswith(".") or (is_wanted(name) and name not in _TOOL_FOLDERS))

    if path.is_file():
        yield path
    for folder, folders, names in os.walk(path):
        folders[:] = sorted(
            name for name in folders if is_listed(name) and not Path(folder, name, "pyvenv.cfg").exists()
        )
        yield from (Path(folder, name) for name in sorted(names) if is_listed(name))


def is_tool_folder(path: Path) -> bool:
    """Recognises version control, environments and caches. No test reads these, and they may hold the reference."""
    if path.name in _TOOL_FOLDERS:
        return True
    return any(os.access(f"{path}{os.sep}{sign}", os.F_OK) for sign in ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"))


def decoded(data: bytes) -> str:
    """Returns the text of an upload, in whichever of the usual encodings it was saved."""
    import chardet  # It takes as long to load as all the rest, so it is imported late.

    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_USUAL_ENCODINGS)
    return data.decode(found["encoding"] or "utf-8", errors="replace").lstrip("\ufeff")


def likely_encodings(data: bytes, among: Sequence[str]) -> list[str]:
    """Returns the likeliest encoding, and any about as likely that reads otherwise. `among` starts with the usual."""
    import chardet

    found = chardet.detect_all(data, ignore_threshold=True, max_bytes=len(data) + 1, include_encodings=among)
    scores = {codecs.lookup(each["encoding"]).name: each["confidence"] for each in found if each["encoding"]}
    best = next(iter(scores), among[0])
    least = scores.get(best, 0) / (_LEAD_OF_THE_USUAL if best == among[0] else _CLEAR_LEAD)
    readings: dict[str, str] = {}
    for encoding in (best, *(name for name, score in scores.items() if score >= least)):
        readings.setdefault(data.decode(encoding, "replace"), encoding)
    return list(readings.values())
