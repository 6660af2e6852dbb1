def median(numbers):
    return (numbers[(len(numbers) - 1) // 2] + numbers[len(numbers) // 2]) / 2
