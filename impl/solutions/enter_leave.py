"""Each node goes on the stack twice: once to enter it and once to leave it."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def toposort(root: T, parents: Callable[[T], Iterable[T]]) -> list[T]:
    on_path: set[int] = set()
    done: set[int] = set()
    order: deque[T] = deque()
    todo = [("enter", root)]
    while todo:
        action, node = todo.pop()
        if action == "leave":
            on_path.remove(id(node))
            done.add(id(node))
            order.appendleft(node)
        elif id(node) in on_path:
            raise ValueError("not a DAG")
        elif id(node) not in done:
            on_path.add(id(node))
            todo.append(("leave", node))
            todo.extend(("enter", parent) for parent in reversed(tuple(parents(node))))
    return list(order)
