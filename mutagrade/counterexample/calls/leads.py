"""Makes up calls from a function's type hints, and varies calls with its options and the constants near a mutant."""

import ast
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from random import Random
from typing import Any, NamedTuple

from ...source.code import Edit, Unit
from ...source.names import bound_names
from ...source.syntax import parse_afresh
from .guesses import Template
from .literals import Writer
from .model import statements_of

_SCALARS: dict[str, list[Any]] = {
    "int": [0, 1, 2, 3, 4, 5, 10, -1, -2],
    "float": [0.0, 1.0, 2.0, 0.5, -1.0, -2.5, 10.0],
    "bool": [False, True],
    "bytes": [b"", b"a", b"ab", b"aa"],
    "none": [None],
}
LISTS = ("list", "sequence", "iterable", "collection", "mutablesequence")
DICTS = ("dict", "mapping", "mutablemapping")
_LETTERS = "aabbcA 1"
_LONGEST = 5
_VALUES = 4
_ANY = ast.Name("int")
_MOST_EXAMPLES = 30
_MOST_PLACES = 8
_LONGEST_STRING = 40
_tree_of = lru_cache(maxsize=32)(parse_afresh)  # It caches even a long file, which has many survivors.


class UnknownHint(Exception):
    pass


_UNUSABLE = (UnknownHint, TypeError, ValueError)  # The last two come from a set of lists, or a Literal of names.


def parts_of(hint: ast.expr) -> tuple[str, list[ast.expr]]:
    """Splits a hint such as `dict[str, int]` into "dict" and the inner hints."""
    match hint:
        case ast.Constant(value=str(text)):
            try:
                return parts_of(ast.parse(text, mode="eval").body)
            except SyntaxError:
                raise UnknownHint from None
        case ast.BinOp():
            return "union", [hint.left, hint.right]
        case ast.Subscript():
            return parts_of(hint.value)[0], hint.slice.elts if isinstance(hint.slice, ast.Tuple) else [hint.slice]
    return ast.unparse(hint).rpartition(".")[2].lower(), []


def _example(hint: ast.expr, random: Random) -> Any:
    kind, inner = parts_of(hint)
    first, last = (inner[0], inner[-1]) if inner else (_ANY, _ANY)
    length = range(random.randint(0, _LONGEST))
    if kind in _SCALARS:
        return random.choice(_SCALARS[kind])
    if kind == "str":
        return "".join(random.choice(_LETTERS) for _ in length)
    if kind in LISTS:
        return [_example(first, random) for _ in length]
    if kind == "set":
        return {_example(first, random) for _ in length}
    if kind in DICTS:
        return {_example(first, random): _example(last, random) for _ in length}
    if kind == "tuple":
        has_any_length = not inner or ast.unparse(last) == "..."
        return tuple(_example(each, random) for each in ([first for _ in length] if has_any_length else inner))
    if kind in ("union", "optional") and inner:
        return _example(random.choice(inner if kind == "union" else [first, ast.Constant(None)]), random)
    if kind == "literal" and inner:
        return ast.literal_eval(random.choice(inner))
    raise UnknownHint


def values_for(hint: ast.expr, random: Random) -> list[str]:
    """Returns a few values as Python text, or no values if the hint is not made of built-in types."""
    try:
        return list(dict.fromkeys(Writer().write(_example(hint, random)) for _ in range(_VALUES)))
    except _UNUSABLE:
        return []


def required_hints(function: ast.FunctionDef) -> list[ast.expr]:
    """Returns the hint of each required parameter. Raises UnknownHint if one has none, or is keyword-only."""
    arguments = function.args
    positional = [*arguments.posonlyargs, *arguments.args]
    required = positional[: len(positional) - len(arguments.defaults)]
    hints = [parameter.annotation for parameter in required if parameter.annotation]
    if len(hints) < len(required) or None in arguments.kw_defaults:
        raise UnknownHint
    return hints


def hinted_calls(function: ast.FunctionDef, count: int, seed: int) -> list[str]:
    """Returns calls of the function, but only if each required parameter has a hint made of built-in types."""
    random = Random(f"{seed} {function.name}")
    try:
        hints = required_hints(function)
        rows = [[Writer().write(_example(hint, random)) for hint in hints] for _ in range(count)]
    except _UNUSABLE:
        return []
    return list(dict.fromkeys(f"{function.name}({', '.join(row)})" for row in rows))


def _optional_parameters(function: ast.FunctionDef) -> Iterator[tuple[ast.arg, ast.expr]]:
    arguments = function.args
    yield from zip(reversed(arguments.args), reversed(arguments.defaults), strict=False)
    yield from ((each, value) for each, value in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True) if value)


