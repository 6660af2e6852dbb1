"""Names mistakes from behaviour. Each rule needs evidence that no other mistake would leave."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ..shapes import Shape, chain, edge_count
from .cases import SHORT_CHAIN, WIDE_STAR, Case, Outcome, Trial, is_acyclic
from .clauses import differs_from_plain, first_backward_edge, is_permutation
from .orders import KAHN_QUEUE, order_faults, path_counts, post_order_with

_DEFAULT_RECURSION_LIMIT = 1000
_FALSY = {"falsy", "None", "0", "False"}  # not '' or (), which code that unpacks iterables loses too
_ONE_SHOT = {"iterator", "generator", "iterable"}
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


class Seen(NamedTuple):
    position: int
    case: Case
    outcome: Outcome
    clauses: tuple[str, ...]


class Blame(NamedTuple):
    """The witness is the first of `suspects` that breaks a clause; there is one for each of `clauses`."""

    pitfall: str
    clauses: Sequence[str]
    suspects: Sequence[Seen]


def _where(seen: Sequence[Seen], test: Callable[[Seen], object]) -> list[Seen]:
    return [one for one in seen if test(one)]


def _is_tree(shape: Shape) -> bool:
    return edge_count(shape) == len(shape) - 1


class Evidence:
    def __init__(self, trials: Sequence[Trial]) -> None:
        self._families: dict[str, list[Seen]] = {}
        self.dags: list[Seen] = []
        self.cyclic: list[Seen] = []
        for position, trial in enumerate(trials):
            if trial.observed is None or "skipped" in trial.observed:
                continue
            seen = Seen(position, trial.case, trial.observed, trial.clauses)
            self._families.setdefault(trial.case.family, []).append(seen)
            if trial.case.family == "shape":
                (self.cyclic if "raised" in trial.reference else self.dags).append(seen)
        self.trees = _where(self.dags, lambda one: _is_tree(one.case.shape))
        self._by_shape = {one.case.shape: one.outcome for one in self.family("shape")}

    def family(self, *names: str) -> list[Seen]:
        return sorted((one for name in names for one in self._families.get(name, ())), key=lambda one: one.position)

    def on(self, shape: Shape) -> Outcome:
        return self._by_shape.get(shape, {})

    def affected(self, *families: str, variants: set[str] | None = None) -> list[Seen]:
        """Cases in which the variation changed the outcome."""
        tried = _where(self.family(*families), lambda one: variants is None or one.case.variant in variants)
        return _where(tried, lambda one: differs_from_plain(one.outcome))

    def touched(self, *ways: str) -> list[Seen]:
        return _where(self.family("spy"), lambda one: set(ways) & set(one.outcome["touched"]))


def _order(evidence: Evidence) -> Iterator[Blame]:
    answered = _where(evidence.dags, lambda one: set(one.outcome.get("order", ())) == set(range(len(one.case.shape))))
    if not any(one.clauses for one in answered):
        return
    faults = order_faults([(one.case.shape, one.outcome["order"]) for one in answered])
    whole = _where(answered, lambda one: is_permutation(one.case.shape, one.outcome["order"]))
    if not faults and all(first_backward_edge(one.case.shape, one.outcome["order"][::-1]) is None for one in whole):
        faults = {"f14"}  # some walk that has no model, but valid once it is turned round
    for fault in sorted(faults):
        others = post_order_with(faults - {fault})
        shown = [one for one in whole if one.outcome["order"] != others.predict(one.case.shape)]
        yield Blame(fault, _ORDER_CLAUSES.get(fault, ["valid", "fixed order"]), shown)


def _repeats(evidence: Evidence) -> Iterator[Blame]:
    def calls_again(one: Seen) -> bool:
        return bool(max(one.outcome.get("calls", [0])) > 1)

    def once_per_path(one: Seen) -> bool:
        paths = path_counts(one.case.shape)
        listed = [one.outcome["order"].count(node) for node in range(len(paths))]
        return paths in (listed, one.outcome.get("calls"))

    # Small graphs only: on the others such a walk is cut short.
    shared = _where(
        evidence.dags,
        lambda one: "order" in one.outcome and len(one.case.shape) <= edge_count(one.case.shape) <= 5,
    )
    forgets = bool(shared) and all(map(once_per_path, shared))
    if forgets:
        yield Blame("s04", ["complete", "once"], shared)
    yield Blame("f05", ["once"], _where(evidence.trees if forgets else evidence.dags, calls_again))


def _cycles(evidence: Evidence) -> Iterator[Blame]:
    def refusal(outcome: Outcome) -> Any:
        return None if "accident" in outcome else outcome.get("raised")

    def only_self_edges(one: Seen) -> bool:
        rows = tuple(tuple(p for p in row if p != node) for node, row in enumerate(one.case.shape))
        return is_acyclic(rows)

    longer = _where(evidence.cyclic, lambda one: all(node not in row for node, row in enumerate(one.case.shape)))
    ordered = _where(longer, lambda one: one.outcome.get("order"))
    if ordered and not any("raised" in one.outcome for one in longer):
        yield Blame("s06", ["cycles"], _where(evidence.cyclic, lambda one: "order" in one.outcome))
    elif all(evidence.on(shape).get("order") for shape in (((0,),), ((1,), (1,)))) and refusal(
        evidence.on(((1,), (2,), (1,)))
    ):
        yield Blame("f12", ["cycles"], _where(evidence.cyclic[:60], only_self_edges))

    refusals = {refusal(one.outcome) for one in evidence.cyclic} - {refusal(one.outcome) for one in evidence.trees}
    refusals.discard(None)
    yield Blame(
        "f11",
        ["cycles"],
        _where(evidence.cyclic, lambda one: refusal(one.outcome) in refusals - {"ValueError"}),
    )
    yield Blame("f03", ["cycles", "complete"], _where(evidence.dags, lambda one: refusal(one.outcome) in refusals))


def _nodes(evidence: Evidence) -> Iterator[Blame]:
    if by_value := evidence.touched("hashed", "compared"):
        upset = evidence.affected("kind", variants={"tensor", "equal"})
        yield Blame("s03", ["identity"], sorted(upset + by_value, key=lambda one: one.position))

    # None and 0 are also bare of attributes, so they count only if a bare object() is handled.
    needs_attributes = evidence.affected("kind", variants={"bare"})
    falsy = evidence.affected("kind", "constant", variants={"falsy"} if needs_attributes else _FALSY)
    if needs_attributes or not evidence.affected("constant", variants={"True"}):
        yield Blame("f07", ["identity"], falsy)

    def finds_parent_unasked(outcome: Outcome) -> bool:
        return outcome.get("calls") == [0, 0] and set(outcome.get("order", ())) == {0, 1}

    ducks = _where(evidence.family("spy"), lambda one: one.case.variant == "duck")
    if finds_parent_unasked(evidence.on(chain(2))) or any(finds_parent_unasked(one.outcome) for one in ducks):
        no_attribute = _where(evidence.dags, lambda one: one.outcome.get("raised") == "AttributeError")
        unasked = _where(evidence.dags, lambda one: one.outcome.get("calls", [1])[0] == 0)
        yield Blame("f15", ["complete"], no_attribute)
        yield Blame("f15", ["identity"], needs_attributes or ducks)
        yield Blame("f15", ["once"], unasked)

    marked = evidence.touched("marked")
    yield Blame(
        "f09",
        ["no side effects"],
        sorted(marked + evidence.affected("history"), key=lambda one: one.position),
    )
    if marked:
        yield Blame("f09", ["identity"], needs_attributes)


def _parents(evidence: Evidence) -> Iterator[Blame]:
    changed = _where(evidence.family("own"), lambda one: one.outcome["changed"])
    yield Blame("f08", ["no side effects"], changed)
    if changed and evidence.affected("container", variants={"tuple"}):
        yield Blame("f08", ["once"], evidence.affected("container"))  # it needs a list in order to change it
    elif evidence.affected("container", variants=_ONE_SHOT):
        yield Blame("f06", ["once"], evidence.affected("container"))
    yield Blame("f16", ["no side effects"], _where(evidence.family("error"), lambda one: "order" in one.outcome))
    yield Blame("f10", ["complete"], _where(evidence.dags, lambda one: "type" in one.outcome))


def _scale(evidence: Evidence) -> Iterator[Blame]:
    large = {one.case.variant: one for one in evidence.family("large")}
    for grown in _where(evidence.family("depth"), lambda one: one.clauses)[:1]:
        beyond = large.get(SHORT_CHAIN if grown.case.variant == "chain" else WIDE_STAR)
        # A walk that swallows its RecursionError also returns, but with nodes missing.
        got_through = beyond and "digest" in beyond.outcome and beyond.outcome["distinct"] == beyond.outcome["nodes"]
        raised = grown.outcome.get("limit", 0) > _DEFAULT_RECURSION_LIMIT or got_through
        yield Blame("f01" if raised else "s01", ["iterative"], [grown])
    if not any(one.outcome.get("stalled") in ("time", "memory") for one in evidence.dags):
        # On the smaller graphs a stall is an endless or exponential walk, not a quadratic one.
        yield Blame("f13", ["linear"], _where(list(large.values()), lambda one: "diamonds" not in one.case.variant))


def diagnose(trials: Sequence[Trial]) -> list[dict[str, Any]]:
    """Each mistake, with its smallest case for every clause that it breaks."""
    evidence = Evidence(trials)
    found = []
    for rule in (_order, _repeats, _nodes, _cycles, _scale, _parents):
        for pitfall, clauses, suspects in rule(evidence):
            naming = {"hint": _UNNAMED_HINTS[pitfall]} if pitfall in _UNNAMED_HINTS else {"pitfall": pitfall}
            for clause in clauses:
                if witness := next((one for one in suspects if clause in one.clauses), None):
                    found.append({"clause": clause, "trial": witness.position, **naming})
    return found
