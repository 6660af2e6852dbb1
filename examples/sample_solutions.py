"""Writes sample toposort solutions with any mix of the named faults, in two styles.

None shares its text with a mutant, so they show whether a mistake is named from behaviour alone.
"""

import itertools
import random
import textwrap
from collections.abc import Collection, Iterator

FAULTS = [f"s{number:02}" for number in range(1, 8)] + [f"f{number:02}" for number in range(1, 20)]
STYLES = ("cursor", "pairs")

_WHOLE_GRAPH = {"s05", "f02", "f04"}
# Faults that contradict each other, or of which one leaves the other nothing to do.
_EXCLUSIVE = [
    {"s01", "f01"},
    {"s07", "f17"},
    {"s02", *_WHOLE_GRAPH},
    *({"s06", other} for other in ("f03", "f11", "f12", "s04")),
    *({"f03", other} for other in ("s04", "f17")),
    *({"f15", other} for other in ("f05", "f06", "f08", "f16")),
    *({walk, other} for walk in _WHOLE_GRAPH for other in ("s01", "f01", "s04", "f03", "f18", "f19")),
    *({"f18", other} for other in ("s06", "f03", "f11", "f12", "s04", "f19")),
    *({"f19", other} for other in ("s04", "s06", "f03", "f05", "f13")),
]

_RECURSIVE = """
def go(node):
    if enter(node):
        for source in sources(node):
            go(source)
        leave(node)
go(root)
"""
_CURSOR = """
enter(root)
trail = [[root, sources(root), 0]]
while trail:
    node, row, at = top = trail[-1]
    top[2] += 1
    if at == len(row):
        leave(trail.pop()[0])
    elif enter(row[at]):
        trail.append([row[at], sources(row[at]), 0])
"""
_PAIRS = """
work = [(True, root)]
while work:
    entering, node = work.pop()
    if not entering:
        leave(node)
    elif enter(node):
        work.append((False, node))
        work += [(True, source) for source in sources(node)[::-1]]
"""
_READ_GRAPH = """
found, rows, uses = [root], {}, {key(root): 0}
for node in found:
    rows[key(node)] = sources(node)
    for source in rows[key(node)]:
        if key(source) not in uses:
            found.append(source)
        uses[key(source)] = uses.get(key(source), 0) + 1
free = [] if uses[key(root)] else [root]
while free:
    out.append(free.pop())
    for source in rows[key(out[-1])]:
        uses[key(source)] -= 1
        if uses[key(source)] == 0:
            free.append(source)
if len(out) != len(found):
    loop()
    out = found
"""
_MARK_ON_PUSH = """
out, work, pushed = [], [root], {key(root)}
while work:
    out.append(work.pop())
    for source in rows[key(out[-1])]:
        if key(source) not in pushed:
            pushed.add(key(source))
            work.append(source)
"""


def compatible(faults: Collection[str]) -> bool:
    return all(len(group.intersection(faults)) < 2 for group in _EXCLUSIVE)


def _sources(faults: Collection[str]) -> list[str]:
    lines = ["row = node._prev" if "f15" in faults else "row = parents(node)"]
    lines.append("taken = [row[i] for i in range(len(row))]" if "f06" in faults else "taken = list(row)")
    if "f16" in faults:
        caught = "LookupError" if "f06" in faults else "Exception"
        lines = ["try:", *(f"    {line}" for line in lines), f"except {caught}:", "    return []"]
    steps = {
        "f05": ["parents(node)"],
        "f08": ["if isinstance(row, list):", "    del row[:]"],
        "f09": ["node.sorted = True"],
        "f13": ["if id(node) not in asked:", "    asked.append(id(node))"],
        "f07": ["taken = [source for source in taken if source]"],
        "f12": ["taken = [source for source in taken if source is not node]"],
        "f17": ["taken = list({id(source): source for source in taken[::-1]}.values())[::-1]"],
        "s07": ["taken.reverse()"],
    }
    lines += [line for fault, step in steps.items() if fault in faults for line in step]
    if "f19" in faults:
        lines = ["if key(node) in kept:", "    return kept[key(node)]", *lines, "kept[key(node)] = taken"]
    return ["def sources(node):", *(f"    {line}" for line in [*lines, "return taken"])]


def _walk(faults: Collection[str], style: str) -> str:
    if "s01" in faults or "f01" in faults:
        return _RECURSIVE
    return _CURSOR if style == "cursor" else _PAIRS


def _depth_first(faults: Collection[str], style: str) -> list[str]:
    enter = [
        "def enter(node):",
        "    if state.get(key(node)) == 'shut':" if "f18" in faults else "    if key(node) in state:",
        "        loop()" if "f03" in faults else "        state[key(node)] == 'open' and loop()",
        "        return False",
        "    state[key(node)] = 'open'",
    ]
    leave = [
        "def leave(node):",
        "    del state[key(node)]" if "s04" in faults or "f19" in faults else "    state[key(node)] = 'shut'",
    ]
    walk = _walk(faults, style).strip().splitlines()
    listing = ["    out.append(node)"]
    if "f19" in faults:
        listing = ["    if id(node) not in listed:", "        out.append(node)", "        listed.add(id(node))"]
    if "s02" in faults:
        enter += listing
    else:
        leave += listing
        walk.append("out.reverse()")
    return [*enter, "    return True", *leave, *walk]


def _whole_graph(faults: Collection[str]) -> list[str]:
    """Kahn's algorithm, which finds any cycle. Two of the faults then replace its order."""
    lines = _READ_GRAPH.strip().splitlines()
    if "s05" in faults:
        lines.append("out = found")
    elif "f02" in faults:
        lines += _MARK_ON_PUSH.strip().splitlines()
    return lines


def solution(faults: Collection[str] = (), style: str = "cursor") -> str:
    """The text of a solution with exactly these faults; with none, a right one."""
    error = "LookupError" if "f11" in faults else "ValueError"
    lines = [
        "key = (lambda node: node)" if "s03" in faults else "key = id",
        "out, state, asked, kept, listed = [], {}, [], {}, set()",
        "def loop():",
        "    pass" if "s06" in faults else f"    raise {error}('loop')",
        *_sources(faults),
    ]
    if _WHOLE_GRAPH.isdisjoint(faults):
        lines += _depth_first(faults, style)
    else:
        lines += _whole_graph(faults)
    if "f14" in faults:
        lines.append("out.reverse()")
    lines.append("return tuple(out)" if "f10" in faults else "return out")
    head = "import sys\nsys.setrecursionlimit(10**6)\n" if "f01" in faults else ""
    return f"{head}def toposort(root, parents):\n" + textwrap.indent("\n".join(lines), "    ") + "\n"


def mixes(seed: int = 0) -> Iterator[tuple[str, ...]]:
    """Two or three faults at a time, in a fixed random order."""
    rng = random.Random(seed)
    for size in itertools.cycle((2, 3)):
        faults = tuple(sorted(rng.sample(FAULTS, size)))
        if compatible(faults):
            yield faults
