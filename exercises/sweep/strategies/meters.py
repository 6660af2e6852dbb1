"""Measures that machine load does not move: CPU time and stack depth."""

import gc
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from types import FrameType
from typing import Any

from .shapes import Builder, Graph

Sweep = Callable[[Graph], Any]

# The graded size: linear code needs a small part of the budget, and a list search per node a multiple.
LARGE, LARGE_SECONDS = 30_000, 2.0
SMALL_SECONDS = 0.25
# Depth is compared at DEEP nodes and at half as many. The slack admits logarithmic recursion.
DEEP, DEPTH_SLACK = 1_000, 20

_LAP_SECONDS = 0.0013  # on a current server core


class OverBudget(BaseException):
    """Not an Exception: a solution must not catch it, nor Hypothesis spend minutes shrinking a hang."""


@cache
def _slowness() -> float:
    laps = []
    for _ in range(3):
        start = time.process_time()
        sum(number & 1 for number in range(20_000))
        laps.append(time.process_time() - start)
    return max(1.0, min(laps) / _LAP_SECONDS)


@contextmanager
def cpu_budget(seconds: float) -> Iterator[None]:
    """Raise OverBudget after `seconds` of CPU, or proportionally more on a slow machine."""
    allowed = seconds * _slowness()
    overrun = OverBudget(f"no answer within {seconds:g} s of CPU")

    def expire(_: int, frame: FrameType | None) -> None:
        # An import inside the function is paid only once.
        if all(step.f_code.co_name != "_find_and_load" for step, _line in traceback.walk_stack(frame)):
            raise overrun

    can_interrupt = hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
    was_collecting, limit, start = gc.isenabled(), sys.getrecursionlimit(), time.process_time()
    gc.disable()  # a collection costs whatever else the process holds
    if can_interrupt:
        previous = signal.signal(signal.SIGPROF, expire)
        signal.setitimer(signal.ITIMER_PROF, allowed, allowed)
    try:
        yield
    finally:
        if can_interrupt:
            signal.setitimer(signal.ITIMER_PROF, 0)
            signal.signal(signal.SIGPROF, previous)
        sys.setrecursionlimit(limit)  # a raised limit must not reach the next test
        if was_collecting:
            gc.enable()
    if not can_interrupt and time.process_time() - start > allowed:
        raise overrun


def _peak_depth(sweep: Sweep, graph: Graph) -> int:
    depth = peak = 0

    def count(frame: FrameType, event: str, argument: object) -> None:
        nonlocal depth, peak
        if event == "call":
            depth += 1
            peak = max(peak, depth)
        elif event == "return":
            depth -= 1

    previous, previous_in_threads = sys.getprofile(), threading.getprofile()
    with cpu_budget(LARGE_SECONDS):
        threading.setprofile(count)  # a thread with a large stack is recursion all the same
        sys.setprofile(count)
        try:
            sweep(graph)
        finally:
            sys.setprofile(previous)
            threading.setprofile(previous_in_threads)
    return peak


def depths(sweep: Sweep, build: Builder) -> tuple[int, int]:
    """The most frames open at once, on DEEP / 2 nodes and on DEEP."""
    return _peak_depth(sweep, build(DEEP // 2)), _peak_depth(sweep, build(DEEP))
