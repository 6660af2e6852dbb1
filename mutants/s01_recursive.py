"""Walks by recursion."""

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
                visit(parent)  # FAULT: one stack frame per node on the path
            elif seen == GRAY:
                raise ValueError("cycle")
        colour[id(node)] = BLACK
        finished.append(node)

    visit(root)
    return finished[::-1]
