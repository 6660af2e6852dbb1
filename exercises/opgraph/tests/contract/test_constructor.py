"""The clauses links, refusal and drain."""

import weakref

import pytest
from opgraph_kit import VECTOR, assert_order, chain, is_freed, listed, recorder

from impl.opgraph import Add, GraphConstructor, MatMul, Operand, Relu, Split, dense


def test_operator_is_linked_in_both_directions():
    # WHY: Gradients follow producers, and knowing when a tensor is dead takes its consumers.
    # KIND: unit, smoke
    # CATCHES: g01
    builder = GraphConstructor()
    x, w = builder.add_input(dense((2, 3))), builder.add_input(dense((3, 4)))
    assert (x.meta, x.producer, x.consumers) == (dense((2, 3)), None, [])
    matmul = builder.add_operator(MatMul, [x, w])
    [y] = matmul.outputs
    assert isinstance(matmul, MatMul) and list(matmul.inputs) == [x, w]
    assert x.consumers == w.consumers == [matmul], "an input does not list the operator as its consumer"
    assert (y.meta, y.producer, y.consumers) == (dense((2, 4)), matmul, [])
    assert len(builder.graph) == 4 and all(node in builder.graph for node in (x, w, matmul, y))
    assert_order(builder.sequence, [matmul])


def test_consumers_list_every_use_in_order():
    # WHY: x + x sends two gradients back to x.
    # KIND: boundary
    # CATCHES: g01
    builder, x, [a] = chain("a")
    add = builder.add_operator(Add, [x, x])
    assert x.consumers == [a, add, add]


def test_every_output_has_the_producer():
    # WHY: The backward pass may enter a split through any of its pieces.
    # KIND: boundary
    # CATCHES: g02
    builder, x, _ = chain("")
    split = builder.add_operator(Split, [x], dim=0, sizes=(1, 2, 1))
    assert split.params == {"dim": 0, "sizes": (1, 2, 1)}
    assert [output.meta.shape for output in split.outputs] == [(1,), (2,), (1,)]
    for number, output in enumerate(split.outputs):
        assert output.producer is split, f"the producer of output {number} is {output.producer}"
        assert output in builder.graph, f"output {number} is not in the graph"


def test_refused_operator_changes_nothing():
    # WHY: A user catches a shape error and carries on with the same graph.
    # KIND: boundary
    # CATCHES: g07
    class Faulty(Relu):
        def shapes(self):
            raise ZeroDivisionError

    builder, x, [a] = chain("a")
    stranger = Operand(VECTOR)
    nodes = set(listed(builder.graph))
    for kind, inputs, error in (
        (MatMul, [x, x], ValueError),
        (Add, [x], ValueError),
        (Add, [x, stranger], ValueError),
        (Add, [stranger, x], ValueError),
        (Faulty, [x], ZeroDivisionError),
    ):
        with pytest.raises(error):
            builder.add_operator(kind, inputs)
        assert (x.consumers, stranger.consumers) == ([a], []), f"a refused {kind.__name__} is still a consumer"
        assert set(listed(builder.graph)) == nodes, f"a refused {kind.__name__} changed the graph"
        assert_order(builder.sequence, [a])


def test_drain_runs_each_operator_once_and_releases_it():
    # WHY: A kernel that runs twice repeats its side effects, and one that is kept is a leak.
    # KIND: unit, smoke
    builder, x, [a, b] = chain("ab")
    ran = []
    builder.drain(recorder(ran))
    builder.drain(recorder(ran))
    assert ran == [a, b]
    assert_order(builder.sequence, [])
    assert set(listed(builder.graph)) == {x, *a.outputs, *b.outputs}, "only the operands should be left in the graph"
    c = builder.add_operator(Relu, b.outputs)
    builder.drain(recorder(ran))
    assert ran == [a, b, c]


def test_drain_follows_the_sequence():
    # WHY: An optimiser reorders or cancels work by editing the sequence. The graph has no say.
    # KIND: boundary
    builder, _, [a, b, c] = chain("abc")
    builder.sequence.remove(b)
    builder.sequence.remove(c)
    builder.sequence.insert_before(a, c)
    builder.graph.discard(a)
    ran = []
    builder.drain(recorder(ran))
    assert ran == [c, a]
    assert b in builder.graph, "an operator that was not pending was released"


def test_drain_resumes_where_it_failed():
    # WHY: After a kernel fails, a retry must neither repeat finished work nor skip the failed kernel.
    # KIND: boundary
    # CATCHES: g08
    builder, _, [a, b, c] = chain("abc")
    ran = []
    with pytest.raises(OSError):
        builder.drain(recorder(ran, fails_on=b))
    held = [operator for operator in (a, b, c) if operator in builder.graph]
    builder.drain(recorder(ran))
    assert ran == [a, b, c], f"b failed once, and the two drains ran {ran}"
    assert held == [b, c], f"after b failed, the graph held {held}"


def test_drained_operator_can_be_freed():
    # WHY: Once its tensors are dropped too, nothing should keep a finished operator in memory.
    # KIND: boundary
    builder, x, [a] = chain("a")
    builder.drain(recorder([]))
    builder.graph.discard(x)
    builder.graph.discard(a.outputs[0])
    reference = weakref.ref(a)
    del x, a
    assert is_freed(reference), "the constructor still refers to a drained operator"
