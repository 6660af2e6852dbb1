"""Reports a cycle with the wrong exception."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")
GRAY, BLACK = 1, 2


def toposort(root: T, parents: Callable[[T], Iterable[T]]) -> list[T]:
    colour = {id(root): GRAY}
    path = [(root, iter(parents(root)))]
    finished: list[T] = []
    while path:
        node, remaining = path[-1]
        for parent in remaining:
            seen = colour.get(id(parent))
            if seen is None:
                colour[id(parent)] = GRAY
                path.append((parent, iter(parents(parent))))
                break
            if seen == GRAY:
                raise RuntimeError("cycle")  # FAULT: callers catch ValueError
        else:
            path.pop()
            colour[id(node)] = BLACK
            finished.append(node)
    return finished[::-1]
