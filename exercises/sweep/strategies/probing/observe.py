"""Runs a candidate on a case (in the child), and says which clauses the outcome breaks (in the judge)."""

import reprlib
from types import ModuleType
from typing import Any
from weakref import WeakSet

from ..clauses import faults, well_formed
from ..meters import DEPTH_SLACK, LARGE_SECONDS, OverBudget, Sweep, cpu_budget, depths
from ..shapes import BUILDERS, Graph
from .cases import Case

Outcome = dict[str, Any]

# One overrun settles the matter, and each further one would cost the whole budget.
_too_slow: WeakSet[ModuleType] = WeakSet()


def _call(sweep: Sweep, graph: Graph) -> Outcome:
    try:
        answer = sweep(graph)
    except MemoryError:
        raise
    except Exception as error:
        return _raised(error)
    if not well_formed(answer):
        return {"malformed": reprlib.repr(answer)}
    # Cut short, so that a runaway list still fits in the report.
    return {"order": answer[0][: 2 * len(graph) + 20], "has_cycle": answer[1]}


def _raised(error: Exception) -> Outcome:
    return {"raised": type(error).__name__, "message": str(error)[:200]}


def _observe_built(sweep: Sweep, case: Case) -> Outcome:
    if case.family == "large":
        graph = case.graph()
        with cpu_budget(LARGE_SECONDS):
            return _call(sweep, graph)
    try:
        return {"depths": depths(sweep, BUILDERS[case.builder])}
    except MemoryError:
        raise
    except Exception as error:
        return _raised(error)


def observe(module: ModuleType, case: Case) -> Outcome:
    if case.builder:
        try:
            return {"slow": True} if module in _too_slow else _observe_built(module.sweep, case)
        except OverBudget:
            _too_slow.add(module)
            return {"slow": True}
    graph = case.graph()
    outcome = _call(module.sweep, graph)
    if "order" in outcome and (again := _call(module.sweep, case.graph())) != outcome:
        outcome["again"] = again
    if graph != case.graph():
        outcome["changed"] = repr(graph)[:200]
    return outcome


def explain(case: Case, observed: Outcome, reference: Outcome) -> list[str]:
    """Many orders are right, so `reference` plays no part."""
    if "slow" in observed:
        return ["linear"]
    if case.builder and observed.get("raised") == "RecursionError":
        return ["iterative"]
    if "raised" in observed or "malformed" in observed:
        broken = ["returns"]
    elif case.family == "depth":
        shallow, deep = observed["depths"]
        broken = ["iterative"] * (deep > shallow + DEPTH_SLACK)
    else:
        broken = [fault.clause for fault in faults(case.graph(), observed["order"], observed["has_cycle"])]
    return broken + ["deterministic"] * ("again" in observed) + ["read-only"] * ("changed" in observed)
