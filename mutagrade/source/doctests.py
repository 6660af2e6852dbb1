"""The doctests that a module holds, read without running it."""

import ast
from collections.abc import Iterator
from contextlib import suppress

from .names import Function
from .syntax import try_parse

PROMPT = ">>> "


def examples_in(text: str) -> list[str]:
    """Returns the source of each example that is Python."""
    if PROMPT in text:
        from doctest import DocTestParser  # It loads pdb and unittest.

        with suppress(ValueError):  # The examples are badly indented.
            return [each.source for each in DocTestParser().get_examples(text) if try_parse(each.source)]
    return []


def _docstrings(node: ast.Module | ast.ClassDef | Function, name: str) -> Iterator[tuple[str, str]]:
    yield name, ast.get_docstring(node) or ""
    for each in () if isinstance(node, Function) else node.body:
        if isinstance(each, ast.ClassDef | Function):
            yield from _docstrings(each, f"{name}.{each.name}".removeprefix("."))


def doctests_of(tree: ast.Module) -> dict[str, str]:
    """Returns each docstring that has examples, by a name such as `Stack.pop`. The module's own has the name ""."""
    return {name: text for name, text in _docstrings(tree, "") if PROMPT in text}


def example_trees(tree: ast.Module) -> Iterator[ast.Module]:
    """Yields the examples of each string in the module as code."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from filter(None, [try_parse("".join(examples_in(node.value)))] if PROMPT in node.value else ())
