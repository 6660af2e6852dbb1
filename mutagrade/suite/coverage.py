"""Which tests run which lines. A place numbers a line among those of all the traced files."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from ..source.code import Unit
from .results import Baseline
from .worker.events import COLLECT, COLLECTING, EXIT


def places_of(texts: Iterable[str]) -> list[range]:
    """Returns the places of each text, which start with that of its line 0."""
    sizes = [text.count("\n") + 1 for text in texts]
    return [range(end - size, end) for size, end in zip(sizes, accumulate(sizes), strict=True)]


class Reach(NamedTuple):
    """The tests and other steps that ran any of some lines in the baseline."""

    tests: tuple[str, ...] = ()  # They are in the suite's order.
    on_import: bool = False  # The lines ran before the first test.
    at_exit: bool = False  # They ran after the last test.
    files: frozenset[str] | None = None  # Only the import of these test files ran them. With None, any may have.

    @property
    def is_anything(self) -> bool:
        return bool(self.tests) or self.on_import or self.at_exit


class Coverage:
    def __init__(
        self, baseline: Baseline, units: Sequence[Unit] = (), groups: Mapping[tuple[int, ...], Sequence[str]] = {}
    ) -> None:
        """Any test may run a line outside the traced `units`. Each group of places has the steps that ran it."""
        self._baseline, self._groups = baseline, list(groups.values())
        self.unknown = Reach(tuple(baseline.by_id), on_import=True)
        self.is_empty = bool(units) and not groups
        places = places_of(unit.reference for unit in units)
        self._first_places = {unit.reference_path: each.start for unit, each in zip(units, places, strict=True)}
        self._groups_at: dict[int, list[int]] = {}
        for number, group in enumerate(groups):
            for place in group:
                self._groups_at.setdefault(place, []).append(number)
        self._reaches: dict[frozenset[int], Reach] = {}

    def reach(self, unit: Unit, lines: Iterable[int]) -> Reach:
        if (first := self._first_places.get(unit.reference_path)) is None:
            return self.unknown
        groups = frozenset(group for line in lines for group in self._groups_at.get(first + line, ()))
        if groups not in self._reaches:
            steps = {step for group in groups for step in self._groups[group]}
            files = frozenset(step.removeprefix(COLLECTING) for step in steps if step.startswith(COLLECTING))
            on_import = COLLECT in steps or bool(files)
            self._reaches[groups] = Reach(
                self._baseline.in_order(steps), on_import, EXIT in steps, None if COLLECT in steps else files
            )
        return self._reaches[groups]
