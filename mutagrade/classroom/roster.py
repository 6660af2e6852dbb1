"""Finds the class inside a download: below wrapping folders, and in a folder or zip for each section."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple, get_args

from ..errors import UsageError
from ..exercise.model import Exercise
from ..solution.files.entries import file_entry, open_zip
from ..solution.files.handed_in import Item, Submission, archive_items, folder_items, holds_solution, items_inside
from ..solution.files.limits import MAX_CLASS_ENTRIES, Unusable
from ..solution.files.names import plain_stem, student_in
from ..solution.files.zips import UnsureEncoding, certain_encoding, likeliest_encoding
from ..text import one_line
from .platforms import Platform, identify, is_from_platform, is_unowned_file
from .platforms.identity import Identity

_MAX_WRAPPERS = 4
_MAX_SAMPLED = 20  # This many items are opened to tell a class from one student's files.
_MAX_SECTIONS = 40  # With more items than this, only a name can mark a section.
_SECTION_NAME = re.compile(
    r"(?i:section|sec|recitation|tutorial|period|cohort)(?:[\W_]*\d\w*|[\W_]+\w|[A-Z])(?:\.zip)?$"
)
_MAX_NAME_LENGTH = 300


class Layout:
    """Finds the sections of a download. `excluded` is the output folder, which may lie among the submissions."""

    def __init__(self, exercise: Exercise, excluded: Path, stack: ExitStack, encoding: str | None) -> None:
        self.encoding_of = partial(certain_encoding, encoding)
        self._exercise, self._excluded, self._stack = exercise, excluded, stack
        parts = (part for unit in exercise.project.units for part in PurePosixPath(unit.path).parts)
        self._unit_names = {part.lower().removesuffix(".py") for part in parts}

    def holds_solution(self, item: Item) -> bool:
        return holds_solution(self._exercise, item)

    def is_named_after_unit(self, item: Item) -> bool:
        """An item named after a unit is part of one student's work, and not a whole submission."""
        return (item.name.lower() if item.is_folder else plain_stem(item.name)) in self._unit_names

    def _inside(self, item: Item, stack: ExitStack) -> list[Item]:
        """What is opened for good holds students. What is only sampled may be one student's, with any names."""
        try:
            encoding_of = self.encoding_of if stack is self._stack else likeliest_encoding
            return items_inside(item, self._excluded, stack, encoding_of)
        except UnsureEncoding:
            raise
        except (Unusable, UsageError):
            return []  # It is taken for one student's submission, whose row will name the cause.

    def _solvers(self, items: Sequence[Item]) -> list[str]:
        possible = [item for item in items if not (self.is_named_after_unit(item) or is_unowned_file(item))]
        return [student_in(item.name, item.is_folder) for item in possible[:_MAX_SAMPLED] if self.holds_solution(item)]

    def _unwrapped(self, items: list[Item], stack: ExitStack) -> list[Item]:
        """Steps into a lone folder or zip if the class is inside it. A class of one stays as it is."""
        inner = items
        for _ in range(_MAX_WRAPPERS):
            handed_in = [item for item in inner if not is_unowned_file(item)]
            if len(handed_in) != 1 or any(map(is_from_platform, inner)):
                break
            inner = self._inside(handed_in[0], stack)
            if any(map(is_from_platform, inner)) or len(self._solvers(inner)) > 1:
                return inner
            if any(map(self.is_named_after_unit, inner)):
                break
        return items

    def _students_in(self, item: Item) -> tuple[list[str], bool]:
        """Returns some of the students that `item` would hold as a section, and whether a platform named them."""
        with ExitStack() as stack:
            inner = self._unwrapped(self._inside(item, stack), stack)
            if any(map(is_from_platform, inner)):
                identities = identify(inner, None, self.holds_solution)
                named = {each.id for platform, own in identities.items() if platform != "plain" for each in own}
                if named:
                    return list(named), True
            is_one_students = any(map(self.is_named_after_unit, inner))
            return [] if is_one_students else list(set(self._solvers(inner))), False

    def _section_names(self, items: Sequence[Item]) -> set[str]:
        """A student's folder of drafts can look like a section, but only sections hold mostly different names."""
        if any(map(is_from_platform, items)):
            return set()
        handed_in = [item for item in items if not is_unowned_file(item)]
        named = {item.name for item in handed_in if item.may_hold_files and _SECTION_NAME.search(item.name)}
        opened = [item for item in handed_in if item.may_hold_files and len(handed_in) <= _MAX_SECTIONS]
        found = {item.name: self._students_in(item) for item in handed_in if item in opened or item.name in named}
        crowded = {name for name, (students, _) in found.items() if len(students) > 1}
        uses = Counter(student for name in crowded for student in found[name][0])
        are_most_crowded = len(crowded) > 1 and len(crowded) >= len(handed_in) / 2
        are_most_names_new = len(uses) > uses.total() * 2 / 3
        if are_most_crowded and are_most_names_new:
            return {name for name, (students, _) in found.items() if students}
        downloads = {name for name, (_, is_download) in found.items() if is_download}
        if 2 * len(downloads) > len(handed_in) or downloads & crowded:
            named |= downloads
        return named if named & (crowded | downloads) else set()

    def sections(self, items: list[Item]) -> dict[str, list[Item]]:
        """Returns the items of each section, by its name. Items in no section are under the empty name."""
        items = self._unwrapped(items, self._stack)
        names = self._section_names(items)
        sections = {"": [item for item in items if item.name not in names]}
        for item in (each for each in items if each.name in names):
            inner = self._unwrapped(self._inside(item, self._stack), self._stack)
            sections.setdefault(student_in(item.name, item.is_folder), []).extend(inner)
        return sections


