"""The ten course tests as people first write them: lists, no Hypothesis, no guard against a runaway walk."""

import graphlib
import random

import pytest

from impl.graph import toposort

EXAMPLE = {"L": ["m", "s"], "m": ["x", "y"], "s": ["x", "c"], "x": [], "y": [], "c": []}


def is_valid(graph, order):
    place = {node: position for position, node in enumerate(order)}
    return all(place[node] < place[parent] for node in order for parent in graph[node])


def test_hand_example_exact_order():
    assert toposort("L", EXAMPLE.get) == list("Lscmyx")


def test_shared_input_comes_after_every_consumer():
    assert is_valid(EXAMPLE, toposort("L", EXAMPLE.get))


def test_uneven_depth_defeats_breadth_first():
    graph = {"r": ["a", "x"], "a": ["b"], "b": ["x"], "x": []}
    assert is_valid(graph, toposort("r", graph.get))


def test_each_node_once_and_parents_called_once():
    graph = [[[i + 1, i + 2], [i + 2], [i + 1]][i % 3] for i in range(36)] + [[]]
    calls = []
    order = toposort(0, lambda node: calls.append(node) or graph[node])
    assert len(order) == len(calls) == 37


def test_repeated_parent_appears_once():
    assert toposort("r", {"r": ["x", "x"], "x": []}.get) == ["r", "x"]


def test_nodes_with_elementwise_eq():
    class Tensor:
        __hash__ = None

        def __init__(self, *inputs):
            self.inputs = inputs

        def __eq__(self, other):
            raise TypeError("element-wise")

    assert len(toposort(Tensor(Tensor(), Tensor()), lambda node: node.inputs)) == 3


def test_deep_chain_no_recursion_error():
    nodes = list(range(100_001))
    assert len(toposort(nodes[0], lambda node: nodes[node + 1 : node + 2])) == 100_001


def test_single_node():
    assert toposort("x", lambda node: []) == ["x"]


def test_cycle_raises():
    with pytest.raises(ValueError):
        toposort("r", {"r": ["a"], "a": ["b"], "b": ["a"]}.get)


def test_random_dags_valid_and_match_graphlib_on_cycles():
    rng = random.Random(0)
    for _ in range(200):
        graph = {0: []}
        for node in range(1, rng.randint(2, 16)):
            for _ in range(rng.randint(1, 3)):
                graph[rng.randrange(node)].append(node)
            graph[node] = []
        assert is_valid(graph, toposort(0, graph.get))
        last = rng.randrange(1, len(graph))
        graph[last].append(rng.randrange(last))
        try:
            graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError:
            with pytest.raises(ValueError):
                toposort(0, graph.get)
        else:
            assert is_valid(graph, toposort(0, graph.get))
