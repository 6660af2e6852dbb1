"""The clauses graph, discard and sequence."""

import weakref

import pytest
from opgraph_kit import VECTOR, assert_order, chain, is_freed, listed, named

from impl.opgraph import LogicalGraph, Operand, TraversalSequence


def sequence_of(operators):
    sequence = TraversalSequence()
    for operator in operators:
        sequence.append(operator)
    return sequence


def test_equal_metadata_does_not_merge_operands():
    # WHY: Every layer of a network has the same shapes, and its own tensors.
    # KIND: boundary, smoke
    # CATCHES: g03
    graph, x, twin = LogicalGraph(), Operand(VECTOR), Operand(VECTOR)
    graph.add(x)
    assert twin not in graph, "an operand that was never added is in the graph"
    graph.add(twin)
    assert sorted(map(id, listed(graph))) == sorted([id(x), id(twin)]), "the graph does not yield both operands"
    graph.discard(twin)
    assert x in graph, "discarding one operand took its twin too"


def test_adding_or_discarding_twice_is_harmless():
    # WHY: The graph is a set of references. It does not count them.
    # KIND: boundary
    graph, [a] = LogicalGraph(), named("a")
    graph.add(a)
    graph.add(a)
    assert (len(graph), listed(graph), a in graph) == (1, [a], True)
    graph.discard(a)
    graph.discard(a)
    assert (len(graph), listed(graph), a in graph) == (0, [], False)


def test_discard_leaves_the_topology_alone():
    # WHY: The backward pass follows links through nodes that the graph let go long ago.
    # KIND: unit
    # CATCHES: g04
    builder, x, [a, b] = chain("ab")
    [y] = a.outputs
    for node in (a, y):
        assert b in builder.graph and y in builder.graph, "discarding a node took a neighbour too"
        builder.graph.discard(node)
        assert node not in builder.graph
        assert (x.consumers, y.producer, y.consumers) == ([a], a, [b]), f"discarding {node} changed a link"
        assert (list(a.inputs), list(a.outputs), list(b.inputs)) == ([x], [y], [y]), f"discarding {node} changed a link"
    assert_order(builder.sequence, [a, b])


def test_containers_keep_a_node_alive_only_while_they_hold_it():
    # WHY: A training loop never ends, so one reference left behind per step fills the memory.
    # KIND: boundary
    # CATCHES: g05
    graph, sequence = LogicalGraph(), sequence_of(named("a"))
    for add, delete in ((graph.add, graph.discard), (sequence.append, sequence.remove)):
        [operator] = named("b")
        add(operator)
        reference = weakref.ref(operator)
        del operator
        assert reference() is not None, "an operator was freed while it was held"
        delete(reference())
        assert is_freed(reference), "a deleted operator is still referred to"


def test_insertion_shows_in_both_directions():
    # WHY: Forward passes read the order from the front, and backward passes from the back.
    # KIND: unit, smoke
    # CATCHES: g06
    a, b, c, d, e = named("abcde")
    sequence = TraversalSequence()
    assert_order(sequence, [])
    sequence.append(b)
    sequence.append(d)
    assert_order(sequence, [b, d])
    sequence.insert_before(d, c)
    assert_order(sequence, [b, c, d])
    sequence.insert_before(b, a)
    sequence.insert_before(None, e)
    assert_order(sequence, [a, b, c, d, e])


def test_removed_operator_is_gone_and_can_return():
    # WHY: Moving an operator is a removal and an insertion, at either end or in the middle.
    # KIND: boundary
    # CATCHES: g05
    operators = named("abc")
    for removed in operators:
        sequence, rest = sequence_of(operators), [each for each in operators if each is not removed]
        sequence.remove(removed)
        assert removed not in sequence, f"{removed} was removed, but `in` still finds it"
        assert all(each in sequence for each in rest)
        assert_order(sequence, rest)
        sequence.append(removed)
        assert_order(sequence, [*rest, removed])


def test_sequence_refuses_repeats_and_strangers():
    # WHY: An operator has one place in the order, and a refused change must not disturb it.
    # KIND: boundary
    a, b, c, d = named("abcd")
    sequence = sequence_of([a, b])
    for method, *arguments in (("append", a), ("insert_before", a, b), ("insert_before", d, c), ("remove", c)):
        with pytest.raises(ValueError):
            getattr(sequence, method)(*arguments)
        assert_order(sequence, [a, b])
        assert c not in sequence
