"""The backward pass that shows why an order matters."""

import re

import pytest

from strategies.probing.gradient import changed_bits, derivative, held_when_visited
from strategies.shapes import parse

SHAPE, NAMES = parse("L:[m,s] m:[x,y] s:[x,c]")
SLOPES = [[1, 1], [3, 2], [1, 1], [], [], []]  # at x=2, y=3, c=1
X = NAMES.index("x")


def order(names):
    return [NAMES.index(name) for name in names]


def test_pre_order_visits_x_holding_three_of_four():
    assert held_when_visited(SHAPE, SLOPES, order("Lmxysc"))[X] == 3
    assert held_when_visited(SHAPE, SLOPES, order("Lscmyx"))[X] == 4


def test_the_derivative_matches_finite_differences():
    def loss(x):
        return x * 3 + (x + 1)

    assert derivative(SHAPE, SLOPES, X) == pytest.approx((loss(2.001) - loss(1.999)) / 0.002)


def test_bits_change_only_with_three_contributions():
    assert changed_bits([(SHAPE, order("Lmyscx"), order("Lscmyx"))]) == ""
    shape, _ = parse("r:[a,b,c] a:[c] b:[c]")
    yours, fixed = map(
        float, re.findall(r"(?:= |order )(\d\.\d+)(?: and|\.$)", changed_bits([(shape, [0, 1, 2, 3], [0, 2, 1, 3])]))
    )
    assert yours != fixed and yours == pytest.approx(fixed)
