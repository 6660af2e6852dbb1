"""Reads the code cells of a Jupyter notebook as a Python module."""

import json
import re
import textwrap
from collections.abc import Callable, Iterator, Mapping

import msgspec
from msgspec import Struct

from ...source.cells import Cell, cells_in, module_text
from ...source.syntax import explain_syntax_error, parse
from .limits import Unusable

_SAVE_AGAIN = "Save it again from Jupyter, or hand in a .py file."
_CELL_MAGIC = re.compile(r"\s*%%(\w*)([^\n]*)")
_RUN_PYTHON = ("time", "capture", "prun")
_RUN_ELSEWHERE = ("timeit", "python", "python3")
_TIMED_STATEMENT = re.compile(r"([ \t]*+)%time[ \t]++(?=\w)")
_AS_A_MODULE = '__import__("sys").modules.setdefault({name!r}, __import__("types").SimpleNamespace(**locals()))\n'
_WRITE_A_FILE = ("writefile", "file")
# This matches IPython's own lines: magics, shell commands, assignments from either, and calls for help.
_NOT_PYTHON = re.compile(r"([ \t]*+)(?:[%!?]|[\w, ]++=[ \t]*+[%!]|[\w.]++\?{1,2}[ \t]*+$)(?:\\\n|.)*+", re.MULTILINE)
_FUTURE_IMPORT = re.compile(r"from __future__ import *+(?:\([^)]*+\)|[\w, ]*+)")
_IMPORTED = re.compile(r"^[ \t]*+(?:from|import) ++(\w+)", re.MULTILINE)
# This matches a piece of a statement within which no new statement can begin.
_PIECE = re.compile(
    r"""  (?P<quotes>'''|\"\"\") (?:\\.|(?!(?P=quotes)).)*+ (?P=quotes)?
        | (?P<quote>['"]) (?:\\.|(?!(?P=quote))[^\n])*+ (?P=quote)?
        | \#[^\n]*+ | \\. | [^'"\#\\()\[\]{}\n]++ | .""",
    re.VERBOSE | re.DOTALL,
)
_DEPTHS = dict.fromkeys("([{", 1) | dict.fromkeys(")]}", -1)


class _Cell(Struct):
    cell_type: str
    source: str | list[str] | None = None
    input: str | list[str] | None = None  # Notebook format 3 uses this in place of `source`.


class _Worksheet(Struct):
    cells: list[_Cell]


class _Notebook(Struct):
    cells: list[_Cell] | None = None
    worksheets: list[_Worksheet] | None = None  # Notebook format 3 keeps its cells here.


def looks_like_notebook(text: str) -> bool:
    return text.lstrip().startswith("{") and '"cell_type"' in text


def _end_of_statement(code: str, position: int) -> int:
    depth = 0
    for piece in _PIECE.finditer(code, position):
        depth += _DEPTHS.get(piece[0], 0)
        if piece[0] == "\n" and depth <= 0:
            return piece.end()
    return len(code)


def _without_magics(code: str) -> str:
    """Removes IPython's syntax and keeps the line numbers. `%` and `!` inside a string or brackets are left alone."""
    pieces, position = [], 0
    while position < len(code):
        if timed := _TIMED_STATEMENT.match(code, position):
            end = _end_of_statement(code, timed.end())
            pieces.append(timed[1] + code[timed.end() : end])
        elif magic := _NOT_PYTHON.match(code, position):
            end = magic.end()
            pieces.append((f"{magic[1]}pass" if magic[1] else "") + "\n" * magic[0].count("\n"))
        elif future := _FUTURE_IMPORT.match(code, position):  # A module allows this import only at the top.
            end = future.end()
            pieces.append("\n" * future[0].count("\n"))
        else:
            end = _end_of_statement(code, position)
            pieces.append(code[position:end])
        position = end
    return "".join(pieces)


def _python_in(cell: _Cell) -> str:
    code = "".join(cell.source or cell.input or "").encode(errors="replace").decode()
    code = code.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n") + "\n"
    magic = _CELL_MAGIC.match(code)
    if magic and not (_module_written_by(code) or magic[1] in (*_RUN_PYTHON, *_RUN_ELSEWHERE)):
        return ""
    return textwrap.dedent(code)


def _module_written_by(code: str) -> str:
    magic = _CELL_MAGIC.match(code)
    file = re.search(r"([\w-]++)\.py['\"]?\s*$", magic[2][-300:]) if magic and magic[1] in _WRITE_A_FILE else None
    return file[1] if file else ""


def _in_order(codes: Mapping[int, str]) -> Iterator[Cell]:
    """Yields first the cells that Jupyter runs elsewhere or only saves, so that they never override the others."""
    imported = {name for code in codes.values() for name in _IMPORTED.findall(code)}
    in_place = []
    for number, code in codes.items():
        magic, written = _CELL_MAGIC.match(code), _module_written_by(code)
        if written in imported:
            in_place.append(Cell(number, _without_magics(code) + _AS_A_MODULE.format(name=written)))
        elif magic and magic[1] not in _RUN_PYTHON:
            yield Cell(number, _without_magics(code))
        else:
            in_place.append(Cell(number, _without_magics(code)))
    yield from in_place


def _read_cells(name: str, text: str) -> list[_Cell]:
    try:
        notebook = msgspec.convert(json.loads(text, strict=False), _Notebook)
    except json.JSONDecodeError as error:
        cause = f"its JSON breaks at line {error.lineno} ({error.msg})" if text.strip() else "the file is empty"
        raise Unusable(f"{name} is not a whole notebook: {cause}. {_SAVE_AGAIN}") from error
    except (ValueError, RecursionError) as error:
        raise Unusable(f"{name} is not laid out as a notebook: {error}. {_SAVE_AGAIN}") from error
    return notebook.cells or [cell for sheet in notebook.worksheets or () for cell in sheet.cells]


def notebook_text(name: str, text: str) -> str:
    """Returns the notebook's code cells as one module. Nothing is parsed yet, so some cells may be broken."""
    numbered = enumerate(_read_cells(name, text), 1)
    codes = {number: _python_in(cell) for number, cell in numbered if cell.cell_type.strip().lower() == "code"}
    if not any(map(str.strip, codes.values())):
        raise Unusable(f"{name} is a notebook with no code in its cells. {_SAVE_AGAIN}")
    futures = (line for code in codes.values() for line in _FUTURE_IMPORT.findall(code))
    return module_text(
        _in_order(codes),
        defers_annotations=any("annotations" in line for line in futures),
    )


def without_broken_cells(text: str, admit: Callable[[str], str]) -> str:
    """Leaves out the cells that do not parse. `admit` screens each cell's code before it is parsed."""

    def checked(cell: Cell) -> Cell:
        try:
            parse(admit(cell.code))
        except SyntaxError as error:
            return cell.left_out(explain_syntax_error(error, cell.code))
        return cell

    return module_text(map(checked, cells_in(text)), defers_annotations=text.startswith("from __future__"))
