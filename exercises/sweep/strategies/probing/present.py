"""Shows a finding: in words, as boxes and arrows, and as a test."""

import inspect
from collections.abc import Sequence
from typing import Any

from ..clauses import Fault, abridged, faults, tangles
from ..meters import DEEP, DEPTH_SLACK, LARGE, LARGE_SECONDS
from ..shapes import BUILDERS, Edge, Graph, edges_of
from .cases import Case, Trial
from .observe import Outcome

_DEPTH_TEST = """\
import sys
def peak_depth(fan_out):
    depths = [0]
    step = {{"call": 1, "return": -1}}
    sys.setprofile(lambda frame, event, _: depths.append(depths[-1] + step.get(event, 0)))
    try:
        sweep(fan_out)
    finally:
        sys.setprofile(None)
    return max(depths)
assert peak_depth({build}({deep})) <= peak_depth({build}({half})) + {slack}"""


def _fault(trial: Trial, clause: str) -> Fault | None:
    seen = trial.observed or {}
    found = faults(trial.case.graph(), seen["order"], seen["has_cycle"]) if "order" in seen else ()
    return next((fault for fault in found if fault.clause == clause), None)


def _setting(case: Case) -> str:
    graph = case.graph()
    if case.builder:
        return f"{len(graph):,} nodes: {BUILDERS[case.builder].__doc__}"
    edges = ", ".join(f"{source}->{target}" for source, target in edges_of(graph))
    return f"fan_out = {graph} ({edges or 'no edges'})"


def _result(outcome: Outcome) -> str:
    if "slow" in outcome:
        return "none by then"
    if "raised" in outcome:
        return f"{outcome['raised']}: {outcome['message']}".removesuffix(": ")
    if "depths" in outcome:
        return "{} frames on {:,} nodes, {} on {:,}".format(outcome["depths"][0], DEEP // 2, outcome["depths"][1], DEEP)
    if "malformed" in outcome:
        return str(outcome["malformed"])
    return f"({abridged(outcome['order'])}, {outcome['has_cycle']})"


def _expected_and_got(outcome: Outcome, clause: str, fault: Fault | None) -> tuple[str, str]:
    match clause:
        case "deterministic":
            return "the same answer twice", f"{_result(outcome)}, then {_result(outcome['again'])}"
        case "read-only":
            return "fan_out as it was", outcome["changed"]
        case "iterative":
            return "the same stack depth on any graph", _result(outcome)
        case "linear":
            return f"an answer within {LARGE_SECONDS:g} s of CPU", _result(outcome)
    return fault.expected if fault else "a tuple of a list of ints and a bool", _result(outcome)


def _culprit(graph: Graph, order: list[int], fault: Fault) -> tuple[Edge | None, str]:
    """The edge that shows the fault best, and what it shows."""
    edges = edges_of(graph)
    if fault.clause == "forward":
        return (fault.nodes[0], fault.nodes[1]), "points backward"
    if fault.clause == "grouped":
        for a, b in edges:
            low, high = sorted((order.index(a), order.index(b)))
            if a in fault.nodes and (strangers := [node for node in order[low:high] if node not in fault.nodes]):
                return (a, b), f"passes over {strangers[0]}, of another component"
    if fault.clause == "cycle flag":
        tangle = tangles(graph)
        if on_cycles := [(a, b) for a, b in edges if tangle[a] == tangle[b]]:
            return on_cycles[-1], "lies on a cycle"
        for position, (a, b) in enumerate(edges):
            if any(b == earlier for _, earlier in edges[:position]):
                return (a, b), f"is a second way into {b}, not a cycle"
    return None, ""


def _diagram(graph: Graph, order: list[int], fault: Fault) -> dict[str, Any]:
    is_complete = sorted(order) == list(range(len(graph)))
    boxes = order if is_complete else list(range(len(graph)))
    culprit, remark = _culprit(graph, order, fault)
    edges = edges_of(graph)
    marked = max((position for position, edge in enumerate(edges) if edge == culprit), default=None)
    return {
        "caption": "your order" if is_complete else "the graph",
        "boxes": [str(node) for node in boxes],
        "arrows": [
            {
                "source": boxes.index(a),
                "target": boxes.index(b),
                "highlight": position == marked,
                "label": f"{a}->{b} {remark}" if position == marked else "",
            }
            for position, (a, b) in enumerate(edges)
        ],
    }


def illustrate(trial: Trial, clause: str, trials: Sequence[Trial]) -> dict[str, Any]:
    picture: dict[str, Any] = {"text": _setting(trial.case)}
    if trial.observed is not None:
        fault = _fault(trial, clause)
        picture["expected"], picture["got"] = _expected_and_got(trial.observed, clause, fault)
        if fault and trial.case.rows:
            picture["diagram"] = _diagram(trial.case.rows, trial.observed["order"], fault)
    return picture


def _checks(trial: Trial, clause: str, graph: str) -> list[str]:
    """Lines that assert the clause itself, so that they pass on any right order."""
    case, fault = trial.case, _fault(trial, clause)
    call = f"order, has_cycle = sweep({graph})"
    if case.family == "depth":
        return [_DEPTH_TEST.format(build=case.builder, deep=DEEP, half=DEEP // 2, slack=DEPTH_SLACK)]
    match clause:
        case "forward" if fault:
            return [call, "assert order.index({}) < order.index({})".format(*fault.nodes)]
        case "grouped" if fault:
            return [
                call,
                f"places = [place for place, node in enumerate(order) if node in {set(fault.nodes)}]",
                f"assert places[-1] - places[0] == {len(fault.nodes) - 1}",
            ]
        case "cycle flag" if trial.observed:
            return [call, f"assert has_cycle is {not trial.observed['has_cycle']}"]
        case "deterministic":
            return [call, "first = (list(order), has_cycle)", f"assert all(sweep({graph}) == first for _ in range(20))"]
        case "read-only":
            return [f"fan_out = {graph}", "sweep(fan_out)", f"assert fan_out == {graph}"]
        case "linear":
            timed = ["start = time.process_time()", "sweep(fan_out)"]
            return [
                "import time",
                f"fan_out = {graph}",
                *timed,
                f"assert time.process_time() - start < {LARGE_SECONDS}",
            ]
    complete = f"assert sorted(order) == list(range({len(case.graph())}))"
    if clause == "complete":
        return [call, complete]
    return [
        f"order, has_cycle = answer = sweep({graph})",
        "assert isinstance(answer, tuple) and isinstance(order, list) and isinstance(has_cycle, bool)",
        "assert all(isinstance(node, int) for node in order)",
        complete,
    ]


def as_test(trial: Trial, clause: str) -> str:
    case = trial.case
    if not case.builder:
        return "\n".join(_checks(trial, clause, repr(case.graph())))
    builder = inspect.getsource(BUILDERS[case.builder]).rstrip()
    return "\n".join([builder, *_checks(trial, clause, f"{case.builder}({LARGE})")])
