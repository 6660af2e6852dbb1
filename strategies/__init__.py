"""Graphs to test `toposort` on, and independent oracles to judge the result by.

Hypothesis and networkx load on first use, so that the probe starts without them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .graph import Graph, RunawayWalk
from .nodes import CONTAINERS, NODE_KINDS
from .shapes import Shape, chain, diamonds, rooted_shapes, star

if TYPE_CHECKING:
    from .generate import cyclic_graphs, dag_shapes, dags, dags_with_back_edge, operator_graphs
    from .oracles import backward_edges, expected_order, has_cycle, reachable

__all__ = [
    "CONTAINERS",
    "NODE_KINDS",
    "Graph",
    "RunawayWalk",
    "Shape",
    "backward_edges",
    "chain",
    "cyclic_graphs",
    "dag_shapes",
    "dags",
    "dags_with_back_edge",
    "diamonds",
    "expected_order",
    "has_cycle",
    "operator_graphs",
    "reachable",
    "rooted_shapes",
    "star",
]
_ORACLES = ("backward_edges", "expected_order", "has_cycle", "reachable")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = ".oracles" if name in _ORACLES else ".generate"
    return getattr(import_module(module, __name__), name)
