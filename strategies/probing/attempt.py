"""One call of a solution, written down as plain data.

An outcome holds `order` (node numbers), `raised` (an exception's name) or `stalled`. Keys that
would say "as usual" are left out, so a right solution's outcome equals the reference's.
"""

import dis
import re
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

from ..graph import Walkable
from ..meters import CpuBudget, OverBudget, Toposort
from .cases import Outcome

SMALL_SECONDS = 0.4  # about 20,000 times what the reference needs


def _raised_on_purpose(error: BaseException) -> bool:
    """True for `raise ...`, false for an accident such as a failed list.remove()."""
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    return trace is not None and dis.opname[trace.tb_frame.f_code.co_code[trace.tb_lasti]] == "RAISE_VARARGS"


def _describe(error: BaseException) -> Outcome:
    on_purpose = _raised_on_purpose(error)
    outcome: Outcome = {"raised": "ValueError" if isinstance(error, ValueError) else type(error).__name__}
    if not on_purpose:
        outcome["accident"] = True
    if outcome != {"raised": "ValueError"}:
        try:
            outcome["message"] = re.sub(r" at 0x\w+|\d{9,}", "", str(error))[:120]  # addresses vary
        except Exception:
            outcome["message"] = ""
    return outcome


def attempt(
    toposort: Toposort,
    graph: Walkable,
    parents: Callable[[Any], Iterable[Any]] | None = None,
    seconds: float = SMALL_SECONDS,
) -> Outcome:
    graph.reset_calls()
    outcome: Outcome = {}
    try:
        with CpuBudget(seconds):
            result = toposort(graph.root, parents or graph.parents)
            if not isinstance(result, list):
                outcome["type"] = type(result).__name__
            # A lazy result does its work, and raises its errors, only now.
            nodes = result if isinstance(result, Iterable) else ()
            outcome["order"] = graph.indices(islice(nodes, 20 * len(graph.nodes) + 100))
    except (OverBudget, MemoryError) as stop:
        return {"stalled": "memory" if isinstance(stop, MemoryError) else "time"}
    except BaseException as error:
        outcome = _describe(error)
    if graph.ran_away:
        return {"stalled": "calls"}
    if max(graph.calls) > 1 or ("order" in outcome and 0 in graph.calls):
        outcome["calls"] = graph.calls
    return outcome
