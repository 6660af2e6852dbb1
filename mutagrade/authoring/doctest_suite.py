"""Writes a teacher's doctests as a pytest file, so that it is the teacher's copy that runs on each solution."""

import ast
import re
import textwrap
from collections.abc import Iterator, Mapping

from ..source.doctests import PROMPT, examples_in
from ..source.names import bound_in_scope, bound_names, in_scope
from ..source.syntax import parse

_HEADING = '''"""The doctests of {source}, one test for each docstring."""

import doctest

import pytest


def check(text):
    examples = doctest.DocTestParser().get_doctest(text, {{"__name__": "__main__"}}, "examples", None, 0)
    try:
        doctest.DebugRunner(verbose=False, optionflags={flags}).run(examples)
    except doctest.UnexpectedException as failure:
        raise failure.exc_info[1] from None
    except doctest.DocTestFailure as failure:
        wanted, got = failure.example.want or "nothing\\n", failure.got or "nothing"
        pytest.fail(f">>> {{failure.example.source}}Expected: {{wanted}}Got: {{got}}")
'''


def _imports_for(docstring: str, module: str, reference: str) -> Iterator[str]:
    """Yields the imports that give the examples the names that they take from their module."""
    examples = [statement for source in examples_in(docstring) for statement in parse(source).body]
    used = {node.id for each in examples for node in ast.walk(each) if isinstance(node, ast.Name)}
    body, own = parse(reference).body, set[str]()
    for node in (each for each in in_scope(body[::-1]) if isinstance(each, ast.Import | ast.ImportFrom)):
        names = {name.partition(".")[0] for name in bound_in_scope([node])}
        if getattr(node, "level", 0):  # Only the module itself can resolve a relative import.
            own |= names
        elif names & used or "*" in names:
            yield ast.unparse(node)
    if taken := sorted(used & (own | bound_names(body).keys())):
        yield f"from {module} import {', '.join(taken)}"


def with_imports(docstring: str, module: str, reference: str) -> str:
    return "".join(f"{PROMPT}{line}\n" for line in _imports_for(docstring, module, reference)) + f"\n{docstring}"


def _literal(text: str) -> str:
    block = textwrap.indent(f"\n{text.strip()}\n", "    ") + "    "
    quotes = next((each for each in ('"""', "'''") if each not in text), "")
    return f"r{quotes}{block}{quotes}" if quotes and text.replace("\n", "").isprintable() else repr(text)


def doctest_suite(source: str, doctests: Mapping[str, str], flags: tuple[str, ...]) -> str:
    """`doctests` has texts that import all that they use, by name. `flags` are names from the doctest module."""
    pieces, taken = [_HEADING.format(source=source, flags=" | ".join(f"doctest.{each}" for each in flags))], set[str]()
    for name, text in doctests.items():
        test = "test_" + re.sub(r"\W", "_", name.removeprefix("test_"))
        test += f"_{len(taken)}" * (test in taken)
        taken.add(test)
        pieces.append(f"def {test}():\n    check({_literal(text)})\n")
    return "\n\n".join(pieces)
