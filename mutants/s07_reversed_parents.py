"""Visits the last parent first."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")
GRAY, BLACK = 1, 2


def toposort(root: T, parents: Callable[[T], Iterable[T]]) -> list[T]:
    colour: dict[int, int] = {}
    stack = [(root, False)]
    finished: list[T] = []
    while stack:
        node, leaving = stack.pop()
        if leaving:
            colour[id(node)] = BLACK
            finished.append(node)
        elif id(node) not in colour:
            colour[id(node)] = GRAY
            stack.append((node, True))
            for parent in parents(node):  # FAULT: a stack hands them back in reverse
                stack.append((parent, False))
        elif colour[id(node)] == GRAY:
            raise ValueError("cycle")
    return finished[::-1]
