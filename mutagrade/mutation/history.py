"""The history of a project's runs. A mutant's last killer is tried first, and statuses serve only to resume a run."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping
from functools import cache

from msgspec import Struct, field

from ..source.code import Mutant
from ..store import Store, digest
from .results import MutantResult

_SECONDS_BETWEEN_SAVES = 10
_MOST_KILLERS = 500_000


class Settled(Struct, frozen=True):
    result: MutantResult
    killers: tuple[str, ...] = ()  # These are the ids of the steps that failed.


class _Unfinished(Struct, frozen=True):
    conditions: str
    settled: dict[str, Settled]  # The keys are the ids of mutants.
    flaky: frozenset[str]


class _Record(Struct, frozen=True):
    killers: dict[str, str] = field(default_factory=dict)
    tests: frozenset[str] = frozenset()
    unfinished: _Unfinished | None = None


def _key_of(mutant: Mutant) -> str:
    """Returns a key made from the mutant's line and change, since its number shifts with any edit to its function."""
    edit = mutant.edits[0]
    text = edit.unit.reference
    before, after = text[text.rfind("\n", 0, edit.start) + 1 : edit.start], text[edit.start : text.find("\n", edit.end)]
    return digest(edit.unit.path, edit.function, before.lstrip(), after, edit.end - edit.start, edit.replacement)[:16]


class History:
    def __init__(self, store: Store | None = None, key: str = "", conditions: Callable[[], str] = str) -> None:
        """`conditions` hashes all that a status may rest on. Without a store, nothing is remembered."""
        self._store, self._key, self._conditions = store, key, cache(conditions)
        self._record = (store.get(self._key, _Record) if store else None) or _Record()
        self._killers = dict(self._record.killers)
        self._next_save = time.monotonic() + _SECONDS_BETWEEN_SAVES
        self._saving = threading.Lock()

    def to_resume(self) -> tuple[dict[str, Settled], frozenset[str]]:
        """Returns what an interrupted run settled under the very same conditions, and the tests that it found flaky."""
        unfinished = self._record.unfinished
        if unfinished and unfinished.conditions == self._conditions():
            return unfinished.settled, unfinished.flaky
        return {}, frozenset()

    def killer_of(self, mutant: Mutant) -> str | None:
        return self._record.killers.get(_key_of(mutant)) if self._record.killers else None

    def new_among(self, tests: Iterable[str]) -> list[str]:
        return [test for test in tests if test not in self._record.tests]

    def note(self, mutant: Mutant, killer: str | None) -> None:
        if self._store is None:
            return
        self._killers.pop(_key_of(mutant), None)  # Removing it first keeps the oldest entries in front.
        if killer:
            self._killers[_key_of(mutant)] = killer

    def save(self, tests: Iterable[str], unfinished: Mapping[str, Settled] | None, flaky: frozenset[str]) -> None:
        if self._store:
            with self._saving:
                rest = _Unfinished(self._conditions(), dict(unfinished), flaky) if unfinished else None
                killers = dict(list(self._killers.items())[-_MOST_KILLERS:])
                self._store.try_put(self._key, _Record(killers, frozenset(tests), rest))

    def now_and_then(self, save: Callable[[], None]) -> None:
        """Calls `save` if it is due, so that even a run that is killed can be resumed."""
        if time.monotonic() > self._next_save:
            self._next_save = time.monotonic() + _SECONDS_BETWEEN_SAVES
            save()
