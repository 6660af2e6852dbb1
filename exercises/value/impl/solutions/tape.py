"""Another right solution. It sums in another order and has other formulas, so its floats differ in the last digits."""

from __future__ import annotations

import math
from collections.abc import Callable

from tinyllm.autograd.graph import toposort


class Value:
    def __init__(
        self,
        data: float,
        parents: tuple[Value, ...] = (),
        pull_back: Callable[[float], tuple[float, ...]] = lambda grad: (),
    ) -> None:
        self.data, self.parents, self.pull_back = data, parents, pull_back
        self.grad = 0.0

    def __add__(self, other: Value | float) -> Value:
        right = other if isinstance(other, Value) else Value(other)
        return Value(self.data + right.data, (right, self), lambda grad: (grad, grad))

    def __mul__(self, other: Value | float) -> Value:
        right = other if isinstance(other, Value) else Value(other)
        return Value(self.data * right.data, (right, self), lambda grad: (grad * self.data, grad * right.data))

    __radd__, __rmul__ = __add__, __mul__

    def __sub__(self, other: Value | float) -> Value:
        return self + other * -1

    def __rsub__(self, other: float) -> Value:
        return self * -1 + other

    def relu(self) -> Value:
        return Value(max(self.data, 0), (self,), lambda grad: (grad if self.data > 0 else 0,))

    def tanh(self) -> Value:
        height = math.tanh(self.data)
        return Value(height, (self,), lambda grad: (grad * (1 - height) * (1 + height),))

    def backward(self) -> None:
        shares = {id(self): [1.0]}
        for value in toposort(self, lambda each: each.parents):
            value.grad = math.fsum(shares[id(value)])
            for parent, share in zip(value.parents, value.pull_back(value.grad), strict=True):
                shares.setdefault(id(parent), []).append(share)
