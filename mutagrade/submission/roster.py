"""Splits a class's folder or zip into one submission per student."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ..errors import UsageError
from ..exercise.model import Exercise
from ..exercise.signatures import defines_any, public_names
from ..text import one_line
from .entries import Entry, file_entry, is_clutter, open_zip, unpack, walk
from .limits import MAX_CLASS_ENTRIES, MAX_ZIP_BYTES, Unusable
from .locate import submitted_work
from .names import plain_stem, without_python_suffixes
from .screening import Screen
from .work import Work

_CANVAS = re.compile(r"(?P<name>.+?)_(?P<late>LATE_|late_)?(?P<id>\d+)_\d+_(?P<file>.+\.\w+)")
_MOODLE = re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_(?:file|onlinetext)_?(?P<file>.*)")
_PAPERWORK = re.compile(r"readme(\..*)?|index\.html?|.*\.(csv|tsv|xlsx?|ya?ml|json|log)", re.IGNORECASE)
_MAX_WRAPPERS = 4


class _Item(NamedTuple):
    """One name at the top of the class, and how to list what it holds."""

    name: str
    is_folder: bool
    entries: Callable[[], list[Entry]]
    on_disk: Path | None = None


class Submission(NamedTuple):
    student: str
    late: bool
    parts: list[tuple[_Item, str]]  # each with the name that the student gave it

    @contextmanager
    def open(self, exercise: Exercise) -> Iterator[Work]:
        """Raises Unusable, here or while the work is read."""
        entries = (
            entry._replace(path=PurePosixPath(own_name, *entry.path.parts[1:]))
            for item, own_name in self.parts
            for entry in item.entries()
        )
        with ExitStack() as stack, closing(Screen()) as screen:
            yield submitted_work(exercise, unpack(entries, stack), screen)


class Roster(NamedTuple):
    submissions: list[Submission]
    skipped: list[str]


def _is_same_file(path: Path, other: Path) -> bool:
    try:
        return path.samefile(other)
    except OSError:
        return False


def _folder_items(folder: Path, excluded: Path) -> list[_Item]:
    try:
        paths = sorted(path for path in folder.iterdir() if not is_clutter(path.name))
    except OSError as error:
        raise UsageError(f"cannot read {folder}: {error.strerror}") from error
    # Unlike Path.is_dir, os.path.isdir never raises. A path that cannot be read fails later, in its own row.
    return [
        _Item(
            path.name,
            os.path.isdir(path) and not os.path.islink(path),  # noqa: PTH112, PTH114
            partial(walk, path, PurePosixPath(path.name)),
            path,
        )
        for path in paths
        if not _is_same_file(path, excluded)
    ]


def _archive_items(entries: Sequence[Entry]) -> list[_Item]:
    groups: dict[str, list[Entry]] = {}
    for entry in entries:
        groups.setdefault(entry.path.parts[0], []).append(entry)
    return [
        _Item(name, any(len(e.path.parts) > 1 or not (e.chunks or e.refusal) for e in group), group.copy)
        for name, group in sorted(groups.items())
    ]


def _inside(item: _Item, excluded: Path, stack: ExitStack) -> list[_Item]:
    if item.is_folder and item.on_disk:
        return _folder_items(item.on_disk, excluded)
    entries = item.entries()
    if item.is_folder:
        below = [entry for entry in entries if len(entry.path.parts) > 1]
        return _archive_items([entry._replace(path=PurePosixPath(*entry.path.parts[1:])) for entry in below])
    archive = entries[0]
    # A zip inside a zip has to be copied, so its size is limited.
    if not archive.is_zip or (archive.on_disk is None and archive.cost > MAX_ZIP_BYTES):
        return []
    return _archive_items(open_zip(archive, MAX_CLASS_ENTRIES, stack))


def _is_paperwork(item: _Item) -> bool:
    return not item.is_folder and bool(_PAPERWORK.fullmatch(item.name)) and not _CANVAS.fullmatch(item.name)


def _is_one_submission(exercise: Exercise, items: Sequence[_Item]) -> bool:
    """Whether these are the files of one student's work, and not the names of students."""
    own_names = {part.lower().removesuffix(".py") for unit in exercise.units for part in PurePosixPath(unit.path).parts}
    return any((item.name.lower() if item.is_folder else plain_stem(item.name)) in own_names for item in items)


