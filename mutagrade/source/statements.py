"""Which lines have to run for an edit to take effect."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from .code import Edit
from .outline import TOP_LEVEL, Definition, Statement, definitions_of, statements_of
from .syntax import parse

# Taking one of these out changes how the whole function is compiled.
_COMPILED_IN = re.compile(r"\byield\b|:=")


class Site(NamedTuple):
    """The lines of a unit's reference, one of which must run for an edit to take effect."""

    lines: range
    # An edit to a function's heading or docstring usually has no effect unless these lines, its body, run too.
    # For a constant, they are the lines of the file's functions that name it.
    uses: Sequence[int] = ()
    is_global: bool = False  # The edit is outside any function or script, so its line runs on import.


class Outline:
    """The statements and functions of one module, by line."""

    def __init__(self, statements: Sequence[Statement], definitions: Sequence[Definition]) -> None:
        self._definitions = {line: each for each in definitions for line in range(each.first, each.last + 1)}
        self._around: dict[int, list[Statement]] = {}  # The innermost statement comes last.
        for statement in statements:
            for line in range(statement.first, statement.last + 1):
                self._around.setdefault(line, []).append(statement)

    def definition_at(self, line: int) -> Definition | None:
        return self._definitions.get(line)

    def is_in_a_body(self, line: int) -> bool:
        """Returns whether the line belongs to a statement inside a function."""
        return line in self._definitions and not self._around[line][-1].is_function

    def _mentions(self, edit: Edit) -> tuple[int, ...]:
        word = re.compile(rf"\b{re.escape(edit.function.rpartition('.')[2])}\b")
        lines = enumerate(edit.unit.reference.split("\n"), 1)
        return tuple(number for number, line in lines if number in self._definitions and word.search(line))

    def site_of(self, edit: Edit) -> Site:
        if edit.function in ("", TOP_LEVEL) or edit.reference_line in self._definitions:
            return self._site_in_statement(edit)
        return Site(edit.reference_lines, self._mentions(edit), is_global=True)

    def _site_in_statement(self, edit: Edit) -> Site:
        replaced, lines = edit.unit.reference[edit.start : edit.end], edit.reference_lines
        first, last = lines[0], lines[-1]
        around = [each for each in self._around.get(first, ()) if last <= each.last]
        if not around:
            return Site(lines)
        statement, definition = around[-1], self.definition_at(first)
        if definition and _COMPILED_IN.search(replaced):
            return Site(range(definition.body, definition.last + 1))
        if statement.is_function:
            return Site(range(statement.first, statement.first + 1), range(statement.body, statement.last + 1))
        if last >= statement.body:  # The edit is on a later clause, such as `case` or `except`.
            return Site(range(statement.first if last > first else first, last + 1))
        return Site(range(statement.first, statement.body))


@lru_cache(maxsize=32)
def outline_of(text: str) -> Outline:
    tree = parse(text)
    return Outline(statements_of(tree), definitions_of(tree))


def lines_that_run(edit: Edit) -> Sequence[int]:
    site = outline_of(edit.unit.reference).site_of(edit)
    return site.uses or site.lines
