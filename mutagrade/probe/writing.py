"""Pieces of the text that a probe writes: lines of a test, and long lists in a finding."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from .meters import LAP_SECONDS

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
    """Lines that fail as soon as `statement` has taken `seconds` of CPU, or more on a slow machine.

    The lines of `setup` are not timed.
    """
    return [
        "import itertools",
        "import sys",
        "import time",
        "import timeit",
        *setup,
        'lap = min(timeit.repeat("sum(n & 1 for n in range(20_000))", timer=time.process_time, number=1))',
        f"allowed = {seconds:g} * max(1, lap / {LAP_SECONDS})  # seconds; a slow machine gets more",
        "deadline, calls = time.process_time() + allowed, itertools.count()",
        "def watch(*_):  # Python runs this at every call, so that slow code is stopped early",
        '    assert next(calls) % 1000 or time.process_time() < deadline, "too slow"',
        "sys.setprofile(watch)",
        "try:",
        f"    {statement}",
        "finally:",
        "    sys.setprofile(None)",
        'assert time.process_time() < deadline, "too slow"',
    ]


def must_end(lines: Iterable[str], steps: int = 200_000) -> list[str]:
    """`lines`, made to fail once Python has taken `steps` steps in the code that they call."""
    return [
        "import itertools",
        "import sys",
        "steps, tracer = itertools.count(), sys.gettrace()",
        "def watch(*_):  # Python runs this at every line, so that an endless loop is stopped",
        f'    assert next(steps) < {steps:_}, "the call does not end"',
        "    return watch",
        "sys.settrace(watch)",
        "try:",
        *(f"    {line}" for line in lines),
        "finally:",
        "    sys.settrace(tracer)",
    ]


def _shared_length(one: Sequence[Item], other: Sequence[Item]) -> int:
    for position, (mine, theirs) in enumerate(zip(one, other, strict=False)):
        if mine != theirs:
            return position
    return min(len(one), len(other))


def abridged(
    items: Sequence[Item], most: int = 20, name: Callable[[Item], str] = str, unlike: Sequence[Item] = ()
) -> str:
    """`[a, b, ...]`, with at most `most` of the items. They include the first that differs from `unlike`."""
    shared = _shared_length(items, unlike)
    start = shared - most // 2 if shared >= most else 0
    shown = [name(item) for item in items[start : start + most]]
    if start:
        shown.insert(0, "...")
    if len(items) > start + most:
        shown.append("...")
    return f"[{', '.join(shown)}]"
