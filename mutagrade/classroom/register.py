"""Reads the instructor's CSV file of overrides, and matches students to those and to the rows of the gradebook."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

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
    id: str = ""  # The file has this beside the name.


class _Fit(NamedTuple):
    position: int
    is_absent: bool = False  # The position is then a row of the gradebook, whose student has handed nothing in.


def _is_header(cells: Sequence[str]) -> bool:
    return "score" in cells and any(name in cells for name in _STUDENTS)


def _column(sheet: Sheet, *names: str) -> int | None:
    columns = next(filter(None, map(sheet.columns, names)), [])
    if len(columns) > 1:
        raise UsageError(f"{sheet.path} has two columns called {sheet.header[columns[0]]!r}. Keep one.")
    return columns[0] if columns else None


def _override(sheet: Sheet, row: Row) -> Override:
    place = f"{sheet.path}, line {row.line}"
    columns = (_STUDENTS, ["id"], ["score"], ["reason"])
    student, own_id, text, reason = (row.at(_column(sheet, *names)) for names in columns)
    student = student or own_id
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
    return Override(student, score, reason, place, "" if own_id == student else own_id)


def _is_remark(row: Row) -> bool:
    filled = [cell.strip() for cell in row.cells if cell.strip()]
    return not filled or (len(filled) == 1 and filled[0].startswith("# "))


def read_overrides(path: Path, encoding: str | None) -> list[Override]:
    sheet = read_sheet(path, _is_header, "the columns student, score and reason", encoding)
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

    def _through_gradebook(self, gradebook: Gradebook, name: str) -> set[_Fit]:
        rows = gradebook.matcher.named(name)
        present = {_Fit(student) for student, own in enumerate(self._rows) if rows.intersection(own)}
        return present | {_Fit(row, is_absent=True) for row in rows - self._claimed}

    def _students_called(self, name: str) -> set[_Fit]:
        labels = {at for at, student in enumerate(self.students) if student.label in (name, name.removeprefix("'"))}
        if found := self._directory.by_id(name):
            return set(map(_Fit, labels or found))
        found = labels or self._directory.by_name(name)
        # A namesake may have handed nothing in.
        if self._gradebook and (not found or len(self._gradebook.matcher.named(name)) > 1):
            return self._through_gradebook(self._gradebook, name)
        return set(map(_Fit, found))

    def _label(self, fit: _Fit) -> str:
        return (self._gradebook.people if self._gradebook and fit.is_absent else self.students)[fit.position].label

    def _seat(self, fit: _Fit) -> int:
        if not (self._gradebook and fit.is_absent):
            return fit.position
        entry = self._gradebook.people[fit.position]
        self._claimed.add(fit.position)
        self.students.append(Person(entry.label, (entry.name,), entry.own_id))
        self._rows.append([fit.position])
        return len(self.students) - 1

    def add(self, override: Override) -> None:
        found, name = self._students_called(override.student), one_line(override.student, 80)
        if override.id and (by_id := self._students_called(override.id)):
            if found and not found & by_id:
                other = f"{one_line(override.id, 80)} is the id of {self._label(min(by_id))}"
                raise UsageError(f"{override.place}: the name is {name!r}, but {other}. Mend one of them.")
            found = found & by_id or by_id
        if not found:
            where = "the submissions or the gradebook" if self._gradebook else "the submissions"
            fix = "" if self._gradebook else ", or add --gradebook for a student who handed nothing in"
            raise UsageError(
                f"{override.place}: {name!r} is not among {where}. Use a name or an id from grades.csv{fix}."
            )
        if len(found) > 1:
            fits = one_line("; ".join(map(self._label, sorted(found))))
            raise UsageError(f"{override.place}: {name!r} fits several students ({fits}). Use the id.")
        earlier = self.overrides.setdefault(self._seat(found.pop()), override)
        if earlier.score != override.score:
            raise UsageError(f"{override.place}: {name!r} has another score at {earlier.place}. Keep one.")

    def require_a_cell(self) -> None:
        gradebook = self._gradebook
        rows = [row for own in self._rows for row in own]
        if gradebook and not self.overrides and all(map(gradebook.is_excused, rows)):
            first, listed = self.students[0], gradebook.people[0]
            cause = (
                "each student who handed something in is excused"
                if rows
                else f"no submission fits one row. The first submission is from {one_line(first.label)}"
                f"{f' (id {one_line(first.id)})' if first.id else ''}, and the first row is for {listed.label}"
            )
            raise UsageError(f"no cell of the gradebook would be filled, as {cause}. Give this assignment's export.")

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
