"""The lines of a module's statements and functions.

A project's source may be newer than our Python, so its own interpreter runs this file as a script. It therefore imports
only the standard library, and works on Python 3.10.
"""

import ast
import json
import sys
import warnings
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

_Function = ast.FunctionDef | ast.AsyncFunctionDef


class Statement(NamedTuple):
    first: int
    last: int
    body: int  # This is the line of its first inner statement, or else the line after it.
    is_function: bool


class Definition(NamedTuple):
    """A top-level function or a method."""

    owner: str  # This is the name of its class, or empty for a function.
    name: str
    first: int  # The decorators count as part of the definition.
    last: int
    body: int


def statements_in(node: ast.AST) -> Iterator[ast.AST]:
    """Walks the tree as `ast.walk` does, but far more quickly, as it enters no expression."""
    pending = deque([node])
    while pending:
        node = pending.popleft()
        yield node
        for field in ("body", "handlers", "orelse", "finalbody", "cases"):
            pending += getattr(node, field, ())


def _last_line(node: ast.stmt) -> int:
    return node.end_lineno or node.lineno


def _body_line(node: ast.stmt) -> int:
    if isinstance(node, ast.Match):
        return node.cases[0].body[0].lineno
    body: list[ast.stmt] = getattr(node, "body", [])
    return body[0].lineno if body else _last_line(node) + 1


def statements_of(tree: ast.Module) -> list[Statement]:
    """Returns the statements, outer before inner, without the docstrings of functions and classes."""
    nodes = [node for node in statements_in(tree) if isinstance(node, ast.stmt)]
    described = [node for node in nodes if isinstance(node, _Function | ast.ClassDef)]
    docstrings = {node.body[0] for node in described if ast.get_docstring(node, clean=False) is not None}
    return [
        Statement(node.lineno, _last_line(node), _body_line(node), isinstance(node, _Function))
        for node in nodes
        if node not in docstrings
    ]


def definitions_of(tree: ast.Module) -> list[Definition]:
    definitions = []
    for statement in tree.body:
        owner, members = (statement.name, statement.body) if isinstance(statement, ast.ClassDef) else ("", [statement])
        for node in members:
            if isinstance(node, _Function):
                first = min(each.lineno for each in (node, *node.decorator_list))
                definitions.append(Definition(owner, node.name, first, _last_line(node), _body_line(node)))
    return definitions


def _main() -> None:
    """Reads a JSON list of texts, and prints the statements and definitions of each, or why it does not parse."""
    warnings.simplefilter("ignore")
    outlines: list[object] = []
    for text in json.load(sys.stdin):
        try:
            tree = ast.parse(text)
            outlines.append([statements_of(tree), definitions_of(tree)])
        except SyntaxError as error:
            outlines.append(f"line {error.lineno}: syntax error: {error.msg}")
        except (ValueError, RecursionError, MemoryError) as error:
            outlines.append(str(error) or "the code is nested too deeply")
    json.dump(outlines, sys.stdout)


if __name__ == "__main__":
    _main()
