"""Small calls of a function, made up from its type hints."""

import ast
from random import Random
from typing import Any

from .source import Writer

_SCALARS: dict[str, list[Any]] = {
    "int": [0, 1, 2, 3, 4, 5, 10, -1, -2],
    "float": [0.0, 1.0, 2.0, 0.5, -1.0, -2.5, 10.0],
    "bool": [False, True],
    "bytes": [b"", b"a", b"ab", b"aa"],
    "none": [None],
}
_LISTS = ("list", "sequence", "iterable", "collection", "mutablesequence")
_DICTS = ("dict", "mapping", "mutablemapping")
_LETTERS = "aabbcA 1"
_LONGEST = 5
_VALUES = 4
_ANY = ast.Name("int")


class _UnknownHint(Exception):
    pass


_UNUSABLE = (_UnknownHint, TypeError, ValueError)  # the last two for a set of lists, or a Literal of names


def _parts(hint: ast.expr) -> tuple[str, list[ast.expr]]:
    """`dict[str, int]` gives "dict" and the two hints."""
    match hint:
        case ast.Constant(value=str(text)):
            try:
                return _parts(ast.parse(text, mode="eval").body)
            except SyntaxError:
                raise _UnknownHint from None
        case ast.BinOp():
            return "union", [hint.left, hint.right]
        case ast.Subscript():
            return _parts(hint.value)[0], hint.slice.elts if isinstance(hint.slice, ast.Tuple) else [hint.slice]
    return ast.unparse(hint).rpartition(".")[2].lower(), []


def _example(hint: ast.expr, random: Random) -> Any:
    kind, inner = _parts(hint)
    first, last = (inner[0], inner[-1]) if inner else (_ANY, _ANY)
    length = range(random.randint(0, _LONGEST))
    if kind in _SCALARS:
        return random.choice(_SCALARS[kind])
    if kind == "str":
        return "".join(random.choice(_LETTERS) for _ in length)
    if kind in _LISTS:
        return [_example(first, random) for _ in length]
    if kind == "set":
        return {_example(first, random) for _ in length}
    if kind in _DICTS:
        return {_example(first, random): _example(last, random) for _ in length}
    if kind == "tuple":
        has_any_length = not inner or ast.unparse(last) == "..."
        return tuple(_example(each, random) for each in ([first for _ in length] if has_any_length else inner))
    if kind in ("union", "optional") and inner:
        return _example(random.choice(inner if kind == "union" else [first, ast.Constant(None)]), random)
    if kind == "literal" and inner:
        return ast.literal_eval(random.choice(inner))
    raise _UnknownHint


def values_for(hint: ast.expr, random: Random) -> list[str]:
    """A few, as Python text. None for a hint that is not made of built-in types."""
    try:
        return list(dict.fromkeys(Writer().write(_example(hint, random)) for _ in range(_VALUES)))
    except _UNUSABLE:
        return []


def hinted_calls(function: ast.FunctionDef, count: int, seed: int) -> list[str]:
    """None, unless each required parameter has a hint made of built-in types."""
    arguments = function.args
    positional = [*arguments.posonlyargs, *arguments.args]
    required = positional[: len(positional) - len(arguments.defaults)]
    hints = [parameter.annotation for parameter in required if parameter.annotation]
    if len(hints) < len(required) or None in arguments.kw_defaults:
        return []
    random = Random(f"{seed} {function.name}")
    try:
        rows = [[Writer().write(_example(hint, random)) for hint in hints] for _ in range(count)]
    except _UNUSABLE:
        return []
    return list(dict.fromkeys(f"{function.name}({', '.join(row)})" for row in rows))
