"""Takes the parents for a sequence."""

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")
GRAY, BLACK = 1, 2


def toposort(root: T, parents: Callable[[T], Sequence[T]]) -> list[T]:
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
            for parent in reversed(parents(node)):  # FAULT: an iterator cannot be reversed
                stack.append((parent, False))
        elif colour[id(node)] == GRAY:
            raise ValueError("cycle")
    return finished[::-1]
