"""Which lines have to run for an edit to take effect."""

import ast

from .code import Edit
from .syntax import parse


def _end(node: ast.stmt) -> int:
    return node.end_lineno or node.lineno


def lines_that_run(edit: Edit) -> range:
    """The innermost statement around the edit, without any body, numbered as in the unit's `reference`."""
    line = edit.reference_line
    statements = [node for node in ast.walk(parse(edit.unit.reference)) if isinstance(node, ast.stmt)]
    around = [node for node in statements if node.lineno <= line <= _end(node)]
    if not around:
        return range(line, line + 1)
    innermost = around[-1]  # a walk goes breadth first
    if isinstance(innermost, ast.FunctionDef | ast.AsyncFunctionDef):
        # A default value is computed on import, but matters only in a call.
        return range(innermost.body[0].lineno, _end(innermost) + 1)
    inner_starts = [node.lineno for node in ast.walk(innermost) if isinstance(node, ast.stmt) and node is not innermost]
    if line > min(inner_starts, default=line):  # on a later clause, such as `case` or `except`
        return range(line, line + 1)
    return range(innermost.lineno, max(line + 1, min(inner_starts, default=_end(innermost) + 1)))