class Roster(NamedTuple):
    submissions: list[Submission]
    skipped: list[str]
    platform: Platform  # This is the platform of most students.


class _Student(NamedTuple):
    name: str
    id: str
    section: str  # This is set only where there is no id to tell namesakes apart.
    platform: Platform


def _top_items(layout: Layout, path: Path, excluded: Path, stack: ExitStack) -> list[Item]:
    if path.is_dir():
        return folder_items(path, excluded)
    if path.is_file() and path.suffix.lower() == ".zip":
        whole = file_entry(path.resolve(), PurePosixPath(path.name))
        items = archive_items(open_zip(whole, MAX_CLASS_ENTRIES, stack, encoding=layout.encoding_of))
        if len(items) == 1 and layout.is_named_after_unit(items[0]):
            return [Item(path.name, is_folder=False, entries=lambda: [whole])]  # The zip is one student's submission.
        return items
    problem = "is neither a folder nor a .zip file" if path.exists() else "does not exist"
    raise UsageError(f"{path} {problem}. Give the folder or zip that holds the submissions.")


def _submissions(students: dict[_Student, list[Identity]]) -> Iterator[Submission]:
    """Yields the submissions alphabetically. Namesakes get their platform's id or their section, or else a number."""
    namesakes = Counter(student.name for student in students)
    used: set[str] = set()
    for student in sorted(students, key=lambda each: (each.name.casefold(), each)):
        name, own = student.name, students[student]
        if namesakes[name] > 1 and (student.id or student.section):
            name += f" ({student.id or student.section})"
        name = one_line(name, _MAX_NAME_LENGTH) or "unnamed"
        distinct, number = name, 1
        while distinct in used:
            number += 1
            distinct = f"{name} #{number}"
        used.add(distinct)
        names = dict.fromkeys([student.name, *(alias for each in own for alias in each.aliases)])
        parts, is_late = [each.part for each in own], any(each.late for each in own)
        yield Submission(distinct, parts, is_late, student.platform, student.id, tuple(names))


def read_roster(
    exercise: Exercise,
    path: Path,
    excluded: Path,
    stack: ExitStack,
    chosen: Platform | None = None,
    encoding: str | None = None,
) -> Roster:
    """`excluded` is the output folder, which may lie among the submissions. `chosen` overrides the platform."""
    if chosen is not None and chosen not in get_args(Platform):
        raise UsageError(f"platform={chosen!r} must be one of {', '.join(get_args(Platform))}.")
    layout = Layout(exercise, excluded, stack, encoding)
    students: dict[_Student, list[Identity]] = {}
    receipts: dict[_Student, str] = {}
    skipped = []
    for section, items in layout.sections(_top_items(layout, path, excluded, stack)).items():
        skipped += [item.name for item in items if is_unowned_file(item)]
        for platform, identities in identify(items, chosen, layout.holds_solution).items():
            for each in identities:
                name = unicodedata.normalize("NFC", each.student)
                student = _Student(name, each.id, "" if each.id else section, platform)
                if each.is_receipt:
                    receipts[student] = each.part.item.name
                else:
                    students.setdefault(student, []).append(each)
    if not students:
        raise UsageError(f"{path} holds no submissions. Expected one file, folder or zip per student.")
    platforms = Counter(student.platform for student in students)
    if chosen and chosen not in platforms:
        raise UsageError(f"nothing in {path} is named as in a {chosen} download. Drop --platform, or give another.")
    skipped += [name for student, name in receipts.items() if student not in students]
    return Roster(list(_submissions(students)), list(map(one_line, skipped)), chosen or platforms.most_common(1)[0][0])
