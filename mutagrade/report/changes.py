"""How a mutant differs from the reference. Only authors' reports use this."""

from difflib import unified_diff
from typing import NamedTuple

from ..exercise.model import Exercise, Mutant, Unit


def changed_unit(exercise: Exercise, mutant: Mutant) -> tuple[Unit, str]:
    """The unit that the mutant changes, and its text there."""
    units = [unit for each in (*exercise.dependencies, exercise) for unit in each.units]
    for source in mutant.sources:
        return next(unit for unit in reversed(units) if unit.module == source.module), source.text
    return exercise.units[0], exercise.units[0].reference


def diff_of(exercise: Exercise, mutant: Mutant) -> list[str]:
    unit, text = changed_unit(exercise, mutant)
    return list(unified_diff(unit.reference.splitlines(), text.splitlines(), lineterm="", n=2))[2:]


class Replacement(NamedTuple):
    start: int
    end: int
    text: str


def _shared_length(one: str, other: str) -> int:
    differing = (at for at, (left, right) in enumerate(zip(one, other, strict=False)) if left != right)
    return next(differing, min(len(one), len(other)))


def replacement(before: str, after: str) -> Replacement:
    """The one span of `before` to replace, never empty, and what goes there."""
    start = min(_shared_length(before, after), len(before) - 1)
    tail = min(_shared_length(before[start:][::-1], after[start:][::-1]), len(before) - start - 1)
    return Replacement(start, len(before) - tail, after[start : len(after) - tail])
