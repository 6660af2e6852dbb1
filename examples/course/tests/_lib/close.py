def assert_close(got, expected):
    assert abs(got - expected) < 1e-9, f"expected {expected}, got {got}"
