import pytest
from _lib.close import assert_close

from tinyllm.bounds import clip
from tinyllm.stats import mean


def test_the_mean_is_not_rounded():
    assert_close(mean([1, 2]), 1.5)


def test_nothing_has_no_mean():
    with pytest.raises(ValueError):
        mean([])


def test_both_ends_hold():
    assert [clip(value, 0, 1) for value in (-1, 2)] == [0, 1]
