"""Trusts that starting from the roots keeps components together."""

from collections.abc import Sequence

PENDING, PROCESSING, PROCESSED = range(3)
ENTER, EXIT = range(2)


def sweep(fan_out: Sequence[Sequence[int]]) -> tuple[list[int], bool]:
    nodes = range(len(fan_out))
    fed = {target for targets in fan_out for target in targets}
    roots = [node for node in nodes if node not in fed]
    state = [PENDING] * len(fan_out)
    order: list[int] = []
    has_cycle = False
    for start in [*roots, *nodes]:  # FAULT: two roots of one component need not be neighbours here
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
            elif state[node] == PROCESSING:
                has_cycle = True
    order.reverse()
    return order, has_cycle
