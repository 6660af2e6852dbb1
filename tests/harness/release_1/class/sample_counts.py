"""Counts each character over the whole text."""

from collections import Counter


def encode(text: str) -> list[tuple[str, int]]:
    return list(Counter(text).items())  # FAULT: "aba" has three runs
