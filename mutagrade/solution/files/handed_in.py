"""The files and folders at one level of a download, and the submissions that are made up of them."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ...errors import UsageError
from ...exercise.model import Exercise
from ...exercise.signatures import defines_any, public_names
from ...groups import grouped
from .entries import Entry, is_clutter, open_zip, unpack, walk
from .limits import MAX_ATTEMPTS, MAX_CLASS_ENTRIES, MAX_ZIP_BYTES, Unusable
from .locate import submitted_work
from .names import plain_stem
from .screening import Screen
from .work import Work


class Item(NamedTuple):
    name: str
    is_folder: bool
    entries: Callable[[], list[Entry]]
    on_disk: Path | None = None

    @property
    def may_hold_files(self) -> bool:
        return self.is_folder or self.name.lower().endswith(".zip")

    def start(self, size: int) -> bytes:
        """Returns the file's first `size` bytes and perhaps some more, or nothing if the file is refused."""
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
    is_empty_folder = entry.chunks is None and not entry.refusal
    return is_empty_folder or len(entry.path.parts) > 1


def archive_items(entries: Sequence[Entry]) -> list[Item]:
    groups = grouped(entries, lambda entry: entry.path.parts[0])
    return [Item(name, any(map(_implies_folder, group)), group.copy) for name, group in sorted(groups.items())]


def items_inside(item: Item, excluded: Path, stack: ExitStack, encoding: Callable[[bytes], str]) -> list[Item]:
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
    return archive_items(open_zip(archive, MAX_CLASS_ENTRIES, stack, encoding=encoding))


class Part(NamedTuple):
    item: Item
    own_name: str  # This is the name that the student gave it.
    attempt: int = 0  # A later attempt has a higher number.


def _defines_owed_names(exercise: Exercise, work: Work) -> bool:
    return any(defines_any(work.text(unit) or "", public_names(unit)) for unit in exercise.project.units)


def _is_an_attempt(exercise: Exercise, work: Work) -> bool:
    """Returns whether `work` tries to solve the exercise. An upload of only a helper or a report does not."""
    units = exercise.project.units
    paths = [(work.locate(unit), PurePosixPath(unit.path).stem.lower()) for unit in units]
    return any(path and plain_stem(path.name) == stem for path, stem in paths) or _defines_owed_names(exercise, work)


def _latest(exercise: Exercise, attempts: Sequence[Work]) -> Work:
    """Merges `attempts`, given newest first, into the latest solution and the latest version of each other file."""
    chosen = next((work for work in attempts if _is_an_attempt(exercise, work)), attempts[0])

    def read(path: PurePosixPath) -> str | None:
        return next((text for work in attempts if (text := work.read(path)) is not None), None)

    return Work(chosen.locate, read, chosen.absence, [path for work in attempts for path in work.paths])


class Submission(NamedTuple):
    student: str  # This name is unique within the class.
    parts: Sequence[Part]
    late: bool = False
    platform: str = ""
    id: str = ""  # This is the platform's id for the student.
    names: tuple[str, ...] = ()  # These are all the student's names and email addresses in the download.

    def _work(self, exercise: Exercise, attempt: int, stack: ExitStack, screen: Screen) -> Work:
        entries = (
            entry._replace(path=PurePosixPath(part.own_name, *entry.path.parts[1:]))
            for part in self.parts
            if part.attempt == attempt
            for entry in part.item.entries()
        )
        return submitted_work(exercise, unpack(entries, stack), screen)

    @contextmanager
    def open(self, exercise: Exercise) -> Iterator[Work]:
        """Raises Unusable, here or while the work is read."""
        if not self.parts:
            raise Unusable("nothing was handed in")
        latest, *earlier = sorted({part.attempt for part in self.parts}, reverse=True)[:MAX_ATTEMPTS]
        with ExitStack() as stack, closing(Screen()) as screen:
            attempts = [self._work(exercise, latest, stack, screen)]
            for attempt in earlier:
                with suppress(Unusable):  # An unusable attempt may be why the student tried again.
                    attempts.append(self._work(exercise, attempt, stack, screen))
            yield _latest(exercise, attempts) if earlier else attempts[0]


def holds_solution(exercise: Exercise, item: Item) -> bool:
    try:
        with Submission("", [Part(item, item.name)]).open(exercise) as work:
            return _defines_owed_names(exercise, work)
    except Exception:
        return True  # An unreadable item still counts as somebody's attempt.


def single_submission(path: Path) -> Submission:
    item = Item(path.name, path.is_dir(), partial(walk, path.resolve(), PurePosixPath(path.name)))
    return Submission(path.name, [Part(item, path.name)])
