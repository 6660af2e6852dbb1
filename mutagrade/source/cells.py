"""A notebook as one module. Comments in its text say where each cell begins, so that feedback can point there."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from typing import NamedTuple

_SIGN = "# mutagrade: "
_TITLE = f"{_SIGN}notebook\n"
_HEADING = re.compile(rf"^{_SIGN}cell (\d+)(?: is left out, (.*))?\n", re.MULTILINE)
_LINE = re.compile(r"^line (\d+)")


class Cell(NamedTuple):
    number: int  # It counts all the notebook's cells, from 1.
    code: str  # The code is whole lines, and is commented out if there is a problem.
    problem: str = ""  # This says why the cell is left out.

    def left_out(self, problem: str) -> "Cell":
        return Cell(self.number, re.sub(r"^(?=.)", "# ", self.code.replace("\0", ""), flags=re.MULTILINE), problem)


def module_text(cells: Iterable[Cell], *, defers_annotations: bool) -> str:
    pieces = ["from __future__ import annotations  " if defers_annotations else "", _TITLE]
    for number, code, problem in cells:
        remark = f" is left out, {' '.join(problem.split())}" if problem else ""
        pieces += [f"{_SIGN}cell {number}{remark}\n", code.replace(_SIGN, "# mutagrade:\t")]
    return "".join(pieces)


def is_notebook(text: str) -> bool:
    return text[: text.find("\n") + 1].endswith(_TITLE)


def cells_in(text: str) -> Iterator[Cell]:
    """Yields the cells of a notebook's text, and nothing for a plain module."""
    if is_notebook(text):
        _, *parts = _HEADING.split(text)
        for number, problem, code in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            yield Cell(int(number), code, problem or "")


def line_name(text: str, line: int) -> str:
    """Returns `line 12`, or `cell 3, line 2` if the text is a notebook."""
    above = text.split("\n")[: line - 1] if is_notebook(text) else []
    for distance, each in enumerate(reversed(above), 1):
        if heading := _HEADING.match(each + "\n"):
            return f"cell {heading[1]}, line {distance}"
    return f"line {line}"


def with_line_named(message: str, text: str) -> str:
    """Rewrites a leading `line N` in the message as a cell and a line, if `text` is a notebook."""
    return _LINE.sub(lambda match: line_name(text, int(match[1])), message)


def place_of(text: str, filename: str, line: int) -> str:
    """Returns `file.py:12`, or the cell and the line if the text is a notebook."""
    return line_name(text, line) if is_notebook(text) else f"{PurePath(filename).name}:{line}"


def as_notebook(text: str) -> str:
    """Returns the JSON of a notebook with the module's code, for tests that read one."""
    codes = [cell.code for cell in cells_in(text)] or [text]
    empty: dict[str, object] = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    cells = [empty | {"source": code.splitlines(keepends=True)} for code in codes]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1)
