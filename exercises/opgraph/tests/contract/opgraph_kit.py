"""What the course tests share."""

import gc
import time
from itertools import islice

from impl.opgraph import GraphConstructor, Operand, Relu, dense

VECTOR = dense((4,))


class Named(Relu):
    """An operator that is easy to read in a failure."""

    def __repr__(self):
        return self.params["name"]


def named(names):
    return [Named([Operand(VECTOR)], name=name) for name in names]


def listed(nodes):
    """Like list(), but a broken ring of links cannot keep it going."""
    return list(islice(nodes, 20))


def chain(names):
    """A constructor, its input, and one operator per name, each fed by the one before."""
    builder = GraphConstructor()
    operand = source = builder.add_input(VECTOR)
    operators = []
    for name in names:
        operators.append(builder.add_operator(Named, [operand], name=name))
        [operand] = operators[-1].outputs
    return builder, source, operators


def recorder(ran, fails_on=None):
    def run(operator):
        assert len(ran) < 20, f"the drain does not end: {ran}"
        if operator is fails_on:
            raise OSError("the device is gone")
        ran.append(operator)

    return run


def assert_order(sequence, expected):
    forward, backward = listed(sequence), listed(reversed(sequence))
    assert forward == expected, f"the sequence is {forward}, not {expected}"
    assert backward == expected[::-1], f"the sequence is {forward}, but reversed it is {backward}"
    assert len(sequence) == len(expected), f"the sequence is {forward}, but its len is {len(sequence)}"


def is_freed(reference):
    if reference() is not None:
        gc.collect()
    return reference() is None


SMALL, LARGE = 10, 20_000


def _allowance(seconds):
    return 10 * seconds + 0.02  # the constant covers a coarse clock


def _cpu_seconds(action, rounds, limit):
    start = time.process_time()
    for _ in range(rounds // 10):
        for _ in range(10):
            action()
        if time.process_time() - start > limit:
            break
    return time.process_time() - start


def fill(add, nodes):
    """Adds every node, but gives up once that has clearly become slower: a quadratic fill would time out."""
    times = []
    for first in range(0, len(nodes), 500):
        start = time.process_time()
        for node in nodes[first : first + 500]:
            add(node)
        times.append(time.process_time() - start)
        is_constant = min(times[-3:]) <= _allowance(times[0])
        assert is_constant, f"adding a node is over ten times slower after {first:,} nodes than at the start"


def assert_constant_time(prepare, rounds):
    """`prepare(size)` returns an action on a structure of that size.

    The solution is its own yardstick, so a slow machine changes nothing. A scan costs about
    a hundred times more at the large size; ten times is allowed, on the best of three tries.
    """
    was_enabled = gc.isenabled()
    gc.disable()  # a collection costs more as the heap grows
    try:
        allowed = _allowance(_cpu_seconds(prepare(SMALL), rounds, 1.0))
        action = prepare(LARGE)
        is_constant = any(_cpu_seconds(action, rounds, allowed) <= allowed for _ in range(3))
    finally:
        if was_enabled:
            gc.enable()
    assert is_constant, f"over ten times slower with {LARGE:,} nodes than with {SMALL}"
