"""Marks a node when it is pushed, not when it is entered."""

from collections.abc import Callable, Iterable
from graphlib import TopologicalSorter
from typing import TypeVar

T = TypeVar("T")


def toposort(root: T, parents: Callable[[T], Iterable[T]]) -> list[T]:
    seen = {id(root)}
    inputs: dict[int, list[int]] = {}
    stack = [(root, False)]
    finished: list[T] = []
    while stack:
        node, leaving = stack.pop()
        if leaving:
            finished.append(node)
            continue
        stack.append((node, True))
        inputs[id(node)] = []
        fresh = []
        for parent in parents(node):
            inputs[id(node)].append(id(parent))
            if id(parent) not in seen:
                seen.add(id(parent))  # FAULT: a deeper consumer can no longer pull it forward
                fresh.append((parent, False))
        stack.extend(reversed(fresh))
    TopologicalSorter(inputs).prepare()  # raises a ValueError on a cycle
    return finished[::-1]
