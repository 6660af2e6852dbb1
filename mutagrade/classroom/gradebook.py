"""A platform's exported gradebook: who is in which row, and one column to fill."""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from string import digits

from ..errors import UsageError
from ..text import count, one_line
from .people import Entry, Matcher, name_keys
from .sheet import Row, number_in, plain, read_sheet

_NAMES = ("student", "full name", "name", "student name")
_FIRST_NAMES, _LAST_NAMES = ("first name", "firstname"), ("last name", "lastname", "surname")
_IDS = ("sis user id", "sis login id", "orgdefinedid", "username", "student id", "sid", "id number")
_ADDRESSES = ("email", "email address")
_OWN_IDS = ("id", "identifier")  # Canvas's and Moodle's own ids mean nothing on another platform.
_GROUPS = ("group", "group name", "team", "team name")
_ABOUT_STUDENTS = (*_NAMES, *_FIRST_NAMES, *_LAST_NAMES, *_IDS, *_ADDRESSES, *_OWN_IDS, *_GROUPS, "section")
_PARTICIPANT = re.compile(r"(?P<word>[^\d,;]+?)\s?(?P<id>\d+)")  # Moodle translates this word, and the headers too.
# Canvas, Brightspace and Blackboard put these after an assignment's title.
_AFTER_TITLE = re.compile(r" \(\d+\)$| points grade\b.*| \[total pts.*")
_POINTS_IN_HEADER = re.compile(r"(?:maxpoints:|total pts: (?:up to )?)([\d.,]*\d)")
_THOUSANDS_OR_DECIMALS = re.compile(r"[1-9]\d{0,2},\d{3}")
_DECIMAL_COMMA = re.compile(r"\d+,\d\d?")
_EXCUSED = "ex"


def _title(header: str) -> str:
    return _AFTER_TITLE.sub("", plain(header))


def _listed(names: Sequence[str]) -> str:
    return one_line(", ".join(names), 400)


