"""Reads Canvas's file names, `<name>[_LATE]_<user id>_<file id>_<file>`, all together, as others can look the same."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...groups import grouped
from ...solution.files.handed_in import Item, Part
from ...solution.files.names import without_copy_marks
from .identity import Identity

_LATE = r"(?P<late>LATE_|late_)?"
_IDS = re.compile(rf"(?<=.)(?=_{_LATE}(?P<id>\d+)_(?P<number>\d{{1,20}})_(?P<file>.+))")
_TEXT = re.compile(rf"(?P<name>.+?)_{_LATE}(?P<id>\d+)_(?P<file>(?:text|link)\.html)")
_ANONYMOUS = re.compile(
    rf"{_LATE}(?P<name>anon)_(?!LATE_)(?P<id>[A-Za-z0-9]+)_(?:(?P<number>\d{{1,20}})_|(?=(?:text|link)\.html$))(?P<file>.+)"
)
_QUIZ = re.compile(r"(?P<name>.*?\D)(?P<id>\d+)_question_\d+_(?P<number>\d{1,20})_(?P<file>.+)")
_EXTENSION = re.compile(r".\.\w+$")
_USUAL_ID_DIGITS = 3  # An id usually has at least this many digits, and the number in a group's name has fewer.


class _Reading(NamedTuple):
    name: str
    id: str
    number: int  # This is the file's id, which grows with time.
    file: str
    late: bool


def _readings(name: str) -> list[_Reading]:
    """Returns each way to read a file name. There are several if the student's or the file's own name holds numbers."""
    if quiz := _QUIZ.fullmatch(name):
        return [_Reading(quiz["name"], quiz["id"], int(quiz["number"]), quiz["file"], late=False)]
    whole = _ANONYMOUS.fullmatch(name) or _TEXT.fullmatch(name)
    if whole and (whole.re is _ANONYMOUS or not _IDS.search(name)):
        number = int(whole.groupdict().get("number") or 0)
        return [_Reading(whole["name"], whole["id"], number, whole["file"], bool(whole["late"]))]
    return [
        _Reading(name[: each.start()], each["id"], int(each["number"]), each["file"], bool(each["late"]))
        for each in _IDS.finditer(name)
    ]


def may_claim(item: Item) -> bool:
    return not item.is_folder and bool(_readings(item.name))


def claims(item: Item) -> bool:
    """A name without an extension counts only beside others that have one."""
    return may_claim(item) and bool(_EXTENSION.search(item.name))


def _read_all(items: Sequence[Item]) -> list[tuple[Item, _Reading]]:
    possible = [(item, _readings(item.name)) for item in items]
    digits = min([_USUAL_ID_DIGITS, *(len(readings[0].id) for _, readings in possible if len(readings) == 1)])
    return [
        (item, next((each for each in readings if each.late or len(each.id) >= digits), readings[0]))
        for item, readings in possible
        if readings
    ]


def _by_student(items: Sequence[Item]) -> list[list[tuple[Item, _Reading]]]:
    return list(grouped(_read_all(items), lambda pair: (pair[1].name, pair[1].id)).values())


def are_lookalikes(items: Sequence[Item], holds_solution: Callable[[Item], bool]) -> bool:
    """Returns whether the names only look like Canvas's and would merge students, as `hw_1_2024_ann.py` would."""
    students = _by_student(items)
    has_one_name = len({files[0][1].name for files in students}) == 1
    for files in students:
        repeats_number = len({reading.number for _, reading in files}) < len(files)
        repeats_file = len({reading.file for _, reading in files}) < len(files)
        if has_one_name and (repeats_number or repeats_file):
            return True
        if len(files) > 1 and (has_one_name or repeats_number):
            solutions = {without_copy_marks(reading.file) for item, reading in files if holds_solution(item)}
            # One student may hand in a script and a notebook.
            if len(solutions) > len({name.rpartition(".")[2] for name in solutions}):
                return True
    return False


def identify(items: Sequence[Item]) -> list[Identity]:
    """A file that was handed in again has a mark such as `-1`, and a higher number."""
    identities = []
    for files in _by_student(items):
        later: dict[str, int] = {}
        for item, reading in sorted(files, key=lambda each: each[1].number, reverse=True):
            plain = without_copy_marks(reading.file)
            later[plain] = later.get(plain, -1) + 1
            part = Part(item, reading.file, attempt=-later[plain])
            identities.append(Identity(part, reading.name, reading.id, reading.late))
    return identities
