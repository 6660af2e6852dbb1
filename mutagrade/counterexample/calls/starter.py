"""Writes a first `strategies/inputs.py`, from the arguments that each function is known to get."""

import ast
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ...groups import grouped
from .guesses import look_sorted
from .model import UNWRITTEN

_MOST_SAMPLES = 12
_LONGEST = 8


def _sampled(values: Iterable[Any]) -> str:
    distinct = list(dict.fromkeys(map(repr, values)))
    return f"st.sampled_from([{', '.join(sorted(distinct, key=len)[:_MOST_SAMPLES])}])"


def _sequences(kind: type, values: Sequence[Any], is_nested: bool) -> str:
    lengths = set(map(len, values))
    if kind is tuple and len(lengths) == 1 and (is_nested or len(values) > 1):
        return f"st.tuples({', '.join(_strategy(column, is_nested=True) for column in zip(*values, strict=True))})"
    items = [item for value in values for item in value]
    text = f"st.lists({_strategy(items, is_nested=True)}, max_size={_LONGEST})"
    if kind is not set and look_sorted(values):
        text += ".map(sorted)"
    return text if kind is list else f"{text}.map({kind.__name__})"


def _of_one_type(kind: type, values: Sequence[Any], is_nested: bool) -> str:
    if kind in (int, float):
        return f"st.{'integers' if kind is int else 'floats'}({min(values)}, {max(values)})"
    if kind is str and not is_nested and len(set(values)) > _MOST_SAMPLES // 2:
        return f"st.text({''.join(sorted(set(''.join(values))))!r}, max_size={max(map(len, values))})"
    if kind in (list, tuple, set):
        return _sequences(kind, values, is_nested)
    if kind is dict:
        keys = _strategy([key for value in values for key in value], is_nested=True)
        items = _strategy([item for value in values for item in value.values()], is_nested=True)
        return f"st.dictionaries({keys}, {items}, max_size={_LONGEST})"
    return _sampled(values)


def _strategy(values: Sequence[Any], is_nested: bool = False) -> str:
    kinds = dict.fromkeys(map(type, values))
    options = [_of_one_type(kind, [value for value in values if type(value) is kind], is_nested) for kind in kinds]
    return " | ".join(options) or "st.integers()"


def _arguments(name: str, text: str) -> dict[int | str, Any] | None:
    """Returns the arguments of the first call of `name` in `text`, by position or name, if they are plain literals."""
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == name:
            given: list[tuple[int | str, ast.expr]] = [*enumerate(node.args)]
            given += [(str(each.arg), each.value) for each in node.keywords]
            try:
                return {key: ast.literal_eval(value) for key, value in given}
            except (ValueError, TypeError):
                return None
    return None


def _tuples(rows: Sequence[dict[int | str, Any]]) -> str:
    """Returns a strategy for the arguments of calls that all have the same form."""
    strategies = {key: _strategy([row[key] for row in rows]) for key in rows[0]}
    parts = [text for key, text in strategies.items() if isinstance(key, int)]
    if named := [f"{key}={text}" for key, text in strategies.items() if isinstance(key, str)]:
        parts.append(f"keywords({', '.join(named)})")
    return f"st.tuples({', '.join(parts)})"


def strategy_like(name: str, calls: Iterable[str], *, exactly: bool = False) -> str:
    """Returns a strategy for arguments like those that `name` gets in the calls, or "" if none are plain values."""
    forms = grouped((row for text in calls if (row := _arguments(name, text)) is not None), tuple)
    if not exactly:
        return " | ".join(map(_tuples, forms.values()))
    rows = [tuple(row.values()) for rows in forms.values() for row in rows if not any(type(key) is str for key in row)]
    return _sampled(rows) if rows else ""


def inputs_file(strategies: Mapping[str, str], advice: str) -> str:
    """Returns the text of the file. A name with an empty strategy gets a comment with the `advice`."""
    lines = [f"{name} = {text}" if text else f"# {name} = {UNWRITTEN}  {advice}" for name, text in strategies.items()]
    imports = ["from hypothesis import strategies as st"]
    if any("keywords(" in line for line in lines):
        imports += ["", "from mutagrade.inputs import keywords"]
    return "\n".join([*imports, "", *lines, ""])


def starting_inputs(examples: Mapping[str, Sequence[str]]) -> str:
    """`examples` has calls by the name of their function or class."""
    strategies = {name: strategy_like(name, texts) for name, texts in examples.items()}
    return inputs_file(strategies, "Its arguments are not plain values.")
