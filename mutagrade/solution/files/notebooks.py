"""Reads the code cells of a Jupyter notebook as a Python module."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING

from ...source.cells import Cell, cells_in, module_text
from ...source.syntax import explain_syntax_error, parse_afresh
from ...text import describe, one_line
from .limits import Unusable

if TYPE_CHECKING:
    from .magics import PlainCell

_SAVE_AGAIN = "Save it again from Jupyter, or hand in a .py file."
_AS_A_MODULE = '__import__("sys").modules.setdefault({name!r}, __import__("types").SimpleNamespace(**locals()))\n'
_IMPORTED = re.compile(r"^[ \t]*+(?:from|import) ++(\w+)", re.MULTILINE)


def looks_like_notebook(text: str) -> bool:
    return text.lstrip().startswith("{") and '"cell_type"' in text


def _code_cells(name: str, text: str) -> dict[int, str]:
    from nbformat import convert, from_dict  # It is slow to load. Its `reads` would also validate every output.

    try:
        saved = {"nbformat": 4, "metadata": {}} | json.loads(text, strict=False)
        cells = convert(from_dict(saved), 4).cells  # type: ignore[no-untyped-call]
        return {
            number: "".join(cell.get("source") or "")
            for number, cell in enumerate(cells, 1)
            if cell.cell_type == "code"
        }
    except json.JSONDecodeError as error:
        cause = f"its JSON breaks at line {error.lineno} ({error.msg})" if text.strip() else "the file is empty"
        raise Unusable(f"{name} is not a whole notebook: {cause}. {_SAVE_AGAIN}") from error
    except Exception as error:  # nbformat passes on whatever an odd layout raises.
        cause = one_line(describe(error), 120)
        raise Unusable(f"{name} is not laid out as a notebook ({cause}). {_SAVE_AGAIN}") from error


def notebook_text(name: str, text: str) -> str:
    """Returns the notebook's code cells as one text. Nothing is parsed yet, so it may not be Python."""
    codes = _code_cells(name, text)
    if not any(map(str.strip, codes.values())):
        raise Unusable(f"{name} is a notebook with no code in its cells. {_SAVE_AGAIN}")
    plain = (re.sub(r"\r\n?", "\n", code).encode(errors="replace").decode() for code in codes.values())
    cells = map(Cell, codes, (code.removesuffix("\n") + "\n" for code in plain))
    return module_text(cells, defers_annotations=False)


def _in_order(cells: Mapping[Cell, "PlainCell"]) -> Iterator[Cell]:
    """Yields first the cells that Jupyter runs elsewhere or only saves, so that they never override the others."""
    from .magics import RUN_IN_PLACE

    imported = {name for cell in cells for name in _IMPORTED.findall(cell.code)}
    in_place = []
    for cell, plain in cells.items():
        if plain.written in imported:
            in_place.append(cell._replace(code=cell.code + _AS_A_MODULE.format(name=plain.written)))
        elif plain.magic and plain.magic not in RUN_IN_PLACE:
            yield cell
        else:
            in_place.append(cell)
    yield from in_place


def as_python(name: str, text: str, admit: Callable[[str], str]) -> str:
    """Returns a module without IPython's syntax or the cells that do not parse. `admit` screens each cell's code."""
    from .magics import CellReader, PlainCell  # IPython is slow to load.

    reader, cells = CellReader(name, admit), {}
    for cell in cells_in(text):
        try:
            plain = PlainCell(cell.code) if cell.problem else reader.read(cell.code)
            parse_afresh(admit(plain.code), may_await=True)
            cells[cell._replace(code=plain.code)] = plain
        except SyntaxError as error:
            cells[cell.left_out(explain_syntax_error(error, cell.code))] = PlainCell("")
    defers_annotations = text.startswith("from __future__") or any(each.defers_annotations for each in cells.values())
    return module_text(_in_order(cells), defers_annotations=defers_annotations)
