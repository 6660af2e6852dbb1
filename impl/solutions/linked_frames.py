"""A linked list of frames in place of a stack, and an extra optional parameter."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")


@dataclass(eq=False)
class _Frame(Generic[T]):
    node: T
    unvisited: list[T]
    caller: "_Frame[T] | None"
    returned: bool = False


def toposort(root: T, parents: Callable[[T], Iterable[T]], *, trace: bool = False) -> list[T]:
    frames: dict[int, _Frame[T]] = {}

    def enter(node: T, caller: _Frame[T] | None) -> _Frame[T]:
        if trace:
            print("entering", node)
        frames[id(node)] = _Frame(node, list(parents(node))[::-1], caller)
        return frames[id(node)]

    order: list[T] = []
    current: _Frame[T] | None = enter(root, None)
    while current is not None:
        if not current.unvisited:
            order.append(current.node)
            current.returned = True
            current = current.caller
            continue
        parent = current.unvisited.pop()
        if id(parent) not in frames:
            current = enter(parent, current)
        elif not frames[id(parent)].returned:
            raise ValueError(f"cycle through {parent!r}")
    return order[::-1]
