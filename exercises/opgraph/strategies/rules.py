"""Tensors and operator calls as plain data, with an oracle for the inference rules."""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod
from types import ModuleType
from typing import Any, NamedTuple

Shape = tuple[int, ...]
Placed = int | str  # a sharded dimension, or one of these two
REPLICATE, PARTIAL = "Replicate", "Partial"
ARITY = {"Relu": 1, "Add": 2, "MatMul": 2, "Split": 1}


def tuple_source(items: Sequence[str]) -> str:
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"


def _placement_in(module: ModuleType, placed: Placed) -> Any:
    if placed == REPLICATE:
        return module.Replicate()
    if placed == PARTIAL:
        return module.Partial()
    return module.Shard(placed)


class Tensor(NamedTuple):
    """Metadata that belongs to no module. `meta(module)` makes that module's TensorMeta of it."""

    shape: Shape
    placements: tuple[Placed, ...] = ()
    dtype: str = "float32"
    devices: int = 2  # along each axis of the mesh
    spacing: int = 1  # 2 for a view of every second element, which is not dense

    @property
    def mesh(self) -> Shape:
        return (self.devices,) * len(self.placements)

    @property
    def stride(self) -> Shape:
        return tuple(self.spacing * prod(self.shape) // prod(self.shape[: dim + 1]) for dim in range(len(self.shape)))

    def meta(self, module: ModuleType) -> Any:
        placements = tuple(_placement_in(module, placed) for placed in self.placements)
        return module.TensorMeta(self.shape, self.stride, self.dtype, self.mesh, placements)

    def __str__(self) -> str:
        """Python source for the same metadata."""
        placed = tuple_source([f"Shard({each})" if isinstance(each, int) else f"{each}()" for each in self.placements])
        if self.spacing != 1:
            return f'TensorMeta({self.shape}, {self.stride}, "{self.dtype}", {self.mesh}, {placed})'
        arguments = [str(self.shape)]
        if self.dtype != "float32":
            arguments.append(f'"{self.dtype}"')
        if self.mesh:
            arguments += [f"mesh={self.mesh}", f"placements={placed}"]
        return f"dense({', '.join(arguments)})"


class Call(NamedTuple):
    """An operator's class name, inputs and parameters. It may be one that must be refused."""

    kind: str
    inputs: tuple[Tensor, ...]
    params: dict[str, Any]

    def __str__(self) -> str:
        inputs = ", ".join(map(str, self.inputs)) or "nothing"
        return f"{self.kind} of {inputs} {self.params}" if self.params else f"{self.kind} of {inputs}"


def placements_of(shape: Shape) -> list[Placed]:
    return [REPLICATE, PARTIAL, *range(len(shape))]


def _shapes(call: Call) -> list[Shape] | None:
    first, last = call.inputs[0].shape, call.inputs[-1].shape
    if call.kind == "Add":
        rank = max(len(first), len(last))
        padded = [(1,) * (rank - len(shape)) + shape for shape in (first, last)]
        pairs = list(zip(*padded, strict=True))
        if any(left != right and 1 not in (left, right) for left, right in pairs):
            return None
        return [tuple(right if left == 1 else left for left, right in pairs)]
    if call.kind == "MatMul":
        return [(first[0], last[1])] if len(first) == len(last) == 2 and first[1] == last[0] else None
    if call.kind == "Split":
        dim, pieces = call.params["dim"], call.params["sizes"]
        fits = 0 <= dim < len(first) and all(size > 0 for size in pieces) and sum(pieces) == first[dim]
        return [(*first[:dim], size, *first[dim + 1 :]) for size in pieces] if fits else None
    return [first]


def _needed_to_shard(shape: Shape, output: Shape, dim: int) -> Placed:
    """How an input of Add must be placed for the output to be sharded along `dim`."""
    own_dim = dim - (len(output) - len(shape))
    is_broadcast = own_dim < 0 or shape[own_dim] != output[dim]
    return REPLICATE if is_broadcast else own_dim


def _placement(call: Call, output: Shape, given: Sequence[Placed]) -> Placed | None:
    if set(given) == {REPLICATE}:
        return REPLICATE
    if set(given) == {PARTIAL}:
        return PARTIAL if call.kind in ("Add", "Split") else None
    if call.kind == "MatMul":
        table: dict[tuple[Placed, ...], Placed] = {(0, REPLICATE): 0, (REPLICATE, 1): 1, (1, 0): PARTIAL}
        return table.get(tuple(given))
    if call.kind == "Add":
        for dim in reversed(range(len(output))):
            if [_needed_to_shard(each.shape, output, dim) for each in call.inputs] == list(given):
                return dim
        return None
    return None if given[0] == call.params.get("dim") else given[0]


def expected_outputs(call: Call) -> list[Tensor] | None:
    """What `call` must give, or None if it must be refused."""
    if len(call.inputs) != ARITY[call.kind] or len({(each.dtype, each.mesh) for each in call.inputs}) > 1:
        return None
    if (shapes := _shapes(call)) is None:
        return None
    placements = []
    for given in zip(*(each.placements for each in call.inputs), strict=True):
        if (placement := _placement(call, shapes[0], given)) is None:
            return None
        placements.append(placement)
    return [call.inputs[0]._replace(shape=shape, placements=tuple(placements), spacing=1) for shape in shapes]


_SHAPES: list[Shape] = [(), (1,), (3,), (2, 1), (1, 3), (2, 3), (3, 4), (4, 2, 3)]
_CUTS = [
    (0, (1, 1)),
    (0, (3,)),
    (1, (1, 2)),
    (1, (2, 2)),
    (1, (3, 0)),
    (1, (4, -1)),
    (2, (1, 1, 1)),
    (-1, (1, 2)),
    (0, ()),
]


def small_calls(kind: str) -> Iterator[Call]:
    """Every call on a few small shapes; for those that fit, also every placement on one mesh axis."""
    options = [{"dim": dim, "sizes": sizes} for dim, sizes in _CUTS] if kind == "Split" else [{}]
    for shapes, params in product(product(_SHAPES, repeat=ARITY[kind]), options):
        without_mesh = Call(kind, tuple(map(Tensor, shapes)), params)
        yield without_mesh
        if expected_outputs(without_mesh) is None:
            continue
        for given in product(*map(placements_of, shapes)):
            yield Call(kind, tuple(Tensor(shape, (each,)) for shape, each in zip(shapes, given, strict=True)), params)


def odd_calls() -> Iterator[Call]:
    """Calls that turn on what all operators share: arity, dtype, mesh, stride and a second mesh axis."""
    plain, copied = Tensor((2, 2)), Tensor((2, 2), (REPLICATE,))
    for kind, arity in ARITY.items():
        params = {"dim": 0, "sizes": (1, 1)} if kind == "Split" else {}
        yield from (Call(kind, (plain,) * count, params) for count in (arity - 1, arity + 1))
        for odd in (plain._replace(dtype="int64"), plain._replace(spacing=2), copied._replace(devices=4)):
            yield Call(kind, (odd,) * arity, params)
            if arity == 2:
                yield from (Call(kind, pair, params) for pair in ((plain, odd), (odd, plain), (copied, odd)))
    for placements in product(placements_of((2, 2)), repeat=2):
        yield Call("Relu", (Tensor((2, 2), placements),), {})
    yield Call("MatMul", (Tensor((2, 3), (0, 1)), Tensor((3, 4), (REPLICATE, 0))), {})
