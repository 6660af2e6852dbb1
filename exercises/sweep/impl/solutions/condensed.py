"""Shrinks each tangle of cycles to one node, then runs Kahn's algorithm on each component."""

from collections.abc import Iterable, Sequence


def _regions(starts: Iterable[int], links: Sequence[Sequence[int]]) -> list[list[int]]:
    """For each start, the nodes that it reaches and no earlier start did."""
    seen = [False] * len(links)
    regions = []
    for start in starts:
        if not seen[start]:
            seen[start] = True
            region = [start]
            for node in region:
                for other in links[node]:
                    if not seen[other]:
                        seen[other] = True
                        region.append(other)
            regions.append(region)
    return regions


def _post_order(fan_out: Sequence[Sequence[int]]) -> list[int]:
    seen = [False] * len(fan_out)
    finished = []
    stack = list(range(len(fan_out)))
    while stack:
        node = stack.pop()
        if node < 0:
            finished.append(~node)
        elif not seen[node]:
            seen[node] = True
            stack += [~node, *fan_out[node]]
    return finished


def sweep(fan_out: Sequence[Sequence[int]]) -> tuple[list[int], bool]:
    nodes = range(len(fan_out))
    edges = [(node, target) for node in nodes for target in fan_out[node]]
    fan_in: list[list[int]] = [[] for _ in nodes]
    for node, target in edges:
        fan_in[target].append(node)

    # Kosaraju's strongly connected components, each known by its first node.
    tangles = {region[0]: region for region in _regions(reversed(_post_order(fan_out)), fan_in)}
    head = {node: first for first, tangle in tangles.items() for node in tangle}
    waiting = dict.fromkeys(tangles, 0)
    for node, target in edges:
        waiting[head[target]] += head[node] != head[target]

    order = []
    for component in _regions(nodes, [[*fan_out[node], *fan_in[node]] for node in nodes]):
        ready = [node for node in component if waiting.get(node) == 0]
        for first in ready:
            for node in tangles[first]:
                order.append(node)
                for target in fan_out[node]:
                    if head[target] != first:
                        waiting[head[target]] -= 1
                        if waiting[head[target]] == 0:
                            ready.append(head[target])
    return order, any(head[node] == head[target] for node, target in edges)
