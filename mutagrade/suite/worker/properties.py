"""Seeds a project's Hypothesis, and ends a property at its first failing example, which settles the outcome."""

from __future__ import annotations

import sys
from typing import Any

__hypothesistracebackhide__ = True
_AFTER_A_FAILURE = ("shrink", "explain")


class Properties:
    def __init__(self) -> None:
        self._is_installed = False
        self._next_is_the_test = False

    def start_test(self, item: object, seed: int, *, overrides: bool) -> None:
        """Seeds Hypothesis as --hypothesis-seed does. A seed of the user's stays, unless this one `overrides` it."""
        core: Any = sys.modules.get("hypothesis.core")
        if core is None:
            return
        if overrides or core.global_force_seed is None:
            core.global_force_seed = seed
        self._next_is_the_test = getattr(getattr(item, "obj", None), "is_hypothesis_test", False) is True
        if not self._is_installed and hasattr(getattr(core, "StateForActualGivenExecution", None), "run_engine"):
            self._install(core)

    def _install(self, core: Any) -> None:
        self._is_installed, run_engine = True, core.StateForActualGivenExecution.run_engine

        def hurried(state: Any) -> object:
            """A search that the test makes itself, as with `find`, has to shrink, since the test reads its result."""
            __tracebackhide__ = True
            if self._next_is_the_test and state.test.__module__ != core.__name__:
                self._next_is_the_test = False
                phases = [phase for phase in state.settings.phases if phase.name not in _AFTER_A_FAILURE]
                state.settings = type(state.settings)(state.settings, phases=phases)
            return run_engine(state)

        core.StateForActualGivenExecution.run_engine = hurried
