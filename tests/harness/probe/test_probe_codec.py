"""mutagrade.probe.codec: values travel from a child to the judge without loss."""

import dataclasses
import enum
import json
import math
from array import array
from collections import Counter, OrderedDict, UserList, UserString, defaultdict, deque
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple
from uuid import UUID

import numpy as np
import pytest
from hypothesis import example, given, seed, settings
from hypothesis import strategies as st
from msgspec import Struct

from mutagrade.probe import (
    Raised,
    Returned,
    Stalled,
)
from mutagrade.probe.codec import Codec, Member, Record, Unencodable


class Pair(NamedTuple):
    left: object
    right: object


class Empty(Struct, frozen=True):
    pass


class Keywords(Struct, kw_only=True):
    value: object


@dataclasses.dataclass(frozen=True)
class Point:
    x: object


@dataclasses.dataclass
class Doubled:
    value: int
    label: str = dataclasses.field(init=False)

    def __post_init__(self):
        self.value *= 2
        self.label = f"twice {self.value // 2}"


class Colour(enum.Enum):
    RED = 1
    MIXED = [1, 2]  # noqa: RUF012


CODEC = Codec((Pair, Empty, Keywords, Point, Doubled, Colour))


def sent(value, codec=CODEC):
    return codec.decode(codec.encode(value))


def spelled(value):
    """Equal for two values only if their types are equal throughout. Unlike ==, it holds for NaN."""
    if isinstance(value, set | frozenset):
        return type(value), sorted(repr(spelled(item)) for item in value)
    if isinstance(value, dict):
        return type(value), [(spelled(key), spelled(item)) for key, item in value.items()]
    if isinstance(value, list | tuple | deque):
        return type(value), [spelled(item) for item in value]
    return type(value), repr(value)


TEXTS = st.text(st.characters(exclude_categories=())) | st.just("$")
KEYS = st.recursive(
    st.one_of(st.none(), st.booleans(), st.integers(), st.floats(allow_nan=False), TEXTS, st.binary(), st.fractions()),
    lambda keys: st.lists(keys, max_size=3).map(tuple) | st.frozensets(keys, max_size=3),
    max_leaves=4,
)
VALUES = st.recursive(
    st.one_of(KEYS, st.floats(), st.complex_numbers(), st.decimals(), st.dates(), st.timedeltas(), st.sets(KEYS)),
    lambda values: st.one_of(
        st.lists(values),
        st.lists(values).map(tuple),
        st.lists(values).map(deque),
        st.dictionaries(KEYS, values),
        st.dictionaries(TEXTS, values),
        st.builds(Pair, values, values),
    ),
    max_leaves=8,
)


@seed(0)
@settings(max_examples=200)
@given(VALUES)
def test_any_value_arrives_as_it_was_sent(value):
    assert spelled(sent(value)) == spelled(value)


@pytest.mark.parametrize(
    "value",
    [
        [None, math.nan, math.inf, -math.inf, -0.0, 1.0, 1, True, 1e300],
        [2**63 - 1, 2**63, -(2**63), -(2**64)],
        ["\ud800", "\ud83d\ude00", "\N{GRINNING FACE}", {"\udfff": 1}],
        [{"$": ["tuple", []]}, {"$": 1, "a": 2}],
        {1: "int", "1": "str", None: 0, (1, 2): 0, 1.5: 0},
        [set(), {1, 2}, frozenset({(1,)}), b"\xff", bytearray(b"a"), Fraction(1, 3), Decimal("1.10"), 1j],
        [range(1, 9, 2), array("d", [0.5]), OrderedDict(b=1, a=2), Counter("aab")],
        [date(2020, 1, 2), time(3, 4), datetime(2020, 1, 2, tzinfo=UTC), timedelta(-1, 5), UUID(int=1), Path("a/b")],
        [Returned((1,)), Raised(("KeyError",), "k", False), Stalled("time")],
        [Pair(1, (2,)), Empty(), Keywords(value=1), Point([1]), Doubled(2), Colour.RED, Colour.MIXED],
    ],
    ids=ascii,
)
def test_these_values_arrive_as_themselves(value):
    assert spelled(sent(value)) == spelled(value)


def test_an_int_may_have_more_digits_than_python_will_print():
    arrived_whole = sent([-(10**5000)]) == [-(10**5000)]
    assert arrived_whole


