"""Which lines have to run for an edit to take effect."""

import ast
import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from .code import Edit, Unit
from .syntax import parse, statements_in

Function = ast.FunctionDef | ast.AsyncFunctionDef

# Taking one of these out changes how the whole function is compiled.
_COMPILED_IN = re.compile(r"\byield\b|:=")


class Definition(NamedTuple):
    """A top-level function or a method."""

    owner: str  # its class, if any
    name: str
    lines: range  # with its decorators
    body: range


def _end(node: ast.stmt) -> int:
    return node.end_lineno or node.lineno


def _definition(owner: str, node: Function) -> Definition:
    first = min(each.lineno for each in (node, *node.decorator_list))
    return Definition(owner, node.name, range(first, _end(node) + 1), range(node.body[0].lineno, _end(node) + 1))


class Outline:
    """The statements of one module, by line."""

    def __init__(self, text: str) -> None:
        tree = self.tree = parse(text)
        self.definitions: list[Definition] = []
        for node in tree.body:
            members = node.body if isinstance(node, ast.ClassDef) else [node]
            owner = node.name if isinstance(node, ast.ClassDef) else ""
            self.definitions += [_definition(owner, each) for each in members if isinstance(each, Function)]
        self._definitions = {line: each for each in self.definitions for line in each.lines}
        self._around: dict[int, list[ast.stmt]] = {}  # the innermost last
        for statement in statements_in(tree):
            if isinstance(statement, ast.stmt):
                for line in range(statement.lineno, _end(statement) + 1):
                    self._around.setdefault(line, []).append(statement)

    def definition_at(self, line: int) -> Definition | None:
        return self._definitions.get(line)

    def names_outside_functions(self) -> set[str]:
        """Such as those in a table of handlers."""
        statements = [
            each for node in self.tree.body for each in (node.body if isinstance(node, ast.ClassDef) else [node])
        ]
        nodes = (node for each in statements if not isinstance(each, Function) for node in ast.walk(each))
        return {
            node.id if isinstance(node, ast.Name) else node.attr
            for node in nodes
            if isinstance(node, ast.Name | ast.Attribute)
        }

    def statement_over(self, first: int, last: int) -> ast.stmt | None:
        """The innermost one that holds these lines. A docstring is part of the `def` that it belongs to."""
        around = [each for each in self._around.get(first, ()) if last <= _end(each)]
        if len(around) > 1 and isinstance(around[-2], Function | ast.ClassDef) and around[-2].body[0] is around[-1]:
            return around[-2] if ast.get_docstring(around[-2]) is not None else around[-1]
        return around[-1] if around else None


outline_of = lru_cache(maxsize=32)(Outline)


class Site(NamedTuple):
    """The lines of a unit's `reference` of which one must run for an edit to matter."""

    lines: range
    starts: range  # the same, where only the first line of each statement counts
    function: Function | None = None  # the one that `lines` define

    @property
    def uses(self) -> range:
        """That function's body, without which a changed default usually does nothing."""
        return _definition("", self.function).body if self.function else range(0)


def site_of(edit: Edit) -> Site:
    outline, replaced = outline_of(edit.unit.reference), edit.unit.reference[edit.start : edit.end]
    first = edit.reference_line
    last = first + replaced.count("\n", 0, -1)
    statement, definition = outline.statement_over(first, last), outline.definition_at(first)
    if statement is None:
        return Site(range(first, last + 1), range(first, last + 1))
    if definition and _COMPILED_IN.search(replaced):
        return Site(definition.body, definition.body)
    start = range(statement.lineno, statement.lineno + 1)
    inner_starts = [node.lineno for node in statements_in(statement) if isinstance(node, ast.stmt)][1:]
    body_start = min(inner_starts, default=_end(statement) + 1)
    if isinstance(statement, Function):
        return Site(start, start, statement)
    if last >= body_start:  # on a later clause, such as `case` or `except`
        return Site(range(statement.lineno if last > first else first, last + 1), start)
    return Site(range(statement.lineno, body_start), start)


def lines_that_run(edit: Edit) -> range:
    site = site_of(edit)
    return site.uses or site.lines


def places_in(unit: Unit) -> int:
    """A place numbers a line among those of all the units."""
    return unit.reference.count("\n") + 1


def first_places(units: Sequence[Unit]) -> list[int]:
    """The place of each unit's line 0."""
    return [0, *accumulate(map(places_in, units))][:-1]
