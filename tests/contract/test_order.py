"""The clauses complete, valid, fixed order and cycles, at their edges."""

import pytest
from contract_steps import assert_each_once, assert_order, assert_valid, walk, walk_with_cycle

from impl.graph import toposort
from strategies import Graph, chain, expected_order
from strategies.shapes import with_edge


def test_result_is_a_list():
    # WHY: Callers index the order and run through it more than once.
    # KIND: unit
    # CATCHES: f10
    graph = Graph.parse("r:[a]")
    result = toposort(graph.root, graph.parents)
    assert isinstance(result, list), f"the result is a {type(result).__name__}, not a list"


def test_root_comes_first():
    # WHY: The backward pass begins at the loss, the only node whose gradient is known.
    # KIND: unit
    # CATCHES: f14
    graph = Graph.parse("r:[a]")
    first = [graph.name(index) for index in walk(toposort, graph)[:1]]
    assert first == ["r"], f"the order starts at {first}, not at the root r"


def test_input_found_again_deeper():
    # WHY: b is a parent of r and also of a. Having noticed it at r must not fix its place.
    # KIND: boundary
    # CATCHES: f02
    graph = Graph.parse("r:[a,b] a:[b]")
    assert_valid(graph, walk(toposort, graph))


def test_valid_order_is_not_enough():
    # WHY: This graph has several valid orders, and only one is the reversed post-order.
    # KIND: unit
    # CATCHES: f04, s07
    graph = Graph.parse("r:[a,b,c] c:[a]")
    assert_order(graph, walk(toposort, graph), expected_order(graph))


def test_repeated_parent_keeps_its_first_position():
    # WHY: The walk takes parents as they are yielded, so a second mention changes nothing.
    # KIND: boundary
    # CATCHES: f17
    graph = Graph.parse("r:[a,b,a]")
    assert_order(graph, walk(toposort, graph), expected_order(graph))


def test_shared_input_is_not_a_cycle():
    # WHY: Meeting a finished node again is ordinary sharing, which nearly every model has.
    # KIND: boundary
    # CATCHES: f03
    for text in ("r:[a,a]", "r:[a,b] a:[b]", "r:[a,b] b:[a]"):
        graph = Graph.parse(text)
        assert set(walk(toposort, graph)) == set(range(len(graph.nodes))), f"lost a node of {text}"


def test_cycle_error_is_a_value_error():
    # WHY: Callers catch ValueError, whatever the nodes are and wherever the cycle closes.
    # KIND: unit
    # CATCHES: f11, s06, f18
    for text in ("r:[a] a:[r]", "r:[a,b] b:[a,c] c:[b]", "r:[a,b] a:[b] b:[a]"):
        with pytest.raises(ValueError):
            walk_with_cycle(toposort, Graph.parse(text))


def test_self_edge_is_a_cycle():
    # WHY: An in-place x += 1 recorded carelessly makes x its own parent: the shortest cycle.
    # KIND: boundary
    # CATCHES: f12, s06
    for text in ("r:[r]", "r:[a] a:[b,a]"):
        with pytest.raises(ValueError):
            walk_with_cycle(toposort, Graph.parse(text))


def test_unreachable_cycle_is_ignored():
    # WHY: Only what the root depends on matters, even if other nodes use the same inputs.
    # KIND: boundary
    # CATCHES: f14
    graph = Graph.parse("r:[a] b:[c,a] c:[b]")
    assert_order(graph, walk(toposort, graph), [0, 1])


def test_sharing_and_cycles_deep_in_a_chain():
    # WHY: The rules are the same 300 steps from the root, and for a cycle 300 steps long.
    # KIND: boundary
    # CATCHES: s04, s06, f03
    for position in (0, 1):
        graph = Graph(with_edge(chain(300), 296, 299, position))
        order = walk(toposort, graph)
        assert_each_once(graph, order)
        assert_order(graph, order, expected_order(graph))
    for target in (297, 1):
        with pytest.raises(ValueError):
            walk_with_cycle(toposort, Graph(with_edge(chain(300), 299, target)))
