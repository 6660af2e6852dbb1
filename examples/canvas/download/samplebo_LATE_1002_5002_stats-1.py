"""A sample submission, with demo code that waits for input."""


def median(values):
    values = sorted(values)
    return (values[len(values) // 2] + values[(len(values) - 1) // 2]) / 2


print(median([int(word) for word in input("Numbers: ").split()]))
