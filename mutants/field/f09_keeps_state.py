"""Keeps the colours in a module-level dict."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")
GRAY, BLACK = 1, 2
colour: dict[int, int] = {}


def toposort(root: T, parents: Callable[[T], Iterable[T]]) -> list[T]:
    colour[id(root)] = GRAY
    path = [(root, iter(parents(root)))]
    finished: list[T] = []
    while path:
        node, remaining = path[-1]
        for parent in remaining:
            seen = colour.get(id(parent))
            if seen is None:
                colour[id(parent)] = GRAY
                path.append((parent, iter(parents(parent))))
                break
            if seen == GRAY:
                raise ValueError("cycle")
        else:
            path.pop()
            colour[id(node)] = BLACK
            finished.append(node)
    colour.clear()  # FAULT: never reached after an exception, so the next call starts dirty
    return finished[::-1]
