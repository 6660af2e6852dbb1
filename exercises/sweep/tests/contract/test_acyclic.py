"""Graphs without cycles: the clauses complete, forward and grouped."""

from promises import assert_right

from impl.sweep import sweep


def test_worked_example():
    # WHY: The example of the contract: 3 comes first and 2 last, with 0 and 1 either way round.
    # KIND: unit, smoke
    # CATCHES: s01, s05, s07
    assert_right(sweep, [[2], [2], [], [0, 1]])


def test_empty_graph():
    # WHY: An optimiser can prune a graph down to nothing.
    # KIND: boundary, smoke
    assert_right(sweep, [])


def test_nodes_without_edges():
    # WHY: A node that no edge mentions is still part of the graph.
    # KIND: boundary
    assert_right(sweep, [[]])
    assert_right(sweep, [[], [], []])


def test_one_edge():
    # WHY: A source stands before its target, whichever has the lower number.
    # KIND: unit, smoke
    # CATCHES: s07
    assert_right(sweep, [[1], []])
    assert_right(sweep, [[], [0]])


def test_node_waits_for_both_inputs():
    # WHY: A walk can reach a node by a short cut before it has placed the node's other input.
    # KIND: unit
    # CATCHES: s01
    assert_right(sweep, [[1, 2], [2], []])
    assert_right(sweep, [[2, 1], [2], []])


def test_diamond_is_not_a_cycle():
    # WHY: Two paths that meet again are the usual way to share a value.
    # KIND: unit
    # CATCHES: s05
    assert_right(sweep, [[1, 2], [3], [3], []])


def test_repeated_edge():
    # WHY: x * x has two edges from x. They make neither a cycle nor a second copy of a node.
    # KIND: boundary
    # CATCHES: s05
    assert_right(sweep, [[1, 1], []])
    assert_right(sweep, [[1, 2, 1], [], [1]])


def test_component_numbered_against_its_edges():
    # WHY: Node numbers say nothing about where a component starts or which nodes it holds.
    # KIND: unit
    # CATCHES: s02
    assert_right(sweep, [[], [], [0]])
    assert_right(sweep, [[2], [], []])
    assert_right(sweep, [[], [], [0], [1]])


def test_component_with_two_roots():
    # WHY: Neither root reaches the other, yet the two belong together.
    # KIND: unit
    # CATCHES: s04
    assert_right(sweep, [[3], [], [3], []])
    assert_right(sweep, [[5], [6], [5, 7], [6], [7], [], [], []])
