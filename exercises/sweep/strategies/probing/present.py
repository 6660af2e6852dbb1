"""Shows a finding: in words, as boxes and arrows, and as a test."""

import inspect

from mutagrade.probe import Clause, Diagram, Illustration, Raised, Stalled
from mutagrade.probe.writing import abridged, must_end, must_finish

from ..clauses import Fault, faults, tangles
from ..meters import DEEP, DEPTH_SLACK, LARGE, LARGE_SECONDS
from ..shapes import BUILDERS, Edge, Graph, edges_of
from .cases import Case
from .observe import Depths, Malformed, Observation, Outcome, SweepTrial, Swept

CLAUSES = {
    "returns": Clause(
        "a tuple of a list of ints and a bool, even for a graph with a cycle",
        "Follow your code on this graph. Which line raises, or what exactly does it return?",
    ),
    "complete": Clause("the order holds every node once", "Is there a node that no walk starts from or reaches?"),
    "forward": Clause(
        "if the edge a->b lies on no cycle, a stands before b",
        "A node's place is known only when all that it leads to have theirs. When does your code fix it?",
    ),
    "grouped": Clause(
        "nodes that are connected, in whichever direction, stand together",
        "A component may have several roots. Find the components first, and then order each.",
    ),
    "cycle flag": Clause(
        "has_cycle is True exactly when there is a cycle",
        "An edge closes a cycle when it leads to a node that the walk has entered but not yet left.",
    ),
    "deterministic": Clause(
        "the same graph gives the same answer", "What does your code keep between calls, or leave to chance?"
    ),
    "read-only": Clause("fan_out and its rows stay as they were", "Copy a row before you sort, reverse or empty it."),
    "iterative": Clause(
        "the call stack does not grow with the graph",
        "Which of your functions calls itself? A list can remember the path instead.",
    ),
    "linear": Clause(
        "the time grows in step with the number of nodes and edges",
        "Look for work that is done again: a list that is searched or copied, or a node that is entered twice.",
    ),
}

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


def _answer(trial: SweepTrial) -> Swept | None:
    outcome = trial.observed.outcome if trial.observed else None
    return outcome if isinstance(outcome, Swept) else None


def _fault(trial: SweepTrial, clause: str) -> Fault | None:
    answer = _answer(trial)
    if answer is None:
        return None
    found = faults(trial.case.graph(), answer.order, answer.has_cycle)
    return next((fault for fault in found if fault.clause == clause), None)


def _setting(case: Case) -> str:
    graph = case.graph()
    if case.builder:
        return f"{len(graph):,} nodes: {BUILDERS[case.builder].__doc__}"
    edges = ", ".join(f"{source}->{target}" for source, target in edges_of(graph))
    return f"fan_out = {graph} ({edges or 'no edges'})"


def _in_words(outcome: Outcome) -> str:
    match outcome:
        case Swept():
            return f"({abridged(outcome.order)}, {outcome.has_cycle})"
        case Malformed():
            return outcome.shown
        case Depths():
            return f"{outcome.smaller} frames on {DEEP // 2:,} nodes, {outcome.larger} on {DEEP:,}"
        case Raised():
            return str(outcome)
        case Stalled():
            return "none by then"


def _expected_and_got(observed: Observation, clause: str, fault: Fault | None) -> tuple[str, str]:
    got = _in_words(observed.outcome)
    match clause:
        case "deterministic" if observed.again:
            return "the same answer twice", f"{got}, then {_in_words(observed.again)}"
        case "read-only" if observed.changed:
            return "fan_out as it was", observed.changed
        case "iterative":
            return "the same stack depth on any graph", got
        case "linear":
            return f"an answer within {LARGE_SECONDS:g} s of CPU", got
    if fault:
        return fault.expected, got
    return "a tuple of a list of ints and a bool", got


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


def _diagram(graph: Graph, order: list[int], fault: Fault) -> Diagram:
    culprit, remark = _culprit(graph, order, fault)
    label = f"{culprit[0]}->{culprit[1]} {remark}" if culprit else ""
    nodes = list(range(len(graph)))
    if sorted(order) == nodes:
        return Diagram.of_edges(order, edges_of(graph), "your order", culprit=culprit, label=label)
    return Diagram.of_edges(nodes, edges_of(graph), "the graph", culprit=culprit, label=label)


def illustrate(trial: SweepTrial, clause: str) -> Illustration:
    if trial.observed is None:
        return Illustration(_setting(trial.case))
    answer, fault = _answer(trial), _fault(trial, clause)
    expected, got = _expected_and_got(trial.observed, clause, fault)
    diagram = _diagram(trial.case.rows, answer.order, fault) if answer and fault and trial.case.rows else None
    return Illustration(_setting(trial.case), expected, got, diagram)


def _checks(trial: SweepTrial, clause: str, graph: str) -> list[str]:
    """Lines that assert the clause itself, so that they pass on any right order."""
    case, answer, fault = trial.case, _answer(trial), _fault(trial, clause)
    call = f"order, has_cycle = sweep({graph})"
    if case.family == "depth":
        return [_DEPTH_TEST.format(build=case.builder, deep=DEEP, half=DEEP // 2, slack=DEPTH_SLACK)]
    match clause:
        case "forward" if fault:
            source, target = fault.nodes
            return [call, f"assert order.index({source}) < order.index({target})"]
        case "grouped" if fault:
            return [
                call,
                f"places = [place for place, node in enumerate(order) if node in {set(fault.nodes)}]",
                f"assert places[-1] - places[0] == {len(fault.nodes) - 1}",
            ]
        case "cycle flag" if answer:
            return [call, f"assert has_cycle is {not answer.has_cycle}"]
        case "deterministic":
            return [call, "first = (list(order), has_cycle)", f"assert all(sweep({graph}) == first for _ in range(20))"]
        case "read-only":
            return [f"fan_out = {graph}", "sweep(fan_out)", f"assert fan_out == {graph}"]
        case "linear":
            return must_finish("sweep(fan_out)", LARGE_SECONDS, setup=[f"fan_out = {graph}"])
    complete = f"assert sorted(order) == list(range({len(case.graph())}))"
    if clause == "complete":
        return [call, complete]
    return [
        f"order, has_cycle = answer = sweep({graph})",
        "assert isinstance(answer, tuple) and isinstance(order, list) and isinstance(has_cycle, bool)",
        "assert all(isinstance(node, int) for node in order)",
        complete,
    ]


def as_test(trial: SweepTrial, clause: str) -> str:
    case = trial.case
    if not case.builder:
        checks = _checks(trial, clause, repr(case.graph()))
        return "\n".join(must_end(checks) if trial.stopped else checks)
    builder = inspect.getsource(BUILDERS[case.builder]).rstrip()
    return "\n".join([builder, *_checks(trial, clause, f"{case.builder}({LARGE})")])
