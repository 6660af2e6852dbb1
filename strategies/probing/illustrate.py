"""Puts a broken clause into words, and into boxes and arrows for the harness to draw."""

from collections.abc import Iterator, Sequence

from mutagrade.probe import Diagram, Illustration, Stalled
from mutagrade.probe.writing import abridged

from ..graph import STRANGER
from ..shapes import Shape, default_name, show
from .cases import DEPTH_NODES, LARGE_GRAPHS, Case
from .clauses import first_backward_edge, is_permutation
from .gradient import changed_bits, partial_gradient
from .observations import (
    RUNAWAY,
    Depths,
    GraphTrial,
    LostError,
    Observation,
    Outcome,
    Overflowed,
    Skipped,
    Summary,
    Variation,
    outcome_in,
)

_KINDS = {
    "tensor": "tensor-like nodes (no hash; == and bool raise)",
    "equal": "nodes that are all equal",
    "falsy": "falsy nodes",
    "bare": "bare object() nodes",
    "pair": "tuples as nodes",
    "nan": "NaNs as nodes",
}
_HISTORIES = {
    "twice": "sorted for the second time",
    "kept result": "its result read after a later call",
    "after an exception": "after a call in which parents raised",
    "after a cycle": "after a call in which the same nodes had a cycle",
    "after an edit": "after a call in which the same nodes had no edges",
    "nested": "while parents sorts another graph",
}
_NOTATION = "How to read a graph: in r:[a,b] b:[a], the root is r, parents(r) gives a then b, and parents(b) gives a."
_SAME_DEPTH = "the same stack depth on any graph"
_ONE_CALL_EACH = "one call of parents per node"


def _name(node: int) -> str:
    return "<not a node>" if node == STRANGER else default_name(node)


def _setting(case: Case) -> str:
    graph, variant = show(case.shape), case.variant
    match case.family:
        case "large":
            return variant
        case "depth":
            return f"a {variant} of {DEPTH_NODES} nodes"
        case "kind":
            nodes = _KINDS.get(variant, f"distinct {variant} objects as nodes")
            return f"{graph} with {nodes}"
        case "constant":
            return f"{graph} where {_name(case.constant_node)} is {variant}"
        case "container":
            article = "an" if variant.startswith("i") else "a"
            return f"{graph} where parents returns {article} {variant}"
        case "own":
            return f"{graph} where parents returns the graph's own lists"
        case "history":
            return f"{graph}, {_HISTORIES[variant]}"
        case "error":
            return f"{graph} where parents({_name(len(case.shape) - 1)}) raises {variant}"
    return graph


def _in_words(outcome: Outcome, unlike: Outcome | None = None) -> str:
    answer = outcome.answer
    if answer == RUNAWAY:
        return "no end: the walk keeps calling parents"
    if isinstance(answer, Stalled):
        return str(answer)
    if isinstance(answer, Summary):
        return f"{answer.length:,} entries, {answer.distinct:,} distinct nodes"
    if not isinstance(answer, list):
        return str(outcome.raised)
    if outcome.wrong_type == "NoneType":
        return "None"
    listed = abridged(answer, 16, _name, unlike=(unlike and unlike.order) or ())
    return f"{listed} as a {outcome.wrong_type}, not a list" if outcome.wrong_type else listed


def _side_effect(variation: Variation, clause: str) -> tuple[str, str] | None:
    """What was expected and what happened, if the nodes or the lists themselves show the fault."""
    if clause == "no side effects" and variation.changed:
        rows = [f"{_name(node)}:[{','.join(map(_name, row))}]" for node, row in enumerate(variation.changed)]
        return "the lists as they were", " ".join(rows)
    if clause == "identity":
        ways = [way for way in variation.touched if way != "marked"]
    else:
        ways = [way for way in variation.touched if way == "marked"]
    if ways:
        return "nodes left alone", f"a node was {' and '.join(ways)}"
    return None


