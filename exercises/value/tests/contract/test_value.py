import math

import pytest

from impl.value import Value


def test_a_new_value_has_its_number_and_no_gradient():
    x = Value(2.5)
    assert (x.data, x.grad) == (2.5, 0)


def test_worked_example():
    x, y, c = Value(2.0), Value(3.0), Value(5.0)
    loss = x * y + (x + c)
    loss.backward()
    assert (loss.data, loss.grad) == (13, 1)
    assert (x.grad, y.grad, c.grad) == (4, 2, 1)


def test_a_product_gives_each_factor_the_other():
    x, y = Value(2.0), Value(5.0)
    product = x * y
    product.backward()
    assert (product.data, x.grad, y.grad) == (10, 5, 2)


def test_a_difference_has_slopes_of_opposite_signs():
    x, y = Value(2.0), Value(5.0)
    difference = x - y
    difference.backward()
    assert (difference.data, x.grad, y.grad) == (-3, 1, -1)


def test_a_value_that_is_used_twice_gets_both_shares():
    x = Value(3.0)
    (x * x).backward()
    assert x.grad == 6


def test_a_shared_result_is_complete_before_it_passes_its_gradient_on():
    x = Value(1.0)
    shared = x * 2
    (shared * 3 + shared).backward()
    assert (shared.grad, x.grad) == (4, 8)


def test_a_plain_number_may_stand_on_the_left():
    x = Value(2.0)
    result = 10 - 3 * (1 + x)
    result.backward()
    assert (result.data, x.grad) == (1, -3)


@pytest.mark.parametrize(("number", "height", "slope"), [(0.5, 0.5, 1), (0.0, 0, 0), (-2.0, 0, 0)])
def test_relu(number, height, slope):
    x = Value(number)
    result = x.relu()
    result.backward()
    assert (result.data, x.grad) == (height, slope)


def test_tanh():
    x = Value(0.5)
    result = x.tanh()
    result.backward()
    assert (result.data, x.grad) == pytest.approx((math.tanh(0.5), 1 / math.cosh(0.5) ** 2))


def test_a_second_backward_replaces_the_gradients():
    x = Value(3.0)
    square = x * x
    square.backward()
    (square * 2).backward()
    assert x.grad == 12


def test_a_long_chain_needs_no_recursion():
    x = total = Value(1.0)
    for _ in range(10_000):
        total = total + 1
    total.backward()
    assert x.grad == 1
