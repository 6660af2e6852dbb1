"""Graphs that need no Hypothesis: every small one, and large ones that each punish a kind of slow code."""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations_with_replacement, product

Graph = Sequence[Sequence[int]]
Edge = tuple[int, int]
Builder = Callable[[int], list[list[int]]]


def from_edges(nodes: int, edges: Sequence[Edge]) -> list[list[int]]:
    fan_out: list[list[int]] = [[] for _ in range(nodes)]
    for source, target in edges:
        fan_out[source].append(target)
    return fan_out


def edges_of(graph: Graph) -> list[Edge]:
    return [(source, target) for source, targets in enumerate(graph) for target in targets]


def roots_of(graph: Graph) -> list[int]:
    fed = {target for targets in graph for target in targets}
    return [node for node in range(len(graph)) if node not in fed]


def every_graph(nodes: int, edges: int) -> Iterator[list[list[int]]]:
    """With repeated edges, self-edges, and every order of each fan-out list."""
    for sources in combinations_with_replacement(range(nodes), edges):
        for targets in product(range(nodes), repeat=edges):
            yield from_edges(nodes, list(zip(sources, targets, strict=True)))


# The probe copies these builders into the tests that it writes, so each must stand alone.


def chain(n: int) -> list[list[int]]:
    """one long chain"""
    return [[node + 1] for node in range(n - 1)] + [[]]


def ring(n: int) -> list[list[int]]:
    """one long cycle, numbered downward"""
    return [[(node - 1) % n] for node in range(n)]


def spindle(n: int) -> list[list[int]]:
    """one node that feeds all the others, and one that they all feed"""
    return [list(range(1, n))] + [[n - 1] for _ in range(n - 2)] + [[]]


def pairs(n: int) -> list[list[int]]:
    """many components of two nodes each"""
    return [[] if node < n // 2 else [node - n // 2] for node in range(n)]


def comb(n: int) -> list[list[int]]:
    """a chain numbered downward, with a root above each link"""
    return [[]] + [[node - 1] if node % 2 else [node - 2] for node in range(1, n)]


def necklace(n: int) -> list[list[int]]:
    """many cycles of two nodes, each feeding both nodes of the next"""
    return [[to for to in (node ^ 1, (node | 1) + 1, (node | 1) + 2) if to < n] for node in range(n)]


BUILDERS: dict[str, Builder] = {build.__name__: build for build in (chain, ring, spindle, pairs, comb, necklace)}
