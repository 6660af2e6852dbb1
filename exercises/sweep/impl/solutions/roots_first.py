"""Walks from the roots, then from what is left, and regroups the result with union-find."""

from collections.abc import Sequence


def sweep(fan_out: Sequence[Sequence[int]]) -> tuple[list[int], bool]:
    nodes = range(len(fan_out))
    fed = {target for targets in fan_out for target in targets}
    on_path: dict[int, bool] = {}  # pending nodes are absent
    finished: list[int] = []
    has_cycle = False
    for start in [*(node for node in nodes if node not in fed), *nodes]:
        if start in on_path:
            continue
        on_path[start] = True
        path = [(start, iter(fan_out[start]))]
        while path:
            node, remaining = path[-1]
            for target in remaining:
                if target not in on_path:
                    on_path[target] = True
                    path.append((target, iter(fan_out[target])))
                    break
                has_cycle |= on_path[target]
            else:
                path.pop()
                on_path[node] = False
                finished.append(node)

    leader = list(nodes)

    def find(node: int) -> int:
        while leader[node] != node:
            leader[node] = leader[leader[node]]
            node = leader[node]
        return node

    for node in nodes:
        for target in fan_out[node]:
            leader[find(target)] = find(node)

    # Each group keeps its inner order, and no edge joins two groups.
    groups: dict[int, list[int]] = {}
    for node in reversed(finished):
        groups.setdefault(find(node), []).append(node)
    return [node for group in groups.values() for node in group], has_cycle