def _miscounted_calls(case: Case, calls: list[int]) -> str:
    if case.family == "large":
        fewest, most = calls
        return f"from {fewest} to {most} calls per node"
    count = max(calls) if max(calls) > 1 else min(calls)
    cause = ", as it remembers another call" if case.family == "history" and not count else ""
    return f"{count} calls of parents({_name(calls.index(count))}){cause}"


def _expected_and_got(case: Case, observed: Observation, reference: Observation, clause: str) -> tuple[str, str]:
    match observed:
        case Skipped():
            return "an answer", "none"
        case Overflowed():
            return _SAME_DEPTH, "RecursionError"
        case Depths(smaller, larger):
            return _SAME_DEPTH, f"{smaller} frames on {DEPTH_NODES // 2} nodes, {larger} on {DEPTH_NODES}"
        case LostError(instead):
            return f"that same {case.error_name}", _in_words(instead)
        case Variation() if side_effect := _side_effect(observed, clause):
            return side_effect
    outcome = outcome_in(observed)
    is_variation_at_fault = isinstance(observed, Variation) and observed.matters
    expected = outcome_in(reference)
    has_right_answer = (outcome.answer, outcome.wrong_type) == (expected.answer, None)
    if outcome.calls and (has_right_answer or (clause == "once" and not is_variation_at_fault)):
        return _ONE_CALL_EACH, _miscounted_calls(case, outcome.calls)
    if clause == "linear":
        return f"an order within {LARGE_GRAPHS[case.variant].seconds:g} s of CPU", _in_words(outcome)
    if clause == "fixed order" and case.family == "large":
        return "the reversed post-order", "the same nodes in another order"
    return _in_words(expected, outcome), _in_words(outcome, expected)


def _diagram(shape: Shape, order: Sequence[int], title: str, culprit: tuple[int, int] | None, fault: str) -> Diagram:
    edges = [(node, parent) for node in order for parent in shape[node]]
    caption = f"{title}; arrows lead from a node to its parents"
    label = f"{_name(culprit[0])} -> {_name(culprit[1])} {fault}" if culprit else ""
    return Diagram.of_edges(order, edges, caption, name=_name, culprit=culprit, label=label)


def _closing_edge(shape: Shape, path: tuple[int, ...] = (0,)) -> tuple[int, int] | None:
    """The first edge that leads back into the path of a depth-first walk."""
    node = path[-1]
    for parent in shape[node]:
        if parent in path:
            return node, parent
        if edge := _closing_edge(shape, (*path, parent)):
            return edge
    return None


def _other_valid_orders(trials: Sequence[GraphTrial]) -> Iterator[tuple[Shape, list[int], list[int]]]:
    """Each shape on which the order is valid but not the fixed one, with both orders."""
    for trial in trials:
        if isinstance(trial.observed, Outcome) and "fixed order" in trial.clauses and "valid" not in trial.clauses:
            order, fixed = trial.observed.order, outcome_in(trial.reference).order
            if order and fixed:
                yield trial.case.shape, order, fixed


def illustrate(trial: GraphTrial, clause: str, trials: Sequence[GraphTrial]) -> Illustration:
    case, observed, shape = trial.case, trial.observed, trial.case.shape
    expected = got = diagram = None
    consequence = ""
    if observed is not None:
        expected, got = _expected_and_got(case, observed, trial.reference, clause)
    order = observed.order if isinstance(observed, Outcome) else None
    if clause in ("valid", "fixed order") and order and is_permutation(shape, order):
        backward = first_backward_edge(shape, order)
        diagram = _diagram(shape, order, "your order", backward, "points backward")
        if backward:
            consequence = partial_gradient(shape, order, early=backward[1])
        else:
            consequence = changed_bits(_other_valid_orders(trials))
    elif any(shape):
        diagram = _diagram(shape, range(len(shape)), "the graph", _closing_edge(shape), "closes a cycle")
    setting = _setting(case)
    return Illustration(setting, expected, got, diagram, consequence, _NOTATION if ":[" in setting else "")
