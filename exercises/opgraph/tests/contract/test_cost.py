"""The clause constant time."""

from functools import cache

from opgraph_kit import VECTOR, assert_constant_time, fill

from impl.opgraph import GraphConstructor, LogicalGraph, Operand, Relu, TraversalSequence


@cache
def operators(count):
    inputs = [Operand(VECTOR)]
    return [Relu(inputs) for _ in range(count)]


def test_graph_changes_take_constant_time():
    # WHY: Every tensor operation of a program adds and drops nodes. A search each time is quadratic.
    # KIND: boundary
    def prepare(size):
        graph, nodes = LogicalGraph(), operators(size)
        fill(graph.add, nodes)
        middle = nodes[size // 2]

        def action():
            graph.discard(middle)
            assert middle not in graph
            graph.add(middle)
            assert len(graph) == size

        return action

    assert_constant_time(prepare, rounds=500)


def test_sequence_changes_take_constant_time():
    # WHY: A pass that rewrites each operator in place must not search the order for every one.
    # KIND: boundary
    def prepare(size):
        sequence, nodes = TraversalSequence(), operators(size)
        fill(sequence.append, nodes)
        middle, anchor = nodes[size // 2], nodes[size // 2 + 1]

        def action():
            sequence.remove(middle)
            assert middle not in sequence
            sequence.insert_before(anchor, middle)
            assert len(sequence) == size

        return action

    assert_constant_time(prepare, rounds=500)


def test_add_operator_takes_constant_time():
    # WHY: Recording runs ahead of the devices, so a long backlog is normal.
    # KIND: boundary
    def prepare(size):
        builder = GraphConstructor()
        fill(builder.graph.add, operators(size))
        fill(builder.sequence.append, operators(size))
        return lambda: builder.add_operator(Relu, [builder.add_input(VECTOR)])

    assert_constant_time(prepare, rounds=200)
