"""Hypothesis strategies. They make plain data; `Tensor.meta(module)` turns it into a module's own values."""

from hypothesis import strategies as st

from .rules import ARITY, REPLICATE, Call, Shape, Tensor, placements_of


def shapes(max_rank: int = 3) -> st.SearchStrategy[Shape]:
    """Sizes are 1, 2 or 4, so that two shapes often fit each other. A scalar is the simplest."""
    return st.lists(st.sampled_from((1, 2, 4)), max_size=max_rank).map(tuple)


@st.composite
def tensors(draw: st.DrawFn, shape: Shape, axes: int = 1) -> Tensor:
    """A tensor of `shape` on a mesh of `axes` axes, dense or not. Replicate is favoured, as it fits most."""
    placement = st.sampled_from([REPLICATE, *placements_of(shape)])
    return Tensor(shape, tuple(draw(placement) for _ in range(axes)), spacing=draw(st.integers(1, 2)))


@st.composite
def calls(draw: st.DrawFn) -> Call:
    """An operator call on a mesh of up to three axes. Its shapes fit; its placements may not."""
    kind = draw(st.sampled_from(list(ARITY)))
    left = right = draw(shapes())
    params = {}
    if kind == "Add":
        right = tuple(draw(st.sampled_from((size, 1))) for size in left[draw(st.integers(0, len(left))) :])
        left, right = draw(st.permutations((left, right)))
    elif kind == "MatMul":
        rows, inner, columns = (draw(st.integers(1, 4)) for _ in range(3))
        left, right = (rows, inner), (inner, columns)
    elif kind == "Split":
        dim, sizes = draw(st.integers(0, len(left))), draw(st.lists(st.integers(1, 3), min_size=1, max_size=4))
        left, params = (*left[:dim], sum(sizes), *left[dim:]), {"dim": dim, "sizes": tuple(sizes)}
    axes = draw(st.integers(0, 3))
    return Call(kind, tuple(draw(tensors(shape, axes)) for shape in (left, right)[: ARITY[kind]]), params)
