"""The strategies reach the shapes that matter, and the two judges agree."""

from itertools import permutations

import pytest
from hypothesis import Phase, find, given, settings

from strategies.clauses import faults, regions
from strategies.generate import dags, graphs, islands, linked_cycles
from strategies.oracle import demands
from strategies.shapes import edges_of, roots_of


def has_self_edge(graph):
    return any(a == b for a, b in edges_of(graph))


def has_repeated_edge(graph):
    return len(set(edges_of(graph))) < len(edges_of(graph))


def has_shared_target(graph):
    return len(set(edges_of(graph))) > len({target for _, target in edges_of(graph)})


def has_cycle_beyond_the_roots(graph):
    return sum(map(len, regions(graph, roots_of(graph)))) < len(graph)


def has_edge_between_cycles(graph):
    forward = demands(graph).forward
    on_cycles = {a for a, b in edges_of(graph) if (a, b) not in forward}
    return any(on_cycles.issuperset(edge) for edge in forward)


def has_stranger_between_two_roots(graph):
    roots = roots_of(graph)
    owned = ([roots.index(node) for node in nodes if node in roots] for nodes in demands(graph).components)
    return any(places and places[-1] - places[0] >= len(places) for places in owned)


@pytest.mark.parametrize(
    ("strategy", "shape"),
    [
        (graphs, has_self_edge),
        (graphs, has_repeated_edge),
        (dags, has_shared_target),
        (linked_cycles, has_cycle_beyond_the_roots),
        (linked_cycles, has_edge_between_cycles),
        (islands, has_stranger_between_two_roots),
    ],
)
def test_strategy_reaches(strategy, shape):
    assert shape(find(strategy(), shape, settings=settings(max_examples=300, phases=[Phase.generate])))


def test_graphs_shrink_to_the_smallest_cycle():
    assert find(graphs(), lambda graph: demands(graph).has_cycle) == [[0]]


@given(dags())
def test_dags_have_no_cycle(graph):
    assert not demands(graph).has_cycle


@given(graphs(5) | linked_cycles(2))
def test_plain_judge_agrees_with_networkx_on_every_order(graph):
    wanted = demands(graph)
    for order in permutations(range(len(graph))):
        places = [sorted(map(order.index, nodes)) for nodes in wanted.components]
        broken = {
            "forward": any(order.index(a) > order.index(b) for a, b in wanted.forward),
            "grouped": any(each[-1] - each[0] >= len(each) for each in places),
            "cycle flag": wanted.has_cycle,
        }
        assert [fault.clause for fault in faults(graph, order, False)] == [name for name in broken if broken[name]]
