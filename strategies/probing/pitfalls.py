"""Names mistakes from behaviour. Each rule needs evidence that no other mistake would leave."""

from collections.abc import Collection, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

from mutagrade.probe import Blame

from ..shapes import Shape, chain, edge_count
from .cases import CYCLE_OF_TWO, DEFAULT_BOUND, DIAMOND_TOWER, SHORT_CHAIN, WIDE_STAR, Case, Family, is_acyclic
from .clauses import first_backward_edge, is_permutation
from .observations import (
    Depths,
    GraphTrial,
    LostError,
    Observation,
    Outcome,
    Overflowed,
    Summary,
    Timed,
    Turns,
    Variation,
    outcome_in,
)
from .orders import KAHN_QUEUE, order_faults, path_counts, post_order_with, takes_parents_in_reverse

DIAGNOSED = (*(f"s{number:02}" for number in range(1, 8)), *(f"f{number:02}" for number in range(1, 20)))
_DEFAULT_RECURSION_LIMIT = 1000
_FALSY = {"falsy", "None", "0", "False"}  # not '' or (), which code that unpacks iterables loses too
_ONE_SHOT = {"iterator", "generator", "iterable"}
_SELF_EDGES: tuple[Shape, ...] = (((0,),), ((1,), (1,)))  # r:[r] and r:[a] a:[a]
_SMALLEST_CYCLIC = 60  # how many cyclic graphs to search for one with only self-edges
_ORDER_CLAUSES = {
    "s07": ["fixed order"],
    "f04": ["fixed order"],
    "f17": ["fixed order"],
    "f14": ["valid", "complete", "fixed order"],
    KAHN_QUEUE: ["fixed order"],
}
_UNNAMED_HINTS = {
    KAHN_QUEUE: "This is the order of Kahn's algorithm with a queue. It is valid, but the contract names one walk."
}

Kind = TypeVar("Kind", bound=Observation, covariant=True)


class Seen(NamedTuple, Generic[Kind]):
    """A trial with its position, and an observation of a known kind."""

    position: int
    case: Case
    observed: Kind
    clauses: tuple[str, ...]


class Suspicion(NamedTuple):
    """For each of `clauses`, the earliest of `suspects` that breaks it is blamed on `pitfall`."""

    pitfall: str
    clauses: Sequence[str]
    suspects: Sequence[Seen[Observation]]


def _is_tree(shape: Shape) -> bool:
    return edge_count(shape) == len(shape) - 1


class Evidence:
    """The trials that ran, by kind. Each list is in the order of the trials."""

    def __init__(self, trials: Sequence[GraphTrial]) -> None:
        self.dags: list[Seen[Outcome]] = []
        self.cyclic: list[Seen[Outcome]] = []
        self.variations: list[Seen[Variation]] = []
        self.lost_errors: list[Seen[LostError]] = []
        self.depths: list[Seen[Depths | Overflowed]] = []
        self.large: dict[str, Seen[Timed]] = {}
        self.is_mirrored: bool | None = None
        for position, (case, observed, reference, clauses, _) in enumerate(trials):
            match observed:
                case Outcome():
                    graphs = self.cyclic if outcome_in(reference).raised else self.dags
                    graphs.append(Seen(position, case, observed, clauses))
                case Variation():
                    self.variations.append(Seen(position, case, observed, clauses))
                case LostError():
                    self.lost_errors.append(Seen(position, case, observed, clauses))
                case Depths() | Overflowed():
                    self.depths.append(Seen(position, case, observed, clauses))
                case Timed():
                    self.large[case.variant] = Seen(position, case, observed, clauses)
                case Turns():
                    self.is_mirrored = takes_parents_in_reverse(case.shape, observed.nodes)
        self.trees = [seen for seen in self.dags if _is_tree(seen.case.shape)]
        self.by_shape = {seen.case.shape: seen.observed for seen in (*self.dags, *self.cyclic)}

    def affected(self, *families: Family, variants: Collection[str] | None = None) -> list[Seen[Variation]]:
        """The cases in which the variation changed the outcome for the worse."""
        tried = [seen for seen in self.variations if seen.case.family in families]
        if variants is not None:
            tried = [seen for seen in tried if seen.case.variant in variants]
        return [seen for seen in tried if seen.observed.matters and seen.clauses]

    def touched(self, *ways: str) -> list[Seen[Variation]]:
        return [seen for seen in self.variations if any(way in ways for way in seen.observed.touched)]


def _wrong_order(evidence: Evidence) -> Iterator[Suspicion]:
    answered = [
        (seen, seen.case.shape, order)
        for seen in evidence.dags
        if (order := seen.observed.order) and set(order) == set(range(len(seen.case.shape)))
    ]
    if not any(seen.clauses for seen, _, _ in answered):
        return
    faults = order_faults([(shape, order) for _, shape, order in answered], is_mirrored=evidence.is_mirrored)
    permutations = [(seen, shape, order) for seen, shape, order in answered if is_permutation(shape, order)]
    if not faults and all(first_backward_edge(shape, order[::-1]) is None for _, shape, order in permutations):
        faults = {"f14"}  # some walk that has no model, but valid once it is turned round
    for fault in sorted(faults):
        without_fault = post_order_with(faults - {fault})
        suspects = [seen for seen, shape, order in permutations if order != without_fault.predict(shape)]
        yield Suspicion(fault, _ORDER_CLAUSES.get(fault, ["valid", "fixed order"]), suspects)


