"""Drops repeated parents after reversing them."""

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
            # FAULT: this keeps the last mention of a repeated parent, where the walk meets the first
            distinct = {id(parent): parent for parent in reversed(list(parents(node)))}
            stack.extend((parent, False) for parent in distinct.values())
        elif colour[id(node)] == GRAY:
            raise ValueError("cycle")
    return finished[::-1]
