"""The graph core of an eager tensor framework: operators are recorded, run, and released."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from math import prod
from typing import Any, ClassVar

from tinyllm.autograd.graph import toposort


@dataclass(frozen=True)
class Shard:
    """Each device holds a slice of dimension `dim`."""

    dim: int


@dataclass(frozen=True)
class Replicate:
    """Each device holds the whole tensor."""


@dataclass(frozen=True)
class Partial:
    """Each device holds one term, and the tensor is their sum."""


Shape = tuple[int, ...]
Placement = Shard | Replicate | Partial
PlacementTable = dict[tuple[Placement, ...], Placement]


@dataclass(frozen=True)
class TensorMeta:
    """All that the graph knows of a tensor. Different tensors often have equal metadata."""

    shape: Shape
    stride: Shape
    dtype: str
    mesh: Shape  # how many devices lie along each axis; () for a single device
    placements: tuple[Placement, ...]  # one for each axis of the mesh


def dense(shape: Shape, dtype: str = "float32", mesh: Shape = (), placements: tuple[Placement, ...] = ()) -> TensorMeta:
    """The metadata of a row-major tensor."""
    stride = tuple(prod(shape[dim + 1 :]) for dim in range(len(shape)))
    return TensorMeta(shape, stride, dtype, mesh, placements)


class Operand:
    """A tensor. `consumers` has one entry per use, oldest first."""

    def __init__(self, meta: TensorMeta, producer: "Operator | None" = None) -> None:
        self.meta = meta
        self.producer = producer
        self.consumers: list[Operator] = []

    def __repr__(self) -> str:
        return f"Operand{self.meta.shape}"


class Operator(ABC):
    """One step of a computation. Making one checks and links nothing: GraphConstructor does that."""

    arity: ClassVar[int]

    def __init__(self, inputs: Sequence[Operand], **params: Any) -> None:
        self.inputs = tuple(inputs)
        self.params = params
        self.outputs: tuple[Operand, ...] = ()

    def __repr__(self) -> str:
        return f"{self.__class__.__name__}{self.inputs}"

    @abstractmethod
    def shapes(self) -> list[Shape]:
        """The shape of each output. ValueError if the inputs' shapes or the parameters do not fit."""

    @abstractmethod
    def supported(self) -> PlacementTable:
        """Maps the inputs' placements on one mesh axis to the outputs'. May assume that shapes() succeeds."""

    def infer(self) -> list[TensorMeta]:
        """The metadata of each output: dense, with the inputs' dtype and mesh. Changes nothing.

        ValueError unless there are `arity` inputs of one dtype and mesh, shapes() accepts them,
        and supported() lists their placements on every axis of the mesh.
        """
        # SOLUTION-BEGIN
        metas = [operand.meta for operand in self.inputs]
        if len(metas) != self.arity:
            raise ValueError(f"{self} needs {self.arity} input(s)")
        dtype, mesh = metas[0].dtype, metas[0].mesh
        if any((meta.dtype, meta.mesh) != (dtype, mesh) for meta in metas):
            raise ValueError(f"{self} mixes dtypes or meshes")
        shapes, table = self.shapes(), self.supported()
        placements = []
        for axis in range(len(mesh)):
            given = tuple(meta.placements[axis] for meta in metas)
            if given not in table:
                raise ValueError(f"{self} does not support {given}")
            placements.append(table[given])
        return [dense(shape, dtype, mesh, tuple(placements)) for shape in shapes]
        # SOLUTION-END


class Relu(Operator):
    """max(x, 0), element by element."""

    arity = 1

    def shapes(self) -> list[Shape]:
        """The input's shape."""
        # SOLUTION-BEGIN
        return [self.inputs[0].meta.shape]
        # SOLUTION-END

    def supported(self) -> PlacementTable:
        """Replicate and any Shard pass through. Partial does not: relu(a + b) is not relu(a) + relu(b)."""
        # SOLUTION-BEGIN
        kept: list[Placement] = [Replicate(), *map(Shard, range(len(self.inputs[0].meta.shape)))]
        return {(placement,): placement for placement in kept}
        # SOLUTION-END


