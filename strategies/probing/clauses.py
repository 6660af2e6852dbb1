"""Which clauses of the contract an outcome breaks."""

from collections.abc import Sequence

from ..meters import DEEP, DEPTH_SLACK, LARGE
from ..shapes import Shape
from .cases import DEEP_CHAIN, LONG_CHAIN, Case, Outcome, Trial

# The clause that promises that this variation makes no difference.
_INDIFFERENT = {
    "kind": "identity",
    "constant": "identity",
    "spy": "identity",
    "container": "once",
    "own": "no side effects",
    "history": "no side effects",
}


def first_backward_edge(shape: Shape, order: Sequence[int]) -> tuple[int, int] | None:
    """The (node, parent) pair with the earliest parent that stands before its node."""
    place = {node: position for position, node in enumerate(order)}
    backward = [(place[p], node, p) for node, row in enumerate(shape) for p in row if place[p] < place[node]]
    return min(backward)[1:] if backward else None


def is_permutation(shape: Shape, order: Sequence[int]) -> bool:
    return sorted(order) == list(range(len(shape)))


def _gist(outcome: Outcome) -> object:
    """An outcome, apart from the order of its nodes and from which limit stopped it: time and memory race."""
    return sorted(outcome.get("order", ())), "stalled" in outcome, *map(outcome.get, ("type", "raised", "calls"))


def differs_from_plain(outcome: Outcome) -> bool:
    return _gist(outcome) != _gist(outcome["plain"])


def _without_result(outcome: Outcome, reference: Outcome) -> list[str] | None:
    """The broken clauses where either side has no order to compare; None if both have one."""
    again = ["once"] if max(outcome.get("calls", [0])) > 1 else []
    if "raised" in reference:
        return again if outcome.get("raised") == "ValueError" else ["cycles", *again]
    if "stalled" in outcome:
        return ["once" if outcome["stalled"] == "calls" else "complete"]
    if "raised" in outcome:
        refused = outcome["raised"] == "ValueError" and "accident" not in outcome
        return ["cycles" if refused else "complete", *again]
    return None


def _small(shape: Shape, outcome: Outcome, reference: Outcome) -> list[str]:
    if (broken := _without_result(outcome, reference)) is not None:
        return broken
    order = outcome["order"]
    whole = is_permutation(shape, order)
    calls = outcome.get("calls", [1])
    checks = {
        "complete": not whole or order[0] != 0 or "type" in outcome,
        "valid": whole and first_backward_edge(shape, order) is not None,
        "fixed order": whole and order != reference["order"],
        # A node that the walk lost was never asked about either; that is one fault, not two.
        "once": max(calls) > 1 or (whole and min(calls) == 0),
    }
    return [clause for clause, is_broken in checks.items() if is_broken]


def _large(outcome: Outcome, reference: Outcome) -> list[str]:
    if outcome.get("raised") == "RecursionError" and "accident" in outcome:
        return ["iterative"]
    if outcome.get("stalled") in ("time", "memory") and "raised" not in reference:
        return ["linear"]
    if (broken := _without_result(outcome, reference)) is not None:
        return broken
    if "type" in outcome or not outcome["length"] == outcome["distinct"] == reference["length"]:
        return ["complete"]
    return ["fixed order"] * (outcome["digest"] != reference["digest"]) + ["once"] * ("calls" in outcome)


def explain(case: Case, outcome: Outcome, reference: Outcome) -> list[str]:
    if "skipped" in outcome:
        return [outcome["skipped"]]  # an earlier, smaller case has broken this clause already
    if case.family == "shape":
        return _small(case.shape, outcome, reference)
    if case.family == "large":
        return _large(outcome, reference)
    if case.family == "error":
        return ["no side effects"] if outcome else []
    if case.family == "depth":
        small, large = outcome.get("depths", (0, 0))
        return ["iterative"] if "overflow" in outcome or large > small + DEPTH_SLACK else []

    broken = set(_small(case.shape, outcome["plain"], reference))
    if differs_from_plain(outcome):
        broken.add(_INDIFFERENT[case.family])
    else:  # at most the order differs, as it may anyway if it depends on addresses
        broken.update(_small(case.shape, outcome, reference))
    touched = set(outcome.get("touched", ()))
    if touched - {"marked"}:
        broken.add("identity")
    if "marked" in touched or outcome.get("changed"):
        broken.add("no side effects")
    return sorted(broken)


def notes(trials: Sequence[Trial]) -> list[str]:
    """Remarks beside a pass. They rest on timing, so they are never part of a grade."""
    by_name = {trial.case.variant: trial for trial in trials if trial.case.family == "large"}
    long, deep = by_name[LONG_CHAIN], by_name[DEEP_CHAIN]
    if not (long.observed and deep.observed):
        return []
    seconds, usual = deep.observed["seconds"], max(deep.reference["seconds"], 0.02)
    if seconds < 4 * usual or seconds / DEEP < 1.5 * long.observed["seconds"] / LARGE:
        return []
    return [
        f"Inside the limit, but slow: {DEEP_CHAIN} took {seconds / usual:.0f} times as long as the reference, "
        "and the time per node grows with the graph. Inserting at the front of a list does that."
    ]
