"""Scores that the instructor sets, in a CSV file with the columns student, score and reason."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from ..errors import UsageError
from ..text import one_line
from .sheet import Row, Sheet, number_in, read_sheet

_STUDENTS = ("student", "name", "id")


class Override(Struct, frozen=True):
    student: str  # a name or an id
    score: float
    reason: str
    place: str  # in the file, for errors


def _is_header(cells: Sequence[str]) -> bool:
    return "score" in cells and any(name in cells for name in _STUDENTS)


def _column(sheet: Sheet, *names: str) -> int | None:
    """The first of these that the sheet has."""
    columns = next(filter(None, map(sheet.columns, names)), [])
    if len(columns) > 1:
        raise UsageError(f"{sheet.path} has two columns called {sheet.header[columns[0]]!r}. Keep one.")
    return columns[0] if columns else None


def _override(sheet: Sheet, row: Row) -> Override:
    place = f"{sheet.path}, line {row.line}"
    student, text, reason = (row.at(_column(sheet, *names)) for names in (_STUDENTS, ["score"], ["reason"]))
    is_split_number = sheet.delimiter == "," and text.isdigit() and reason.isdigit()
    if any(map(str.strip, row.cells[len(sheet.header) :])) or is_split_number:
        raise UsageError(f"{place}: a cell seems to be split at {sheet.delimiter!r}. Put quotes around it.")
    if not student:
        raise UsageError(f"{place}: there is no student. Give a name or an id.")
    score = number_in(text)
    if score is None or score > 1:
        raise UsageError(
            f"{place}: the score is {one_line(text, 40)!r}. Give a number from 0 to 1, such as 0.8 or 80%."
        )
    return Override(student, score, reason, place)


def _is_remark(row: Row) -> bool:
    filled = [cell.strip() for cell in row.cells if cell.strip()]
    return not filled or (len(filled) == 1 and filled[0].startswith("# "))


def read_overrides(path: Path) -> list[Override]:
    sheet = read_sheet(path, _is_header, "the columns student, score and reason")
    return [_override(sheet, row) for row in sheet.rows if not _is_remark(row)]
