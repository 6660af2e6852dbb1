"""The order in which reverse-mode autodiff visits a computation graph."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")

# A node is white (unseen), then GRAY (on the path from the root), then BLACK (finished).
GRAY, BLACK = 1, 2


class CycleError(ValueError):
    """A node is among its own ancestors."""

    @property
    def cycle(self) -> list[object]:
        """The nodes of one cycle: each has the next as a parent, and the last has the first."""
        return list(self.args[0])

    def __str__(self) -> str:
        # Only the length: the repr of a node may be huge, or may itself follow the cycle.
        return f"the graph has a cycle of length {len(self.cycle)}"


def toposort(root: T, parents: Callable[[T], Iterable[T]]) -> list[T]:
    """Return every node reachable from `root`, each before its parents.

    The order is the reversed depth-first post-order; graph.pyi has the whole contract.
    """
    # Keyed by id, because tensors overload == and may be unhashable. No id is reused
    # during the walk: every node seen is kept alive by `path` or by `finished`.
    colour = {id(root): GRAY}
    path = [root]  # the gray nodes, root first
    remaining = [iter(parents(root))]  # for each of them, the parents that it has yet to look at
    finished: list[T] = []

    while path:
        for parent in remaining[-1]:
            seen = colour.get(id(parent))
            if seen is None:
                colour[id(parent)] = GRAY
                path.append(parent)
                remaining.append(iter(parents(parent)))
                break  # descend; this iterator resumes once the parent is finished
            if seen == GRAY:
                start = list(map(id, path)).index(id(parent))
                raise CycleError(path[start:])
        else:
            remaining.pop()
            node = path.pop()
            colour[id(node)] = BLACK
            finished.append(node)

    # A node finishes after all its parents, so reversed it stands before them.
    finished.reverse()
    return finished
