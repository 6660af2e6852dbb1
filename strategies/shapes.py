"""Graph shapes as plain data: `shape[i]` lists the parents of node i, and node 0 is the root."""

import re
from collections.abc import Iterator, Sequence

Shape = tuple[tuple[int, ...], ...]

_LETTERS = "rabcdefghijk"


def default_name(index: int) -> str:
    return _LETTERS[index] if index < len(_LETTERS) else f"n{index}"


def edge_count(shape: Shape) -> int:
    return sum(map(len, shape))


def parse(text: str) -> tuple[Shape, list[str]]:
    """Read `r:[a,b] a:[b]` into a shape and its names. The first name is the root."""
    if not re.fullmatch(r"\s*(\w+:\[[\w\s,]*\]\s*)+", text):
        raise ValueError(f"text={text!r} is not a graph; write it like 'r:[a,b] a:[b]'")
    names = list(dict.fromkeys(re.findall(r"\w+", text)))
    rows = {name: re.findall(r"\w+", row) for name, row in re.findall(r"(\w+):\[(.*?)\]", text, re.S)}
    return tuple(tuple(map(names.index, rows.get(name, ()))) for name in names), names


def as_mentioned(shape: Shape) -> list[int]:
    """The nodes in the order in which `parse` would number them if their rows stood in that same order."""
    order: list[int] = []
    seen: set[int] = set()
    for start in range(len(shape)):
        found = [] if start in seen else [start]
        seen.add(start)
        for node in found:
            new = [parent for parent in dict.fromkeys(shape[node]) if parent not in seen]
            seen.update(new)
            found += new
        order += found
    return order


def show(shape: Shape, names: Sequence[str] | None = None, order: Sequence[int] | None = None) -> str:
    """The inverse of `parse`. The rows stand in the given `order` of their nodes, or else by number."""
    names = names or [default_name(node) for node in range(len(shape))]
    entries = []
    for node in order or range(len(shape)):
        if (row := shape[node]) or node == 0:
            entries.append(f"{names[node]}:[{','.join(names[parent] for parent in row)}]")
    return " ".join(entries)


def chain(nodes: int) -> Shape:
    """Each node has the next as its only parent."""
    if nodes < 1:
        raise ValueError(f"nodes={nodes} must be at least 1")
    links = [(parent,) for parent in range(1, nodes)]
    return (*links, ())


def star(leaves: int) -> Shape:
    """One root over `leaves` parents."""
    return (tuple(range(1, leaves + 1)), *[()] * leaves)


def diamonds(count: int) -> Shape:
    """A tower of diamonds: 3 * count + 1 nodes, and 2 ** count paths from top to bottom."""
    rows: list[tuple[int, ...]] = []
    for top in range(0, 3 * count, 3):
        rows += [(top + 1, top + 2), (top + 3,), (top + 3,)]
    return (*rows, ())


def with_edge(shape: Shape, node: int, parent: int, position: int | None = None) -> Shape:
    """`shape` with one more edge, placed last among the parents of `node` by default."""
    row = list(shape[node])
    row.insert(len(row) if position is None else position, parent)
    return (*shape[:node], tuple(row), *shape[node + 1 :])


def rooted_shapes(edges: int) -> Iterator[Shape]:
    """Every rooted graph with exactly `edges` edges, once each.

    Parents are ordered; repeats, self-edges and cycles count. Numbering the nodes as a
    depth-first walk finds them gives each graph one spelling, so this plays out every walk.
    """
    rows: list[list[int]] = [[]]

    def walk(path: tuple[int, ...], left: int) -> Iterator[Shape]:
        if not left:
            yield tuple(map(tuple, rows))
            return
        # The next edge leaves some node on the path; those below it are then finished.
        for depth, node in enumerate(path, 1):
            fresh = len(rows)
            rows[node].append(fresh)
            rows.append([])
            yield from walk((*path[:depth], fresh), left - 1)
            rows.pop()
            for known in reversed(range(fresh)):
                rows[node][-1] = known
                yield from walk(path[:depth], left - 1)
            rows[node].pop()

    return walk((0,), edges)
