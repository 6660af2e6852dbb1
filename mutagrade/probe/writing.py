"""Pieces of the text that a probe writes: lines of a test, and long lists in a finding."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from .meters import LAP_SECONDS

Item = TypeVar("Item")


def must_raise(statement: str, error: str) -> list[str]:
    """Returns lines that fail unless the one-line `statement` raises the exception `error`. They need no pytest."""
    return [
        "try:",
        f"    {statement}",
        f"except {error}:",
        "    pass",
        "else:",
        f'    raise AssertionError("no {error}")',
    ]


def must_finish(statement: str, seconds: float, setup: Iterable[str] = ()) -> list[str]:
    """Returns lines that fail as soon as `statement` has taken `seconds` of CPU, or more on a slow machine.

    The lines of `setup` are not timed.
    """
    return [
        "import itertools",
        "import signal",
        "import sys",
        "import time",
        "import timeit",
        *setup,
        'lap = min(timeit.repeat("sum(n & 1 for n in range(20_000))", timer=time.process_time, number=1))',
        f"allowed = {seconds:g} * max(1, lap / {LAP_SECONDS})  # seconds; a slow machine gets more",
        "deadline, calls = time.process_time() + allowed, itertools.count()",
        "def watch(*_):  # stops slow code early",
        '    assert time.process_time() < deadline, "too slow"',
        # A profiler makes right code four times as slow, so it serves only where there is no timer.
        'if has_timer := hasattr(signal, "setitimer"):',
        "    signal.signal(signal.SIGVTALRM, watch)",
        "    signal.setitimer(signal.ITIMER_VIRTUAL, allowed, 0.1)",
        "else:  # on Windows",
        "    sys.setprofile(lambda *_: next(calls) % 1000 or watch())",
        "try:",
        f"    {statement}",
        "finally:",
        "    sys.setprofile(None)",
        "    if has_timer:",
        "        signal.setitimer(signal.ITIMER_VIRTUAL, 0)",
        "watch()",
    ]


def is_timed(script: str) -> bool:
    """Returns whether `script` reads a clock, as the lines of `must_finish` do."""
    return re.search(r"\b(process_time|perf_counter|monotonic|timeit|time\.time)\b", script) is not None


def must_end(lines: Iterable[str], steps: int = 200_000) -> list[str]:
    """Wraps `lines` so that they fail once Python has taken `steps` steps in the code that they call."""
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
    """Returns `[a, b, ...]` with at most `most` items, which include the first that differs from `unlike`."""
    shared = _shared_length(items, unlike)
    start = shared - most // 2 if shared >= most else 0
    shown = [name(item) for item in items[start : start + most]]
    if start:
        shown.insert(0, "...")
    if len(items) > start + most:
        shown.append("...")
    return f"[{', '.join(shown)}]"
