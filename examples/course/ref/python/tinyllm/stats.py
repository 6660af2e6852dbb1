"""Summaries of a list of numbers."""


def mean(values):
    # SOLUTION-BEGIN S01
    if not values:
        raise ValueError("no values")
    return sum(values) / len(values)
    # SOLUTION-END


def spread(values):
    # SOLUTION-BEGIN S02
    return max(values) - min(values)
    # SOLUTION-END