class Add(Operator):
    """x + y, with broadcasting."""

    arity = 2

    def shapes(self) -> list[Shape]:
        """Shapes line up at their last dimension. A size that is 1 or missing stretches to the other."""
        # SOLUTION-BEGIN
        left, right = (operand.meta.shape for operand in self.inputs)
        pairs = list(zip_longest(reversed(left), reversed(right), fillvalue=1))
        if any(a != b and 1 not in (a, b) for a, b in pairs):
            raise ValueError(f"{left} and {right} do not broadcast")
        return [tuple(map(max, reversed(pairs)))]
        # SOLUTION-END

    def supported(self) -> PlacementTable:
        """Two Replicates give Replicate, and two Partials give Partial.

        The output is Shard(d) if each input whose matching dimension has the output's size is
        sharded on that dimension, and each other input is Replicate.
        """
        # SOLUTION-BEGIN
        [output] = self.shapes()

        def needed(shape: Shape, dim: int) -> Placement:
            own = dim - (len(output) - len(shape))
            return Shard(own) if own >= 0 and shape[own] == output[dim] else Replicate()

        table: PlacementTable = {(Replicate(), Replicate()): Replicate(), (Partial(), Partial()): Partial()}
        for dim in range(len(output)):
            table[tuple(needed(operand.meta.shape, dim) for operand in self.inputs)] = Shard(dim)
        return table
        # SOLUTION-END


class MatMul(Operator):
    """x @ y, for two matrices."""

    arity = 2

    def shapes(self) -> list[Shape]:
        """(m, k) and (k, n) give (m, n). Nothing else fits."""
        # SOLUTION-BEGIN
        left, right = (operand.meta.shape for operand in self.inputs)
        if len(left) != 2 or len(right) != 2 or left[1] != right[0]:
            raise ValueError(f"{left} and {right} do not multiply")
        return [(left[0], right[1])]
        # SOLUTION-END

    def supported(self) -> PlacementTable:
        """Replicate, Replicate give Replicate. Shard(0), Replicate give Shard(0).

        Replicate, Shard(1) give Shard(1). Shard(1), Shard(0) give Partial.
        """
        # SOLUTION-BEGIN
        return {
            (Replicate(), Replicate()): Replicate(),
            (Shard(0), Replicate()): Shard(0),
            (Replicate(), Shard(1)): Shard(1),
            (Shard(1), Shard(0)): Partial(),
        }
        # SOLUTION-END


class Split(Operator):
    """Cuts dimension params["dim"] into pieces of params["sizes"], one output each."""

    arity = 1

    def shapes(self) -> list[Shape]:
        """Needs 0 <= dim < rank, and positive sizes that add up to the size of that dimension."""
        # SOLUTION-BEGIN
        shape, dim, sizes = self.inputs[0].meta.shape, self.params["dim"], self.params["sizes"]
        if dim not in range(len(shape)) or sum(sizes) != shape[dim] or min(sizes) < 1:
            raise ValueError(f"dimension {dim} of {shape} does not split into {sizes}")
        return [(*shape[:dim], size, *shape[dim + 1 :]) for size in sizes]
        # SOLUTION-END

    def supported(self) -> PlacementTable:
        """Every placement passes through, except a Shard of the dimension that is cut."""
        # SOLUTION-BEGIN
        kept: list[Placement] = [Replicate(), Partial(), *map(Shard, range(len(self.inputs[0].meta.shape)))]
        return {(placement,): placement for placement in kept if placement != Shard(self.params["dim"])}
        # SOLUTION-END


Node = Operand | Operator


class LogicalGraph:
    """Holds operators and operands by identity, in no order. add, discard, `in` and len are O(1)."""

    def __init__(self) -> None:
        # SOLUTION-BEGIN
        self._nodes: dict[int, Node] = {}
        # SOLUTION-END

    def add(self, node: Node) -> None:
        """Hold `node`, and none of its neighbours. Adding it again does nothing."""
        # SOLUTION-BEGIN
        self._nodes[id(node)] = node
        # SOLUTION-END

    def discard(self, node: Node) -> None:
        """Drop the reference to `node`, if there is one. Every link between nodes stays."""
        # SOLUTION-BEGIN
        self._nodes.pop(id(node), None)
        # SOLUTION-END

    def __contains__(self, node: Node) -> bool:
        # SOLUTION-BEGIN
        return id(node) in self._nodes
        # SOLUTION-END

    def __len__(self) -> int:
        # SOLUTION-BEGIN
        return len(self._nodes)
        # SOLUTION-END

    def __iter__(self) -> Iterator[Node]:
        # SOLUTION-BEGIN
        return iter(self._nodes.values())
        # SOLUTION-END


