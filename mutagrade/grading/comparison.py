"""Whether a call's answer is the reference's."""

import cmath
from collections.abc import Mapping, Sequence
from numbers import Complex
from typing import TypeVar

from ..calls.answers import Array, Mark, Thing, Yielded
from ..probe import Raised, Stalled
from ..probe.codec import Member

Key = TypeVar("Key")

NEAR_ZERO = 1e-3  # below this, the tolerance is no longer relative


def _is_close(expected: complex, got: object, tolerance: float) -> bool:
    if not isinstance(got, Complex):
        return expected == got  # a Decimal, say
    if cmath.isnan(expected):
        return cmath.isnan(got)
    return cmath.isclose(expected, got, rel_tol=tolerance, abs_tol=tolerance * NEAR_ZERO)


def _have_same_items(expected: Sequence[object], got: Sequence[object], tolerance: float) -> bool:
    return len(expected) == len(got) and all(is_same(expected[at], each, tolerance) for at, each in enumerate(got))


def _has_values_of(expected: Mapping[Key, object], got: Mapping[Key, object], tolerance: float) -> bool:
    return all(key in got and is_same(each, got[key], tolerance) for key, each in expected.items())


def _is_same_thing(expected: Thing, got: Thing, tolerance: float) -> bool:
    are_records = expected.fields is not None and got.fields is not None
    if are_records and not is_same(expected.fields, got.fields, tolerance):
        return False
    return _has_values_of(expected.attributes, got.attributes, tolerance)


def is_same(expected: object, got: object, tolerance: float) -> bool:
    """As `==`, with a tolerance wherever the reference has a float, and with a subclass for an exception.

    An exception's message counts only where the reference's answer carries one.
    """
    match expected, got:
        case Raised(), Raised():
            return got.is_a(expected.name) and expected.message in ("", got.message)
        case Yielded() | Array(), Yielded() | Array():
            return is_same(expected.items, got.items, tolerance)
        case Yielded() | Array(), list() | tuple():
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
        case (list(items), list(others)) | (tuple(items), tuple(others)):
            return _have_same_items(items, others, tolerance)
        case dict(values), dict(other_values):
            return len(values) == len(other_values) and _has_values_of(values, other_values, tolerance)
    return expected == got
