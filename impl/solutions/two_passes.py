"""Reads the whole graph breadth-first, orders it by number, and looks for cycles last."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def toposort(root: T, parents: Callable[[T], Iterable[T]]) -> list[T]:
    nodes = [root]
    number = {id(root): 0}
    inputs: list[list[int]] = []
    for node in nodes:
        inputs.append([])
        for parent in parents(node):
            if id(parent) not in number:
                number[id(parent)] = len(nodes)
                nodes.append(parent)
            inputs[-1].append(number[id(parent)])

    cursor = {0: 0}
    stack = [0]
    finish_time: dict[int, int] = {}
    while stack:
        top = stack[-1]
        if cursor[top] == len(inputs[top]):
            finish_time[stack.pop()] = len(finish_time)
            continue
        following = inputs[top][cursor[top]]
        cursor[top] += 1
        if following not in cursor:
            cursor[following] = 0
            stack.append(following)

    if any(finish_time[used] >= finish_time[user] for user, row in enumerate(inputs) for used in row):
        raise ValueError
    return [nodes[index] for index in reversed(finish_time)]
