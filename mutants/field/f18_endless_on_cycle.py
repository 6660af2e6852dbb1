"""Remembers the finished nodes, but not the current path."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def toposort(root: T, parents: Callable[[T], Iterable[T]]) -> list[T]:
    done: set[int] = set()
    path = [(root, iter(parents(root)))]
    finished: list[T] = []
    while path:
        node, remaining = path[-1]
        for parent in remaining:
            if id(parent) not in done:  # FAULT: a node on a cycle is never done, so it is entered for ever
                path.append((parent, iter(parents(parent))))
                break
        else:
            path.pop()
            done.add(id(node))
            finished.append(node)
    return finished[::-1]
