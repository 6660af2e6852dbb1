"""Makes Hypothesis draw the same examples on every machine, whatever the load, and records and replays them."""

import gc
import pickle
import sys
from collections.abc import Callable
from functools import wraps
from typing import Any

import pytest

from ..worker.properties import seed_properties, without_local_constants


def in_use() -> bool:
    return "hypothesis" in sys.modules


def warm_up() -> None:
    """Runs one example, so that Hypothesis's lazy imports are paid for once and not in every child."""
    from hypothesis import given, settings
    from hypothesis import strategies as st

    without_local_constants()
    gc.freeze()  # The first run collects garbage, which would otherwise scan every imported module.
    settings(max_examples=2, database=None, deadline=None, derandomize=True)(
        given(st.lists(st.integers()))(lambda _: None)
    )()


def pin(seed: int) -> None:
    """Overrides all settings made from now on, including those of a conftest, a test or a state machine."""
    from hypothesis import HealthCheck, Phase, settings

    seed_properties(seed, overrides=True)
    unwanted = {Phase.reuse, Phase.explain}
    overrides: dict[str, Any] = {
        "derandomize": False,
        "database": None,
        "deadline": None,  # A deadline or a health check would make the verdict depend on load.
        "suppress_health_check": list(HealthCheck),
        "report_multiple_bugs": False,
        "print_blob": False,
    }
    initialise = settings.__init__

    def pinned(self: settings, parent: settings | None = None, **given: Any) -> None:
        phases = given.get("phases", getattr(parent or settings.default, "phases", Phase))
        given |= overrides
        given["phases"] = [phase for phase in phases if phase not in unwanted]
        initialise(self, parent, **given)

    settings.__init__ = pinned  # type: ignore[method-assign]
    for name in ("default", "ci"):  # Hypothesis made these itself, and would take a parent as it is.
        settings.register_profile(name, settings(settings.get_profile(name)))
    settings.load_profile("default")


def _test_function(item: pytest.Item) -> Any:
    function = getattr(item, "obj", None)
    return getattr(function, "__func__", function)


def inner_function(test: object) -> object:
    """Returns the function that the author wrote, even if `@given` has wrapped it."""
    handle = getattr(test, "hypothesis", None)
    return getattr(handle, "inner_test", test)


def _inner_test(item: pytest.Item) -> Callable[..., None] | None:
    """Returns the body of a @given function, or None for a method or a test with fixtures, which cannot be replayed."""
    handle = getattr(_test_function(item), "hypothesis", None)
    takes_more = getattr(item, "cls", None) or getattr(getattr(item, "_fixtureinfo", None), "argnames", True)
    return None if takes_more or handle is None else handle.inner_test


class Recording:
    """Notes the arguments that Hypothesis draws for one test on the reference."""

    def __init__(self, item: pytest.Item) -> None:
        inner = _inner_test(item)
        self._drawn: list[bytes] | None = [] if inner else None
        if inner is None:
            return

        @wraps(inner)
        def recording(*arguments: Any, **keywords: Any) -> None:
            try:
                drawn = pickle.dumps((arguments, keywords))
            except Exception:
                self._drawn, drawn = None, b""
            inner(*arguments, **keywords)
            if self._drawn is not None:
                self._drawn.append(drawn)

        _test_function(item).hypothesis.inner_test = recording

    def dump(self) -> bytes | None:
        return pickle.dumps(self._drawn) if self._drawn else None


def replay(item: pytest.Item, recorded: bytes) -> None:
    """Runs the test's body on the recorded examples, which is far cheaper than drawing them again."""
    inner = _inner_test(item)
    assert inner is not None
    for drawn in pickle.loads(recorded):
        arguments, keywords = pickle.loads(drawn)
        try:
            inner(*arguments, **keywords)
        except Exception as error:
            shown = [*map(repr, arguments), *(f"{name}={value!r}" for name, value in keywords.items())]
            error.add_note(f"Falsifying example: {item.name}({', '.join(shown)})")
            raise