def _holds_solution(exercise: Exercise, item: _Item) -> bool:
    unit = exercise.units[0]
    try:
        with Submission("", False, [(item, item.name)]).open(exercise) as work:
            return defines_any(work.text(unit) or "", public_names(unit))
    except Exception:
        return True  # somebody's attempt, though not one that can be read


def _unwrapped(exercise: Exercise, items: list[_Item], excluded: Path, stack: ExitStack) -> list[_Item]:
    """Step into a lone folder or zip if the class is inside it. A class of one stays as it is."""
    inner = items
    for _ in range(_MAX_WRAPPERS):
        alone = [item for item in inner if not _is_paperwork(item)]
        if len(alone) != 1 or _MOODLE.fullmatch(alone[0].name) or _CANVAS.fullmatch(alone[0].name):
            break
        try:
            inner = _inside(alone[0], excluded, stack)
        except (Unusable, UsageError):
            break  # it is taken for one student's, whose row will name the cause
        is_download = any(_MOODLE.fullmatch(item.name) or _CANVAS.fullmatch(item.name) for item in inner)
        others = [item for item in inner if not _is_one_submission(exercise, [item])]
        if is_download or sum(_holds_solution(exercise, item) for item in others[:20]) > 1:
            return inner
        if len(others) < len(inner):
            break
    return items


def _identify(item: _Item) -> tuple[str, str, bool, str]:
    """The student's name, the platform's id for them, whether it was late, and the item's own name."""
    if match := _MOODLE.fullmatch(item.name):
        return match["name"], match["id"], False, match["file"] or match["name"]
    if not item.is_folder and (match := _CANVAS.fullmatch(item.name)):
        return match["name"], match["id"], bool(match["late"]), match["file"]
    stem = item.name if item.is_folder else without_python_suffixes(item.name)
    if stem is None:
        stem = re.sub(r"(?i)\.tar\.\w+$|\.\w+$", "", item.name)
    return re.sub(r" \(\d+\)$", "", stem) or item.name, "", False, item.name


def read_roster(exercise: Exercise, path: Path, excluded: Path, stack: ExitStack) -> Roster:
    """`excluded` is the output folder, which may lie among the submissions."""
    if path.is_dir():
        items = _folder_items(path, excluded)
    elif path.is_file() and path.suffix.lower() == ".zip":
        whole = file_entry(path.resolve(), PurePosixPath(path.name))
        items = _archive_items(open_zip(whole, MAX_CLASS_ENTRIES, stack))
        if _is_one_submission(exercise, items) and len(items) == 1:
            items = [_Item(path.name, False, lambda: [whole])]
    else:
        problem = "is neither a folder nor a .zip file" if path.exists() else "does not exist"
        raise UsageError(f"{path} {problem}. Give the folder or zip that holds the submissions.")
    items = _unwrapped(exercise, items, excluded, stack)

    students: dict[tuple[str, str], Submission] = {}
    for item in (item for item in items if not _is_paperwork(item)):
        name, platform_id, late, own_name = _identify(item)
        name = unicodedata.normalize("NFC", name)
        known = students.get((name, platform_id), Submission(name, False, []))
        known.parts.append((item, own_name))
        students[name, platform_id] = known._replace(late=known.late or late)
    if not students:
        raise UsageError(f"{path} holds no submissions. Expected one file, folder or zip per student.")

    namesakes = Counter(name for name, _ in students)
    used: set[str] = set()
    submissions = []
    for (name, platform_id), submission in sorted(students.items(), key=lambda pair: (pair[0][0].casefold(), pair[0])):
        shown = one_line(f"{name} ({platform_id})" if namesakes[name] > 1 and platform_id else name, 300) or "unnamed"
        unique, number = shown, 1
        while unique in used:
            number += 1
            unique = f"{shown} #{number}"
        used.add(unique)
        submissions.append(submission._replace(student=unique))
    return Roster(submissions, [one_line(item.name) for item in items if _is_paperwork(item)])


def single_submission(path: Path) -> Submission:
    """One upload, such as a zip given to `check`."""
    name = PurePosixPath(path.name)
    return Submission(
        path.name, False, [(_Item(path.name, path.is_dir(), partial(walk, path.resolve(), name)), path.name)]
    )
