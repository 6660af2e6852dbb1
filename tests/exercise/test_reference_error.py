"""What the reference adds to the contract. Grading never runs these; `mutmut run` does."""

import pickle

import pytest

from impl.graph import CycleError, toposort
from strategies import Graph


def cycle_error(graph):
    with pytest.raises(CycleError) as caught:
        toposort(graph.root, graph.parents)
    return caught.value


@pytest.mark.parametrize(
    ("text", "cycle"),
    [
        ("r:[r]", "r"),
        ("r:[a] a:[r]", "ra"),
        ("r:[x,a] a:[b] b:[x,c] c:[a]", "abc"),
        ("r:[a] a:[b] b:[b]", "b"),
    ],
)
def test_the_error_carries_the_cycle_and_states_its_length(text, cycle):
    graph = Graph.parse(text, kind="tensor")
    error = cycle_error(graph)
    assert "".join(map(graph.name, graph.indices(error.cycle))) == cycle
    assert str(error) == f"the graph has a cycle of length {len(cycle)}"


def test_the_error_survives_pickling():
    with pytest.raises(CycleError) as caught:
        toposort("a", lambda node: [node])
    assert pickle.loads(pickle.dumps(caught.value)).cycle == ["a"]
