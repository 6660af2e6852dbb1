"""From scores to probabilities."""

import numpy as np

from tinyllm.train.window import Window


def softmax(scores):
    # SOLUTION-BEGIN S03
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)
    # SOLUTION-END


def smoothed(losses, size):
    # SOLUTION-BEGIN S03
    window = Window(size)
    return np.array([window.push(loss) for loss in losses])
    # SOLUTION-END
