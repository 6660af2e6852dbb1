"""What a node can be, and what its parents can arrive in. Both vary independently of shape."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NoReturn

from .shapes import default_name

# Friendly nodes show their parents under these names, so that a solution which reads one
# fails the test for that mistake and not all the others too.
PARENT_ATTRIBUTES = frozenset(("parents", "_parents", "inputs", "_inputs", "prev", "_prev", "children", "_children"))


class Node:
    """The friendliest node: hashable, truthy and open to new attributes."""

    def __init__(self, index: int, name: str | None = None) -> None:
        self._index = index
        self._name = name
        self._row: list[Any] = []

    def __repr__(self) -> str:
        return self._name or default_name(self._index)

    def __getattr__(self, name: str) -> list[Any]:
        if name not in PARENT_ATTRIBUTES:
            raise AttributeError(f"a node has no attribute {name!r}")
        return list(self._row)


class TensorNode(Node):
    """Like an array: no hash, and no single answer to == or to `if node`."""

    __hash__ = None  # type: ignore[assignment]

    def __eq__(self, other: object) -> NoReturn:
        raise TypeError("== on a tensor-like node is element-wise and has no single truth value")

    def __bool__(self) -> NoReturn:
        raise TypeError("the truth value of a tensor-like node is ambiguous")


class EqualNode(Node):
    """Distinct objects with one value, like two constants 1.0."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, EqualNode)

    def __hash__(self) -> int:
        return 1


class FalsyNode(Node):
    """Like a zero or an empty tensor."""

    def __len__(self) -> int:
        return 0


class _OnlyIterable:
    def __init__(self, items: list[Any]) -> None:
        self._items = items

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)


NodeFactory = Callable[[int, str | None], Any]

NODE_KINDS: dict[str, NodeFactory] = {
    "plain": Node,
    "tensor": TensorNode,
    "equal": EqualNode,
    "falsy": FalsyNode,
    # The rest are built-in objects, each made afresh: most are equal, but never identical.
    "bare": lambda index, name: object(),
    "list": lambda index, name: [],
    "dict": lambda index, name: {},
    "pair": lambda index, name: tuple(iter((0, True))),
    "float": lambda index, name: float("1.5"),
    "nan": lambda index, name: float("nan"),
    "int": lambda index, name: int("1000000"),
    "str": lambda index, name: "".join(("no", "de")),
    "iterator": lambda index, name: iter([]),
}

CONTAINERS: dict[str, Callable[[list[Any]], Iterable[Any]]] = {
    "list": list,
    "tuple": tuple,
    "iterator": iter,
    "generator": lambda row: (parent for parent in row),
    "deque": deque,
    "iterable": _OnlyIterable,
    # The graph's own list, not a copy, as `lambda node: node.inputs` would give.
    "own": lambda row: row,
}
