"""Starts a walk from each node in turn."""

from collections.abc import Sequence

PENDING, PROCESSING, PROCESSED = range(3)
ENTER, EXIT = range(2)


def sweep(fan_out: Sequence[Sequence[int]]) -> tuple[list[int], bool]:
    state = [PENDING] * len(fan_out)
    order: list[int] = []
    has_cycle = False
    for start in range(len(fan_out)):  # FAULT: the next start may lie in another component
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
