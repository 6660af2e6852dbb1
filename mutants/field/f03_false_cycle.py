"""Takes every second meeting with a node for a cycle."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def toposort(root: T, parents: Callable[[T], Iterable[T]]) -> list[T]:
    visited = {id(root)}
    path = [(root, iter(parents(root)))]
    finished: list[T] = []
    while path:
        node, remaining = path[-1]
        for parent in remaining:
            if id(parent) in visited:  # FAULT: a finished node is shared, not circular
                raise ValueError("cycle")
            visited.add(id(parent))
            path.append((parent, iter(parents(parent))))
            break
        else:
            path.pop()
            finished.append(node)
    return finished[::-1]
