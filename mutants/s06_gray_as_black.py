"""Has one visited set, so a node on the path looks like a finished one."""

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
            if id(parent) not in visited:  # FAULT: an edge that closes a cycle is skipped too
                visited.add(id(parent))
                path.append((parent, iter(parents(parent))))
                break
        else:
            path.pop()
            finished.append(node)
    return finished[::-1]
