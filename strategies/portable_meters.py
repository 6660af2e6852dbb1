"""Measures that machine load does not move: CPU time and stack depth.

This file imports only the standard library, so an exercise whose tests must run without
mutagrade can carry a copy of it.
"""

import gc
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from types import FrameType

LAP_SECONDS = 0.0013  # what one lap of `_slowness` takes on a current server core


class OverBudget(BaseException):
    """Not an Exception, so that a solution does not catch it and Hypothesis does not shrink a hang."""


@cache
def _slowness() -> float:
    """How many times slower than a current server core this machine runs Python; at least 1."""
    laps = []
    for _ in range(3):
        start = time.process_time()
        sum(number & 1 for number in range(20_000))
        laps.append(time.process_time() - start)
    return max(1.0, min(laps) / LAP_SECONDS)


def _expire(_: int, frame: FrameType | None) -> None:
    # An import inside the function is paid only once, so it is left to finish.
    is_importing = any(each.f_code.co_name == "_find_and_load" for each, _line in traceback.walk_stack(frame))
    if not is_importing:
        raise OverBudget("no answer within the CPU budget")


@cache
def _install_handler() -> bool:
    """Once and for good, since a probe opens thousands of budgets. False where there is no CPU timer."""
    if not hasattr(signal, "setitimer"):
        return False
    signal.signal(signal.SIGPROF, _expire)
    return True


class CpuBudget:
    """A `with` block that raises OverBudget after `seconds` of CPU, or more on a slow machine.

    Budgets do not nest. On Windows and outside the main thread, it raises only as the block ends.
    """

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds * _slowness()
        self._interrupts = threading.current_thread() is threading.main_thread() and _install_handler()

    def __enter__(self) -> None:
        if self._interrupts:
            signal.setitimer(signal.ITIMER_PROF, self._seconds, self._seconds)
        else:
            self._deadline = time.process_time() + self._seconds

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._interrupts:
            signal.setitimer(signal.ITIMER_PROF, 0)
        elif kind is None and time.process_time() > self._deadline:
            raise OverBudget("no answer within the CPU budget")


def linear_allowance(on_a_tenth: Callable[[], object], seconds: float, most: float) -> float:
    """`seconds`, or up to `most` for code that is already slow on an input a tenth the size.

    Slow is not quadratic: ten times the input may take twenty times as long, but not a hundred.
    """
    start = time.process_time()
    with suppress(Exception, OverBudget), CpuBudget(seconds):  # the run at full size reports any failure
        on_a_tenth()
    taken = (time.process_time() - start) / _slowness()
    return min(max(seconds, 20 * taken), most)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Large inputs trigger full collections, whose cost depends on all else in the process."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def peak_depth(call: Callable[[], object]) -> int:
    """The most frames that are open at once inside `call`, those of threads that it starts included."""
    depth = peak = 0

    def count(frame: FrameType, event: str, argument: object) -> None:
        nonlocal depth, peak
        if event == "call":
            depth += 1
            peak = max(peak, depth)
        elif event == "return":
            depth -= 1

    previous, previous_in_threads = sys.getprofile(), threading.getprofile()
    with collector_paused():  # a finalizer would add frames of its own
        threading.setprofile(count)
        sys.setprofile(count)
        try:
            call()
        finally:
            sys.setprofile(previous)
            threading.setprofile(previous_in_threads)
    return peak - 1  # less the frame of `call` itself
