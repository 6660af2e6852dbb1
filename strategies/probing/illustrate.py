"""Puts a broken clause into words, and into boxes and arrows for the harness to draw."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..graph import STRANGER
from ..shapes import Shape, default_name, show
from .cases import DEPTH_NODES, LARGE_GRAPHS, LAZILY, Case, Outcome, Trial
from .clauses import differs_from_plain, first_backward_edge, is_permutation
from .gradient import changed_bits, partial_gradient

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
_STALLS = {
    "calls": "a walk that keeps calling parents",
    "time": "no answer within the CPU budget",
    "memory": "no answer within the memory limit",
}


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
            return f"{graph} with {_KINDS.get(variant, f'distinct {variant} objects as nodes')}"
        case "constant":
            return f"{graph} where {_name(min(1, len(case.shape) - 1))} is {variant}"
        case "container":
            return f"{graph} where parents returns {'an' if variant[0] == 'i' else 'a'} {variant}"
        case "own":
            return f"{graph} where parents returns the graph's own lists"
        case "history":
            return f"{graph}, {_HISTORIES[variant]}"
        case "error":
            when = LAZILY if variant.endswith(LAZILY) else ""
            return f"{graph} where parents({_name(len(case.shape) - 1)}) raises {variant.removesuffix(when)}{when}"
    return graph


def _result(outcome: Outcome) -> str:
    if "stalled" in outcome:
        return _STALLS[outcome["stalled"]]
    if "raised" in outcome:
        return str(outcome["raised"]) + (f": {outcome['message']}" if outcome.get("message") else "")
    if "digest" in outcome:
        return f"{outcome['length']:,} entries, {outcome['distinct']:,} distinct nodes"
    if outcome.get("type") == "NoneType":
        return "None"
    order = outcome["order"]
    listed = f"[{', '.join(map(_name, order[:16]))}{', ...' * (len(order) > 16)}]"
    return f"{listed} as a {outcome['type']}" if "type" in outcome else listed


def _expected_and_got(case: Case, outcome: Outcome, reference: Outcome, clause: str) -> tuple[str, str]:
    if "skipped" in outcome:
        return "an answer", "none"
    if case.family == "depth":
        depths = outcome.get("depths")
        got = f"{depths[0]} frames on {DEPTH_NODES // 2} nodes, {depths[1]} on {DEPTH_NODES}" if depths else ""
        return "the same stack depth on any graph", got or "RecursionError"
    if case.family == "error":
        return f"that same {case.variant.removesuffix(LAZILY)}", _result(outcome)
    if clause == "no side effects" and outcome.get("changed"):
        after = [f"{_name(node)}:[{','.join(map(_name, row))}]" for node, row in enumerate(outcome["changed"][0])]
        return "the lists as they were", " ".join(after)
    if touched := [way for way in outcome.get("touched", ()) if (way == "marked") == (clause != "identity")]:
        return "nodes left alone", f"a node was {' and '.join(touched)}"
    if clause == "once" and "calls" in outcome and not ("plain" in outcome and differs_from_plain(outcome)):
        if case.family == "large":
            return "one call of parents per node", "from {} to {} calls per node".format(*outcome["calls"])
        node, count = max(enumerate(outcome["calls"]), key=lambda entry: abs(entry[1] - 1) + (entry[1] > 1))
        return "one call of parents per node", f"{count} calls of parents({_name(node)})"
    if clause == "linear":
        return f"an order within {LARGE_GRAPHS[case.variant].seconds:g} s of CPU", _result(outcome)
    if clause == "fixed order" and case.family == "large":
        return "the reversed post-order", "the same nodes in another order"
    return _result(reference), _result(outcome)


def _diagram(
    shape: Shape, order: Sequence[int], title: str, culprit: tuple[int, int] | None, fault: str
) -> dict[str, Any]:
    edges = dict.fromkeys((node, parent) for node in order for parent in shape[node])
    return {
        "caption": f"{title}; arrows lead from a node to its parents",
        "boxes": [_name(node) for node in order],
        "arrows": [
            {
                "source": order.index(node),
                "target": order.index(parent),
                "highlight": (node, parent) == culprit,
                "label": f"{_name(node)} -> {_name(parent)} {fault}" if (node, parent) == culprit else "",
            }
            for node, parent in edges
        ],
    }


def _closing_edge(shape: Shape, path: tuple[int, ...] = (0,)) -> tuple[int, int] | None:
    for parent in shape[path[-1]]:
        if edge := (path[-1], parent) if parent in path else _closing_edge(shape, (*path, parent)):
            return edge
    return None


def _other_valid_orders(trials: Sequence[Trial]) -> Iterator[tuple[Shape, list[int], list[int]]]:
    for trial in trials:
        seen = trial.observed
        if seen and trial.case.family == "shape" and "fixed order" in trial.clauses and "valid" not in trial.clauses:
            yield trial.case.shape, seen["order"], trial.reference["order"]


def illustrate(trial: Trial, clause: str, trials: Sequence[Trial]) -> dict[str, Any]:
    case, outcome, shape = trial.case, trial.observed, trial.case.shape
    picture: dict[str, Any] = {"text": _setting(case)}
    if outcome is not None:
        picture["expected"], picture["got"] = _expected_and_got(case, outcome, trial.reference, clause)
    order = (outcome or {}).get("order", [])
    if case.family == "shape" and clause in ("valid", "fixed order") and is_permutation(shape, order):
        backward = first_backward_edge(shape, order)
        picture["diagram"] = _diagram(shape, order, "your order", backward, "points backward")
        if backward:
            picture["consequence"] = partial_gradient(shape, order, backward[1])
        else:
            picture["consequence"] = changed_bits(_other_valid_orders(trials))
    elif any(shape):
        picture["diagram"] = _diagram(shape, range(len(shape)), "the graph", _closing_edge(shape), "closes a cycle")
    return picture
