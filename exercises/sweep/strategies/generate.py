"""Hypothesis strategies for fan-out lists.

Each builds its graph without filtering, and shrinks towards fewer nodes, fewer edges and
nodes numbered in the order they were built.
"""

from hypothesis import strategies as st

from .shapes import Edge, Graph, edges_of, from_edges


def _edges(nodes: int) -> st.SearchStrategy[list[Edge]]:
    """A flat list, so that the shrinker can drop any edge and leave the others as they are."""
    if not nodes:
        return st.just([])
    node = st.integers(0, nodes - 1)
    return st.lists(st.tuples(node, node), max_size=2 * nodes)


def _renumbered(draw: st.DrawFn, nodes: int, edges: list[Edge]) -> Graph:
    """Without this, index order would be a right answer."""
    name = draw(st.permutations(range(nodes)))
    return from_edges(nodes, [(name[source], name[target]) for source, target in edges])


@st.composite
def graphs(draw: st.DrawFn, max_nodes: int = 8) -> Graph:
    """Any graph: empty, with repeated edges, with self-edges. Shrinks to []."""
    nodes = draw(st.integers(0, max_nodes))
    return from_edges(nodes, draw(_edges(nodes)))


@st.composite
def dags(draw: st.DrawFn, max_nodes: int = 8) -> Graph:
    """A graph without cycles, often with shared targets and several roots. Shrinks to []."""
    nodes = draw(st.integers(0, max_nodes))
    return _renumbered(draw, nodes, [(min(a, b), max(a, b)) for a, b in draw(_edges(nodes)) if a != b])


@st.composite
def linked_cycles(draw: st.DrawFn, max_cycles: int = 4) -> Graph:
    """Cycles and plain nodes, joined by edges that lie on no cycle. Shrinks to [[]].

    In a uniformly random graph, cycles tend to merge into one and leave few such edges.
    """
    lengths = draw(st.lists(st.integers(1, 3), min_size=1, max_size=max_cycles))
    owner: list[int] = []
    edges: list[Edge] = []
    for length in lengths:
        first = len(owner)
        owner += [first] * length
        if length > 1:
            edges += [(first + step, first + (step + 1) % length) for step in range(length)]
    edges += [(min(a, b), max(a, b)) for a, b in draw(_edges(len(owner))) if owner[a] != owner[b]]
    return _renumbered(draw, len(owner), edges)


@st.composite
def islands(draw: st.DrawFn, max_islands: int = 3) -> Graph:
    """Unconnected graphs whose node numbers are shuffled together. Shrinks to []."""
    nodes = 0
    edges: list[Edge] = []
    for island in draw(st.lists(dags(4) | graphs(4), min_size=2, max_size=max_islands)):
        edges += [(nodes + source, nodes + target) for source, target in edges_of(island)]
        nodes += len(island)
    return _renumbered(draw, nodes, edges)
