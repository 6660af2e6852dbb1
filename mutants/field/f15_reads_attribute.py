"""Reads the parents off the node."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

T = TypeVar("T")
GRAY, BLACK = 1, 2


def toposort(root: T, parents: Callable[[T], Iterable[T]]) -> list[T]:
    colour: dict[int, int] = {}
    stack: list[tuple[Any, bool]] = [(root, False)]
    finished: list[T] = []
    while stack:
        node, leaving = stack.pop()
        if leaving:
            colour[id(node)] = BLACK
            finished.append(node)
        elif id(node) not in colour:
            colour[id(node)] = GRAY
            stack.append((node, True))
            for parent in reversed(node.parents):  # FAULT: the argument is never called
                stack.append((parent, False))
        elif colour[id(node)] == GRAY:
            raise ValueError("cycle")
    return finished[::-1]
