"""A scalar backward pass, to show what a wrong order does to gradients.

`slopes[i][k]` is the local derivative of node i with respect to its k-th parent.
"""

import math
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from fractions import Fraction

from ..shapes import Shape, default_name

Slopes = Sequence[Sequence[float]]

_TRIES_PER_GRAPH = 12


def held_when_visited(shape: Shape, slopes: Slopes, order: Sequence[int]) -> dict[int, float]:
    """The gradient that each node has gathered at the moment it passes it on."""
    gathered = [1.0] + [0.0] * (len(shape) - 1)
    held = {}
    for node in order:
        held[node] = gathered[node]
        for parent, slope in zip(shape[node], slopes[node], strict=True):
            gathered[parent] += held[node] * slope
    return held


def derivative(shape: Shape, slopes: Slopes, target: int, node: int = 0) -> Fraction:
    """d(node)/d(target) by the forward chain rule in exact arithmetic. It needs no order."""
    if node == target:
        return Fraction(1)
    terms = zip(shape[node], slopes[node], strict=True)
    return sum((Fraction(slope) * derivative(shape, slopes, target, parent) for parent, slope in terms), Fraction())


def _formulas(shape: Shape, slopes: Slopes) -> str:
    def term(parent: int, slope: float) -> str:
        return default_name(parent) if slope == 1 else f"{slope:g}*{default_name(parent)}"

    return ", ".join(
        f"{default_name(node)} = {' + '.join(map(term, row, slopes[node]))}" for node, row in enumerate(shape) if row
    )


def partial_gradient(shape: Shape, order: Sequence[int], early: int) -> str:
    """What the node `early`, which stands before one of its consumers, holds when it is visited."""
    slopes = [[1.0] * len(row) for row in shape]
    slopes[0][0] = 3.0
    held, whole = held_when_visited(shape, slopes, order)[early], derivative(shape, slopes, early)
    name = default_name(early)
    return (
        f"With {_formulas(shape, slopes)}, dr/d{name} is {whole}. Your order visits {name} while it holds "
        f"{held:g} of {whole}, and only that reaches the inputs of {name}."
    )


def changed_bits(valid_orders: Iterable[tuple[Shape, Sequence[int], Sequence[int]]]) -> str:
    """The first (shape, learner's order, fixed order) on which a gradient rounds differently, or ''."""
    rng = random.Random(0)
    for shape, order, fixed in valid_orders:
        # a + b equals b + a in floats too, so it takes a third contribution.
        if max(Counter(parent for row in shape for parent in row).values()) < 3:
            continue
        for _ in range(_TRIES_PER_GRAPH):
            slopes = [[rng.choice((0.1, 0.2, 0.3, 1.0, 1.0)) for _ in row] for row in shape]
            got, wanted = held_when_visited(shape, slopes, order), held_when_visited(shape, slopes, fixed)
            for node in fixed:
                if got[node] != wanted[node] and math.isclose(got[node], derivative(shape, slopes, node)):
                    return (
                        f"Floats round at each addition. With {_formulas(shape, slopes)}, your order gives "
                        f"dr/d{default_name(node)} = {got[node]!r} and the fixed order {wanted[node]!r}."
                    )
    return ""
