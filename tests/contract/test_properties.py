"""Generated graphs of every node kind and container, judged by networkx and graphlib."""

import pytest
from contract_steps import assert_order, walk, walk_with_cycle
from hypothesis import given

from impl.graph import toposort
from strategies import cyclic_graphs, dags, expected_order, has_cycle, operator_graphs


@given(dags())
def test_any_dag_gets_the_networkx_order(graph):
    # WHY: The order depends on the shape alone, never on what the nodes or containers are.
    # KIND: property, differential
    # CATCHES: s02, s03, s04, s05, s07, f04, f06, f17
    assert_order(graph, walk(toposort, graph), expected_order(graph))
    assert set(graph.calls) == {1}, f"calls per node are {graph.calls}, not one each"


@given(operator_graphs())
def test_operator_graphs_get_the_networkx_order(graph):
    # WHY: An operator with several outputs is reached once per output, and runs after them all.
    # KIND: property, differential
    # CATCHES: s02, s04, s05, s07
    assert_order(graph, walk(toposort, graph), expected_order(graph))


@given(cyclic_graphs())
def test_any_cycle_that_graphlib_finds_is_refused(graph):
    # WHY: Reporting a cycle must not hash or compare the nodes either.
    # KIND: property, differential
    # CATCHES: s03, s06, f11, f12
    assert has_cycle(graph)
    with pytest.raises(ValueError):
        walk_with_cycle(toposort, graph)
