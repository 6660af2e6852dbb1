"""Which marked statements of an exercise's reference each case or test runs."""

import builtins

from ..protocol import Reached
from .project.loading import MARKS


class Marks:
    """Made before the marked code is imported."""

    def __init__(self) -> None:
        self._marks: dict[int, int] = {}
        self._on_import: frozenset[int] = frozenset()
        self._by_cases: dict[frozenset[int], list[int]] = {}
        setattr(builtins, MARKS, self._marks)

    def _take(self) -> frozenset[int]:
        places = frozenset(self._marks)
        self._marks.clear()
        return places

    def credit_import(self) -> None:
        self._on_import = self._take()

    def credit(self, position: int) -> None:
        self._by_cases.setdefault(self._take(), []).append(position)

    def reached(self) -> Reached:
        return Reached(self._on_import, list(self._by_cases.items()))
