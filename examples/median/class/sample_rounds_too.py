def median(data):
    data = sorted(data)
    half = len(data) // 2
    if len(data) % 2 == 1:
        return data[half]
    return sum(data[half - 1 : half + 1]) // 2
