FREE_FROM = 50


def subtotal(prices: list[int], quantities: list[int]) -> int:
    return sum(price * quantities[position] for position, price in enumerate(prices))


def shipping(total: int) -> int:
    """Large orders travel free."""
    return 0 if total >= FREE_FROM else 5


def discounted(total: int, percent: int) -> int:
    return total - total * percent // 100
