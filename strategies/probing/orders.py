"""Models of wrong walks. A mistake in the order is named only if its model predicts every answer."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

from ..shapes import Shape
from .cases import has_repeats

Walk = Callable[[Shape], list[int]]
Answers = Sequence[tuple[Shape, list[int]]]

KAHN_QUEUE = "kahn with a queue"  # recognised, but not one of the named mutants


def _depth_first(shape: Shape, *, emit_on_entry: bool = False, mark_on_push: bool = False) -> list[int]:
    seen, order = {0}, []

    def visit(node: int) -> None:
        if emit_on_entry:
            order.append(node)
        if mark_on_push:
            unseen = [parent for parent in _first_mentions(shape[node]) if parent not in seen]
            seen.update(unseen)
            for parent in unseen:
                visit(parent)
        else:
            for parent in shape[node]:
                if parent not in seen:
                    seen.add(parent)
                    visit(parent)
        if not emit_on_entry:
            order.append(node)

    visit(0)
    return order if emit_on_entry else order[::-1]


def _breadth_first(shape: Shape) -> list[int]:
    order = [0]
    for node in order:
        order += [parent for parent in _first_mentions(shape[node]) if parent not in order]
    return order


def _kahn(shape: Shape, *, with_queue: bool) -> list[int]:
    waiting = Counter(parent for row in shape for parent in row)
    ready, order = [0], []
    while ready:
        order.append(ready.pop(0) if with_queue else ready.pop())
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
    cost: int  # how many ways it departs from the right walk, named or not

    def predict(self, shape: Shape) -> list[int]:
        order = self.walk(tuple(row[::-1] for row in shape) if self.mirrored else shape)
        return order[::-1] if self.flipped else order


def _models(
    walk: Walk, fault: str | None, *, if_mirrored: str | None = None, if_flipped: str | None = None
) -> list[Model]:
    """The walk as it is, mirrored, flipped, and both. A departure whose name is None goes unnamed."""
    models = []
    for mirrored, flipped in product((False, True), repeat=2):
        departures: list[str | None] = [fault] if fault else []
        if mirrored:
            departures.append(if_mirrored)
        if flipped:
            departures.append(if_flipped)
        named = frozenset(name for name in departures if name)
        models.append(Model(walk, mirrored, flipped, named, cost=len(departures)))
    return models


# "Parents in reverse" and "reversal missing" are named only for walks in which those words are true.
_POST_ORDER = _models(_depth_first, None, if_mirrored="s07", if_flipped="f14")
_MODELS = [
    *_POST_ORDER,
    *_models(partial(_depth_first, emit_on_entry=True), "s02"),
    *_models(_breadth_first, "s05"),
    *_models(partial(_depth_first, mark_on_push=True), "f02", if_mirrored="s07", if_flipped="f14"),
    *_models(partial(_kahn, with_queue=False), "f04", if_flipped="f14"),
    *_models(partial(_kahn, with_queue=True), KAHN_QUEUE, if_flipped="f14"),
    # The plain stack loop: pop, emit, push what is new. Only its marking is named, because on a
    # tree, pre-order and reversed parents give one and the same order.
    *_models(partial(_depth_first, emit_on_entry=True, mark_on_push=True), "f02"),
]


def _first_mentions(items: Sequence[int]) -> list[int]:
    return list(dict.fromkeys(items))


def _last_mentions(items: Sequence[int]) -> list[int]:
    return _first_mentions(items[::-1])[::-1]


def post_order_with(faults: set[str]) -> Model:
    """The right walk, with only those of `faults` that mirror or flip it."""
    mirrored, flipped = "s07" in faults, "f14" in faults
    return next(model for model in _POST_ORDER if (model.mirrored, model.flipped) == (mirrored, flipped))


def _predicts(model: Model, answers: Answers) -> bool:
    """A walk that lists nodes again and again still shows its order in their first or last mentions."""
    return any(
        all(mentions(order) == model.predict(shape) for shape, order in answers)
        for mentions in (_first_mentions, _last_mentions)
    )


def takes_parents_in_reverse(tree: Shape, turns: Sequence[int]) -> bool | None:
    """`turns` is the order in which it enters the nodes. None if no depth-first walk does so."""
    if list(turns) == _depth_first(tree, emit_on_entry=True):
        return False
    return True if list(turns) == _depth_first(tuple(row[::-1] for row in tree), emit_on_entry=True) else None


def _shared_faults(models: Sequence[Model]) -> set[str]:
    return set(frozenset.intersection(*(model.faults for model in models)))


def order_faults(answers: Answers, *, is_mirrored: bool | None) -> set[str]:
    """The faults that all the simplest models of these answers to acyclic graphs share.

    `is_mirrored` settles a tie: on trees, pre-order and reversed parents give one and the same order.
    """
    without_repeats = [(shape, order) for shape, order in answers if not has_repeats(shape)]
    matches = [model for model in _MODELS if _predicts(model, without_repeats)]
    if not matches:
        return set()
    cheapest = min(model.cost for model in matches)
    best = [model for model in matches if model.cost == cheapest]
    faults = _shared_faults(best)
    if not faults and (agreeing := [model for model in best if model.mirrored == is_mirrored]):
        faults = _shared_faults(agreeing)
    if faults <= {"f14"} and best[0].walk is _depth_first and _places_repeats_last(best[0], answers):
        faults.add("f17")
    return faults


def _places_repeats_last(model: Model, answers: Answers) -> bool:
    repeated = [(shape, order) for shape, order in answers if has_repeats(shape)]
    if not any(len(order) == len(shape) and order != model.predict(shape) for shape, order in repeated):
        return False
    return all(order == model.predict(_keeping_last_repeats(shape)) for shape, order in repeated)


def _keeping_last_repeats(shape: Shape) -> Shape:
    return tuple(tuple(_last_mentions(row)) for row in shape)


def path_counts(shape: Shape) -> list[int]:
    """How often a walk that forgets finished nodes meets each one."""
    counts = [1] + [0] * (len(shape) - 1)
    for node in _depth_first(shape):
        for parent in shape[node]:
            counts[parent] += counts[node]
    return counts
