"""What the contract demands of a graph, according to networkx and graphlib."""

import graphlib
from collections.abc import Sequence

import networkx as nx

from .graph import Graph


def _digraph(graph: Graph) -> "nx.DiGraph[int]":
    # networkx keeps neighbours in order of first insertion, which is how a walk meets them.
    digraph: nx.DiGraph[int] = nx.DiGraph()
    digraph.add_nodes_from(range(len(graph.shape)))
    digraph.add_edges_from((node, parent) for node, row in enumerate(graph.shape) for parent in row)
    return digraph


def reachable(graph: Graph) -> set[int]:
    """The numbers of the nodes that belong in the order."""
    return {0} | nx.descendants(_digraph(graph), 0)


def expected_order(graph: Graph) -> list[int]:
    """The one right order of an acyclic graph, as node numbers."""
    return list(nx.dfs_postorder_nodes(_digraph(graph), 0))[::-1]


def backward_edges(graph: Graph, order: Sequence[int]) -> list[tuple[int, int]]:
    """The (node, parent) pairs in which the parent comes first. A valid order has none."""
    place = {node: position for position, node in enumerate(order)}
    edges = _digraph(graph).edges
    return [(node, parent) for node, parent in edges if {node, parent} <= place.keys() and place[parent] <= place[node]]


def has_cycle(graph: Graph) -> bool:
    """Whether a cycle is reachable from the root."""
    try:
        graphlib.TopologicalSorter({node: graph.shape[node] for node in reachable(graph)}).prepare()
    except graphlib.CycleError:
        return True
    return False
