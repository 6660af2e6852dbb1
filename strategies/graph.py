"""A shape made real: node objects, and a `parents` callback that counts its calls."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, ClassVar, Self

from .nodes import CONTAINERS, NODE_KINDS, Node
from .shapes import Shape, as_mentioned, default_name, edge_count, parse, show

STRANGER = -1


class RunawayWalk(AssertionError):
    """`parents` was called far more often than any walk of the graph needs."""


class Walkable(ABC):
    """Pass `root` and `parents` to `toposort`; read the result with `indices`.

    `calls[i]` counts the calls for node i. After about four calls per node and edge, `parents`
    raises RunawayWalk, so an endless or exponential walk ends at the same point on every machine.
    """

    # Set to a list, this keeps every node alive. Python then never gives a new node the id of an old
    # one, so a solution that remembers ids between calls behaves the same on every run.
    archive: ClassVar[list[object] | None] = None

    def __init__(self, nodes: list[Any], edges: int, names: Sequence[str] | None = None) -> None:
        self.nodes, self._edges, self._names = nodes, edges, names
        self.reset_calls()
        if Walkable.archive is not None:
            Walkable.archive.append(nodes)

    @abstractmethod
    def parents(self, node: Any) -> Iterable[Any]: ...

    @abstractmethod
    def indices(self, order: Iterable[Any]) -> list[int]:
        """The number of each node in `order`; -1 for an object that is not one of ours."""

    @property
    def root(self) -> Any:
        return self.nodes[0]

    @property
    def ran_away(self) -> bool:
        """True once RunawayWalk was raised, even if the walk caught it."""
        return self._calls_left < 0

    def reset_calls(self) -> None:
        """Count afresh, before another walk of the same graph."""
        self.calls = [0] * len(self.nodes)
        self._calls_left = 4 * (len(self.nodes) + self._edges) + 100

    def name(self, index: int) -> str:
        if index == STRANGER:
            return "?"
        return self._names[index] if self._names else default_name(index)

    def _refusal(self) -> Exception:
        if self.ran_away:
            return RunawayWalk(f"the walk keeps calling parents on a graph of {len(self.nodes):,} nodes")
        return LookupError("parents was called on an object that is not a node of this graph")


class Graph(Walkable):
    """`kind` is a key of NODE_KINDS, and `container` one of CONTAINERS."""

    def __init__(
        self, shape: Shape, kind: str = "plain", container: str = "list", names: Sequence[str] | None = None
    ) -> None:
        if kind not in NODE_KINDS:
            raise ValueError(f"kind={kind!r} is not one of {', '.join(NODE_KINDS)}")
        if container not in CONTAINERS:
            raise ValueError(f"container={container!r} is not one of {', '.join(CONTAINERS)}")
        nodes = list(map(NODE_KINDS[kind], range(len(shape)), names or repeat(None)))
        super().__init__(nodes, edge_count(shape), names)
        self.shape, self.kind, self.container = shape, kind, container
        self._wrap = CONTAINERS[container]
        self._link()

    @classmethod
    def parse(cls, text: str, kind: str = "plain", container: str = "list") -> Self:
        """Build the graph that `text` spells: in `r:[a,b] a:[b]`, root r has parents a then b."""
        shape, names = parse(text)
        return cls(shape, kind, container, names)

    def _link(self) -> None:
        nodes = self.nodes
        self._index = {id(node): index for index, node in enumerate(nodes)}
        self.rows = [[nodes[parent] for parent in row] for row in self.shape]
        for node, row in zip(nodes, self.rows, strict=True):
            if isinstance(node, Node):
                node._row = row

    def replace_node(self, index: int, node: object) -> None:
        """Make `node`, which may be None or any other object, stand at `index`."""
        self.nodes[index] = node
        self._link()

    def reshape(self, shape: Shape) -> None:
        """Give the same node objects other edges, as a program may between two calls."""
        self.shape = shape
        self._link()

    def parents(self, node: Any) -> Iterable[Any]:
        self._calls_left -= 1
        index = self._index.get(id(node))
        if self._calls_left < 0 or index is None:
            raise self._refusal()
        self.calls[index] += 1
        return self._wrap(self.rows[index])

    def indices(self, order: Iterable[Any]) -> list[int]:
        find = self._index.get
        return [find(id(node), STRANGER) for node in order]

    def __reduce__(self) -> tuple[Any, ...]:
        # Rebuilt from its description, since the index is keyed by ids that a copy does not share.
        return type(self), (self.shape, self.kind, self.container, self._names)

    def __repr__(self) -> str:
        text = show(self.shape, self._names, as_mentioned(self.shape))  # The parsed graph then has this repr too.
        return f"Graph.parse({text!r}, {self.kind!r}, {self.container!r})"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """Hypothesis prints this, in place of the calls that drew the graph."""
        printer.text(repr(self))
