"""Splits a class's folder or zip into one submission per student."""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import NamedTuple, get_args

from ..errors import UsageError
from ..exercise.model import Exercise
from ..text import one_line
from .entries import file_entry, open_zip
from .handed_in import Submission
from .items import Item, archive_items, folder_items
from .limits import MAX_CLASS_ENTRIES
from .platforms import Platform, identify, is_nobodys
from .platforms.identity import Identity
from .sections import Layout

_MAX_NAME_LENGTH = 300


class Roster(NamedTuple):
    submissions: list[Submission]
    skipped: list[str]
    platform: Platform  # that of most students


class _Student(NamedTuple):
    name: str
    id: str
    section: str  # only where there is no id to tell namesakes apart
    platform: Platform


def _top_items(layout: Layout, path: Path, excluded: Path, stack: ExitStack) -> list[Item]:
    if path.is_dir():
        return folder_items(path, excluded)
    if path.is_file() and path.suffix.lower() == ".zip":
        whole = file_entry(path.resolve(), PurePosixPath(path.name))
        items = archive_items(open_zip(whole, MAX_CLASS_ENTRIES, stack))
        if len(items) == 1 and layout.is_named_after_unit(items[0]):
            return [Item(path.name, is_folder=False, entries=lambda: [whole])]  # one student's own zip
        return items
    problem = "is neither a folder nor a .zip file" if path.exists() else "does not exist"
    raise UsageError(f"{path} {problem}. Give the folder or zip that holds the submissions.")


def _submissions(students: dict[_Student, list[Identity]]) -> Iterator[Submission]:
    """In alphabetical order. Namesakes get their platform's id or their section, or failing that a number."""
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
    exercise: Exercise, path: Path, excluded: Path, stack: ExitStack, chosen: Platform | None = None
) -> Roster:
    """`excluded` is the output folder, which may lie among the submissions. `chosen` overrides the platform."""
    if chosen is not None and chosen not in get_args(Platform):
        raise UsageError(f"platform={chosen!r} must be one of {', '.join(get_args(Platform))}.")
    layout = Layout(exercise, excluded, stack)
    students: dict[_Student, list[Identity]] = {}
    receipts: dict[_Student, str] = {}
    skipped = []
    for section, items in layout.sections(_top_items(layout, path, excluded, stack)).items():
        skipped += [item.name for item in items if is_nobodys(item)]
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
