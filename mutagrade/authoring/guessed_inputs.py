"""Guesses a `strategies/inputs.py` from a reference's type hints and doctests."""

import ast
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from ..counterexample.calls.leads import DICTS, LISTS, UnknownHint, parts_of, required_hints
from ..counterexample.calls.starter import inputs_file, strategy_like
from ..exercise.folder import GUESSED
from ..source.doctests import doctests_of, examples_in
from ..source.syntax import parse


class Width(NamedTuple):
    least: int
    most: int
    fewest_items: int


# If the reference hangs or trips up on inputs of one width, the next is tried.
_WIDTHS = (Width(-20, 20, 0), Width(0, 12, 0), Width(-20, 20, 1), Width(1, 12, 1))


def _strategy(hint: ast.expr, width: Width) -> str:
    kind, inner = parts_of(hint)
    sizes = f"min_size={width.fewest_items}, max_size=6".removeprefix("min_size=0, ")
    scalars = {
        "int": f"st.integers({width.least}, {width.most})",
        "float": f"st.integers({4 * width.least}, {4 * width.most}).map(lambda n: n / 4)",
        "bool": "st.booleans()",
        "str": f'st.text("abcA 1", {sizes})',
        "bytes": f"st.binary({sizes})",
        "none": "st.none()",
    }
    if kind in scalars:
        return scalars[kind]
    if kind == "literal" and inner:
        return f"st.sampled_from([{', '.join(map(ast.unparse, inner))}])"
    parts = [_strategy(each, width) for each in inner if ast.unparse(each) != "..."] or [scalars["int"]]
    if kind in ("union", "optional") and inner:
        return f"st.one_of({', '.join([*parts, *['st.none()'] * (kind == 'optional')])})"
    if kind == "tuple" and len(parts) == len(inner):
        return f"st.tuples({', '.join(parts)})"
    if kind in DICTS:
        return f"st.dictionaries({parts[0]}, {parts[-1]}, {sizes})"
    if kind in (*LISTS, "tuple", "set", "frozenset"):
        return f"st.lists({parts[0]}, {sizes})" + ("" if kind in LISTS else f".map({kind})")
    raise UnknownHint


def _from_hints(function: ast.FunctionDef) -> Iterator[str]:
    with suppress(UnknownHint):
        hints = required_hints(function)
        for width in _WIDTHS:
            yield f"st.tuples({', '.join(_strategy(hint, width) for hint in hints)})"


def guesses_for(reference: str) -> dict[str, list[str]]:
    """Returns strategies for each public function, the widest first. Each also gives the calls of its doctests."""
    tree, guesses = parse(reference), {}
    lines = [line for docstring in doctests_of(tree).values() for line in examples_in(docstring)]
    for function in (each for each in tree.body if isinstance(each, ast.FunctionDef) and each.name[0] != "_"):
        similar, exact = (strategy_like(function.name, lines, exactly=each) for each in (False, True))
        general = dict.fromkeys(filter(None, [*_from_hints(function), similar]))
        guesses[function.name] = [" | ".join(filter(None, (exact, each))) for each in general] + [exact] * bool(exact)
    return guesses


def text_of(guesses: Mapping[str, list[str]], as_comments: Mapping[str, list[str]] = {}) -> str:
    """Returns the file, with the first strategy of each function."""
    entries = {name: next(iter(strategies), "") for name, strategies in guesses.items()}
    entries |= {f"# {name}": strategies[0] for name, strategies in as_comments.items()}
    return f"{GUESSED}\n{inputs_file(entries, 'Give a strategy for each parameter.')}"
