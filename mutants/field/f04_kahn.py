"""Kahn's algorithm with a stack."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def toposort(root: T, parents: Callable[[T], Iterable[T]]) -> list[T]:
    nodes = [root]
    inputs: dict[int, list[T]] = {}
    waiting = {id(root): 0}
    for node in nodes:
        inputs[id(node)] = list(parents(node))
        for parent in inputs[id(node)]:
            if id(parent) not in waiting:
                waiting[id(parent)] = 0
                nodes.append(parent)
            waiting[id(parent)] += 1
    ready = [] if waiting[id(root)] else [root]
    order: list[T] = []
    while ready:
        order.append(ready.pop())  # FAULT: valid, but not the depth-first order
        for parent in inputs[id(order[-1])]:
            waiting[id(parent)] -= 1
            if not waiting[id(parent)]:
                ready.append(parent)
    if len(order) < len(nodes):
        raise ValueError("cycle")
    return order
