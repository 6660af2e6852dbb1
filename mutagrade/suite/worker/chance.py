"""Notes what a test draws from its sources of chance."""

from __future__ import annotations

import sys
from random import getstate
from typing import Any

from .properties import Properties, is_hypothesis_test

_FRESHLY_SEEDED = 624  # The Mersenne Twister is at this position until its first draw.


def _positions() -> set[tuple[int, int]]:
    """Returns the first word and the position of each global generator."""
    words = getstate()[1]
    positions = {(words[0], words[-1])}
    state: Any = getattr(sys.modules.get("numpy.random"), "get_state", tuple)()
    if type(state) is tuple and state[:1] == ("MT19937",):
        positions.add((int(state[1][0]), state[2]))
    return positions


class Draws:
    """What the running test has drawn."""

    def __init__(self) -> None:
        self._properties = Properties()
        self.start_test(None, watches_generators=False)

    def start_test(self, item: object, *, watches_generators: bool, shrinks: bool = False) -> None:
        self._used_generator = False
        self._before = _positions() if watches_generators else None
        self._properties.start_test(hurries=is_hypothesis_test(item) and not shrinks)

    def look(self) -> None:
        """This must follow each phase of a test, since a plugin may seed the generators again for the next."""
        if self._before is not None:
            self._used_generator |= any(position != _FRESHLY_SEEDED for _, position in _positions() - self._before)

    def so_far(self) -> tuple[bool, int]:
        """Returns whether the test depends on the seed, and how many examples Hypothesis has drawn for it."""
        return self._used_generator or self._properties.depends_on_seed, self._properties.examples
