"""Keeps the visited nodes in a list."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def toposort(root: T, parents: Callable[[T], Iterable[T]]) -> list[T]:
    visited = [id(root)]
    on_path = {id(root)}
    path = [(root, iter(parents(root)))]
    finished: list[T] = []
    while path:
        node, remaining = path[-1]
        for parent in remaining:
            if id(parent) in on_path:
                raise ValueError("cycle")
            if id(parent) not in visited:  # FAULT: a search of the whole list for every edge
                visited.append(id(parent))
                on_path.add(id(parent))
                path.append((parent, iter(parents(parent))))
                break
        else:
            path.pop()
            on_path.remove(id(node))
            finished.append(node)
    return finished[::-1]
