"""The recursive walk, with generators standing in for stack frames."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


class CircularGraphError(ValueError):
    pass


def toposort(root: T, parents: Callable[[T], Iterable[T]]) -> list[T]:
    is_open: dict[int, bool] = {}
    post_order: list[T] = []

    def visit(node: T) -> Iterator[tuple[T]]:
        is_open[id(node)] = True
        for parent in parents(node):
            if id(parent) not in is_open:
                yield (parent,)
            elif is_open[id(parent)]:
                raise CircularGraphError("found a loop")
        is_open[id(node)] = False
        post_order.append(node)

    frames = [visit(root)]
    while frames:
        if request := next(frames[-1], None):
            frames.append(visit(request[0]))
        else:
            frames.pop()
    return list(reversed(post_order))
