"""A class's grades as the text of grades.csv."""

import csv
import io
from collections.abc import Iterable

from ..classroom.results import StudentRow
from ..classroom.results_folder import FIRST_COLUMNS

HEADER = (*FIRST_COLUMNS, "counterexample", "id", "earned", "override")


def _as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from reading the cell as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(tuple("=+-@\uff1d\uff0b\uff0d\uff20")) else cell


def grades_csv(rows: Iterable[StudentRow]) -> str:
    sheet = io.StringIO()
    writer = csv.writer(sheet, lineterminator="\n")
    writer.writerow(HEADER)
    for row in rows:
        score, earned = ("" if each is None else f"{each:.4f}" for each in (row.score, row.earned))
        flags = ("yes" if flag else "no" for flag in (row.assisted, row.late))
        cells = (
            row.student,
            row.result,
            score,
            " ".join(row.pitfalls),
            row.note,
            *flags,
            row.file,
            row.feedback,
            row.counterexample,
            row.id,
            earned,
            row.override,
        )
        writer.writerow(map(_as_text, cells))
    return sheet.getvalue()
