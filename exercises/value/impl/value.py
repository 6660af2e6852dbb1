"""Reverse-mode autodiff on single numbers."""

from __future__ import annotations

import math

from tinyllm.autograd.graph import toposort


class Value:
    """A number that remembers how it was computed. Either side of +, - and * may be a plain number."""

    def __init__(self, data: float) -> None:
        """`data` is the number, and `grad` starts at 0."""
        self.data = data
        self.grad = 0.0
        self._inputs: list[tuple[Value, float]] = []  # each with the slope of `data` along it

    def __add__(self, other: Value | float) -> Value:
        other = _as_value(other)
        return _result(self.data + other.data, (self, 1.0), (other, 1.0))

    def __sub__(self, other: Value | float) -> Value:
        other = _as_value(other)
        return _result(self.data - other.data, (self, 1.0), (other, -1.0))

    def __mul__(self, other: Value | float) -> Value:
        other = _as_value(other)
        return _result(self.data * other.data, (self, other.data), (other, self.data))

    def __radd__(self, other: float) -> Value:
        return self + other

    def __rsub__(self, other: float) -> Value:
        return Value(other) - self

    def __rmul__(self, other: float) -> Value:
        return self * other

    def relu(self) -> Value:
        """The larger of `data` and 0. Its slope at 0 is 0."""
        slope = 1.0 if self.data > 0 else 0.0
        return _result(slope * self.data, (self, slope))

    def tanh(self) -> Value:
        """As `math.tanh`."""
        height = math.tanh(self.data)
        return _result(height, (self, 1 - height * height))

    def backward(self) -> None:
        """Set `grad` to the derivative of this value, in itself and in each value that it was computed from.

        Their earlier gradients are replaced, and no other value is touched. A chain of 10,000 steps works.
        """
        order = toposort(self, lambda value: [parent for parent, _ in value._inputs])
        for value in order:
            value.grad = 0.0
        self.grad = 1.0
        for value in order:
            for parent, slope in value._inputs:
                parent.grad += slope * value.grad


def _as_value(operand: Value | float) -> Value:
    return operand if isinstance(operand, Value) else Value(operand)


def _result(data: float, *inputs: tuple[Value, float]) -> Value:
    result = Value(data)
    result._inputs = list(inputs)
    return result