def test_containers_that_hold_nan_compare_equal():
    assert sent([float("nan")]) == sent([float("nan")]) != sent([None])


@pytest.mark.parametrize("value", [1, 1.5, "a", b"a", 1j, [1], (1,), {1: 2}, {1}, frozenset({1})], ids=repr)
def test_a_subclass_of_a_built_in_type_arrives_as_its_base(value):
    subclass = type("Subclass", (type(value),), {"__eq__": lambda self, other: True})
    assert spelled(sent(subclass(value))) == spelled(value)


def test_look_alikes_arrive_as_the_built_in_type():
    values = [defaultdict(list, a=[1]), UserList([1]), UserString("a"), {"a": 1}.keys(), enum.IntEnum("N", "ONE").ONE]
    assert spelled(sent(values)) == spelled([{"a": [1]}, [1], "a", {"a"}, 1])


def test_records_of_unlisted_types_arrive_as_descriptions():
    described = sent([Point(1), Empty(), Pair(1, 2), {Colour.MIXED}], Codec())
    assert described == [Record("Point", {"x": 1}), Record("Empty", {}), (1, 2), {Member("Colour", "MIXED", [1, 2])}]
    assert repr(described) == "[Point(x=1), Empty(), (1, 2), {Colour.MIXED}]"


def test_only_records_can_be_listed():
    with pytest.raises(TypeError, match="record_types: object"):
        Codec([object])


def test_numpy_scalars_compare_as_they_did():
    plain = [np.int8(3), np.uint64(2**64 - 1), np.float64(0.1), np.bool_(True), np.str_("a")]
    assert spelled(sent(plain)) == spelled([3, 2**64 - 1, 0.1, True, "a"])
    for kept in (np.float32(0.1), np.complex64(0.1j), np.datetime64("2020-01-02")):
        assert spelled(sent(kept)) == spelled(kept)
    assert sent([np.float32("nan"), np.longdouble("nan")]) == [math.nan, math.nan]


@pytest.mark.parametrize(
    "value",
    [
        np.arange(6, dtype=np.int16).reshape(2, 3).T,
        np.array([0.1, np.nan, np.inf], np.float32),
        np.array(True),
        np.zeros((0, 3)),
        np.array(["a", "bc"]),
        np.array([[1], None], object),
    ],
    ids=lambda value: f"{value.dtype}{value.shape}",
)
def test_a_numpy_array_keeps_its_type_shape_and_content(value):
    np.testing.assert_array_equal(sent(value), value, strict=True)


def holding_itself():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    "value",
    [object(), [len], iter([]), holding_itself(), {"a": []}.items(), object.__new__(Point)],
    ids=["object", "function", "iterator", "holds itself", "unhashable in a set", "field not set"],
)
def test_what_cannot_travel_is_unencodable(value):
    with pytest.raises(Unencodable):
        CODEC.encode(value)


ENDLESS = {"$": ["range", 0, 10**15, 1]}


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"\xff",
        pytest.param(b"[" * 100_000, id="deep"),
        b'{"$": 1}',
        b'{"$": []}',
        b'{"$": ["eval", "1"]}',
        b'{"$": ["uuid", 1]}',
        b'{"$": ["fraction", 1, 0]}',
        b'{"$": ["numpy array", "O", [1], "0000000000000000"]}',
        json.dumps({"$": ["tuple", ENDLESS]}).encode(),
        json.dumps({"$": ["numpy array", "O", [1], ENDLESS]}).encode(),
    ],
)
def test_garbage_is_a_value_error(data):
    with pytest.raises(ValueError):
        CODEC.decode(data)


TAGGED_GARBAGE = st.recursive(
    st.one_of(st.none(), st.integers(), st.floats(), st.text(max_size=3)),
    lambda parts: st.one_of(
        st.lists(parts, max_size=3),
        st.builds(
            lambda tag, rest: {"$": [tag, *rest]}, st.sampled_from(list(CODEC._builders)), st.lists(parts, max_size=3)
        ),
    ),
    max_leaves=6,
)


@seed(0)
@settings(max_examples=300)
@given(TAGGED_GARBAGE)
@example({"$": ["numpy array", ",", [], ""]})
def test_decoding_raises_nothing_but_value_error(garbage):
    with suppress(ValueError):
        CODEC.decode(json.dumps(garbage).encode())
