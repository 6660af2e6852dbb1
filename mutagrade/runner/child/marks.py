"""Which marked statements of an exercise's reference each case or test runs."""

import ast
import builtins
from typing import Any

from ..protocol import Reached

MARKS = "__mutagrade_marks__"  # the built-in name that marked code uses

_Function = ast.FunctionDef | ast.AsyncFunctionDef


def _mark(place: int, at: ast.stmt) -> ast.stmt:
    where: Any = {"lineno": at.lineno, "col_offset": at.col_offset}
    target = ast.Subscript(ast.Name(MARKS, ast.Load(), **where), ast.Constant(place, **where), ast.Store(), **where)
    return ast.Assign([target], ast.Constant(1, **where), **where)


def add_marks(node: ast.AST, first_place: int, is_in_function: bool = False) -> None:
    """Before each `def`, and each statement inside one. That costs a tenth of what a tracer would."""
    is_in_function |= isinstance(node, _Function)
    has_docstring = isinstance(node, _Function | ast.ClassDef) and ast.get_docstring(node, clean=False) is not None
    for field in ("body", "handlers", "orelse", "finalbody", "cases"):
        marked: list[ast.stmt] = []
        for each in getattr(node, field, ()):
            is_docstring = has_docstring and not marked
            if isinstance(each, _Function) or (is_in_function and isinstance(each, ast.stmt) and not is_docstring):
                marked.append(_mark(first_place + each.lineno, each))
            marked.append(each)
            add_marks(each, first_place, is_in_function)
        if marked:
            setattr(node, field, marked)


class Marks:
    """Made before the marked code is imported."""

    def __init__(self) -> None:
        self._marks: dict[int, int] = {}
        self._on_import: frozenset[int] = frozenset()
        self._by_cases: dict[frozenset[int], list[int]] = {}
        setattr(builtins, MARKS, self._marks)

    def _take(self) -> frozenset[int]:
        places = frozenset(self._marks)
        self._marks.clear()
        return places

    def credit_import(self) -> None:
        self._on_import = self._take()

    def credit(self, position: int) -> None:
        self._by_cases.setdefault(self._take(), []).append(position)

    def reached(self) -> Reached:
        return Reached(self._on_import, list(self._by_cases.items()))
