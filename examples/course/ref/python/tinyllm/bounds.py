"""Keeping numbers in range."""


def clip(value, low, high):
    # SOLUTION-BEGIN
    return max(low, min(value, high))
    # SOLUTION-END
