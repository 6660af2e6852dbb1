"""A sample suite that is far too weak: it holds the worked example alone."""

from impl.graph import toposort


def test_worked_example():
    graph = {"L": ["m", "s"], "m": ["x", "y"], "s": ["x", "c"], "x": [], "y": [], "c": []}
    assert toposort("L", graph.get) == ["L", "s", "c", "m", "y", "x"]
