"""Walks by recursion, with the recursion limit raised."""

import sys
from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")
GRAY, BLACK = 1, 2


def toposort(root: T, parents: Callable[[T], Iterable[T]]) -> list[T]:
    colour: dict[int, int] = {}
    finished: list[T] = []

    def visit(node: T) -> None:
        colour[id(node)] = GRAY
        for parent in parents(node):
            seen = colour.get(id(parent))
            if seen is None:
                visit(parent)
            elif seen == GRAY:
                raise ValueError("cycle")
        colour[id(node)] = BLACK
        finished.append(node)

    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(1_000_000)  # FAULT: hides the growing stack, does not remove it
    try:
        visit(root)
    finally:
        sys.setrecursionlimit(limit)
    return finished[::-1]
