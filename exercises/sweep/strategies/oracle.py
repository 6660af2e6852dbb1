"""What the clauses demand of a graph, worked out by networkx. It shares no code with any solution."""

from typing import NamedTuple

import networkx as nx

from .shapes import Edge, Graph, edges_of


class Demands(NamedTuple):
    forward: list[Edge]  # the edges that lie on no cycle
    components: list[list[int]]
    has_cycle: bool


def demands(graph: Graph) -> Demands:
    digraph: nx.DiGraph[int] = nx.DiGraph()
    digraph.add_nodes_from(range(len(graph)))
    digraph.add_edges_from(edges_of(graph))
    tangle = {node: label for label, nodes in enumerate(nx.strongly_connected_components(digraph)) for node in nodes}
    return Demands(
        [(source, target) for source, target in digraph.edges if tangle[source] != tangle[target]],
        [sorted(nodes) for nodes in nx.weakly_connected_components(digraph)],
        not nx.is_directed_acyclic_graph(digraph),
    )
