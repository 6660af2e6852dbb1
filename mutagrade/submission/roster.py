"""Splits a class's folder or zip into one submission per student."""

import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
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
from .names import identify, is_from_platform, is_paperwork, plain_stem
from .screening import Screen
from .work import Work

_MAX_WRAPPERS = 4
_MAX_SAMPLED = 20  # the items that are opened to tell a class from one student's files
_MAX_NAME_LENGTH = 300


class _Item(NamedTuple):
    """One name at the top of the class, and how to list what it holds."""

    name: str
    is_folder: bool
    entries: Callable[[], list[Entry]]
    on_disk: Path | None = None

    @property
    def is_paperwork(self) -> bool:
        return not self.is_folder and is_paperwork(self.name)


class _Part(NamedTuple):
    item: _Item
    own_name: str  # what the student called it


class Submission(NamedTuple):
    student: str
    late: bool
    parts: list[_Part]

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
    return [_Item(name, any(map(_implies_folder, group)), group.copy) for name, group in sorted(groups.items())]


def _implies_folder(entry: Entry) -> bool:
    """Whether the first part of the entry's path is a folder."""
    is_empty_folder = entry.chunks is None and not entry.refusal
    return is_empty_folder or len(entry.path.parts) > 1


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


def _is_named_after_unit(exercise: Exercise, item: _Item) -> bool:
    """Such an item is part of one student's work, and not a student."""
    unit_names = {
        part.lower().removesuffix(".py") for unit in exercise.units for part in PurePosixPath(unit.path).parts
    }
    name = item.name.lower() if item.is_folder else plain_stem(item.name)
    return name in unit_names


def _holds_solution(exercise: Exercise, item: _Item) -> bool:
    unit = exercise.units[0]
    try:
        with Submission("", False, [_Part(item, item.name)]).open(exercise) as work:
            return defines_any(work.text(unit) or "", public_names(unit))
    except Exception:
        return True  # somebody's attempt, though not one that can be read


def _unwrapped(exercise: Exercise, items: list[_Item], excluded: Path, stack: ExitStack) -> list[_Item]:
    """Step into a lone folder or zip if the class is inside it. A class of one stays as it is."""
    inner = items
    for _ in range(_MAX_WRAPPERS):
        handed_in = [item for item in inner if not item.is_paperwork]
        if len(handed_in) != 1 or is_from_platform(handed_in[0].name):
            break
        try:
            inner = _inside(handed_in[0], excluded, stack)
        except (Unusable, UsageError):
            break  # it is taken for one student's, whose row will name the cause
        if any(is_from_platform(item.name) for item in inner):
            return inner
        possible_students = [item for item in inner if not _is_named_after_unit(exercise, item)]
        if sum(_holds_solution(exercise, item) for item in possible_students[:_MAX_SAMPLED]) > 1:
            return inner
        if len(possible_students) < len(inner):
            break
    return items


def _top_items(exercise: Exercise, path: Path, excluded: Path, stack: ExitStack) -> list[_Item]:
    if path.is_dir():
        return _folder_items(path, excluded)
    if path.is_file() and path.suffix.lower() == ".zip":
        whole = file_entry(path.resolve(), PurePosixPath(path.name))
        items = _archive_items(open_zip(whole, MAX_CLASS_ENTRIES, stack))
        if len(items) == 1 and _is_named_after_unit(exercise, items[0]):
            return [_Item(path.name, is_folder=False, entries=lambda: [whole])]  # one student's own zip
        return items
    problem = "is neither a folder nor a .zip file" if path.exists() else "does not exist"
    raise UsageError(f"{path} {problem}. Give the folder or zip that holds the submissions.")


class _Student(NamedTuple):
    name: str
    platform_id: str


def _by_student(items: Iterable[_Item]) -> dict[_Student, Submission]:
    submissions: dict[_Student, Submission] = {}
    for item in items:
        identity = identify(item.name, item.is_folder)
        student = _Student(unicodedata.normalize("NFC", identity.student), identity.platform_id)
        submission = submissions.setdefault(student, Submission(student.name, late=False, parts=[]))
        submission.parts.append(_Part(item, identity.own_name))
        if identity.late:
            submissions[student] = submission._replace(late=True)
    return submissions


def _with_distinct_names(submissions: dict[_Student, Submission]) -> Iterator[Submission]:
    """In alphabetical order. Namesakes get their platform's id, or failing that a number."""
    namesakes = Counter(student.name for student in submissions)
    used: set[str] = set()
    for student in sorted(submissions, key=lambda each: (each.name.casefold(), each)):
        name = student.name
        if namesakes[name] > 1 and student.platform_id:
            name += f" ({student.platform_id})"
        name = one_line(name, _MAX_NAME_LENGTH) or "unnamed"
        distinct, number = name, 1
        while distinct in used:
            number += 1
            distinct = f"{name} #{number}"
        used.add(distinct)
        yield submissions[student]._replace(student=distinct)


def read_roster(exercise: Exercise, path: Path, excluded: Path, stack: ExitStack) -> Roster:
    """`excluded` is the output folder, which may lie among the submissions."""
    items = _unwrapped(exercise, _top_items(exercise, path, excluded, stack), excluded, stack)
    submissions = _by_student(item for item in items if not item.is_paperwork)
    if not submissions:
        raise UsageError(f"{path} holds no submissions. Expected one file, folder or zip per student.")
    skipped = [one_line(item.name) for item in items if item.is_paperwork]
    return Roster(list(_with_distinct_names(submissions)), skipped)


def single_submission(path: Path) -> Submission:
    """One upload, such as a zip given to `check`."""
    item = _Item(path.name, path.is_dir(), partial(walk, path.resolve(), PurePosixPath(path.name)))
    return Submission(path.name, late=False, parts=[_Part(item, path.name)])
