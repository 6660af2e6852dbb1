"""The last few values of a series."""

from tinyllm.stats import mean


class Window:
    def __init__(self, size):
        # SOLUTION-BEGIN S02
        self.size = size
        self.values = []
        # SOLUTION-END

    def push(self, value):
        # SOLUTION-BEGIN S02
        self.values.append(value)
        del self.values[: -self.size]
        return mean(self.values)
        # SOLUTION-END
