"""The ten course tests."""

import pytest
from contract_steps import assert_each_once, assert_handles_in_time, assert_valid, spell, walk, walk_with_cycle
from hypothesis import given, settings

from impl.graph import toposort
from strategies import Graph, dags_with_back_edge, diamonds, has_cycle
from strategies.large import long_chain
from strategies.meters import DEEP, DEEP_SECONDS, LARGE, LARGE_SECONDS

WORKED_EXAMPLE = "L:[m,s] m:[x,y] s:[x,c]"  # L = x*y + (x + c)


def test_hand_example_exact_order():
    # WHY: Gradients are float sums, so two runs agree bit for bit only if they
    #   add in the same order.
    # KIND: unit, smoke
    # CATCHES: s07, s02, s05, f14
    graph = Graph.parse(WORKED_EXAMPLE)
    order = spell(graph, walk(toposort, graph))
    assert order == "L s c m y x", f"wrong order: expected [L s c m y x], got [{order}]"


def test_shared_input_comes_after_every_consumer():
    # WHY: x feeds both m and s. Its gradient is whole only once both have passed theirs on.
    # KIND: property
    # CATCHES: s02, s04, f03
    graph = Graph.parse(WORKED_EXAMPLE)
    assert_valid(graph, walk(toposort, graph))


def test_uneven_depth_defeats_breadth_first():
    # WHY: A skip connection uses x near the root and far from it. It must wait for the far use.
    # KIND: boundary
    # CATCHES: s05
    graph = Graph.parse("r:[a,x] a:[b] b:[x]")
    assert_valid(graph, walk(toposort, graph))


def test_each_node_once_and_parents_called_once():
    # WHY: Twelve stacked diamonds have 37 nodes but 4,096 paths. Work must follow the nodes.
    # KIND: property
    # CATCHES: s04, f05
    graph = Graph(diamonds(12))
    assert_each_once(graph, walk(toposort, graph))
    assert graph.calls == [1] * 37, f"parents was called {sum(graph.calls)} times for 37 nodes"


def test_repeated_parent_appears_once():
    # WHY: x*x names x twice. Listed twice, x would pass its gradient on twice.
    # KIND: boundary
    # CATCHES: s04, f03
    graph = Graph.parse("square:[x,x]")
    assert_each_once(graph, walk(toposort, graph))


def test_nodes_with_elementwise_eq():
    # WHY: Tensors have no hash, and their == gives a tensor. Only identity tells them apart.
    # KIND: boundary
    # CATCHES: s03
    graph = Graph.parse("r:[a,b] a:[c]", kind="tensor")
    assert_each_once(graph, walk(toposort, graph))


def test_deep_chain_no_recursion_error():
    # WHY: A loop of 100,000 steps leaves a chain that long, far past Python's recursion limit.
    # KIND: boundary
    # CATCHES: s01
    assert_handles_in_time(toposort, long_chain, LARGE, LARGE_SECONDS)  # stops a quadratic walk early
    assert_handles_in_time(toposort, long_chain, DEEP, DEEP_SECONDS)


def test_single_node():
    # WHY: Calling backward on a leaf is legal, and the order is that leaf alone.
    # KIND: boundary, smoke
    # CATCHES: f10
    graph = Graph.parse("x:[]")
    assert toposort(graph.root, graph.parents) == [graph.root], "expected the list [x]"


def test_cycle_raises():
    # WHY: A cycle has no valid order. Returning one anyway gives wrong gradients in silence.
    # KIND: boundary
    # CATCHES: s06, f11
    graph = Graph.parse("r:[a] a:[b] b:[c] c:[a]")
    with pytest.raises(ValueError):
        walk_with_cycle(toposort, graph)


@settings(max_examples=200)
@given(dags_with_back_edge(kinds=["plain"], containers=["list"]))
def test_random_dags_valid_and_match_graphlib_on_cycles(graphs):
    # WHY: Chosen examples miss shapes. Any DAG gets a valid order, and with one backward
    #   edge added it is refused exactly when graphlib finds a cycle.
    # KIND: property, differential
    # CATCHES: s02, s04, s05, s06, f03, f12
    dag, changed = graphs
    assert_valid(dag, walk(toposort, dag))
    if has_cycle(changed):
        with pytest.raises(ValueError):
            walk_with_cycle(toposort, changed)
    else:
        assert_valid(changed, walk(toposort, changed))
