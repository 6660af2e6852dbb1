import pytest
from _lib.close import assert_close

from tinyllm.bounds import clip
from tinyllm.stats import mean


def test_mean_of_known_values(losses):
    # WHY: A mean of 2.5 needs true division.
    # KIND: unit, smoke
    # CATCHES: m01
    assert_close(mean(losses), 2.5)


def test_mean_of_nothing_is_an_error():
    # WHY: An empty batch is a bug upstream, and must not read as a loss of zero.
    # KIND: boundary
    # CATCHES: m02
    with pytest.raises(ValueError):
        mean([])


# WHY: A value is left alone inside the range, and stops at either end.
# KIND: unit boundary
# CATCHES: m03
@pytest.mark.parametrize(("value", "expected"), [(-5, 0), (4, 4), (12, 9)])
def test_clip(value, expected):
    assert clip(value, 0, 9) == expected
