"""Knows only whether a node has been seen."""

from collections.abc import Sequence

PENDING, SEEN = range(2)
ENTER, EXIT = range(2)


def sweep(fan_out: Sequence[Sequence[int]]) -> tuple[list[int], bool]:
    nodes = range(len(fan_out))
    fed = {target for targets in fan_out for target in targets}
    roots = [node for node in nodes if node not in fed]
    state = [PENDING] * len(fan_out)
    order: list[int] = []
    has_cycle = False
    for start in [*roots, *nodes]:
        stack = [(ENTER, start)] if state[start] == PENDING else []
        while stack:
            step, node = stack.pop()
            if step == EXIT:
                order.append(node)
            elif state[node] == PENDING:
                state[node] = SEEN
                stack.append((EXIT, node))
                stack.extend((ENTER, target) for target in fan_out[node])
            else:
                has_cycle = True  # FAULT: a node that is already finished closes no cycle
    order.reverse()
    return _grouped(order, fan_out), has_cycle


def _grouped(order: list[int], fan_out: Sequence[Sequence[int]]) -> list[int]:
    """`order` with each component pulled together. This part is right."""
    leader = list(range(len(fan_out)))

    def find(node: int) -> int:
        while leader[node] != node:
            leader[node] = leader[leader[node]]
            node = leader[node]
        return node

    for node, targets in enumerate(fan_out):
        for target in targets:
            leader[find(target)] = find(node)
    groups: dict[int, list[int]] = {}
    for node in order:
        groups.setdefault(find(node), []).append(node)
    return [node for group in groups.values() for node in group]
