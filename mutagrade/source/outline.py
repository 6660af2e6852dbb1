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
from typing import Literal, NamedTuple

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")

TOP_LEVEL = "top_level"  # A script's own statements are mutated under this name, as if they were a function.
Script = Literal["", "program", "variables"]  # This says what a file's top-level statements give, if it is a script.


class Statement(NamedTuple):
    first: int
    last: int
    body: int  # This is the line of its first inner statement, or else the line after it.
    is_function: bool


class Definition(NamedTuple):
    """A function or a method that is not inside another function."""

    owner: str  # This is the name of its innermost class, or empty for a function.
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
        for field in _BLOCKS:
            pending += getattr(node, field, ())


def _first_line(node: ast.stmt) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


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
        Statement(_first_line(node), _last_line(node), _body_line(node), isinstance(node, _Function))
        for node in nodes
        if node not in docstrings
    ]


def definitions_of(tree: ast.Module) -> list[Definition]:
    definitions = []
    pending: list[tuple[ast.AST, str]] = [(tree, "")]
    while pending:
        node, owner = pending.pop()
        if isinstance(node, _Function):
            definitions.append(Definition(owner, node.name, _first_line(node), _last_line(node), _body_line(node)))
        else:
            owner = node.name if isinstance(node, ast.ClassDef) else owner
            pending += [(inner, owner) for field in _BLOCKS for inner in getattr(node, field, ())]
    return definitions


def _main() -> None:
    """Reads a JSON text from each line, and prints its statements and definitions, or why it does not parse."""
    warnings.simplefilter("ignore")
    for line in sys.stdin:
        outline: object
        try:
            tree = ast.parse(json.loads(line))
            outline = [statements_of(tree), definitions_of(tree)]
        except SyntaxError as error:
            outline = f"line {error.lineno}: syntax error: {error.msg}"
        except (ValueError, RecursionError, MemoryError) as error:
            outline = str(error) or "the code is nested too deeply"
        print("outline", json.dumps(outline))


if __name__ == "__main__":
    _main()
