"""Pieces of the text that a probe writes: lines of a test, and long lists in a finding."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def must_raise(statement: str, error: str) -> list[str]:
    """Lines that fail unless the one-line `statement` raises the exception named `error`. They need no pytest."""
    return [
        "try:",
        f"    {statement}",
        f"except {error}:",
        "    pass",
        "else:",
        f'    raise AssertionError("no {error}")',
    ]


def must_finish(statement: str, seconds: float, setup: Iterable[str] = ()) -> list[str]:
    """Lines that fail if `statement` takes `seconds` of CPU or more. The lines of `setup` are not timed."""
    return [
        "import time",
        *setup,
        "start = time.process_time()",
        statement,
        f"assert time.process_time() - start < {seconds:g}",
    ]


def abridged(items: Sequence[Item], most: int = 20, name: Callable[[Item], str] = str) -> str:
    """`[a, b, ...]`, with at most `most` of the items."""
    shown = [name(item) for item in items[:most]]
    if len(items) > most:
        shown.append("...")
    return f"[{', '.join(shown)}]"
