"""A picture of a finding, which the harness draws as text and as SVG."""

from collections.abc import Callable, Iterable, Sequence
from typing import Self, TypeVar

from msgspec import Struct

Node = TypeVar("Node")


class Arrow(Struct, frozen=True):
    source: int
    target: int
    highlight: bool = False
    label: str = ""


class Diagram(Struct, frozen=True):
    """Labelled boxes in a row, and arrows between their positions."""

    boxes: tuple[str, ...]
    arrows: tuple[Arrow, ...] = ()
    caption: str = ""
    highlight: tuple[int, ...] = ()  # the positions of marked boxes

    @classmethod
    def of_edges(
        cls,
        nodes: Sequence[Node],
        edges: Iterable[tuple[Node, Node]],
        caption: str = "",
        *,
        name: Callable[[Node], str] = str,
        culprit: tuple[Node, Node] | None = None,
        label: str = "",
    ) -> Self:
        """A box per node and an arrow per edge. The last edge equal to `culprit` is marked and labelled."""
        edges = list(edges)
        marked = max((position for position, edge in enumerate(edges) if edge == culprit), default=None)
        arrows = [
            Arrow(nodes.index(source), nodes.index(target), position == marked, label if position == marked else "")
            for position, (source, target) in enumerate(edges)
        ]
        return cls(tuple(map(name, nodes)), tuple(arrows), caption)
