"""Seeds a test's sources of chance, and notes what it draws from them."""

from __future__ import annotations

import sys
from random import getstate
from typing import Any

__hypothesistracebackhide__ = True
_FRESHLY_SEEDED = 624  # The Mersenne Twister is at this position until its first draw.


def without_local_constants() -> None:
    """Hypothesis mixes constants from local source files into its draws, so each version would get other examples."""
    providers: Any = sys.modules.get("hypothesis.internal.conjecture.providers")
    if hasattr(providers, "_local_constants"):
        nothing = type(providers._local_constants)()
        providers._get_local_constants = lambda: nothing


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
        self._is_counting = False
        self.start_test(watches_generators=False)

    def start_test(self, *, watches_generators: bool) -> None:
        self.depends_on_seed = self._has_failed = False
        self.examples = 0  # Hypothesis has drawn so many, up to and including the first that fails.
        self._before = _positions() if watches_generators else None
        core = None if self._is_counting else sys.modules.get("hypothesis.core")
        if hasattr(getattr(core, "StateForActualGivenExecution", None), "execute_once"):
            self._count_examples(core, sys.modules["hypothesis.errors"])

    def look(self) -> None:
        """This must follow each phase of a test, since a plugin may seed the generators again for the next."""
        if self._before is not None:
            self.depends_on_seed |= any(position != _FRESHLY_SEEDED for _, position in _positions() - self._before)

    def _count_examples(self, core: Any, errors: Any) -> None:
        self._is_counting, execute = True, core.StateForActualGivenExecution.execute_once

        def counted(state: Any, *arguments: object, **keywords: object) -> object:
            __tracebackhide__ = True
            self.examples += not self._has_failed
            self.depends_on_seed |= not state.settings.derandomize
            try:
                return execute(state, *arguments, **keywords)
            except BaseException as error:
                self._has_failed |= not isinstance(error, errors.UnsatisfiedAssumption | errors.StopTest)
                raise

        core.StateForActualGivenExecution.execute_once = counted
