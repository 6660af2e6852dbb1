"""The files of a folder or zip as one flat list. Archives are read in place within limits, and never extracted."""

import re
import stat
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import islice, takewhile
from os import scandir
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from ...text import clip
from .limits import (
    HAND_IN_LESS,
    MAX_ENTRIES,
    MAX_INNER_ZIP_BYTES,
    MAX_NESTING,
    MAX_PATH_DEPTH,
    MAX_PATH_LENGTH,
    MAX_UNPACKED_BYTES,
    MAX_ZIP_BYTES,
    MAX_ZIPS,
    Allowance,
    OverLimit,
    TooLarge,
    Unusable,
)
from .zips import CHUNK_BYTES, count_entries, likeliest_encoding, member_chunks, stored_names

_CLUTTER = {"__macosx", "__pycache__", "site-packages", "node_modules", "thumbs.db", "desktop.ini"}
# Only these parts of a virtual environment are skipped: after `python -m venv .`, the solution lies beside them.
_ENVIRONMENT = {"pyvenv.cfg", "bin", "Scripts", "include", "Include", "lib", "Lib", "lib64", "share", "etc"}
_ABSOLUTE = re.compile(r"/|[A-Za-z]:")
_SHOWN_LENGTH = 100
_ZIP_BYTES_IN_MEMORY = 1 << 20


class Entry(NamedTuple):
    path: PurePosixPath
    chunks: Callable[[], Iterator[bytes]] | None = None  # This is None for an empty folder or a refused entry.
    size: int = 0
    packed_size: int = 0
    on_disk: Path | None = None
    refusal: str = ""

    @property
    def is_zip(self) -> bool:
        return self.chunks is not None and self.path.suffix.lower() == ".zip"

    @property
    def cost(self) -> int:
        """Returns how many bytes it takes to read the entry. A padded stream can be longer than its content."""
        return max(self.size, self.packed_size)


def is_clutter(name: str) -> bool:
    return (name.startswith(".") and name != "..") or name.lower() in _CLUTTER


@contextmanager
def reading(name: object) -> Iterator[None]:
    """Turns any error into Unusable, because `zipfile` and its decompressors raise many kinds for a damaged archive."""
    try:
        yield
    except Unusable:
        raise
    except Exception as error:
        raise Unusable(f"{name} cannot be read: {_cause(error)}. Ask for it again.") from error


def _cause(error: Exception) -> str:
    if isinstance(error, NotImplementedError):
        return "the zip uses a method other than deflate, bzip2 or LZMA"
    if isinstance(error, RuntimeError) and "password" in str(error):
        return "it needs a password"
    return getattr(error, "strerror", None) or "the zip is corrupt"


def _path_refusal(path: str) -> str:
    """Returns why `path` is past a limit, or an empty string if it is not."""
    if len(path) > MAX_PATH_LENGTH:
        problem = f"is longer than the limit of {MAX_PATH_LENGTH:,} characters for a path. Shorten it."
    elif path.rstrip("/").count("/") > MAX_PATH_DEPTH:
        problem = f"lies deeper than the limit of {MAX_PATH_DEPTH} folders. Move it up."
    else:
        return ""
    return f"{clip(path, _SHOWN_LENGTH)} {problem}"


def _too_many(name: object, limit: int) -> str:
    return f"{name} holds more than the limit of {limit:,} entries"


def _file_chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            yield chunk


def file_entry(path: Path, relative: PurePosixPath) -> Entry:
    status = path.lstat()
    if not stat.S_ISREG(status.st_mode):
        kind = "a link" if stat.S_ISLNK(status.st_mode) else "not a regular file"
        return Entry(relative, refusal=f"{relative} is {kind}, which is refused")
    return Entry(relative, partial(_file_chunks, path), status.st_size, on_disk=path)


def _names_in(folder: Path) -> set[str]:
    """Lists a folder without its clutter, and stops as soon as the listing is past the limit."""
    with scandir(folder) as listing:
        names = set(islice((each.name for each in listing if not is_clutter(each.name)), MAX_ENTRIES + 1))
    if "pyvenv.cfg" in names and len(names) <= MAX_ENTRIES:
        return names - _ENVIRONMENT
    return names


def walk(path: Path, relative: PurePosixPath) -> list[Entry]:
    """Returns the entries at or below `path`, named from `relative` down. Links are never followed."""
    entries: list[Entry] = []
    pending = [(path, relative)]
    seen = 0
    while pending:
        here, name = pending.pop()
        if refusal := _path_refusal(str(name)):
            raise Unusable(refusal)
        with reading(name):
            if here.is_symlink() or not here.is_dir():
                entries.append(file_entry(here, name))
            elif inside := _names_in(here):
                seen += len(inside)
                pending += [(here / each, name / each) for each in sorted(inside, reverse=True)]
            else:
                entries.append(Entry(name))
        if seen > MAX_ENTRIES:
            raise OverLimit(_too_many(relative, MAX_ENTRIES))
    return entries


def _refused(parts: list[str], refusal: str) -> Entry:
    """Returns a refused entry that keeps the start of its path, which in a class's zip names the student."""
    kept = [part[:MAX_PATH_LENGTH] for part in parts[:MAX_PATH_DEPTH] if part != ".."]
    return Entry(PurePosixPath(*kept or ["unnamed"]), refusal=refusal)