class Gradebook:
    def __init__(self, path: Path, column: str, points: float | None, encoding: str | None) -> None:
        def is_header(cells: Sequence[str]) -> bool:
            has_column = plain(column) in cells or plain(column) in map(_title, cells)
            return sum(map(bool, cells)) > 1 and (has_column or sum(cell in _ABOUT_STUDENTS for cell in cells) > 1)

        wanted = f"a column {column!r} and one that names the students"
        sheet = self._sheet = read_sheet(path, is_header, wanted, encoding)
        self._column = self._find_column(column)
        self.column = sheet.header[self._column]
        self.warnings: list[str] = []
        self._own_id, self._is_moodles = self._find_own_id()
        self._is_translated = self._is_moodles and sheet.column("grade") is None
        self._name = self._translated_name() if self._is_translated else sheet.column(*_NAMES)
        self._split_name = (sheet.column(*_FIRST_NAMES), sheet.column(*_LAST_NAMES))
        self._other_ids = sheet.columns(*_IDS, *_ADDRESSES)
        self._rows = [row for row in sheet.rows if self._is_a_student(row)]
        if not self._rows:
            raise UsageError(f"{path} lists no students by id or by name. Give the gradebook as it was exported.")
        self._refuse_shifted_rows()
        self.people = [self._entry(row) for row in self._rows]
        platform = "moodle" if self._is_moodles else "canvas"
        self.matcher = Matcher(self.people, None if self._own_id is None else platform)
        self.points = self._points(points)

    def _find_column(self, name: str) -> int:
        sheet = self._sheet
        graded = {
            at: cell for at, cell in enumerate(sheet.header) if cell.strip() and plain(cell) not in _ABOUT_STUDENTS
        }
        exact = [at for at, cell in graded.items() if plain(name) in (plain(cell), plain(cell).partition(" <")[0])]
        found = exact or [at for at, cell in graded.items() if _title(cell) == plain(name)]
        if len(found) > 1:
            fits = _listed([graded[at] for at in found])
            raise UsageError(f"--column {name!r} fits several columns of {sheet.path}: {fits}. Give one in full.")
        if not found:
            raise UsageError(
                f"{sheet.path} has no column {name!r} for grades. It has: {_listed(list(graded.values()))}."
            )
        return found[0]

    def _find_own_id(self) -> tuple[int | None, bool]:
        """Returns the column of the platform's own ids, and whether the platform is Moodle."""
        sheet = self._sheet
        if (identifier := sheet.column("identifier")) is not None:
            return identifier, True
        firsts = [row.at(0) for row in sheet.rows if row.at(0)]
        is_translated = not sheet.columns(*_NAMES, *_LAST_NAMES) and plain(sheet.header[0]) not in _IDS
        if is_translated and firsts and all(map(_PARTICIPANT.fullmatch, firsts)):
            return 0, True
        return sheet.column("id"), False

    def _translated_name(self) -> int | None:
        """The name follows the identifier. An anonymous worksheet has the status there, which repeats."""
        cells = [row.at(1) for row in self._sheet.rows]
        is_status = self._column <= 2 or plain(self._sheet.header[1]) == "status" or 2 * len(set(cells)) < len(cells)
        return self._sheet.column(*_NAMES) if is_status else 1

    def _groups(self, row: Row, name: str) -> tuple[str, ...]:
        """In a translated worksheet, only the marker's column can lie between the group's and the grade's."""
        columns = self._sheet.columns(*_GROUPS)
        if columns or not self._is_translated:
            return tuple(map(row.at, columns))
        cells = map(row.at, range(max(self._column - 2, 2), self._column))
        return tuple(cell for cell in cells if name_keys(name).isdisjoint(name_keys(cell.rstrip(digits))))

    def _entry(self, row: Row) -> Entry:
        name = row.at(self._name) or " ".join(filter(None, map(row.at, self._split_name)))
        own_id, others = row.at(self._own_id), [row.at(column) for column in self._other_ids]
        others += [each.partition("@")[0] for each in others if "@" in each]
        entry = Entry(one_line(name or next(filter(None, others), own_id)), name, own_id, tuple(others))
        entry = entry._replace(groups=self._groups(row, name))
        if self._is_moodles and (participant := _PARTICIPANT.fullmatch(own_id)):
            ids = (*others, own_id)
            return entry._replace(own_id=participant["id"], other_ids=ids, anonymous_name=participant["word"])
        return entry

    def _is_a_student(self, row: Row) -> bool:
        """Canvas has rows for the points possible and for how grades are posted, and a user may add a total."""
        entry = self._entry(row)
        lacks_ids = self._own_id is not None and not (entry.own_id or any(entry.other_ids))
        return bool(entry.label) and not lacks_ids and "points possible" not in plain(entry.label)

    def _refuse_shifted_rows(self) -> None:
        width = len(self._sheet.header)
        for row in self._rows:
            if any(map(str.strip, row.cells[width:])):
                raise UsageError(
                    f"{self._sheet.path}, line {row.line}: it has more cells than the header. "
                    f"Put quotes around any cell that holds {self._sheet.delimiter!r}, or export the gradebook again."
                )

    def _stated_points(self) -> str:
        sheet = self._sheet
        possible = [row for row in sheet.rows if any("points possible" in plain(cell) for cell in row.cells)]
        if any("read only" in plain(row.at(self._column)) for row in possible):
            raise UsageError(f"the column {self.column!r} of {sheet.path} is read-only. Give an assignment's.")
        cells = [row.at(self._column) for row in possible] + _POINTS_IN_HEADER.findall(plain(self.column))
        cells.append(self._rows[0].at(sheet.column("maximum grade")))
        if self._is_translated and len(after := {row.at(self._column + 1) for row in self._rows}) == 1:
            cells += after  # Moodle puts the maximum after the grade.
        return next(filter(number_in, cells), "")

    def _points(self, given: float | None) -> float:
        text = self._stated_points()
        is_ambiguous = _THOUSANDS_OR_DECIMALS.fullmatch(text)
        stated = None if is_ambiguous else number_in(text)
        if given is None:
            if is_ambiguous:
                raise UsageError(f"{self._sheet.path}: {text} points can be read in two ways. Add --points.")
            if stated is None:
                raise UsageError(f"{self._sheet.path} does not say what {self.column!r} is worth. Add --points.")
            return stated
        if not (given > 0 and math.isfinite(given)):
            raise UsageError(f"points={given} must be a number above 0.")
        if stated is not None and stated != given:
            self.warnings.append(
                f"--points is {given:g}, but the gradebook says that {self.column} is worth {stated:g}."
            )
        return given

    def is_excused(self, position: int) -> bool:
        return plain(self._rows[position].at(self._column)) == _EXCUSED

    def _grade(self, score: float) -> str:
        return f"{score * self.points:.2f}"

    def losses(self, scores: Mapping[int, float]) -> Iterator[str]:
        held = {position: self._rows[position].at(self._column) for position in scores}
        replaced = [at for at, cell in held.items() if cell and number_in(cell) != float(self._grade(scores[at]))]
        if replaced:
            yield f"gradebook.csv replaces {count(len(replaced), 'grade')} that {self.column} held already."
        if any(row.cells[0] for row in self._sheet.above):
            yield "gradebook.csv leaves out the lines above the header, as an import would stop at them."

    def filled(self, scores: Mapping[int, float]) -> bytes:
        """Fills in `scores` (0 to 1, by position). The platforms read only UTF-8, with the header first."""
        sheet = self._sheet
        telling = [self._stated_points(), *(row.at(self._column) for row in sheet.rows)]
        if sheet.delimiter == ";":
            telling += [cell for row in sheet.rows for cell in row.cells]
        has_commas = any(map(_DECIMAL_COMMA.fullmatch, telling))
        cells = {row.line: list(row.cells) for row in sheet.rows}
        for position, score in scores.items():
            row, grade = self._rows[position], self._grade(score)
            cells[row.line] += [""] * (self._column + 1 - len(row.cells))
            cells[row.line][self._column] = grade.replace(".", ",") if has_commas else grade
        text = io.StringIO()
        delimiter = ";" if sheet.delimiter == ";" else ","
        csv.writer(text, delimiter=delimiter, lineterminator=sheet.line_end).writerows([sheet.header, *cells.values()])
        return text.getvalue().encode("utf-8-sig" if sheet.has_byte_order_mark else "utf-8")
