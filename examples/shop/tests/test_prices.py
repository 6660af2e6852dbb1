from shop.prices import shipping, subtotal


def test_subtotal():
    assert subtotal([3, 4], [2, 1]) == 10


def test_shipping():
    assert shipping(49) == 5
    assert shipping(80) == 0
