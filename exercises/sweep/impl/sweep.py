"""An order for a whole graph, cycles and all, as a graph optimiser needs it."""

from collections.abc import Iterator, Sequence

# A node is PENDING, then PROCESSING (on the path being walked), then PROCESSED.
PENDING, PROCESSING, PROCESSED = range(3)
# What an entry on the stack asks for.
ENTER, EXIT = range(2)


def sweep(fan_out: Sequence[Sequence[int]]) -> tuple[list[int], bool]:
    """Return every node in order, and whether there is a cycle. sweep.pyi has the whole contract."""
    state = [PENDING] * len(fan_out)
    finished: list[int] = []
    has_cycle = False

    # No edge leaves a component, so walking one at a time keeps its nodes together.
    for component in _components(fan_out):
        # Every node is a start, not only the roots: there may be a cycle that no root reaches.
        stack = [(ENTER, node) for node in component]
        while stack:
            step, node = stack.pop()
            if step == EXIT:
                state[node] = PROCESSED
                finished.append(node)
            elif state[node] == PROCESSING:
                has_cycle = True  # the edge just followed leads back into the path
            elif state[node] != PROCESSED:
                state[node] = PROCESSING
                stack.append((EXIT, node))  # below the targets, so it comes up after them
                for target in fan_out[node]:
                    stack.append((ENTER, target))

    # Wherever the walks started, a node finished after each of its targets, except those that
    # were on the path. Those edges close cycles, so reversed, all the others point forward.
    finished.reverse()
    return finished, has_cycle


def _components(fan_out: Sequence[Sequence[int]]) -> Iterator[list[int]]:
    """The groups of nodes that are connected when directions are ignored."""
    neighbours = [list(targets) for targets in fan_out]
    for node, targets in enumerate(fan_out):
        for target in targets:
            neighbours[target].append(node)

    seen: set[int] = set()
    for start in range(len(fan_out)):
        component, frontier = [], [start]
        while frontier:
            node = frontier.pop()
            if node not in seen:
                seen.add(node)
                component.append(node)
                frontier.extend(neighbours[node])
        if component:
            yield component
