"""Uses None to mean that the parents have run out."""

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
        parent = next(remaining, None)
        if parent is None:  # FAULT: None may be a node
            path.pop()
            colour[id(node)] = BLACK
            finished.append(node)
        elif id(parent) not in colour:
            colour[id(parent)] = GRAY
            path.append((parent, iter(parents(parent))))
        elif colour[id(parent)] == GRAY:
            raise ValueError("cycle")
    return finished[::-1]
