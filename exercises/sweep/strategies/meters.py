"""The graded sizes and budgets, and the meters of mutagrade.probe applied to a sweep."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from mutagrade.probe import CpuBudget, collector_paused, peak_depth
from mutagrade.probe import OverBudget as OverBudget

from .shapes import Builder, Graph

Sweep = Callable[[Graph], Any]

# The graded size: linear code needs a small part of the budget, and a list search per node a multiple.
LARGE, LARGE_SECONDS = 30_000, 2.0
SMALL_SECONDS = 0.25
# Depth is compared at DEEP nodes and at half as many. The slack admits logarithmic recursion.
DEEP, DEPTH_SLACK = 1_000, 20


@contextmanager
def cpu_budget(seconds: float) -> Iterator[None]:
    """A CpuBudget with the collector paused. A recursion limit that is raised inside does not outlast it."""
    recursion_limit = sys.getrecursionlimit()
    try:
        with collector_paused(), CpuBudget(seconds):
            yield
    except OverBudget as overrun:
        overrun.args = (f"no answer within {seconds:g} s of CPU",)
        raise
    finally:
        sys.setrecursionlimit(recursion_limit)


def depths(sweep: Sweep, build: Builder) -> tuple[int, int]:
    """The most frames open at once, on DEEP / 2 nodes and on DEEP."""

    def depth_on(nodes: int) -> int:
        graph = build(nodes)
        with cpu_budget(LARGE_SECONDS):
            return peak_depth(lambda: sweep(graph))

    return depth_on(DEEP // 2), depth_on(DEEP)
