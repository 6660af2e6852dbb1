"""Tells which classes of input a call falls in, and names a test after what it shows."""

import ast
import re
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from ...probe.protocol import Finding
from .guesses import Template, is_sorted

ORDINARY = "ordinary_input"
# Students' mistakes gather in these. The most telling comes first.
SITUATIONS = (ORDINARY, "empty_input", "duplicates", "ties", "negative_numbers", "reversed_input", "one_item", "zero")
_OF_ANY_VALUE = ("empty_input", "negative_numbers")
_CONTAINERS = (list, tuple, set, dict)
_SHORT = re.compile(r"-?\d{1,6}|True|False")
_WORDS_OF_A_MESSAGE, _SHORT_ANSWER = 7, 12
_EMPTY = ("[]", "()", "{}", "''", "b''", "set()")


def _items(value: Any) -> list[Any]:
    return list(value.values()) if isinstance(value, dict) else list(value)


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, _CONTAINERS):
        yield from chain.from_iterable(map(_leaves, _items(value)))
    else:
        yield value


def _repeats(values: Sequence[Any]) -> bool:
    return len(set(map(repr, values))) < len(values)


def situations_of(call: str) -> list[str]:
    """Returns the classes of input that the call's literal arguments fall in, in the order of SITUATIONS."""
    values = Template.of(call).values
    sized = [_items(value) for value in values if isinstance(value, (*_CONTAINERS, str, bytes))]
    leaves = [leaf for value in values for leaf in _leaves(value)]
    numbers = [leaf for leaf in leaves if type(leaf) in (int, float)]
    has_duplicates = any(map(_repeats, sized))
    found = {
        "empty_input": not all(sized),
        "duplicates": has_duplicates,
        "ties": not has_duplicates and _repeats(leaves),
        "negative_numbers": any(number < 0 for number in numbers),
        "reversed_input": any(items[2:] and is_sorted(items[::-1]) and not is_sorted(items) for items in sized),
        "one_item": any(len(items) == 1 for items in sized),
        "zero": 0 in numbers,
    }
    return [name for name in SITUATIONS if found.get(name)] or [ORDINARY]


def words(text: str) -> str:
    """Returns the text as part of a test's name, such as `value_error` for "ValueError"."""
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", re.sub(r"-(?=\d)", " minus ", text.replace("'", "")))
    return "_".join(re.findall(r"[a-z0-9]+", spaced.lower()))


def _outcome(expected: str) -> str:
    expected = expected.removeprefix("an iterator over ")
    if expected.startswith("raises "):
        kind, _, message = expected.removeprefix("raises ").partition(":")
        return f"raises {' '.join(message.split()[:_WORDS_OF_A_MESSAGE]) or kind.rpartition('.')[2]}"
    if expected.startswith("prints "):
        return " ".join(expected.replace("\\n", " ").split()[:_WORDS_OF_A_MESSAGE])
    if _SHORT.fullmatch(expected):
        return f"is {expected}"
    if expected in _EMPTY:
        return "is empty"
    return f"gives {expected}" if len(expected) <= _SHORT_ANSWER and words(expected) else ""


def behaviour_of(finding: Finding) -> str:
    """Returns what a test of the finding shows, such as "median is 0 on duplicates"."""
    call, subject = finding.witness.text, finding.summary.removeprefix("the ").partition(" ")[0]
    options: list[str] = []
    match ast.parse(call).body[-1]:
        case ast.Expr(ast.Call(ast.Attribute(attr=member), keywords=named)):
            subject, options = f"{subject} {member}", [str(each.arg) for each in named]
        case ast.Expr(ast.Attribute(attr=member)):
            subject = f"{subject} {member}"
        case ast.Expr(ast.Call(keywords=named)):
            options = [str(each.arg) for each in named if not finding.command]
    values = Template.of(call).values
    if finding.expected.startswith("raises ") and ": " in finding.expected:
        occasion = ""  # The message tells it.
    elif len(values) == 1 and _SHORT.fullmatch(repr(values[0])):
        occasion = f"{'with ' + options[0] if options else 'for'} {values[0]}"
    elif options:
        occasion = f"with {' and '.join(options[:2])}"
    else:
        is_plain = bool(values) and call.count("(") == repr(values).count("(")  # It builds no object of its values.
        occasion = "".join([f"on {each}" for each in situations_of(call) if is_plain or each in _OF_ANY_VALUE][:1])
    return f"{subject} {_outcome(finding.expected)} {occasion}"
