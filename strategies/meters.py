"""Measures of a walk that do not depend on machine load: CPU time and stack depth."""

import gc
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from types import FrameType
from typing import Any

from .graph import Graph, Walkable
from .shapes import Shape

Toposort = Callable[[Any, Callable[[Any], Any]], Any]

# The graded sizes and their CPU seconds. At LARGE nodes, inserting each at the front of a list
# takes about a sixth of the budget and searching a list five times the budget. Both grow
# quadratically, so the budget for DEEP nodes does too.
LARGE, LARGE_SECONDS = 30_001, 1.0
DEEP, DEEP_SECONDS = 100_001, 11.0
MOST_ALLOWANCE = 3  # times the budget; see linear_allowance
# Frames that a walk may gain between a graph of 100 nodes and one of 200.
DEPTH_SLACK = 4

_YARDSTICK_SECONDS = 0.0013


class OverBudget(BaseException):
    """Not an Exception, so that a solution's `except Exception` does not hold it up."""


@cache
def _slowness() -> float:
    """How many times slower than a current server core this machine runs Python; at least 1."""

    def lap() -> float:
        start = time.process_time()
        sum(number & 1 for number in range(20_000))
        return time.process_time() - start

    return max(1.0, min(lap() for _ in range(3)) / _YARDSTICK_SECONDS)


def _frames(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def _expire(_: int, frame: FrameType | None) -> None:
    # An import inside the function is paid once and is no part of the walk.
    if not any(step.f_code.co_name == "_find_and_load" for step in _frames(frame)):
        raise OverBudget


@cache
def _can_interrupt() -> bool:
    """Installs the handler for good: the probe opens thousands of budgets."""
    if not hasattr(signal, "setitimer") or threading.current_thread() is not threading.main_thread():
        return False
    signal.signal(signal.SIGPROF, _expire)
    return True


class CpuBudget:
    """A `with` block that raises OverBudget once it has used `seconds` of CPU."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds * _slowness()

    def __enter__(self) -> None:
        if _can_interrupt():
            signal.setitimer(signal.ITIMER_PROF, self._seconds, self._seconds)
        else:
            self._deadline = time.process_time() + self._seconds

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if _can_interrupt():
            signal.setitimer(signal.ITIMER_PROF, 0)
        elif kind is None and time.process_time() > self._deadline:
            raise OverBudget


def linear_allowance(toposort: Toposort, tenth: Walkable, seconds: float) -> float:
    """`seconds`, or more for a solution that is slow on a graph a tenth the size: slow is not quadratic.

    Ten times the nodes may take twenty times as long. Quadratic work takes a hundred times.
    """
    start = time.process_time()
    with suppress(Exception, OverBudget), CpuBudget(seconds):  # the graded run reports any failure
        list(toposort(tenth.root, tenth.parents))
    return min(max(seconds, 20 * (time.process_time() - start) / _slowness()), MOST_ALLOWANCE * seconds)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Large graphs trigger full collections, whose cost depends on all else in the process."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def peak_depth(toposort: Toposort, shape: Shape) -> int:
    """The most frames that are ever open at once while `toposort` walks `shape`.

    A profile hook sees every call, also in a second pass that never calls `parents`.
    """
    graph = Graph(shape)
    depth = peak = 0

    def count(frame: FrameType, event: str, argument: object) -> None:
        nonlocal depth, peak
        depth += (event == "call") - (event == "return")
        peak = max(peak, depth)

    previous = sys.getprofile()
    with collector_paused():  # a finalizer would add frames of its own
        threading.setprofile(count)
        sys.setprofile(count)
        try:
            list(toposort(graph.root, graph.parents) or ())
        finally:
            sys.setprofile(previous)
            threading.setprofile(None)
    return peak