class TraversalSequence:
    """Operators in execution order, each at most once. append, insert_before, remove, `in` and len are O(1)."""

    def __init__(self) -> None:
        # SOLUTION-BEGIN
        # A doubly linked ring whose links are also its index. None stands between last and first.
        self._next: dict[Operator | None, Operator | None] = {None: None}
        self._previous: dict[Operator | None, Operator | None] = {None: None}
        # SOLUTION-END

    def append(self, operator: Operator) -> None:
        """The same as insert_before(None, operator)."""
        # SOLUTION-BEGIN
        self.insert_before(None, operator)
        # SOLUTION-END

    def insert_before(self, anchor: Operator | None, operator: Operator) -> None:
        """Put `operator` just before `anchor`, or last if that is None.

        ValueError, and no change, if `operator` is here already or `anchor` is not.
        """
        # SOLUTION-BEGIN
        if operator in self:
            raise ValueError(f"{operator} is already in the sequence")
        if anchor not in self._previous:
            raise ValueError(f"{anchor} is not in the sequence")
        before = self._previous[anchor]
        self._next[before], self._previous[operator] = operator, before
        self._next[operator], self._previous[anchor] = anchor, operator
        # SOLUTION-END

    def remove(self, operator: Operator) -> None:
        """Take `operator` out and keep no reference to it. ValueError if it is not here."""
        # SOLUTION-BEGIN
        if operator not in self:
            raise ValueError(f"{operator} is not in the sequence")
        before, after = self._previous.pop(operator), self._next.pop(operator)
        self._next[before], self._previous[after] = after, before
        # SOLUTION-END

    def __contains__(self, operator: Operator) -> bool:
        # SOLUTION-BEGIN
        return operator in self._next
        # SOLUTION-END

    def __len__(self) -> int:
        # SOLUTION-BEGIN
        return len(self._next) - 1
        # SOLUTION-END

    def __iter__(self) -> Iterator[Operator]:
        # SOLUTION-BEGIN
        operator = self._next[None]
        while operator is not None:
            yield operator
            operator = self._next[operator]
        # SOLUTION-END

    def __reversed__(self) -> Iterator[Operator]:
        # SOLUTION-BEGIN
        operator = self._previous[None]
        while operator is not None:
            yield operator
            operator = self._previous[operator]
        # SOLUTION-END


class GraphConstructor:
    """Records a computation. An operator is pending while it is in `sequence`."""

    def __init__(self) -> None:
        self.graph = LogicalGraph()
        self.sequence = TraversalSequence()

    def add_input(self, meta: TensorMeta) -> Operand:
        """A new operand with no producer, held by the graph."""
        # SOLUTION-BEGIN
        operand = Operand(meta)
        self.graph.add(operand)
        return operand
        # SOLUTION-END

    def add_operator(self, kind: type[Operator], inputs: Sequence[Operand], **params: Any) -> Operator:
        """Make kind(inputs, **params), give it its outputs, and link it to both sides.

        The graph holds it and its outputs, and it goes last in the sequence. If the graph does not
        hold one of the inputs (ValueError) or infer() raises, nothing changes.
        """
        # SOLUTION-BEGIN
        operator = kind(inputs, **params)
        if not all(operand in self.graph for operand in operator.inputs):
            raise ValueError(f"{operator} has an input that is not in the graph")
        operator.outputs = tuple(Operand(meta, operator) for meta in operator.infer())
        # Nothing below can refuse, and nothing above has touched what was there before.
        for operand in operator.inputs:
            operand.consumers.append(operator)
        for operand in operator.outputs:
            self.graph.add(operand)
        self.graph.add(operator)
        self.sequence.append(operator)
        return operator
        # SOLUTION-END

    def drain(self, run: Callable[[Operator], object]) -> None:
        """Call `run` on each pending operator in order, then release it from the sequence and the graph.

        Operands and links stay. An exception from `run` propagates: the operators that ran
        before are released, while this one and the rest are still pending.
        """
        # SOLUTION-BEGIN
        while (operator := next(iter(self.sequence), None)) is not None:
            run(operator)
            self.sequence.remove(operator)
            self.graph.discard(operator)
        # SOLUTION-END


def backward_order(operand: Operand) -> list[Operator]:
    """The operators behind `operand`, each before its producers; [] for a graph input.

    It is what your toposort returns from the operand's producer, when the parents of an operator
    are the producers of its inputs, in the inputs' order.
    """
    # SOLUTION-BEGIN
    if operand.producer is None:
        return []

    def producers(operator: Operator) -> list[Operator]:
        return [each.producer for each in operator.inputs if each.producer is not None]

    order: list[Operator] = toposort(operand.producer, producers)
    return order
    # SOLUTION-END
