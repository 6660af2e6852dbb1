"""Walks by recursion."""

from collections.abc import Sequence

PENDING, PROCESSING, PROCESSED = range(3)


def sweep(fan_out: Sequence[Sequence[int]]) -> tuple[list[int], bool]:
    nodes = range(len(fan_out))
    fed = {target for targets in fan_out for target in targets}
    roots = [node for node in nodes if node not in fed]
    state = [PENDING] * len(fan_out)
    order: list[int] = []
    has_cycle = False

    def visit(node: int) -> None:
        nonlocal has_cycle
        state[node] = PROCESSING
        for target in fan_out[node]:
            if state[target] == PENDING:
                visit(target)  # FAULT: one stack frame per node on the path
            elif state[target] == PROCESSING:
                has_cycle = True
        state[node] = PROCESSED
        order.append(node)

    for start in [*roots, *nodes]:
        if state[start] == PENDING:
            visit(start)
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
