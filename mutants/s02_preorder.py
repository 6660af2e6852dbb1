"""Emits a node when the walk first finds it."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")
GRAY, BLACK = 1, 2


def toposort(root: T, parents: Callable[[T], Iterable[T]]) -> list[T]:
    colour = {id(root): GRAY}
    path = [(root, iter(parents(root)))]
    order = [root]
    while path:
        node, remaining = path[-1]
        for parent in remaining:
            seen = colour.get(id(parent))
            if seen is None:
                colour[id(parent)] = GRAY
                order.append(parent)  # FAULT: other consumers of it may be found later
                path.append((parent, iter(parents(parent))))
                break
            if seen == GRAY:
                raise ValueError("cycle")
        else:
            path.pop()
            colour[id(node)] = BLACK
    return order
