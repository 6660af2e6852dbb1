import math
from collections import Counter, OrderedDict, deque
from decimal import Decimal
from fractions import Fraction

import pytest

from mutagrade.counterexample.calls.answers import Array, Mark, Thing, Yielded
from mutagrade.counterexample.calls.equality import differs_only_in_form, is_same, only_adds_lines
from mutagrade.counterexample.calls.tables import Table
from mutagrade.probe import Raised, Stalled
from mutagrade.probe.codec import Member
from mutagrade.probe.console import Printed
from mutagrade.probe.protocol import DEFAULT_TOLERANCE

KEY_ERROR, LOOKUP_ERROR = Raised(("KeyError", "LookupError")), Raised(("LookupError",))
NEAR, FAR = 1.009, 1.02  # from 1, with the tolerance used here
OPAQUE = Thing("A", {})

SAME = [
    (1, 1.0),
    (True, 1),
    (1.0, NEAR),
    (1.0, 1),
    (1 / 3, Fraction(1, 3)),
    (0.5, Decimal("0.5")),
    (0.0, 0.9e-5),
    (1j, NEAR * 1j),
    (math.nan, math.nan),
    (math.inf, math.inf),
    ([1.0, (1.0,)], [NEAR, (NEAR,)]),
    ({"a": 1.0, "b": 2}, {"b": 2, "a": NEAR}),
    (LOOKUP_ERROR, KEY_ERROR),
    (KEY_ERROR, Raised(("KeyError",), "a")),
    (Raised(("KeyError",), "a"), Raised(("KeyError",), "a")),
    (Yielded([1.0]), Yielded([NEAR])),
    (Yielded([1.0]), (NEAR,)),
    (Array([[1.0]]), Array([[NEAR]])),
    (Array([1.0]), [NEAR]),
    (Member("Colour", "RED", 1), Member("Color", "RED", "red")),
    (Thing("A", {"x": 1.0}), Thing("B", {"x": NEAR, "more": 0})),
    (Thing("A", {}, [1.0]), Thing("A", {}, [NEAR])),
    (Thing("A", {"x": 1}, [1]), Thing("A", {"x": 1})),
    (Thing("A", {"x": 1}), Thing("A", {"x": 1}, [2])),
    (OPAQUE, (1, 2)),
    (Thing("A", {}, [1], is_equated=True), Thing("A", {}, [1, "own"])),
    (Yielded([0, 2]), range(0, 3, 2)),
    (Yielded([1.0]), deque([NEAR])),
    (Yielded(list(range(100))), list(range(200))),
    (Yielded([1], "KeyError"), Yielded([1], "KeyError")),
    (deque([1.0]), deque([NEAR])),
    (Decimal("NaN"), Decimal("sNaN")),
    (Decimal("1.0"), Decimal(1)),
    (Counter(a=0, b=1.0), Counter(b=NEAR, c=0)),
    (OrderedDict(a=1, b=1.0), OrderedDict(a=1, b=NEAR)),
    (OrderedDict(a=1, b=2), {"b": 2, "a": 1}),
    (Printed("a 1.0 b", 1.0), Printed(f"a {NEAR} b", NEAR)),
    (Printed("usage", has_failed=True), Printed("no", has_failed=True)),
    (Printed("usage", has_failed=True), KEY_ERROR),
]
DIFFERENT = [
    (100, 100.5),  # no tolerance where the reference is exact
    (1.0, FAR),
    (0.0, 1.1e-5),
    (1.0, "1.0"),
    (1.0, None),
    (math.nan, 0.0),
    (0.0, math.nan),
    (math.inf, -math.inf),
    ([1], (1,)),
    ([1], [1, 1]),
    ([1, 1], [1]),
    ([1, 2], [1, 3]),
    ([1], Yielded([1])),
    ({"a": 1}, {"a": 1, "b": 2}),
    ({"a": 1}, {"b": 1}),
    ({"a": 1.0}, {"a": FAR}),
    (KEY_ERROR, LOOKUP_ERROR),
    (Raised(("KeyError",), "a"), Raised(("KeyError",), "b")),
    (Raised(("KeyError",), "a"), KEY_ERROR),
    (KEY_ERROR, None),
    (None, KEY_ERROR),
    (Yielded([1]), Yielded([2])),
    (Yielded([1]), [2]),
    (Yielded([1]), {1}),
    (Member("A", "RED", 1), Member("A", "BLUE", 1)),
    (Thing("A", {"x": 1}), Thing("A", {"x": 2})),
    (Thing("A", {"x": 1}), OPAQUE),
    (Thing("A", {}, [1]), Thing("A", {}, [2])),
    (Thing("A", {"x": 1}), 1),
    (Thing("A", {}, [1]), 1),
    (Thing("A", {}, [1]), Thing("A", {}, [1, 2])),
    (Thing("A", {}, [1], is_equated=True), Thing("A", {}, [2])),
    (Yielded([1], "KeyError"), Yielded([1])),
    (Yielded([1], "KeyError"), [1]),
    (deque([1]), deque([2])),
    (Decimal("NaN"), Decimal(1)),
    (Decimal(1), Decimal("sNaN")),
    (Counter(a=0), {}),
    (Counter(a=1), Counter()),
    (Counter(), Counter(a=1)),
    (Printed("a", 1), Printed("a", 2)),
    (Printed("a"), Printed("a", has_failed=True)),
    (Printed("a"), KEY_ERROR),
    (OrderedDict(a=1, b=2), OrderedDict(b=2, a=1)),
    *((OPAQUE, got) for got in (None, KEY_ERROR, Stalled("time"), Mark.UNREADABLE)),
]


