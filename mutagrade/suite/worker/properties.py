"""Every change to the inside of Hypothesis. None of it imports Hypothesis, which a suite need not have."""

from __future__ import annotations

import sys
from typing import Any

__hypothesistracebackhide__ = True
_AFTER_A_FAILURE = ("shrink", "explain")


def without_local_constants() -> None:
    """Hypothesis mixes constants from local source files into its draws, so each version would get other examples."""
    providers: Any = sys.modules.get("hypothesis.internal.conjecture.providers")
    if hasattr(providers, "_local_constants"):
        nothing = type(providers._local_constants)()
        providers._get_local_constants = lambda: nothing


def seed_properties(seed: int, *, overrides: bool) -> None:
    """Seeds Hypothesis as --hypothesis-seed does. A seed of the user's stays, unless this one `overrides` it."""
    core: Any = sys.modules.get("hypothesis.core")
    if core and (overrides or core.global_force_seed is None):
        core.global_force_seed = seed


def is_hypothesis_test(item: object) -> bool:
    return getattr(getattr(item, "obj", None), "is_hypothesis_test", False) is True


class Properties:
    """Counts the examples of the running test, and can end it at the first that fails, which settles its outcome."""

    def __init__(self) -> None:
        self._is_installed = False
        self.start_test(hurries=False)

    def start_test(self, *, hurries: bool) -> None:
        """`hurries` applies to the next property that starts, so it is only for a test that is one."""
        self.depends_on_seed = self._has_failed = False
        self.examples = 0  # Hypothesis has drawn so many, up to and including the first that fails.
        self._hurries_next = hurries
        execution = getattr(sys.modules.get("hypothesis.core"), "StateForActualGivenExecution", None)
        if not self._is_installed and hasattr(execution, "execute_once") and hasattr(execution, "run_engine"):
            self._is_installed = True
            self._count_examples(execution, sys.modules["hypothesis.errors"])
            self._skip_shrinking(execution)

    def _count_examples(self, execution: Any, errors: Any) -> None:
        execute = execution.execute_once

        def counted(state: Any, *arguments: object, **keywords: object) -> object:
            __tracebackhide__ = True
            self.examples += not self._has_failed
            self.depends_on_seed |= not state.settings.derandomize
            try:
                return execute(state, *arguments, **keywords)
            except BaseException as error:
                self._has_failed |= not isinstance(error, errors.UnsatisfiedAssumption | errors.StopTest)
                raise

        execution.execute_once = counted

    def _skip_shrinking(self, execution: Any) -> None:
        run_engine = execution.run_engine

        def hurried(state: Any) -> object:
            """A search that the test makes itself, as with `find`, has to shrink, since the test reads its result."""
            __tracebackhide__ = True
            if self._hurries_next and state.test.__module__ != execution.__module__:
                self._hurries_next = False
                phases = [phase for phase in state.settings.phases if phase.name not in _AFTER_A_FAILURE]
                state.settings = type(state.settings)(state.settings, phases=phases)
            return run_engine(state)

        execution.run_engine = hurried
