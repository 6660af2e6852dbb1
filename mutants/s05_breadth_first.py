"""Walks level by level."""

from collections.abc import Callable, Iterable
from graphlib import TopologicalSorter
from typing import TypeVar

T = TypeVar("T")


def toposort(root: T, parents: Callable[[T], Iterable[T]]) -> list[T]:
    order = [root]
    seen = {id(root)}
    inputs: dict[int, list[int]] = {}
    for node in order:  # FAULT: a queue places a node by its nearest consumer, not its last
        inputs[id(node)] = []
        for parent in parents(node):
            inputs[id(node)].append(id(parent))
            if id(parent) not in seen:
                seen.add(id(parent))
                order.append(parent)
    TopologicalSorter(inputs).prepare()  # raises a ValueError on a cycle
    return order
