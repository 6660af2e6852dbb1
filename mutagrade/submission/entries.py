"""The files of a folder or zip as one flat list. Archives are read in place, never extracted."""

import re
import shutil
import stat
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from .work import Unusable

MAX_ENTRIES = 50_000  # in one submission; a zipped virtual environment has some 30,000
MAX_CLASS_ENTRIES = 500_000
MAX_ZIP_BYTES = 512 << 20
MAX_UNPACKED_BYTES = 1 << 30
MAX_NESTING = 2

_CLUTTER = {"__macosx", "__pycache__", "site-packages", "node_modules", "thumbs.db", "desktop.ini"}
# Only these go: after `python -m venv .`, the solution lies beside them.
_ENVIRONMENT = {"pyvenv.cfg", "bin", "Scripts", "include", "Include", "lib", "Lib", "lib64", "share", "etc"}


class Entry(NamedTuple):
    path: PurePosixPath
    open: Callable[[], IO[bytes]] | None = None  # None for an empty folder
    size: int = 0
    refusal: str = ""

    @property
    def is_zip(self) -> bool:
        return self.open is not None and self.path.suffix.lower() == ".zip"


def is_clutter(name: str) -> bool:
    return (name.startswith(".") and name != "..") or name.lower() in _CLUTTER


@contextmanager
def reading(name: object) -> Iterator[None]:
    """zipfile and its decompressors raise many kinds of error for a damaged archive."""
    try:
        yield
    except Unusable:
        raise
    except Exception as error:
        cause = "it needs a password" if "password" in str(error) else getattr(error, "strerror", None)
        raise Unusable(f"{name} cannot be read: {cause or 'the zip is corrupt'}. Ask for it again.") from error


def file_entry(path: Path, relative: PurePosixPath) -> Entry:
    status = path.lstat()
    if not stat.S_ISREG(status.st_mode):
        kind = "a link" if stat.S_ISLNK(status.st_mode) else "not a regular file"
        return Entry(relative, refusal=f"{relative} is {kind}, which is refused")
    return Entry(relative, lambda: path.open("rb"), status.st_size)


def walk(path: Path, relative: PurePosixPath) -> list[Entry]:
    """The entries at or below `path`, named from `relative` down. Links are never followed."""
    entries: list[Entry] = []
    pending = [(path, relative)]
    while pending:
        here, name = pending.pop()
        with reading(name):
            if here.is_symlink() or not here.is_dir():
                entries.append(file_entry(here, name))
            else:
                names = {each.name for each in here.iterdir() if not is_clutter(each.name)}
                inside = sorted(names - _ENVIRONMENT if "pyvenv.cfg" in names else names, reverse=True)
                pending += [(here / each, name / each) for each in inside]
                entries += [] if inside else [Entry(name)]
        if len(entries) + len(pending) > MAX_ENTRIES:
            raise Unusable(f"{relative} holds more than the limit of {MAX_ENTRIES:,} files")
    return entries


def _stored_name(info: zipfile.ZipInfo) -> str:
    name = info.filename.replace("\\", "/")
    try:  # macOS writes UTF-8 without setting the flag that says so
        return name if info.flag_bits & 0x800 else name.encode("cp437").decode()
    except UnicodeError:
        return name


def _declared_entries(file: IO[bytes]) -> int:
    """Read from the archive's last record, so that a huge directory is refused before it is loaded."""
    record = zipfile._EndRecData(file)  # type: ignore[attr-defined]
    # An entry takes at least 46 bytes of the directory, and rarely more than 400.
    return max(record[4], record[5] // 400) if record else 0


def list_zip(file: IO[bytes], name: object, limit: int, stack: ExitStack) -> list[Entry]:
    too_many = Unusable(f"{name} holds more than the limit of {limit:,} entries")
    with reading(name):
        if _declared_entries(file) > limit:
            raise too_many
        archive = stack.enter_context(zipfile.ZipFile(file))
    if len(archive.infolist()) > limit:
        raise too_many
    entries = []
    for info in archive.infolist():
        stored = _stored_name(info)
        parts = PurePosixPath(stored).parts
        path = PurePosixPath(*(part for part in parts if part.strip("/") not in ("", "..")))
        if ".." in parts or re.match(r"/|[A-Za-z]:", stored):
            entries.append(
                Entry(
                    path if path.parts else PurePosixPath("unnamed"),
                    refusal=f"the zip entry {stored} climbs out of its folder, which is refused",
                )
            )
        elif kept := next((parts[:at] for at, part in enumerate(parts) if is_clutter(part)), None):
            entries.append(Entry(PurePosixPath(*kept)))  # whoever handed in only clutter still gets a row
        elif not parts or is_clutter(parts[0]):
            continue
        elif stat.S_ISLNK(info.external_attr >> 16):
            entries.append(Entry(path, refusal=f"the zip entry {stored} is a link, which is refused"))
        else:
            entries.append(
                Entry(path) if stored.endswith("/") else Entry(path, partial(archive.open, info), info.file_size)
            )
    homes = {entry.path.parent for entry in entries if entry.path.name == "pyvenv.cfg"}
    installed = {home / name for home in homes for name in _ENVIRONMENT}
    return [entry for entry in entries if not installed or installed.isdisjoint((entry.path, *entry.path.parents))]


def open_zip(entry: Entry, limit: int, stack: ExitStack) -> list[Entry]:
    assert entry.open is not None
    with reading(entry.path):
        file = stack.enter_context(entry.open())
        if isinstance(file, zipfile.ZipExtFile):  # seeking inside a compressed entry starts over each time
            copy = stack.enter_context(tempfile.SpooledTemporaryFile(4 << 20))  # noqa: SIM115
            shutil.copyfileobj(file, copy)
            file = copy
    return list_zip(file, entry.path, limit, stack)


def unpack(entries: list[Entry], stack: ExitStack) -> list[Entry]:
    """One student's entries, with each zip replaced by what it holds."""
    for depth in range(MAX_NESTING + 1):
        if refusal := next((entry.refusal for entry in entries if entry.refusal), ""):
            raise Unusable(refusal)
        archives = [entry for entry in entries if entry.is_zip]
        if not archives or depth == MAX_NESTING:
            break
        entries = [entry for entry in entries if not entry.is_zip]
        unpacked = 0
        for archive in archives:
            if archive.size > MAX_ZIP_BYTES:
                raise Unusable(f"{archive.path} is larger than the limit of {MAX_ZIP_BYTES >> 20} MB for a zip")
            try:
                inside = open_zip(archive, MAX_ENTRIES, stack)
            except Unusable:
                if any(entry.path.suffix == ".py" for entry in entries):
                    continue  # a broken extra beside the code does not spoil the code
                raise
            unpacked += sum(entry.size for entry in inside)
            entries += [entry._replace(path=archive.path / entry.path) for entry in inside]
            if unpacked > MAX_UNPACKED_BYTES:
                raise Unusable(f"{archive.path} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GB")
            if len(entries) > MAX_ENTRIES:
                raise Unusable(f"{archive.path} holds more than the limit of {MAX_ENTRIES:,} entries")
    return [entry for entry in entries if entry.open]