@pytest.mark.parametrize(("expected", "got"), SAME, ids=repr)
def test_same(expected, got):
    assert is_same(expected, got, 0.01) is True


@pytest.mark.parametrize(("expected", "got"), DIFFERENT, ids=repr)
def test_different(expected, got):
    assert is_same(expected, got, 0.01) is False


@pytest.mark.parametrize(
    ("expected", "got", "same"),
    [
        ("x 0.3 y 2.5", "x 0.30000000000000004 y 2.5", True),
        ("0.3", "0.3000000001", True),
        ("0.0", "-5.551115123125783e-17", True),
        ("0.3", "0.300000001", False),
        ("0.30", "0.3", False),
        ("1.0000000000001e+20", "1.0e+20", True),
        ("0.3 0.3 0.4", "0.3 0.3 0.5", False),
        ("0.3 0.4", "0.3 0.40000000001 0.5", False),
        ("0.3 0.4", "0.3 0.50000000001", False),
        ("-0.3", "0.3", False),
        ("0.3 m", "0.3 cm", False),
    ],
)
def test_only_the_noise_of_a_printed_float_is_passed_over(expected, got, same):
    assert is_same(Printed(expected), Printed(got), DEFAULT_TOLERANCE) is same


@pytest.mark.parametrize(
    ("expected", "got", "only_adds"),
    [
        (Printed("a\n1.0"), Printed(f"hi\na\nagain\n{NEAR}"), True),
        (None, Printed("hi"), True),
        (Printed("a\nb"), Printed("b\na"), False),
        (Printed("a"), None, False),
    ],
)
def test_extra_lines_are_told_from_changed_ones(expected, got, only_adds):
    assert only_adds_lines(expected, got, 0.01) is only_adds


@pytest.mark.parametrize(("expected", "got"), [(Printed("a", 1.0), NEAR), (1.0, Printed("a", NEAR))])
def test_output_is_form_only_where_the_tests_leave_it_free(expected, got):
    assert differs_only_in_form(expected, got, 0.01, print_is_form=True)
    assert not differs_only_in_form(expected, got, 0.01, print_is_form=False)
    assert not differs_only_in_form(expected, Printed("a", FAR), 0.01, print_is_form=True)


def test_the_row_numbers_of_a_table_are_form_wherever_it_stands():
    series = pytest.importorskip("pandas").Series
    expected, near, renumbered = Table(series([1.0])), Table(series([NEAR])), Table(series([NEAR], index=[7]))
    assert is_same(expected, near, 0.01) and not is_same(expected, renumbered, 0.01)
    assert differs_only_in_form({"a": [expected]}, {"a": [renumbered]}, 0.01, print_is_form=False)
    assert not differs_only_in_form({"a": [expected]}, {"a": [Table(series([FAR]))]}, 0.01, print_is_form=False)
