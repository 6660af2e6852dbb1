"""The reference toposort against graphlib and networkx, which must first build a graph of their own."""

import graphlib
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import networkx as nx

from impl.graph import toposort

from .contest import Contest


class Node:
    __slots__ = ("inputs",)

    def __init__(self, *inputs: "Node") -> None:
        self.inputs = inputs


def _parents(node: Node) -> tuple[Node, ...]:
    return node.inputs


def _chain(size: int) -> list[Node]:
    nodes = [Node()]
    for _ in range(size - 1):
        nodes.append(Node(nodes[-1]))
    return nodes


def _shared_inputs(size: int) -> list[Node]:
    """Each node uses the one before it, the one before that, and one common weight."""
    nodes = _chain(2)
    for _ in range(size - 2):
        nodes.append(Node(nodes[-1], nodes[-2], nodes[0]))
    return nodes


# The peers are handed the list of nodes, which the reference has to discover. Both shapes have one valid order.
def _reference(nodes: list[Node]) -> list[Node]:
    return toposort(nodes[-1], _parents)


def _graphlib(nodes: list[Node]) -> list[Node]:
    return list(graphlib.TopologicalSorter({node: _parents(node) for node in nodes}).static_order())[::-1]


def _networkx(nodes: list[Node]) -> list[Node]:
    return list(nx.topological_sort(nx.DiGraph((node, parent) for node in nodes for parent in _parents(node))))


_SHAPES: dict[str, Callable[[int], list[Node]]] = {"chain": _chain, "shared inputs": _shared_inputs}


def reference(folder: Path) -> Iterator[Contest]:
    for shape, build in _SHAPES.items():
        nodes = build(200_000)
        for peer, sort in (("graphlib", _graphlib), ("networkx", _networkx)):
            yield Contest(
                f"the reference, 200,000 nodes, {shape}", peer, 2, partial(_reference, nodes), partial(sort, nodes), 5
            )


def reference_scaling(folder: Path) -> Iterator[str]:
    sizes = (20_000, 200_000, 2_000_000)

    def microseconds_per_node(nodes: list[Node]) -> float:
        laps = []
        for _ in range(3):
            start = time.perf_counter()
            _reference(nodes)
            laps.append(time.perf_counter() - start)
        return statistics.median(laps) / len(nodes) * 1e6

    yield f"| Time per node | {' | '.join(f'{size:,} nodes' for size in sizes)} |\n|---|---|---|---|"
    for shape, build in _SHAPES.items():
        medians = [microseconds_per_node(build(size)) for size in sizes]
        yield f"| {shape} | {' | '.join(f'{median:.2f} µs' for median in medians)} |"
