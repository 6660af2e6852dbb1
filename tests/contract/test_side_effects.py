"""The clause no side effects."""

import contextlib

import pytest
from contract_steps import assert_order, walk, walk_with_cycle

from impl.graph import toposort
from strategies import Graph
from strategies.shapes import with_edge

TREE = "r:[a,b] a:[c,d]"


def test_parent_lists_are_untouched():
    # WHY: parents often returns the node's own list. Changing it rewires the model.
    # KIND: unit
    # CATCHES: f08
    graph = Graph.parse(TREE, container="own")
    walk(toposort, graph)
    after = tuple(tuple(graph.indices(row)) for row in graph.rows)
    assert after == graph.shape, "toposort changed the lists that parents returned"


def test_nothing_carries_over_between_calls():
    # WHY: Training sorts the same nodes at every step, also after a step that failed.
    # KIND: unit
    # CATCHES: f09
    graph = Graph.parse(TREE)
    tree = graph.shape
    attributes = [set(vars(node)) for node in graph.nodes]
    first = walk(toposort, graph)
    assert [set(vars(node)) for node in graph.nodes] == attributes, "toposort left marks on the nodes"
    assert_order(graph, walk(toposort, graph), first)

    graph.reshape(with_edge(tree, 3, 0))
    with contextlib.suppress(Exception):  # how a cycle is reported is another test's point
        walk_with_cycle(toposort, graph)
    graph.reshape(tree)
    graph.reset_calls()
    assert_order(graph, walk(toposort, graph), first)


def test_two_calls_give_separate_results():
    # WHY: One backward pass may still hold its order, or be under way, when another starts.
    # KIND: unit
    # CATCHES: f09
    graph, other = Graph.parse("r:[a,b] a:[c] b:[c]"), Graph.parse("r:[a]")
    result = toposort(graph.root, graph.parents)
    kept = result if isinstance(result, list) else list(result)
    first = graph.indices(kept)
    walk(toposort, other)
    assert_order(graph, graph.indices(kept), first)

    def sorts_another_graph(node):
        walk(toposort, other)
        return graph.parents(node)

    assert_order(graph, graph.indices(toposort(graph.root, sorts_another_graph)), first)


def test_exception_from_parents_propagates():
    # WHY: If the graph cannot be read, an order for part of it is worse than no order.
    # KIND: unit
    # CATCHES: f16
    for error in (RuntimeError("freed"), TypeError("freed"), KeyError("freed"), AttributeError("freed")):
        graph = Graph.parse(TREE)

        def fails_at_a(node, graph=graph, error=error):
            if node is graph.nodes[1]:
                raise error
            return graph.parents(node)

        with pytest.raises(type(error), match="freed"):
            list(toposort(graph.root, fails_at_a))
