"""Another right solution. Every test must pass on it too."""

from itertools import groupby


def encode(text: str) -> list[tuple[str, int]]:
    return [(character, len(list(run))) for character, run in groupby(text)]
