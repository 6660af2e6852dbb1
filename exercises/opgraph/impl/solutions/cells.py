"""Another right solution, which takes the liberties that the contract leaves.

The graph is a set, the sequence a chain of cells with a head and a tail, placement tables are
filtered from every combination, and the backward walk visits operands as well as operators.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import tinyllm.autograd.graph as walks


class Refused(ValueError):
    pass


def require(condition: bool) -> None:
    if not condition:
        raise Refused


@dataclass(frozen=True, slots=True)
class Shard:
    dim: int


@dataclass(frozen=True, slots=True)
class Replicate:
    pass


@dataclass(frozen=True, slots=True)
class Partial:
    pass


Shape = tuple[int, ...]
Placement = Shard | Replicate | Partial


@dataclass(frozen=True, slots=True)
class TensorMeta:
    shape: Shape
    stride: Shape
    dtype: str
    mesh: Shape
    placements: tuple[Placement, ...]


def dense(shape: Shape, dtype: str = "float32", mesh: Shape = (), placements: tuple[Placement, ...] = ()) -> TensorMeta:
    stride: Shape = ()
    step = 1
    for size in reversed(shape):
        stride, step = (step, *stride), step * size
    return TensorMeta(shape, stride, dtype, mesh, placements)


@dataclass(eq=False, slots=True)
class Operand:
    meta: TensorMeta
    producer: Operator | None = field(default=None, repr=False)
    consumers: list[Operator] = field(default_factory=list, repr=False)


class Operator:
    arity = 1

    def __init__(self, inputs: Sequence[Operand], **params: Any) -> None:
        self.inputs, self.params = tuple(inputs), params
        self.outputs: tuple[Operand, ...] = ()

    def shapes(self) -> list[Shape]:
        raise NotImplementedError

    def _place(self, *given: Placement) -> Placement | None:
        raise NotImplementedError

    def supported(self) -> dict[tuple[Placement, ...], Placement]:
        choices: list[list[Placement]] = [
            [Partial(), Replicate(), *map(Shard, range(len(each.meta.shape)))] for each in self.inputs
        ]
        return {given: result for given in product(*choices) if (result := self._place(*given))}

    def infer(self) -> list[TensorMeta]:
        settings = {(each.meta.dtype, each.meta.mesh) for each in self.inputs}
        require(len(self.inputs) == self.arity and len(settings) == 1)
        dtype, mesh = settings.pop()
        shapes = self.shapes()
        axes = zip(*(each.meta.placements for each in self.inputs), strict=True)
        try:
            placements = tuple(self.supported()[axis] for axis in axes)
        except KeyError as error:
            raise Refused from error
        return [dense(shape, dtype, mesh, placements) for shape in shapes]


class Relu(Operator):
    def shapes(self) -> list[Shape]:
        return [each.meta.shape for each in self.inputs]

    def _place(self, *given: Placement) -> Placement | None:
        return None if Partial() in given else given[0]


class Add(Operator):
    arity = 2

    def shapes(self) -> list[Shape]:
        short, long = sorted((each.meta.shape for each in self.inputs), key=len)
        result = list(long)
        for dim, size in enumerate(short, len(long) - len(short)):
            if result[dim] == 1:
                result[dim] = size
            require(size in (1, result[dim]))
        return [tuple(result)]

    def _place(self, *given: Placement) -> Placement | None:
        output = self.shapes()[0]
        pairs = [(each.meta.shape, placement) for each, placement in zip(self.inputs, given, strict=True)]
        from_end = {placement.dim - len(shape) for shape, placement in pairs if isinstance(placement, Shard)}
        if not from_end:
            return given[0] if given[0] == given[1] else None
        dim = from_end.pop()
        if from_end or Partial() in given:
            return None
        for shape, placement in pairs:
            if isinstance(placement, Shard) != (-dim <= len(shape) and shape[dim] == output[dim]):
                return None
        return Shard(len(output) + dim)


class MatMul(Operator):
    arity = 2

    def shapes(self) -> list[Shape]:
        match [each.meta.shape for each in self.inputs]:
            case [(rows, inner), (other, columns)] if inner == other:
                return [(rows, columns)]
        raise Refused

    def _place(self, *given: Placement) -> Placement | None:
        match given:
            case (Shard(1), Shard(0)):
                return Partial()
            case (Replicate() | Shard(0) as result, Replicate()) | (Replicate(), Shard(1) as result):
                return result
        return None


class Split(Operator):
    def shapes(self) -> list[Shape]:
        shape, cut, sizes = self.inputs[0].meta.shape, self.params["dim"], self.params["sizes"]
        require(0 <= cut < len(shape) and all(size > 0 for size in sizes) and sum(sizes) == shape[cut])
        return [tuple(size if dim == cut else whole for dim, whole in enumerate(shape)) for size in sizes]

    def _place(self, *given: Placement) -> Placement | None:
        return None if Shard(self.params["dim"]) in given else given[0]


class LogicalGraph(set[Operand | Operator]):
    """Nodes hash by identity, so a set is all that it takes."""


@dataclass(eq=False, slots=True)
class Cell:
    operator: Operator
    before: Cell | None = None
    after: Cell | None = None


class TraversalSequence:
    def __init__(self) -> None:
        self.cells: dict[int, Cell] = {}
        self.head: Cell | None = None
        self.tail: Cell | None = None

    def _join(self, left: Cell | None, right: Cell | None) -> None:
        if left:
            left.after = right
        else:
            self.head = right
        if right:
            right.before = left
        else:
            self.tail = left

    def append(self, operator: Operator) -> None:
        self.insert_before(None, operator)

    def insert_before(self, anchor: Operator | None, operator: Operator) -> None:
        require(operator not in self and (anchor is None or anchor in self))
        right = self.cells.get(id(anchor))
        cell = self.cells[id(operator)] = Cell(operator)
        self._join(right.before if right else self.tail, cell)
        self._join(cell, right)

    def remove(self, operator: Operator) -> None:
        require(operator in self)
        cell = self.cells.pop(id(operator))
        self._join(cell.before, cell.after)

    def __contains__(self, operator: Operator) -> bool:
        return id(operator) in self.cells

    def __len__(self) -> int:
        return len(self.cells)

    def __iter__(self) -> Iterator[Operator]:
        cell = self.head
        while cell:
            yield cell.operator
            cell = cell.after

    def __reversed__(self) -> Iterator[Operator]:
        return reversed(list(self))


class GraphConstructor:
    def __init__(self) -> None:
        self.graph, self.sequence = LogicalGraph(), TraversalSequence()

    def add_input(self, meta: TensorMeta) -> Operand:
        self.graph.add(operand := Operand(meta))
        return operand

    def add_operator(self, kind: type[Operator], inputs: Sequence[Operand], **params: Any) -> Operator:
        operator = kind(inputs, **params)
        metas = operator.infer()
        require(self.graph.issuperset(inputs))
        self.sequence.append(operator)
        self.graph.add(operator)
        operator.outputs = tuple(map(self.add_input, metas))
        for output in operator.outputs:
            output.producer = operator
        for operand in inputs:
            operand.consumers += [operator]
        return operator

    def drain(self, run: Callable[[Operator], object]) -> None:
        done = []
        try:
            for operator in self.sequence:
                run(operator)
                done.append(operator)
        finally:
            self.graph.difference_update(done)
            for operator in done:
                self.sequence.remove(operator)


def backward_order(operand: Operand) -> list[Operator]:
    def sources(node: Operand | Operator) -> Sequence[Operand | Operator]:
        if isinstance(node, Operator):
            return node.inputs
        return [node.producer] if node.producer else []

    return [node for node in walks.toposort(operand, sources) if isinstance(node, Operator)]
