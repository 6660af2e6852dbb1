"""Returns the deque that it collected the nodes in."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")
GRAY, BLACK = 1, 2


def toposort(root: T, parents: Callable[[T], Iterable[T]]) -> deque[T]:
    colour = {id(root): GRAY}
    path = [(root, iter(parents(root)))]
    order: deque[T] = deque()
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
            order.appendleft(node)
    return order  # FAULT: not a list
