import os

import numpy as np
import pytest

from tinyllm.nn.softmax import smoothed, softmax


@pytest.mark.numeric
def test_each_row_sums_to_one():
    # WHY: Each row is a distribution of its own.
    # KIND: property
    # CATCHES: m01
    scores = np.random.default_rng(int(os.environ["OL_SEED"])).normal(size=(3, 5))
    np.testing.assert_allclose(softmax(scores).sum(axis=-1), 1)


@pytest.mark.numeric
def test_large_scores_do_not_overflow():
    # WHY: exp(1000) is infinite, and only differences between scores matter.
    # KIND: boundary
    # CATCHES: m02
    np.testing.assert_allclose(softmax(np.array([1000.0, 1000.0])), [0.5, 0.5])


def test_smoothed_losses(losses):
    # WHY: The curve is the moving average from the previous module.
    # KIND: unit
    np.testing.assert_allclose(smoothed(losses, 2), [4, 3, 2.5, 2])
