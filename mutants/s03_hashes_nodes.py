"""Uses the nodes themselves as dict keys."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")
GRAY, BLACK = 1, 2


def toposort(root: T, parents: Callable[[T], Iterable[T]]) -> list[T]:
    colour = {root: GRAY}  # FAULT: a key is hashed and compared with ==
    path = [(root, iter(parents(root)))]
    finished: list[T] = []
    while path:
        node, remaining = path[-1]
        for parent in remaining:
            seen = colour.get(parent)
            if seen is None:
                colour[parent] = GRAY
                path.append((parent, iter(parents(parent))))
                break
            if seen == GRAY:
                raise ValueError("cycle")
        else:
            path.pop()
            colour[node] = BLACK
            finished.append(node)
    return finished[::-1]