def _hint_of(parameter: ast.arg, default: ast.expr) -> ast.expr | None:
    if parameter.annotation is None and isinstance(default, ast.Constant):
        return ast.Name(type(default.value).__name__)
    return parameter.annotation


def _last_call(text: str) -> tuple[str, ast.Call] | None:
    """Returns the call that ends the text, with the name of its function, class or method."""
    with suppress(SyntaxError):
        match ast.parse(statements_of(text)[-1], mode="eval").body:
            case ast.Call(ast.Name(name) | ast.Attribute(attr=name)) as call if text.endswith(")"):
                return name, call
    return None


class Leads(NamedTuple):
    constants: Sequence[object]
    functions: Mapping[str, ast.FunctionDef]  # Each is under the name by which it is called.

    def _with_constants(self, text: str) -> Iterator[str]:
        template = Template.of(text)
        values = template.values
        for place, value in enumerate(values[:_MOST_PLACES]):
            fitting = (constant for constant in self.constants if type(constant) is type(value))
            yield from (template.filled([*values[:place], each, *values[place + 1 :]]) for each in fitting)

    def _with_options(self, text: str, random: Random) -> Iterator[str]:
        name, call = _last_call(text) or ("", None)
        if call is None or name not in self.functions:
            return
        passed, comma = {each.arg for each in call.keywords}, ", " if call.args or call.keywords else ""
        for parameter, default in _optional_parameters(self.functions[name]):
            if parameter.arg not in passed and (hint := _hint_of(parameter, default)):
                yield from (f"{text[:-1]}{comma}{parameter.arg}={value})" for value in values_for(hint, random))

    def variants(self, examples: Sequence[str], count: int, seed: int) -> list[str]:
        """Returns variants of the shortest examples and of some others, with further options or other constants."""
        random, ordered = Random(seed), sorted(examples, key=len)
        chosen = ordered[:_MOST_EXAMPLES] + random.sample(ordered, min(len(ordered), _MOST_EXAMPLES))
        with_options = [variant for text in chosen for variant in self._with_options(text, random)]
        with_constants = [variant for text in (*chosen, *with_options) for variant in self._with_constants(text)]
        kinds = (list(dict.fromkeys(texts)) for texts in (with_options, with_constants))
        return [text for texts in kinds for text in random.sample(texts, min(len(texts), count))]


def _constants_in(node: ast.AST) -> Iterator[object]:
    for value in (each.value for each in ast.walk(node) if isinstance(each, ast.Constant)):
        if type(value) is int:
            yield from (value, value - 1, value + 1, -value)
        elif type(value) is float or (type(value) is str and len(value) <= _LONGEST_STRING):
            yield value


def _constants_for(edit: Edit) -> Iterator[object]:
    """Yields the constants on the edit's line and in the conditions around it, also those behind a module's names."""
    tree, line = _tree_of(edit.unit.reference), edit.reference_line
    assigned = {
        name: node for name, node in bound_names(tree.body).items() if isinstance(node, ast.Assign | ast.AnnAssign)
    }
    nodes = list(ast.walk(tree))
    on_line = [node for node in nodes if isinstance(node, ast.Constant | ast.Name) and node.lineno == line]
    branches = [node for node in nodes if isinstance(node, ast.If) and node.lineno < line <= (node.end_lineno or 0)]
    for node in (*on_line, *(each for branch in branches for each in ast.walk(branch.test))):
        if isinstance(node, ast.Constant):
            yield from _constants_in(node)
        elif isinstance(node, ast.Name) and node.id in assigned:
            yield from _constants_in(assigned[node.id])


def _callables(units: Iterable[Unit]) -> Iterator[tuple[str, ast.FunctionDef]]:
    for statement in (each for unit in units for each in _tree_of(unit.reference).body):
        if isinstance(statement, ast.FunctionDef):
            yield statement.name, statement
        elif isinstance(statement, ast.ClassDef):
            methods = (each for each in statement.body if isinstance(each, ast.FunctionDef))
            yield from ((statement.name if each.name == "__init__" else each.name, each) for each in methods)


def leads_for(edits: Sequence[Edit], units: Sequence[Unit]) -> Leads:
    """Returns the leads for these edits. Of two functions with one name, the one in a changed file counts."""
    one_per_line = {(edit.unit.path, edit.reference_line): edit for edit in edits}.values()
    constants = {repr(each): each for edit in one_per_line for each in _constants_for(edit)}
    return Leads(list(constants.values()), dict(_callables([*units, *(edit.unit for edit in one_per_line)])))
