"""Runs a candidate on a case, and says which clauses the observation breaks."""

import reprlib
from collections.abc import Callable

from msgspec import Struct

from mutagrade.probe import Raised, Returned, Stalled, Trial, attempt

from ..clauses import faults, well_formed
from ..meters import DEPTH_SLACK, LARGE_SECONDS, Sweep, cpu_budget, depths
from ..shapes import BUILDERS, Graph
from .cases import Case

OUT_OF_TIME = Stalled("time")


class Swept(Struct, frozen=True):
    """An answer of the right form."""

    order: list[int]
    has_cycle: bool


class Malformed(Struct, frozen=True):
    shown: str


class Depths(Struct, frozen=True):
    """The most frames open at once, on a graph and on one twice its size."""

    smaller: int
    larger: int


Outcome = Swept | Malformed | Depths | Raised | Stalled


class Observation(Struct, frozen=True):
    outcome: Outcome
    again: Outcome | None = None  # that of a second call, if it differs
    changed: str | None = None  # the graph after the call, if it differs


RECORD_TYPES = (Observation, Swept, Malformed, Depths)
SweepTrial = Trial[Case, Observation]


def _outcome_of(call: Callable[[], Outcome]) -> Outcome:
    answer = attempt(call)
    if answer == Stalled("memory"):
        raise MemoryError  # the harness then ends the search, where every further case would fill the memory again
    return answer.value if isinstance(answer, Returned) else answer


def _swept(sweep: Sweep, graph: Graph) -> Swept | Malformed:
    answer = sweep(graph)
    if not well_formed(answer):
        return Malformed(reprlib.repr(answer))
    order, has_cycle = answer
    return Swept(order[: 2 * len(graph) + 20], has_cycle)  # cut short, so that a runaway list fits in the report


def on_small_graph(sweep: Sweep, case: Case) -> Observation:
    graph = case.graph()
    first = _outcome_of(lambda: _swept(sweep, graph))
    second = _outcome_of(lambda: _swept(sweep, case.graph())) if isinstance(first, Swept) else first
    return Observation(
        first,
        again=None if second == first else second,
        changed=None if graph == case.graph() else repr(graph)[:200],
    )


def on_built_graph(sweep: Sweep, case: Case) -> Outcome:
    if case.family == "depth":
        return _outcome_of(lambda: Depths(*depths(sweep, BUILDERS[case.builder])))
    graph = case.graph()

    def within_budget() -> Outcome:
        with cpu_budget(LARGE_SECONDS):
            return _swept(sweep, graph)

    return _outcome_of(within_budget)


def broken_clauses(case: Case, observed: Observation) -> list[str]:
    match observed.outcome:
        case Swept(order, has_cycle):
            broken = [fault.clause for fault in faults(case.graph(), order, has_cycle)]
        case Depths(smaller, larger):
            broken = ["iterative"] if larger > smaller + DEPTH_SLACK else []
        case Stalled():
            broken = ["linear"]
        case Raised(name="RecursionError") if case.builder:
            broken = ["iterative"]
        case _:
            broken = ["returns"]
    if observed.again is not None:
        broken.append("deterministic")
    if observed.changed is not None:
        broken.append("read-only")
    return broken
