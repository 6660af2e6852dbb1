"""The inputs that the probe tries, smallest first. A graph's size is its nodes plus its edges."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from ..meters import DEEP, LARGE, LARGE_SECONDS
from ..shapes import BUILDERS, Graph, every_graph, from_edges

BOUND, SURVIVOR_BOUND, _MAX_BOUND = 7, 8, 9
_SAMPLES = 400


class Case(NamedTuple):
    family: Literal["listed", "sampled", "tuples", "depth", "large"]
    rows: Graph = ()
    builder: str = ""  # in place of rows, so that large graphs are built only when needed

    def graph(self) -> Graph:
        """A fresh copy, which a candidate may spoil."""
        if self.builder:
            return BUILDERS[self.builder](LARGE if self.family == "large" else DEEP)
        return tuple(map(tuple, self.rows)) if self.family == "tuples" else [list(row) for row in self.rows]


class Trial(Protocol):
    """What the harness hands back for each case."""

    case: Case
    observed: dict[str, Any] | None  # None if the harness had to stop the candidate
    clauses: tuple[str, ...]


def _up_to(bound: int) -> Iterator[Graph]:
    for nodes in range(bound + 1):
        for edges in range(bound - nodes + 1):
            yield from every_graph(nodes, edges)


def _samples() -> Iterator[Graph]:
    """Too large to list in full, with room for linked cycles and several components."""
    rng = random.Random(0)
    for number in range(_SAMPLES):
        nodes = 4 + number % 9
        name = rng.sample(range(nodes), nodes)
        turned = (0, 0.2, 0.5, 0.5)[number % 4]  # the share of edges that may close a cycle
        ends = [sorted(rng.sample(range(nodes), 2), reverse=rng.random() < turned) for _ in range(2 * nodes)]
        yield from_edges(nodes, [(name[a], name[b]) for a, b in ends[: rng.randint(3, 2 * nodes)]])


def cases(bound: int = BOUND) -> list[Case]:
    if not 0 <= bound <= _MAX_BOUND:
        raise ValueError(f"it counts nodes plus edges, and must be from 0 to {_MAX_BOUND}")
    small = [
        *(Case("listed", graph) for graph in _up_to(bound)),
        *(Case("tuples", graph) for graph in _up_to(5)),
        *(Case("sampled", graph) for graph in _samples()),
    ]
    return [
        *sorted(small, key=lambda case: (size(case), -len(case.rows))),  # fewer edges read more easily
        *(Case("depth", builder=name) for name in BUILDERS),
        *(Case("large", builder=name) for name in BUILDERS),
    ]


def size(case: Case) -> int:
    graph = case.graph() if case.builder else case.rows
    return len(graph) + sum(map(len, graph))


def cpu_seconds(case: Case) -> float:
    """The harness's backstop, well beyond the budget that `observe` applies itself."""
    return 10 * LARGE_SECONDS if case.builder else 0


def coverage(tried: Sequence[Case]) -> str:
    count = Counter(case.family for case in tried)
    bound = max(size(case) for case in tried if case.family == "listed")
    return (
        f"all {count['listed']:,} graphs with at most {bound} nodes and edges together, "
        f"{count['sampled']} random ones and {count['large']} of {LARGE:,} nodes"
    )
