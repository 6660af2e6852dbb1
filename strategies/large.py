"""Graphs of tens of thousands of nodes, at a fifth of the memory of a `Graph`.

A node is its own number, and parent lists are made when they are asked for.
"""

from collections.abc import Callable, Iterable
from typing import Any

from .graph import STRANGER, Walkable
from .nodes import PARENT_ATTRIBUTES

Rows = Callable[[list[Any], int], list[Any]]


class LargeGraph(Walkable):
    """`row(nodes, i)` gives the parents of node i."""

    def __init__(self, size: int, edges: int, row: Rows) -> None:
        class Numbered(int):
            """As friendly as a plain Node."""

            def __bool__(self) -> bool:
                return True

            def __getattr__(self, name: str) -> list[Any]:
                if name not in PARENT_ATTRIBUTES:
                    raise AttributeError(name)
                return row(nodes, self)

        nodes = list(map(Numbered, range(size)))
        super().__init__(nodes, edges)
        self._row, self._kind = row, Numbered
        self._root_row = row(nodes, 0)  # made once: a solution may ask a wide root many times

    def parents(self, node: Any) -> Iterable[Any]:
        self._calls_left -= 1
        if self._calls_left < 0 or type(node) is not self._kind:
            raise self._refusal()
        self.calls[node] += 1
        return self._root_row if node == 0 else self._row(self.nodes, node)

    def indices(self, order: Iterable[Any]) -> list[int]:
        nodes, kind = self.nodes, self._kind
        return [node if type(node) is kind and nodes[node] is node else STRANGER for node in order]


def long_chain(size: int) -> LargeGraph:
    return LargeGraph(size, size - 1, lambda nodes, i: nodes[i + 1 : i + 2])


def wide_star(size: int) -> LargeGraph:
    return LargeGraph(size, size - 1, lambda nodes, i: nodes[1:] if i == 0 else [])


def long_comb(size: int) -> LargeGraph:
    """A chain whose links all use its last node first, as time steps share one weight."""
    return LargeGraph(size, 2 * (size - 1), lambda nodes, i: [nodes[-1], nodes[i + 1]] if i + 1 < size else [])
