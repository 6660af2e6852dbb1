"""The inputs that the probe tries, smallest first. A graph's size is its nodes plus its edges."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from ..meters import DEEP, LARGE
from ..shapes import BUILDERS, Graph, every_graph, from_edges

DEFAULT_BOUND, SURVIVOR_BOUND, _MAX_BOUND = 7, 8, 9
_TUPLES_BOUND = 5
_SAMPLES = 400

Rows = tuple[tuple[int, ...], ...]


class Case(NamedTuple):
    family: Literal["listed", "sampled", "tuples", "depth", "large"]
    rows: Rows = ()
    builder: str = ""  # in place of rows, so that large graphs are built only when needed

    def graph(self) -> Graph:
        """What the candidate is given. Lists are made afresh, since it may spoil them."""
        if self.builder:
            return BUILDERS[self.builder](LARGE if self.family == "large" else DEEP)
        if self.family == "tuples":
            return self.rows
        return [list(row) for row in self.rows]

    def size(self) -> int:
        graph = self.graph() if self.builder else self.rows
        return len(graph) + sum(map(len, graph))


def _rows(graph: Graph) -> Rows:
    return tuple(map(tuple, graph))


def _graphs_up_to(bound: int) -> Iterator[Graph]:
    for nodes in range(bound + 1):
        for edges in range(bound - nodes + 1):
            yield from every_graph(nodes, edges)


def _samples() -> Iterator[Graph]:
    """Too large to list in full, with room for linked cycles and several components."""
    rng = random.Random(0)
    for number in range(_SAMPLES):
        nodes = 4 + number % 9
        names = rng.sample(range(nodes), nodes)
        backward_share = (0, 0.2, 0.5, 0.5)[number % 4]  # of the edges; only these can close a cycle
        edges = []
        for _ in range(2 * nodes):
            source, target = sorted(rng.sample(range(nodes), 2))
            if rng.random() < backward_share:
                source, target = target, source
            edges.append((names[source], names[target]))
        yield from_edges(nodes, edges[: rng.randint(3, 2 * nodes)])


def up_to(bound: int) -> list[Case]:
    if not 0 <= bound <= _MAX_BOUND:
        raise ValueError(f"it counts nodes plus edges, and must be from 0 to {_MAX_BOUND}")
    small = [
        *(Case("listed", _rows(graph)) for graph in _graphs_up_to(bound)),
        *(Case("tuples", _rows(graph)) for graph in _graphs_up_to(_TUPLES_BOUND)),
        *(Case("sampled", _rows(graph)) for graph in _samples()),
    ]
    return [
        *sorted(small, key=lambda case: (case.size(), -len(case.rows))),  # fewer edges read more easily
        *(Case("depth", builder=name) for name in BUILDERS),
        *(Case("large", builder=name) for name in BUILDERS),
    ]


def coverage(tried: Sequence[Case]) -> str:
    count = Counter(case.family for case in tried)
    bound = max(case.size() for case in tried if case.family == "listed")
    return (
        f"all {count['listed']:,} graphs with at most {bound} nodes and edges together, "
        f"{count['sampled']} random ones and {count['large']} of {LARGE:,} nodes"
    )