def _visits_once_per_path(seen: Seen[Outcome]) -> bool:
    paths = path_counts(seen.case.shape)
    order = seen.observed.order or []
    times_listed = [order.count(node) for node in range(len(paths))]
    return paths in (times_listed, seen.observed.calls)


def _repeated_visits(evidence: Evidence) -> Iterator[Suspicion]:
    # Small graphs only: on the others, a walk along every path is cut short.
    with_shared_input = [
        seen
        for seen in evidence.dags
        if seen.observed.order is not None and not _is_tree(seen.case.shape) and seen.case.edges <= DEFAULT_BOUND
    ]
    forgets_finished = bool(with_shared_input) and all(map(_visits_once_per_path, with_shared_input))
    if forgets_finished:
        yield Suspicion("s04", ["complete", "once"], with_shared_input)
    unexplained = evidence.trees if forgets_finished else evidence.dags
    # Code may ask again only for some containers, as `if not parents(node)` does.
    with_containers = [
        seen
        for seen in evidence.variations
        if seen.case.family == "container" and _is_tree(seen.case.shape) and not seen.observed.matters
    ]
    suspects: list[Seen[Observation]] = [*unexplained, *with_containers]
    yield Suspicion("f05", ["once"], [seen for seen in suspects if outcome_in(seen.observed).called_again])

    tower = evidence.large.get(DIAMOND_TOWER)
    if tower and not any(seen.observed.exhausted for seen in evidence.dags):
        yield Suspicion("s04" if forgets_finished else "f19", ["linear"], [tower])


def _deliberate_error(outcome: Outcome | None) -> str | None:
    """The name of the exception, if one was raised on purpose."""
    raised = outcome.raised if outcome else None
    return raised.name if raised and raised.on_purpose else None


def _without_self_edges(shape: Shape) -> Shape:
    return tuple(tuple(parent for parent in row if parent != node) for node, row in enumerate(shape))


def _has_self_edge(shape: Shape) -> bool:
    return any(node in row for node, row in enumerate(shape))


def _misses_every_cycle(evidence: Evidence) -> bool:
    """Judged without self-edges, which a solution may treat apart."""
    outcomes = [seen.observed for seen in evidence.cyclic if not _has_self_edge(seen.case.shape)]
    return any(outcome.order for outcome in outcomes) and not any(outcome.raised for outcome in outcomes)


def _misses_only_self_edges(evidence: Evidence) -> bool:
    outcomes = [evidence.by_shape.get(shape) for shape in _SELF_EDGES]
    sorts_self_edges = all(outcome and outcome.order for outcome in outcomes)
    return sorts_self_edges and _deliberate_error(evidence.by_shape.get(CYCLE_OF_TWO)) is not None


def _never_ends(outcome: Outcome | None) -> bool:
    overflows = outcome is not None and outcome.error_name == "RecursionError" and not _deliberate_error(outcome)
    return outcome is not None and (outcome.stalled or overflows)


def _walks_round_cycles(evidence: Evidence) -> bool:
    """It ends on every small graph without a cycle, reports no cycle of several nodes, and loops on the plainest."""
    return (
        _never_ends(evidence.by_shape.get(CYCLE_OF_TWO))
        and not any(_never_ends(seen.observed) for seen in evidence.dags if seen.case.edges <= DEFAULT_BOUND)
        and not any(_deliberate_error(seen.observed) for seen in evidence.cyclic if not _has_self_edge(seen.case.shape))
    )


def _cycle_handling(evidence: Evidence) -> Iterator[Suspicion]:
    if _walks_round_cycles(evidence):
        endless = [seen for seen in evidence.cyclic if _never_ends(seen.observed)]
        yield Suspicion("f18", ["cycles", "once"], endless)
    if _misses_every_cycle(evidence):
        yield Suspicion("s06", ["cycles"], [seen for seen in evidence.cyclic if seen.observed.order is not None])
    elif _misses_only_self_edges(evidence):
        smallest = evidence.cyclic[:_SMALLEST_CYCLIC]
        suspects = [seen for seen in smallest if is_acyclic(_without_self_edges(seen.case.shape))]
        yield Suspicion("f12", ["cycles"], suspects)

    # The exceptions by which the solution reports a cycle: those that no tree draws from it.
    cycle_errors = {_deliberate_error(seen.observed) for seen in evidence.cyclic} - {None}
    cycle_errors -= {_deliberate_error(seen.observed) for seen in evidence.trees}
    wrong_errors = cycle_errors - {"ValueError"}
    misreported = [seen for seen in evidence.cyclic if _deliberate_error(seen.observed) in wrong_errors]
    yield Suspicion("f11", ["cycles"], misreported)
    false_alarms = [seen for seen in evidence.dags if _deliberate_error(seen.observed) in cycle_errors]
    yield Suspicion("f03", ["cycles", "complete"], false_alarms)


