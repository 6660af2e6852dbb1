"""The file that a learner starts from: a marked reference emptied, or a contract filled in."""

import ast
import re
from collections.abc import Callable
from typing import NamedTuple

from ..errors import ExerciseError
from .syntax import parse, split_lines, try_parse

_MARKER = re.compile(r"(\s*)#\s*SOLUTION-(BEGIN|END)\b[ \t]*(\S*).*")


class Marked(NamedTuple):
    """A reference's lines without the markers, and its regions as (owner, indent, start, stop)."""

    lines: list[str]
    regions: list[tuple[str, str, int, int]]
    marker_lines: list[int]

    @property
    def clean(self) -> str:
        return "".join(self.lines)

    def own_lines(self, owner: str, inherited: str) -> frozenset[int] | None:
        """The lines of the regions of `owner`. A marker with no id may also wrap code that it `inherited`."""
        own = [
            range(start + 1, stop + 1)
            for name, _, start, stop in self.regions
            if name == owner and "".join(self.lines[max(start - 1, 0) : stop]) not in inherited
        ]
        return frozenset(line for lines in own for line in lines) if own else None

    def stub(self, empties: Callable[[str], bool] = lambda owner: True) -> str:
        lines = list(self.lines)
        for owner, indent, start, stop in reversed(self.regions):
            if empties(owner):
                lines[start:stop] = [f'{indent}raise NotImplementedError("{owner}")\n']
        return "".join(lines)


def read_markers(text: str, default_owner: str, filename: str) -> Marked:
    marked = Marked([], [], [])
    opened: tuple[str, str, int] | None = None
    for number, line in enumerate(split_lines(text), 1):
        marker = _MARKER.fullmatch(line.rstrip())
        if marker is None:
            marked.lines.append(line)
            continue
        marked.marker_lines.append(number)
        if marker[2] == "BEGIN" and opened is None:
            opened = (marker[3] or default_owner, marker[1], len(marked.lines))
        elif marker[2] == "END" and opened is not None:
            marked.regions.append((*opened, len(marked.lines)))
            opened = None
        else:
            raise ExerciseError(f"{filename}, line {number}: SOLUTION-{marker[2]} is out of turn. Pair the markers.")
    if opened is not None:
        raise ExerciseError(f"{filename}: a SOLUTION-BEGIN has no SOLUTION-END. Add one.")
    return marked


def _is_docstring_or_ellipsis(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def stub_from_contract(contract: str, exercise_id: str) -> str:
    """The contract with every function's body raising NotImplementedError."""
    tree = parse(contract)
    lines = contract.split("\n")
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    for function in sorted(functions, key=lambda node: -node.lineno):
        last = function.body[-1]
        end = last.end_lineno or last.lineno
        if isinstance(last, ast.Pass) or ast.unparse(last) == "...":
            lines[end - 1] = lines[end - 1].encode()[: last.col_offset].decode().rstrip()
        raising = f'{" " * function.col_offset}    raise NotImplementedError("{exercise_id}")'
        lines[end - 1 : end] = [*filter(None, lines[end - 1 : end]), raising]
    for node in sorted(tree.body, key=lambda node: -node.lineno):
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            first = re.compile(rf"(async def|def|class) {node.name}\b")
            at = next(index for index, line in enumerate(lines) if first.match(line))
            if at > 1 and not lines[at - 1] and lines[at - 2]:
                lines.insert(at, "")  # a .pyi has one blank line where a .py has two
    # A .pyi may name a class before it is defined; a module may not.
    if any(isinstance(node, ast.ClassDef) for node in tree.body) and "from __future__" not in contract:
        at = (tree.body[0].end_lineno or 0) if ast.get_docstring(tree) else 0
        lines[at:at] = ["", "from __future__ import annotations"] if at else ["from __future__ import annotations", ""]
    return "\n".join(lines)


def _skeleton(text: str) -> str | None:
    """The code of `text`, without comments, docstrings, layout or the text of NotImplementedError."""
    tree = try_parse(text)
    if tree is None:
        return None
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            node.body = [statement for statement in node.body if not _is_docstring_or_ellipsis(statement)]
        elif isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
            node.exc = node.exc.func
    try:
        return ast.dump(tree)
    except (RecursionError, ValueError):  # too deep, or an integer too long to print
        return None


def is_untouched(text: str, stubs: tuple[str, ...]) -> bool:
    return "NotImplementedError" in text and _skeleton(text) in {_skeleton(stub) or "" for stub in stubs}
