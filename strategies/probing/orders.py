"""Models of wrong walks. A mistake in the order is named only if its model predicts every answer."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

from ..shapes import Shape
from .cases import has_repeats

Walk = Callable[[Shape], list[int]]
Answers = Sequence[tuple[Shape, list[int]]]

KAHN_QUEUE = "kahn with a queue"  # recognised, but not one of the named mutants


def _depth_first(shape: Shape, *, emit_on_entry: bool = False, claim_early: bool = False) -> list[int]:
    seen, order = {0}, []

    def visit(node: int) -> None:
        if emit_on_entry:
            order.append(node)
        claimed = [parent for parent in dict.fromkeys(shape[node]) if claim_early and parent not in seen]
        seen.update(claimed)
        for parent in claimed if claim_early else shape[node]:
            if claim_early or parent not in seen:
                seen.add(parent)
                visit(parent)
        if not emit_on_entry:
            order.append(node)

    visit(0)
    return order if emit_on_entry else order[::-1]


def _breadth_first(shape: Shape) -> list[int]:
    order = [0]
    for node in order:
        order += [parent for parent in dict.fromkeys(shape[node]) if parent not in order]
    return order


def _kahn(shape: Shape, take: int) -> list[int]:
    waiting = Counter(parent for row in shape for parent in row)
    ready, order = [0], []
    while ready:
        order.append(ready.pop(take))
        for parent in shape[order[-1]]:
            waiting[parent] -= 1
            if not waiting[parent]:
                ready.append(parent)
    return order


class Model(NamedTuple):
    walk: Walk
    mirrored: bool  # takes parents last to first
    flipped: bool  # returns its order back to front
    faults: frozenset[str]
    cost: int  # its faults, and any twist that goes unnamed

    def predict(self, shape: Shape) -> list[int]:
        order = self.walk(tuple(row[::-1] for row in shape) if self.mirrored else shape)
        return order[::-1] if self.flipped else order


def _models(walk: Walk, faults: set[str], *, mirror: set[str], flip: set[str]) -> list[Model]:
    models = []
    for mirrored, flipped in product((False, True), repeat=2):
        named = frozenset(faults | (mirror if mirrored else set()) | (flip if flipped else set()))
        models.append(Model(walk, mirrored, flipped, named, len(faults) + mirrored + flipped))
    return models


# "Parents in reverse" and "reversal missing" are named only for walks in which those words are true.
_POST_ORDER = _models(_depth_first, set(), mirror={"s07"}, flip={"f14"})
_MODELS = [
    *_POST_ORDER,
    *_models(lambda shape: _depth_first(shape, emit_on_entry=True), {"s02"}, mirror=set(), flip=set()),
    *_models(_breadth_first, {"s05"}, mirror=set(), flip=set()),
    *_models(lambda shape: _depth_first(shape, claim_early=True), {"f02"}, mirror={"s07"}, flip={"f14"}),
    *_models(lambda shape: _kahn(shape, -1), {"f04"}, mirror=set(), flip={"f14"}),
    *_models(lambda shape: _kahn(shape, 0), {KAHN_QUEUE}, mirror=set(), flip={"f14"}),
    # The plain stack loop: pop, emit, push what is new. Only its marking can be told apart: on a
    # tree, pre-order and reversed parents give one and the same order.
    *_models(
        lambda shape: _depth_first(shape, emit_on_entry=True, claim_early=True), {"f02"}, mirror=set(), flip=set()
    ),
]


def _first_mentions(items: Sequence[int]) -> list[int]:
    return list(dict.fromkeys(items))


def _last_mentions(items: Sequence[int]) -> list[int]:
    return _first_mentions(items[::-1])[::-1]


def post_order_with(faults: set[str]) -> Model:
    """The right walk, with only those of `faults` that mirror or flip it."""
    mirrored, flipped = "s07" in faults, "f14" in faults
    return next(model for model in _POST_ORDER if (model.mirrored, model.flipped) == (mirrored, flipped))


def order_faults(answers: Answers) -> set[str]:
    """The faults that all the simplest models of these answers to acyclic graphs share."""
    simple = [(shape, order) for shape, order in answers if not has_repeats(shape)]
    matches = [
        model
        for model in _MODELS
        # A walk that lists nodes again and again still shows its order in their first or last mentions.
        if any(
            all(once(order) == model.predict(shape) for shape, order in simple)
            for once in (_first_mentions, _last_mentions)
        )
    ]
    if not matches:
        return set()
    cheapest = min(model.cost for model in matches)
    best = [model for model in matches if model.cost == cheapest]
    faults = set(frozenset.intersection(*(model.faults for model in best)))
    if faults <= {"f14"} and best[0].walk is _depth_first and _places_repeats_last(best[0], answers):
        faults.add("f17")
    return faults


def _places_repeats_last(model: Model, answers: Answers) -> bool:
    repeated = [(shape, order) for shape, order in answers if has_repeats(shape)]
    return any(len(order) == len(shape) and order != model.predict(shape) for shape, order in repeated) and all(
        order == model.predict(tuple(tuple(_last_mentions(row)) for row in shape)) for shape, order in repeated
    )


def path_counts(shape: Shape) -> list[int]:
    """How often a walk that forgets finished nodes meets each one."""
    counts = [1] + [0] * (len(shape) - 1)
    for node in _depth_first(shape):
        for parent in shape[node]:
            counts[parent] += counts[node]
    return counts