def _finds_parent_unasked(outcome: Outcome | None) -> bool:
    """On r:[a], it lists both nodes without a call of `parents`."""
    return outcome is not None and outcome.calls == [0, 0] and set(outcome.order or ()) == {0, 1}


def _node_handling(evidence: Evidence) -> Iterator[Suspicion]:
    if by_value := evidence.touched("hashed", "compared"):
        yield Suspicion("s03", ["identity"], evidence.affected("kind", variants={"tensor", "equal"}) + by_value)

    # None and 0 take no attributes either, so they show a test for truth only if a bare object() works.
    needs_attributes = evidence.affected("kind", variants={"bare"})
    if needs_attributes:
        yield Suspicion("f07", ["identity"], evidence.affected("kind", variants={"falsy"}))
    elif not evidence.affected("constant", variants={"True"}):
        yield Suspicion("f07", ["identity"], evidence.affected("kind", "constant", variants=_FALSY))

    ducks = [seen for seen in evidence.variations if seen.case.variant == "duck"]
    on_one_edge = [evidence.by_shape.get(chain(2)), *(seen.observed.outcome for seen in ducks)]
    if any(map(_finds_parent_unasked, on_one_edge)):
        no_attribute = [seen for seen in evidence.dags if seen.observed.error_name == "AttributeError"]
        root_unasked = [seen for seen in evidence.dags if seen.observed.calls and seen.observed.calls[0] == 0]
        yield Suspicion("f15", ["complete"], no_attribute)
        yield Suspicion("f15", ["identity"], needs_attributes or ducks)
        yield Suspicion("f15", ["once"], root_unasked)

    marked = evidence.touched("marked")
    yield Suspicion("f09", ["no side effects"], marked + evidence.affected("history"))
    if marked:
        yield Suspicion("f09", ["identity"], needs_attributes)


def _parents_and_result(evidence: Evidence) -> Iterator[Suspicion]:
    changed = [seen for seen in evidence.variations if seen.observed.changed]
    yield Suspicion("f08", ["no side effects"], changed)
    if changed and evidence.affected("container", variants={"tuple"}):
        yield Suspicion("f08", ["once"], evidence.affected("container"))  # it needs a list in order to change it
    elif evidence.affected("container", variants=_ONE_SHOT):
        yield Suspicion("f06", ["once"], evidence.affected("container"))
    swallowed = [seen for seen in evidence.lost_errors if seen.observed.outcome.order is not None]
    yield Suspicion("f16", ["no side effects"], swallowed)
    yield Suspicion("f10", ["complete"], [seen for seen in evidence.dags if seen.observed.wrong_type])


def _raises_recursion_limit(evidence: Evidence, grown: Seen[Depths | Overflowed]) -> bool:
    if isinstance(grown.observed, Depths) and grown.observed.recursion_limit > _DEFAULT_RECURSION_LIMIT:
        return True
    beyond_limit = evidence.large.get(SHORT_CHAIN if grown.case.variant == "chain" else WIDE_STAR)
    answer = beyond_limit.observed.outcome.answer if beyond_limit else None
    # A walk that swallows its RecursionError also returns, but with nodes missing.
    return isinstance(answer, Summary) and answer.distinct == answer.graph_nodes


def _scale(evidence: Evidence) -> Iterator[Suspicion]:
    if grown := next((seen for seen in evidence.depths if seen.clauses), None):
        yield Suspicion("f01" if _raises_recursion_limit(evidence, grown) else "s01", ["iterative"], [grown])
    # A stall on a small graph or on the diamonds is an endless or exponential walk, not a quadratic one.
    if not any(seen.observed.exhausted for seen in evidence.dags):
        yield Suspicion("f13", ["linear"], [seen for name, seen in evidence.large.items() if name != DIAMOND_TOWER])


def _blames(suspicion: Suspicion) -> Iterator[Blame]:
    for clause in suspicion.clauses:
        positions = [seen.position for seen in suspicion.suspects if clause in seen.clauses]
        if not positions:
            continue
        if suspicion.pitfall in _UNNAMED_HINTS:
            yield Blame(clause, min(positions), hint=_UNNAMED_HINTS[suspicion.pitfall])
        else:
            yield Blame(clause, min(positions), suspicion.pitfall)


def _is_none(trial: GraphTrial) -> bool:
    return isinstance(trial.observed, Outcome) and trial.observed.wrong_type == "NoneType"


def diagnose(trials: Sequence[GraphTrial]) -> list[Blame]:
    """Each mistake, with its smallest case for every clause that it breaks."""
    evidence = Evidence(trials)
    blames: list[Blame] = []
    for rule in (_wrong_order, _repeated_visits, _node_handling, _cycle_handling, _scale, _parents_and_result):
        for suspicion in rule(evidence):
            blames += _blames(suspicion)
    # Whoever returns None must mend that before anything else can be seen.
    return sorted(blames, key=lambda blame: not (blame.pitfall == "f10" and _is_none(trials[blame.trial])))
