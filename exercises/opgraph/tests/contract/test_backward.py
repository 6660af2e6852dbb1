"""The clause backward."""

import sys

from opgraph_kit import VECTOR, Named, chain, recorder

from impl.opgraph import Add, Operand, Split, backward_order
from tinyllm.autograd.graph import toposort


def test_graph_input_has_nothing_behind_it():
    # WHY: An input has no producer, and its consumers lie ahead of it.
    # KIND: boundary, smoke
    _, x, _ = chain("a")
    assert backward_order(x) == []


def test_split_comes_once_after_both_branches():
    # WHY: A split's gradient needs those of all its pieces, and their order fixes the bits of a sum.
    # KIND: unit, smoke
    # CATCHES: g02
    builder, _, [a] = chain("a")
    split = builder.add_operator(Split, a.outputs, dim=0, sizes=(2, 2))
    left = builder.add_operator(Named, split.outputs[:1], name="left")
    right = builder.add_operator(Named, split.outputs[1:], name="right")
    add = builder.add_operator(Add, [*left.outputs, *right.outputs])
    assert backward_order(add.outputs[0]) == [add, right, left, split, a]
    assert backward_order(right.outputs[0]) == [right, split, a]


def test_backward_order_outlives_the_drain():
    # WHY: The backward pass starts after the forward operators have run and been released.
    # KIND: boundary
    # CATCHES: g04
    builder, _, [a, b] = chain("ab")
    builder.drain(recorder([]))
    assert backward_order(b.outputs[0]) == [b, a]


def test_backward_order_calls_your_toposort():
    # WHY: Two copies of a walk drift apart. The one from M06.1 is already tested.
    # KIND: unit
    _, _, [_, b] = chain("ab")
    # A profile hook sees the call however the name was imported.
    called, previous = set(), sys.getprofile()
    sys.setprofile(lambda frame, event, argument: called.add(frame.f_code))
    try:
        backward_order(b.outputs[0])
    finally:
        sys.setprofile(previous)
    code = getattr(toposort, "__code__", None)  # a callable object has none, and is taken on trust
    assert code is None or code in called, "tinyllm.autograd.graph.toposort was not called"


def test_backward_order_of_a_long_chain():
    # WHY: An unrolled recurrent network is deeper than Python's call stack.
    # KIND: boundary
    operand, operators = Operand(VECTOR), []
    for _ in range(5_000):
        operator = Named([operand], name="step")
        operand.consumers.append(operator)
        operand = Operand(VECTOR, operator)
        operator.outputs = (operand,)
        operators.append(operator)
    is_right = backward_order(operand) == operators[::-1]
    assert is_right, "a chain of 5,000 operators does not come back last to first"
