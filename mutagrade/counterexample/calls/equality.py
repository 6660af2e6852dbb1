"""Decides whether an answer is the reference's."""

import cmath
import re
from collections import Counter, OrderedDict, deque
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import partial
from itertools import islice
from numbers import Complex
from typing import TypeVar

from ...probe import Raised, Stalled
from ...probe.codec import Member
from ...probe.console import Printed
from ...probe.protocol import DEFAULT_TOLERANCE
from .answers import MOST_YIELDED, Array, Mark, Thing, Yielded
from .tables import Table, difference

Key = TypeVar("Key")

NEAR_ZERO = 1e-3  # Below this, the tolerance is no longer relative.
_FLOAT = re.compile(r"(-?(?<!\d)\d++\.\d++(?:e[-+]\d++)?)")
_DIGITS_OF_NOISE = 12  # A shorter number is printed as its author meant it.


def _is_close(expected: complex, got: object, tolerance: float) -> bool:
    if not isinstance(got, Complex):
        return expected == got  # It may be a Decimal, for example.
    if cmath.isnan(expected):
        return cmath.isnan(got)
    return cmath.isclose(expected, got, rel_tol=tolerance, abs_tol=tolerance * NEAR_ZERO)


def _have_same_items(expected: Sequence[object], got: Sequence[object], tolerance: float) -> bool:
    return len(expected) == len(got) and all(is_same(expected[at], each, tolerance) for at, each in enumerate(got))


def _has_values_of(expected: Mapping[Key, object], got: Mapping[Key, object], tolerance: float) -> bool:
    return all(key in got and is_same(each, got[key], tolerance) for key, each in expected.items())


def _is_same_text(expected: str, got: str, tolerance: float) -> bool:
    """A printed float may differ in its last digits, as a returned one may."""
    wanted, given = _FLOAT.split(expected), _FLOAT.split(got)
    is_close = partial(_is_close_in_print, tolerance=tolerance)
    return wanted[::2] == given[::2] and all(map(is_close, wanted[1::2], given[1::2]))


def _is_close_in_print(expected: str, got: str, tolerance: float) -> bool:
    is_rounding_error = max(len(expected), len(got)) >= _DIGITS_OF_NOISE or tolerance > DEFAULT_TOLERANCE
    return expected == got or (is_rounding_error and _is_close(float(expected), float(got), tolerance))


def _is_same_thing(expected: Thing, got: Thing, tolerance: float) -> bool:
    if expected.fields is not None and got.fields is not None:
        has_own_fields = expected.is_equated and len(got.fields) > len(expected.fields)
        if not (has_own_fields or is_same(expected.fields, got.fields, tolerance)):
            return False
    return _has_values_of(expected.attributes, got.attributes, tolerance)


def is_same(expected: object, got: object, tolerance: float) -> bool:
    """Compares like `==`, but allows a tolerance where the reference has a float, and a subclass for an exception.

    An exception's message counts only where the reference's answer carries one.
    """
    match expected, got:
        case Raised(), Raised():
            return got.is_a(expected.name) and expected.message in ("", got.message)
        case Printed(has_failed=True), Raised():  # A program may fail in any way.
            return True
        case Printed(), Printed():
            has_same_text = expected.has_failed or _is_same_text(expected.text, got.text, tolerance)
            return (
                has_same_text
                and expected.has_failed == got.has_failed
                and is_same(expected.answer, got.answer, tolerance)
            )
        case Table(), Table():
            return not difference(expected, got, tolerance, NEAR_ZERO)
        case Yielded(), Yielded() if expected.error != got.error:
            return False
        case Yielded(), list() | tuple() | range() | deque():
            return is_same(expected, Yielded(list(islice(got, MOST_YIELDED))), tolerance)
        case Yielded() | Array(), Yielded() | Array():
            return is_same(expected.items, got.items, tolerance)
        case Array(), list() | tuple():
            return is_same(expected.items, list(got), tolerance)
        case Thing(), Thing():
            return _is_same_thing(expected, got, tolerance)
        case Thing(), _:
            # Nothing is known about it, so any value may do the same job: a function, say, or a named tuple.
            return not (expected.attributes or expected.fields or isinstance(got, Raised | Stalled | Mark | None))
        case Member(), Member():
            return expected.name == got.name
        case float() | complex(), _:
            return _is_close(expected, got, tolerance)
        case Decimal(), Decimal() if expected.is_nan() or got.is_nan():
            return expected.is_nan() and got.is_nan()
        case (list(items), list(others)) | (tuple(items), tuple(others)):
            return _have_same_items(items, others, tolerance)
        case deque(), deque():
            return _have_same_items(list(expected), list(got), tolerance)
        case Counter(), Counter():
            return all(is_same(expected[key], got[key], tolerance) for key in (*expected, *got))
        case OrderedDict(), OrderedDict() if list(expected) != list(got):
            return False
        case dict(values), dict(other_values):
            return len(values) == len(other_values) and _has_values_of(values, other_values, tolerance)
    return expected == got


def only_adds_lines(expected: object, got: object, tolerance: float) -> bool:
    """Returns whether `got` prints each line that `expected` does, in order, whatever it prints besides."""
    wanted, seen = (each if isinstance(each, Printed) else Printed("") for each in (expected, got))
    return seen.has_lines(wanted.text, lambda line, other: _is_same_text(line, other, tolerance))


def _without_form(answer: object) -> object:
    if isinstance(answer, Printed):
        return _without_form(answer.answer)
    if isinstance(answer, Table):
        return Table(answer.value, is_loose=True)
    if isinstance(answer, dict):
        return {key: _without_form(each) for key, each in answer.items()}
    return type(answer)(map(_without_form, answer)) if isinstance(answer, list | tuple) else answer


def differs_only_in_form(expected: object, got: object, tolerance: float, *, print_is_form: bool) -> bool:
    """Returns whether two answers that differ have the same values. A table's types and row numbers are form."""
    if (isinstance(expected, Printed) or isinstance(got, Printed)) and not print_is_form:
        return False
    return is_same(_without_form(expected), _without_form(got), tolerance)
