"""A class's grades as grades.csv, and the students that the gradebook leaves open as unmatched.csv."""

import csv
import io
from collections.abc import Iterable

from ..classroom.results import GradebookReport, StudentRow
from ..classroom.results_folder import FIRST_COLUMNS

HEADER = (*FIRST_COLUMNS, "counterexample", "id", "earned", "override", "unconfirmed")


def _as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from reading the cell as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(tuple("=+-@\uff1d\uff0b\uff0d\uff20")) else cell


def _csv(rows: Iterable[Iterable[str]]) -> bytes:
    sheet = io.StringIO()
    csv.writer(sheet, lineterminator="\n").writerows(map(_as_text, cells) for cells in rows)
    return sheet.getvalue().encode(errors="backslashreplace")


def _cells(row: StudentRow) -> tuple[str, ...]:
    shares = (row.score, row.earned, row.unconfirmed or None)
    score, earned, unconfirmed = ("" if each is None else f"{each:.4f}" for each in shares)
    flags = ("yes" if flag else "no" for flag in (row.assisted, row.late))
    first = (row.student, row.result, score, " ".join(row.pitfalls), row.note, *flags, row.file, row.feedback)
    return (*first, row.counterexample, row.id, earned, row.override, unconfirmed)


def grades_csv(rows: Iterable[StudentRow]) -> bytes:
    return _csv([HEADER, *map(_cells, rows)])


def unmatched_csv(gradebook: GradebookReport) -> bytes:
    absent = ((student, "no submission") for student in gradebook.no_submission)
    return _csv([("student", "problem"), *absent, *((student, "no row") for student in gradebook.no_row)])
