"""Which clauses of the contract an observation breaks."""

from collections.abc import Iterator, Sequence

from mutagrade.probe import Clause

from ..meters import DEEP, DEPTH_SLACK, LARGE
from ..shapes import Shape
from .cases import DEEP_CHAIN, LONG_CHAIN, WIDE_STAR, WIDEST_STAR, Case
from .observations import (
    REFUSED,
    RUNAWAY,
    UNORDERED,
    Depths,
    GraphTrial,
    LostError,
    NothingToReport,
    Observation,
    Outcome,
    Overflowed,
    Skipped,
    Summary,
    Timed,
    Turns,
    Variation,
    outcome_in,
)

CLAUSES = {
    "complete": Clause(
        "a list that starts at the root and holds every reachable node once",
        "Follow your code on this graph. Which node goes missing or comes twice, or which line raises?",
    ),
    "valid": Clause(
        "every node stands before each of its parents",
        "A node's place is known only when all its parents have theirs. When does your code fix it?",
    ),
    "fixed order": Clause(
        "exactly the reversed depth-first post-order, with parents taken as they come",
        "Go down into the first parent, then the next. List a node as you leave it, and reverse the list at the end.",
    ),
    "identity": Clause(
        "any object can be a node; only id() tells them apart",
        "What does your code do with a node, besides passing it to parents and id()?",
    ),
    "once": Clause(
        "parents is called once per node, and may return any iterable",
        "Call parents as you enter a node, and go through its answer a single time.",
    ),
    "iterative": Clause(
        "the call stack does not grow with the graph",
        "Which of your functions calls itself? A list can remember the path instead.",
    ),
    "linear": Clause(
        "the time grows in step with the number of nodes and edges",
        "Look for work that is done again: a list that is searched or copied, or a node that is entered twice.",
    ),
    "cycles": Clause(
        "ValueError exactly when a cycle can be reached",
        "There is a cycle when the walk meets a node that it has entered but not yet left. Raise ValueError then.",
    ),
    "no side effects": Clause(
        "the graph stays as it was, nothing outlives a call, and an error from parents comes through",
        "What does your code change, keep or catch that it did not make itself?",
    ),
}

# For each family of variations, the clause that promises that they make no difference.
_CLAUSE_OF_VARIATION = {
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
    backward = [(node, parent) for node, row in enumerate(shape) for parent in row if place[parent] < place[node]]
    return min(backward, key=lambda edge: place[edge[1]], default=None)


def is_permutation(shape: Shape, order: Sequence[int]) -> bool:
    return sorted(order) == list(range(len(shape)))


def _without_orders(outcome: Outcome, expected: Outcome) -> list[str]:
    """The broken clauses where the solution or the reference gave no order."""
    broken = []
    if expected.raised:
        if outcome.error_name != "ValueError":
            broken.append("cycles")
    elif outcome.answer == RUNAWAY:
        broken.append("once")
    elif outcome.answer == REFUSED:
        broken.append("cycles")
    else:
        broken.append("complete")
    if outcome.called_again:
        broken.append("once")
    return broken


def _on_small_graph(shape: Shape, outcome: Outcome, expected: Outcome) -> list[str]:
    order = outcome.order
    if order is None or expected.order is None:
        return _without_orders(outcome, expected)
    has_each_node_once = is_permutation(shape, order)
    broken = []
    if not has_each_node_once or order[0] != 0 or outcome.wrong_type:
        broken.append("complete")
    is_an_ordering = has_each_node_once and outcome.wrong_type not in UNORDERED
    if is_an_ordering and first_backward_edge(shape, order):
        broken.append("valid")
    if is_an_ordering and order != expected.order:
        broken.append("fixed order")
    # A node that the walk lost was never asked about either; that is one fault, not two.
    if outcome.called_again or (has_each_node_once and outcome.calls):
        broken.append("once")
    return broken


def _on_large_graph(outcome: Outcome, expected: Outcome) -> list[str]:
    if (error := outcome.raised) and error.name == "RecursionError" and not error.on_purpose:
        return ["iterative"]
    if outcome.exhausted and not expected.raised:
        return ["linear"]
    got, wanted = outcome.answer, expected.answer
    if not isinstance(got, Summary) or not isinstance(wanted, Summary):
        return _without_orders(outcome, expected)
    if outcome.wrong_type or not got.length == got.distinct == wanted.length:
        return ["complete"]
    broken = []
    if got.checksum != wanted.checksum:
        broken.append("fixed order")
    if outcome.calls:
        broken.append("once")
    return broken


def _on_variation(case: Case, variation: Variation, expected: Outcome) -> list[str]:
    if variation.outcome == expected:  # only the plain call is wrong, which its own case shows
        broken = set()
    elif variation.matters:
        broken = {_CLAUSE_OF_VARIATION[case.family]}
    else:  # a different order is not the variation's doing: it may depend on addresses
        broken = set(_on_small_graph(case.shape, variation.outcome, expected))
    for way in variation.touched:
        broken.add("no side effects" if way == "marked" else "identity")
    if variation.changed:
        broken.add("no side effects")
    return sorted(broken)


def explain(case: Case, observed: Observation, reference: Observation) -> list[str]:
    match observed:
        case Outcome():
            return _on_small_graph(case.shape, observed, outcome_in(reference))
        case Variation():
            return _on_variation(case, observed, outcome_in(reference))
        case Timed():
            return _on_large_graph(observed.outcome, outcome_in(reference))
        case LostError():
            return ["no side effects"]
        case Depths():
            return ["iterative"] if observed.larger > observed.smaller + DEPTH_SLACK else []
        case Overflowed():
            return ["iterative"]
        case Skipped():
            return [observed.clause]
        case Turns() | NothingToReport():
            return []
    raise TypeError(f"{observed!r} is not an observation")


def _slowness(smaller: GraphTrial, larger: GraphTrial, cause: str) -> Iterator[str]:
    short, long, reference = smaller.observed, larger.observed, larger.reference
    if isinstance(short, Timed) and isinstance(long, Timed) and isinstance(reference, Timed):
        times_slower = long.seconds / max(reference.seconds, 0.02)
        time_per_node_grows = long.seconds / DEEP >= 1.5 * short.seconds / LARGE
        if times_slower >= 4 and time_per_node_grows:
            yield (
                f"Inside the limit, but slow: {larger.case.variant} took {times_slower:.0f} times as long as the "
                f"reference, and the time per node grows with the graph. {cause} does that."
            )


def notes(trials: Sequence[GraphTrial]) -> list[str]:
    """Remarks beside a pass. They rest on timing, so they are never part of a grade."""
    large = {trial.case.variant: trial for trial in trials if trial.case.family == "large"}
    on_a_chain = list(_slowness(large[LONG_CHAIN], large[DEEP_CHAIN], "Inserting at the front of a list"))
    return on_a_chain or list(_slowness(large[WIDE_STAR], large[WIDEST_STAR], "Taking from a list with pop(0)"))
