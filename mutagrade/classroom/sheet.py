"""Reads a CSV file, however a spreadsheet saved it."""

import codecs
import contextlib
import csv
import io
import re
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import UsageError
from ..files import decoded, likely_encodings
from ..text import one_line

MAX_SHEET_BYTES = 32 << 20
_DELIMITERS = ",;\t|"
_MOST_LINES_ABOVE = 20
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_NUMBER = re.compile(r"\+?(\d*[.,]?\d+(?:e[-+]?\d+)?)\s*(%?)", re.IGNORECASE)
_THOUSANDS_MARK = re.compile(r"(?<=\d)(,(?=[\d,]+\.\d)|\.(?=[\d.]+,\d))")
# These are what spreadsheets save in, the most usual first.
_ENCODINGS: tuple[str, ...] = ("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874")
_ENCODINGS += ("cp932", "cp949", "gb18030", "big5", "mac-roman", "cp850")


def plain(cell: str) -> str:
    """Normalises a cell for comparison, so that `First_Name ` gives `first name`."""
    return " ".join(unicodedata.normalize("NFKC", cell).replace("_", " ").casefold().split())


def number_in(cell: str) -> float | None:
    """Reads a number with a decimal point or comma. `80%` gives 0.8."""
    match = _NUMBER.fullmatch(_THOUSANDS_MARK.sub("", plain(cell).lstrip("'")))
    return float(match[1].replace(",", ".")) / (100 if match[2] else 1) if match else None


class Row(NamedTuple):
    line: int
    cells: list[str]

    def at(self, column: int | None) -> str:
        return self.cells[column].strip() if column is not None and column < len(self.cells) else ""


class Sheet(NamedTuple):
    path: Path
    above: list[Row]  # These lines above the header may hold a title, or Excel's `sep=`.
    header: list[str]
    rows: list[Row]
    delimiter: str
    line_end: str
    has_byte_order_mark: bool

    def columns(self, *names: str) -> list[int]:
        return [column for column, cell in enumerate(self.header) if plain(cell) in names]

    def column(self, *names: str) -> int | None:
        return next(iter(self.columns(*names)), None)


def _decoded(path: Path, data: bytes, encoding: str | None) -> str:
    """`encoding` is for a file that is not Unicode. A name that is misread could fit another student, or none."""
    if b"\0" in data:
        return decoded(data)
    with contextlib.suppress(UnicodeDecodeError):
        return data.decode("utf-8-sig")
    likely = [encoding] if encoding else likely_encodings(data, _ENCODINGS)
    if len(likely) == 1:
        with contextlib.suppress(UnicodeDecodeError):
            return data.decode(likely[0])
    cause = f"is neither UTF-8 nor {likely[0]}" if len(likely) == 1 else f"may be in {' or '.join(likely[:4])}"
    raise UsageError(f"{path} {cause}. Save it as CSV UTF-8, or name its encoding with --encoding.")


def _text(path: Path, encoding: str | None) -> tuple[str, bool]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_SHEET_BYTES + 1)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}. Give the path of a CSV file.") from error
    if len(data) > MAX_SHEET_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_SHEET_BYTES >> 20} MB. Export fewer columns.")
    if data.startswith(_WORKBOOK_STARTS):
        raise UsageError(f"{path} is a workbook, and not a CSV file. Save it as CSV.")
    return _decoded(path, data, encoding).rstrip("\x1a").replace("\r\r\n", "\r\n"), data.startswith(codecs.BOM_UTF8)


def _rows(path: Path, text: str, delimiter: str, header_line: int) -> list[Row]:
    """Reads the rows strictly, since a quote that is never closed would swallow the students below it."""
    lines = io.StringIO(text, newline="").readlines()[header_line - 1 :]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=f"{delimiter} " in lines[0], strict=True)
    rows, line = [], header_line
    try:
        for cells in reader:
            rows.append(Row(line, cells))
            line = header_line + reader.line_num
    except csv.Error as error:
        raise UsageError(
            f"{path}, line {line}: this is not CSV ({error}). Check its quotes, or save it again."
        ) from error
    return rows


def read_sheet(path: Path, is_header: Callable[[Sequence[str]], bool], wanted: str, encoding: str | None) -> Sheet:
    """`is_header` gets the normalised cells of a line. `wanted` describes the header for the error message."""
    text, has_mark = _text(path, encoding)
    first_lines = io.StringIO(text, newline="").readlines()[:_MOST_LINES_ABOVE]
    for number, line in enumerate(first_lines, 1):
        for delimiter in _DELIMITERS:
            if is_header([plain(cell).strip('" ') for cell in line.split(delimiter)]):
                header, *rows = _rows(path, text, delimiter, number)
                above = [Row(at, [each.strip()]) for at, each in enumerate(first_lines[: number - 1], 1)]
                line_end = "\r\n" if line.endswith("\r\n") else "\n"
                return Sheet(path, above, header.cells, rows, delimiter, line_end, has_mark)
    found = f"It begins with {one_line(text, 80)!r}." if text.strip() else "It is empty."
    raise UsageError(f"{path} has no header with {wanted}. {found}")
