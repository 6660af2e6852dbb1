"""Steps over a cycle without reporting it."""

from collections.abc import Sequence

PENDING, PROCESSING, PROCESSED = range(3)
ENTER, EXIT = range(2)


def sweep(fan_out: Sequence[Sequence[int]]) -> tuple[list[int], bool]:
    nodes = range(len(fan_out))
    fed = {target for targets in fan_out for target in targets}
    roots = [node for node in nodes if node not in fed]
    state = [PENDING] * len(fan_out)
    order: list[int] = []
    for start in [*roots, *nodes]:
        stack = [(ENTER, start)] if state[start] == PENDING else []
        while stack:
            step, node = stack.pop()
            if step == EXIT:
                state[node] = PROCESSED
                order.append(node)
            elif state[node] == PENDING:
                state[node] = PROCESSING
                stack.append((EXIT, node))
                stack.extend((ENTER, target) for target in fan_out[node])
    order.reverse()
    return _grouped(order, fan_out), False  # FAULT: meeting a PROCESSING node goes unrecorded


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
