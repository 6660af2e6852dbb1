"""Reads the instructor's CSV file of overrides, and matches students to those and to the rows of the gradebook."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from ..errors import UsageError
from ..text import one_line
from .gradebook import Gradebook
from .people import Directory, Person
from .results import GradebookReport, StudentRow
from .sheet import Row, Sheet, number_in, read_sheet

_STUDENTS = ("student", "name", "id")


class Override(Struct, frozen=True):
    student: str  # This is a name or an id.
    score: float
    reason: str
    place: str  # This gives the file and line, for error messages.


def _is_header(cells: Sequence[str]) -> bool:
    return "score" in cells and any(name in cells for name in _STUDENTS)


def _column(sheet: Sheet, *names: str) -> int | None:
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


class Register:
    """The students of a class, with their overrides and gradebook rows.

    A student is a position in `students`. An override for someone who is only in the gradebook adds them there.
    """

    def __init__(self, submitters: Sequence[Person], gradebook: Gradebook | None) -> None:
        self.students, self._gradebook = list(submitters), gradebook
        self._directory = Directory([[each.id] for each in submitters], [each.names for each in submitters])
        self.overrides: dict[int, Override] = {}
        claims = [gradebook.matcher.rows_of(each) if gradebook else [] for each in submitters]
        claimants = Counter(row for rows in claims for row in rows)
        self._rows = [[row for row in rows if claimants[row] == 1] for rows in claims]
        self._claimed = set(claimants)

    def _through_gradebook(self, gradebook: Gradebook, name: str) -> set[int]:
        found = set()
        for row in gradebook.matcher.named(name):
            if row not in self._claimed:
                self._claimed.add(row)
                entry = gradebook.people[row]
                self.students.append(Person(entry.label, (entry.name,), entry.own_id))
                self._rows.append([row])
            found |= {student for student, rows in enumerate(self._rows) if row in rows}
        return found

    def _students_called(self, name: str) -> set[int]:
        labels = {at for at, student in enumerate(self.students) if student.label in (name, name.removeprefix("'"))}
        if found := self._directory.by_id(name):
            return labels or found
        found = labels or self._directory.by_name(name)
        if self._gradebook is None:
            return found
        has_namesake = len(self._gradebook.matcher.named(name)) > 1  # The namesake may have handed nothing in.
        return self._through_gradebook(self._gradebook, name) if has_namesake or not found else found

    def add(self, override: Override) -> None:
        found, name = self._students_called(override.student), one_line(override.student, 80)
        if not found:
            where = "the submissions or the gradebook" if self._gradebook else "the submissions"
            fix = "" if self._gradebook else ", or add --gradebook for a student who handed nothing in"
            raise UsageError(
                f"{override.place}: {name!r} is not among {where}. Use a name or an id from grades.csv{fix}."
            )
        if len(found) > 1:
            fits = one_line("; ".join(self.students[each].label for each in sorted(found)))
            raise UsageError(f"{override.place}: {name!r} fits several students ({fits}). Use the id.")
        earlier = self.overrides.setdefault(found.pop(), override)
        if earlier.score != override.score:
            raise UsageError(f"{override.place}: {name!r} has another score at {earlier.place}. Keep one.")

    def filled_gradebook(self, rows: Sequence[StudentRow]) -> tuple[bytes, GradebookReport, list[str]]:
        """Returns the filled file, a report on it, and warnings. `rows` must be in the order of `students`."""
        gradebook, scores, warnings = self._gradebook, {}, []
        assert gradebook is not None
        for row, positions in zip(rows, self._rows, strict=True):
            for position in positions:
                if row.score is None:
                    warnings.append(f"{row.student} was not graded, so that cell of the gradebook stays as it was.")
                elif gradebook.is_excused(position) and not row.override:
                    warnings.append(f"{row.student} is excused in the gradebook, and stays so.")
                else:
                    scores[position] = row.score
        report = GradebookReport(
            one_line(gradebook.column),
            gradebook.points,
            filled=len(scores),
            no_submission=tuple(each.label for at, each in enumerate(gradebook.people) if at not in self._claimed),
            no_row=tuple(row.student for row, positions in zip(rows, self._rows, strict=True) if not positions),
        )
        return gradebook.filled(scores), report, [*gradebook.warnings, *gradebook.losses(scores), *warnings]
