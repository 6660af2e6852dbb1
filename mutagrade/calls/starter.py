"""A first `strategies/inputs.py`, from the arguments that each function is known to get."""

import ast
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .guesses import look_sorted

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


def _arguments(name: str, text: str) -> tuple[Any, ...] | None:
    """Of the first call of `name` in `text`, if they are plain literals."""
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == name and not node.keywords:
            try:
                return tuple(map(ast.literal_eval, node.args))
            except (ValueError, TypeError):
                return None
    return None


def starting_inputs(examples: Mapping[str, Sequence[str]]) -> str:
    """`examples` has calls by the name of their function or class. The text is empty if none is of use."""
    lines = []
    for name, texts in examples.items():
        rows = [row for text in texts if (row := _arguments(name, text)) is not None]
        if rows:
            [(usual_length, _)] = Counter(map(len, rows)).most_common(1)
            columns = zip(*(row for row in rows if len(row) == usual_length), strict=True)
            lines.append(f"{name} = st.tuples({', '.join(map(_strategy, columns))})")
    return "\n".join(["from hypothesis import strategies as st", "", *lines, ""]) if lines else ""