def _zip_entry(archive: zipfile.ZipFile, member: zipfile.ZipInfo, stored: str) -> Entry | None:
    shown = clip(stored, _SHOWN_LENGTH)
    parts = [part for part in stored.split("/") if part not in ("", ".")]
    if ".." in parts or _ABSOLUTE.match(stored):
        return _refused(parts, f"the zip entry {shown} climbs out of its folder, which is refused")
    kept = list(takewhile(lambda part: not is_clutter(part), parts))
    if not kept:
        return None
    if refusal := _path_refusal("/".join(kept)):
        return _refused(kept, refusal)
    path = PurePosixPath(*kept)
    if kept != parts:
        return Entry(path)  # A student who handed in only clutter still gets a row.
    if stat.S_ISLNK(member.external_attr >> 16):
        return Entry(path, refusal=f"the zip entry {shown} is a link, which is refused")
    if stored.endswith("/"):
        return Entry(path)
    return Entry(path, partial(member_chunks, archive, member), member.file_size, member.compress_size)


def _without_environments(entries: list[Entry]) -> list[Entry]:
    homes = {entry.path.parts[:-1] for entry in entries if entry.path.name == "pyvenv.cfg"}

    def is_installed(parts: tuple[str, ...]) -> bool:
        return any(part in _ENVIRONMENT and parts[:depth] in homes for depth, part in enumerate(parts))

    return [entry for entry in entries if not is_installed(entry.path.parts)] if homes else entries


def _seekable(entry: Entry, stack: ExitStack) -> IO[bytes]:
    if entry.on_disk:
        return stack.enter_context(entry.on_disk.open("rb"))
    assert entry.chunks is not None
    copy = stack.enter_context(tempfile.SpooledTemporaryFile(_ZIP_BYTES_IN_MEMORY))  # noqa: SIM115
    for chunk in entry.chunks():  # `writelines` would hold everything in memory first.
        copy.write(chunk)
    return copy


def open_zip(
    entry: Entry,
    limit: int,
    stack: ExitStack,
    shared: Allowance | None = None,
    encoding: Callable[[bytes], str] = likeliest_encoding,
) -> list[Entry]:
    """Lists a zip. `limit` caps its own entries, and `shared` those of several. `encoding` is for unmarked names."""
    with reading(entry.path):
        file = _seekable(entry, stack)
        count = count_entries(file, limit)
        if count > limit:
            raise TooLarge(_too_many(entry.path, limit))
        if shared:
            shared.spend(count, entry.path)
        archive = stack.enter_context(zipfile.ZipFile(file))
    members = zip(archive.infolist(), stored_names(archive, encoding), strict=True)
    listed = [_zip_entry(archive, member, name) for member, name in members]
    return _without_environments([each for each in listed if each])


def _raise_first_refusal(entries: list[Entry]) -> None:
    for entry in entries:
        if entry.refusal:
            raise Unusable(entry.refusal)


class _Unpacker:
    def __init__(self, stack: ExitStack, loose_entries: int) -> None:
        self._stack = stack
        self._zips = Allowance(MAX_ZIPS, f"is past the limit of {MAX_ZIPS} zips in a submission")
        self._entries = Allowance(
            MAX_ENTRIES - loose_entries, f"takes the submission past the limit of {MAX_ENTRIES:,} entries"
        )
        self._unpacked = Allowance(
            MAX_UNPACKED_BYTES, f"unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GB"
        )

    def open_zips(self, entries: list[Entry], max_bytes: int) -> list[Entry]:
        """Returns `entries` with each zip replaced by its contents. Together the zips may take up `max_bytes`."""
        result = [entry for entry in entries if not entry.is_zip]
        bytes_left = max_bytes
        for archive in (entry for entry in entries if entry.is_zip):
            self._zips.spend(1, archive.path)
            try:
                if archive.cost > bytes_left:
                    limit = f"the limit of {max_bytes >> 20} MB for zips"
                    raise TooLarge(f"{archive.path} takes the submission past {limit}. {HAND_IN_LESS}")
                bytes_left -= archive.cost
                inside = open_zip(archive, MAX_ENTRIES, self._stack, self._entries)
            except OverLimit:
                raise
            except Unusable:
                if any(entry.path.suffix == ".py" for entry in result):
                    continue  # A broken zip beside the code does not spoil the code.
                raise
            self._unpacked.spend(sum(entry.size for entry in inside), archive.path)
            for entry in inside:
                path = archive.path / entry.path
                if refusal := entry.refusal or _path_refusal(str(path)):
                    raise Unusable(refusal)
                result.append(entry._replace(path=path))
        return result


def unpack(listed: Iterable[Entry], stack: ExitStack) -> list[Entry]:
    entries = list(islice(listed, MAX_ENTRIES + 1))
    if len(entries) > MAX_ENTRIES:
        raise OverLimit(_too_many("the submission", MAX_ENTRIES))
    _raise_first_refusal(entries)
    unpacker = _Unpacker(stack, loose_entries=sum(not entry.is_zip for entry in entries))
    for depth in range(MAX_NESTING):
        entries = unpacker.open_zips(entries, MAX_ZIP_BYTES if depth == 0 else MAX_INNER_ZIP_BYTES)
    return [entry for entry in entries if entry.chunks]
