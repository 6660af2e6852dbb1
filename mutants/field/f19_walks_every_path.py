"""Lists each node once and asks for its parents once, but walks below it again and again."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def toposort(root: T, parents: Callable[[T], Iterable[T]]) -> list[T]:
    rows: dict[int, list[T]] = {}

    def parents_of(node: T) -> Iterator[T]:
        if id(node) not in rows:
            rows[id(node)] = list(parents(node))
        return iter(rows[id(node)])

    on_path = {id(root)}
    path = [(root, parents_of(root))]
    finished: dict[int, T] = {}
    while path:
        node, remaining = path[-1]
        for parent in remaining:
            if id(parent) in on_path:
                raise ValueError("cycle")
            on_path.add(id(parent))  # FAULT: it enters a finished parent too, once per path
            path.append((parent, parents_of(parent)))
            break
        else:
            path.pop()
            on_path.remove(id(node))
            finished.setdefault(id(node), node)
    return list(finished.values())[::-1]
