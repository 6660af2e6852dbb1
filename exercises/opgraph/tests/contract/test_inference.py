"""The clause inference."""

import pytest
from hypothesis import given, settings

from impl import opgraph
from impl.opgraph import Add, MatMul, Operand, Operator, Partial, Replicate, Shard, TensorMeta, dense
from strategies.generate import calls
from strategies.rules import ARITY, expected_outputs, odd_calls, small_calls


def assert_inferred(call):
    inputs = [Operand(tensor.meta(opgraph)) for tensor in call.inputs]
    try:
        got = getattr(opgraph, call.kind)(inputs, **call.params).infer()
    except ValueError:
        got = "ValueError"
    outputs = expected_outputs(call)
    expected = "ValueError" if outputs is None else [tensor.meta(opgraph) for tensor in outputs]
    assert got == expected, f"{call}: expected {expected}, got {got}"


def test_sharded_linear_layer():
    # WHY: Each device multiplies its own rows of the batch, and adds its own copy of the bias.
    # KIND: unit, smoke
    def operand(shape, placement):
        return Operand(dense(shape, mesh=(2,), placements=(placement,)))

    [product] = MatMul([operand((8, 3), Shard(0)), operand((3, 4), Replicate())]).infer()
    assert product == TensorMeta((8, 4), (4, 1), "float32", (2,), (Shard(0),))
    assert Add([Operand(product), operand((4,), Replicate())]).infer() == [product]


@pytest.mark.parametrize("kind", ARITY)
def test_small_shapes_with_every_placement(kind):
    # WHY: A placement that is wrongly accepted gives wrong numbers and no error.
    # KIND: differential
    for call in small_calls(kind):
        assert_inferred(call)


def test_arity_dtype_mesh_and_stride():
    # WHY: Inputs must agree on dtype and mesh, and an output is dense even if its input is a view.
    # KIND: boundary
    for call in odd_calls():
        assert_inferred(call)


def test_new_operator_needs_only_its_two_declarations():
    # WHY: A framework has hundreds of operators. The shared checks must work for each of them.
    # KIND: unit
    class Total(Operator):
        arity = 3

        def shapes(self):
            return [()]

        def supported(self):
            return {(Shard(0),) * 3: Partial()}

    sharded, copied = (Operand(dense((4,), "int8", (2,), (each,))) for each in (Shard(0), Replicate()))
    assert Total([sharded] * 3).infer() == [TensorMeta((), (), "int8", (2,), (Partial(),))]
    with pytest.raises(ValueError):
        Total([sharded, sharded, copied]).infer()


@settings(max_examples=40)
@given(calls())
def test_each_mesh_axis_is_placed_on_its_own(call):
    # WHY: Real meshes combine data and tensor parallelism, one on each axis.
    # KIND: property, differential
    assert_inferred(call)
