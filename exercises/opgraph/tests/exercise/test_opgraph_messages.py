"""What the reference adds to the contract. Grading never runs these; `mutmut run` does."""

import re

import pytest

from impl.opgraph import Add, GraphConstructor, MatMul, Operand, Partial, Relu, Split, TraversalSequence, dense

X, Y = Operand(dense((2,))), Operand(dense((3,)))


def refusal(text):
    return pytest.raises(ValueError, match=re.escape(text))


@pytest.mark.parametrize(
    ("operator", "text"),
    [
        (Add([X]), "Add(Operand(2,),) needs 2 input(s)"),
        (Add([X, Operand(dense((2,), "int8"))]), "mixes dtypes or meshes"),
        (Relu([Operand(dense((2,), mesh=(2,), placements=(Partial(),)))]), "does not support (Partial(),)"),
        (Add([X, Y]), "(2,) and (3,) do not broadcast"),
        (MatMul([X, Y]), "(2,) and (3,) do not multiply"),
        (Split([X], dim=0, sizes=(1, 2)), "dimension 0 of (2,) does not split into (1, 2)"),
    ],
)
def test_inference_says_what_does_not_fit(operator, text):
    with refusal(text):
        operator.infer()


def test_the_sequence_names_the_operator_at_fault():
    sequence, held, stranger = TraversalSequence(), Relu([X]), Relu([Y])
    sequence.append(held)
    with refusal(f"{held} is already in the sequence"):
        sequence.append(held)
    with refusal(f"{stranger} is not in the sequence"):
        sequence.insert_before(stranger, Relu([X]))
    with refusal(f"{stranger} is not in the sequence"):
        sequence.remove(stranger)


def test_the_constructor_says_that_an_input_is_foreign():
    with refusal("has an input that is not in the graph"):
        GraphConstructor().add_operator(Relu, [X])


def test_a_new_operator_has_no_outputs():
    assert Relu([X]).outputs == ()
