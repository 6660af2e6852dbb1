"""Hypothesis strategies for graphs. Failures shrink to few plain nodes with list parents."""

from collections.abc import Sequence
from random import Random
from typing import Any

from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument

from .graph import Graph
from .shapes import Shape, with_edge

KINDS = ("plain", "tensor", "equal", "falsy")
PARENT_CONTAINERS = ("list", "tuple", "iterator", "generator")

# Drawn modulo what is available, so that deleting one node leaves every other draw valid.
_CHOICE = st.integers(0, 63)


def _graphs(
    shapes: st.SearchStrategy[Shape], kinds: Sequence[str], containers: Sequence[str]
) -> st.SearchStrategy[Graph]:
    return st.builds(Graph, shapes, st.sampled_from(kinds), st.sampled_from(containers))


def _grow(uses: list[list[int]]) -> Shape:
    """Node i + 1 becomes a parent of the earlier nodes that `uses[i]` picks."""
    rows: list[list[int]] = [[]]
    for node, choices in enumerate(uses, 1):
        for choice in choices:
            rest, consumer = divmod(choice, node)  # one draw picks the consumer and the place among its parents
            row = rows[consumer]
            places_from_end = rest % (len(row) + 1)
            row.insert(len(row) - places_from_end, node)
        rows.append([])
    return tuple(map(tuple, rows))


def _renumbered(shape: Shape, shuffle: int) -> Shape:
    """The root stays node 0. A `shuffle` of 0, to which failures shrink, changes nothing."""
    numbers = [0, *Random(shuffle).sample(range(1, len(shape)), len(shape) - 1)] if shuffle else range(len(shape))
    rows = {numbers[node]: tuple(numbers[parent] for parent in row) for node, row in enumerate(shape)}
    return tuple(rows[node] for node in range(len(shape)))


def _sorted_shapes(min_nodes: int, max_nodes: int) -> st.SearchStrategy[Shape]:
    """Acyclic shapes in which each node has a lower number than its parents.

    Every new node is given a consumer, so all are reachable. Drawing parents for each node,
    the obvious way, leaves most of a graph cut off from its root.
    """
    if not 1 <= min_nodes <= max_nodes:
        raise InvalidArgument(f"need 1 <= min_nodes={min_nodes} <= max_nodes={max_nodes}")
    consumers = st.lists(_CHOICE, min_size=1, max_size=3)
    return st.lists(consumers, min_size=min_nodes - 1, max_size=max_nodes - 1).map(_grow)


def dag_shapes(min_nodes: int = 1, max_nodes: int = 16) -> st.SearchStrategy[Shape]:
    """Acyclic shapes with repeated parents, shared inputs and uneven depth, whose numbers follow no order."""
    return st.builds(_renumbered, _sorted_shapes(min_nodes, max_nodes), st.integers(0, 255))


def dags(
    min_nodes: int = 1,
    max_nodes: int = 16,
    *,
    kinds: Sequence[str] = KINDS,
    containers: Sequence[str] = PARENT_CONTAINERS,
) -> st.SearchStrategy[Graph]:
    """Acyclic graphs in which every node is reachable; see `dag_shapes`."""
    return _graphs(dag_shapes(min_nodes, max_nodes), kinds, containers)


class _Pair(tuple[Graph, Graph]):
    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """Hypothesis prints this, in place of the calls that drew the graphs."""
        printer.text(repr(self))


def dags_with_back_edge(
    max_nodes: int = 16, *, kinds: Sequence[str] = KINDS, containers: Sequence[str] = PARENT_CONTAINERS
) -> st.SearchStrategy[tuple[Graph, Graph]]:
    """A DAG, and the same with one edge to an earlier node, which may or may not close a cycle."""

    def pair(drawn: tuple[Graph, int, int, int]) -> tuple[Graph, Graph]:
        dag, source, target, position = drawn
        node = source % len(dag.shape)
        shape = with_edge(dag.shape, node, target % (node + 1), position % (len(dag.shape[node]) + 1))
        return _Pair((dag, Graph(shape, dag.kind, dag.container)))

    return st.tuples(_graphs(_sorted_shapes(1, max_nodes), kinds, containers), _CHOICE, _CHOICE, _CHOICE).map(pair)


def _close_cycle(shape: Shape, start: int, steps: list[int], position: int) -> Shape:
    first = last = start % len(shape)
    for step in steps:
        if shape[last]:
            last = shape[last][step % len(shape[last])]
    return with_edge(shape, last, first, position % (len(shape[last]) + 1))


def cyclic_graphs(
    max_nodes: int = 16, *, kinds: Sequence[str] = KINDS, containers: Sequence[str] = PARENT_CONTAINERS
) -> st.SearchStrategy[Graph]:
    """Graphs with a reachable cycle: a self-edge or a longer one, through the root or not."""
    steps = st.lists(_CHOICE, max_size=5)
    return _graphs(st.builds(_close_cycle, dag_shapes(1, max_nodes), _CHOICE, steps, _CHOICE), kinds, containers)


def _wire(operators: list[tuple[list[int], int]]) -> Shape:
    """Run a program of (inputs, number of outputs) over two graph inputs, then a loss over what is unused."""
    rows: list[list[int]] = [[1], [], [], []]  # the loss operand, its operator, two inputs
    operands = [2, 3]
    for choices, outputs in operators:
        operator = len(rows)
        rows.append([operands[-1 - choice % len(operands)] for choice in choices])
        operands += range(operator + 1, operator + 1 + outputs)
        rows += [[operator] for _ in range(outputs)]
    used = {parent for row in rows for parent in row}
    rows[1] = [operand for operand in operands if operand not in used]
    return tuple(map(tuple, rows))


def operator_graphs(
    max_operators: int = 6, *, kinds: Sequence[str] = KINDS, containers: Sequence[str] = PARENT_CONTAINERS
) -> st.SearchStrategy[Graph]:
    """Operands and operators in turn, as a tensor framework records them.

    An operand's one parent is the operator that produced it. An operator has up to three
    outputs, so the walk reaches it along several paths.
    """
    operator = st.tuples(st.lists(_CHOICE, min_size=1, max_size=3), st.integers(1, 3))
    return _graphs(st.lists(operator, max_size=max_operators).map(_wire), kinds, containers)
