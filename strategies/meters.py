"""The graded sizes and budgets, and the meters applied to a walk of a graph.

portable_meters.py is a copy of mutagrade/probe/meters.py, so that the course tests run without
mutagrade. Each copy installs a signal handler for good, so a process must use only one: the tests
use the meters here, and the probe takes only the constants.
"""

from collections.abc import Callable
from typing import Any

from . import portable_meters
from .graph import Graph, Walkable
from .portable_meters import CpuBudget as CpuBudget
from .portable_meters import OverBudget as OverBudget
from .portable_meters import collector_paused as collector_paused
from .shapes import Shape

Toposort = Callable[[Any, Callable[[Any], Any]], Any]

# The graded sizes and their CPU seconds. At LARGE nodes, inserting each at the front of a list
# takes about a sixth of the budget and searching a list five times the budget. Both grow
# quadratically, so the budget for DEEP nodes does too.
LARGE, LARGE_SECONDS = 30_001, 1.0
DEEP, DEEP_SECONDS = 100_001, 11.0
SHARED_SECONDS = 0.25  # for about a hundred nodes with very many paths; the reference needs a thousandth of it
CYCLE_SECONDS = 1.0  # for a few hundred nodes with a cycle, around which a wrong walk may fill the memory
MOST_ALLOWANCE = 3  # times the budget; see linear_allowance
# Frames that a walk may gain between a graph of 100 nodes and one of 200.
DEPTH_SLACK = 4


def linear_allowance(toposort: Toposort, tenth: Walkable, seconds: float) -> float:
    """`seconds`, or more for a solution that is already slow on `tenth`, a graph a tenth the size."""
    return portable_meters.linear_allowance(
        lambda: list(toposort(tenth.root, tenth.parents)), seconds, MOST_ALLOWANCE * seconds
    )


def peak_depth(toposort: Toposort, shape: Shape) -> int:
    """The most frames that are ever open at once while `toposort` walks `shape`."""
    graph = Graph(shape)
    return portable_meters.peak_depth(lambda: list(toposort(graph.root, graph.parents) or ()))
