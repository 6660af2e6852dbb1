"""Remembers the current path, but not the finished nodes."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def toposort(root: T, parents: Callable[[T], Iterable[T]]) -> list[T]:
    on_path = {id(root)}
    path = [(root, iter(parents(root)))]
    finished: list[T] = []
    while path:
        node, remaining = path[-1]
        for parent in remaining:
            if id(parent) in on_path:
                raise ValueError("cycle")
            on_path.add(id(parent))  # FAULT: a finished parent is walked all over again
            path.append((parent, iter(parents(parent))))
            break
        else:
            path.pop()
            on_path.remove(id(node))
            finished.append(node)
    return finished[::-1]
