"""The history of a project's runs. A mutant's last killer is tried first, and statuses serve only to resume a run."""

import secrets
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

from msgspec import Struct, field

from ..groups import grouped
from ..source.code import Mutant
from ..source.patches import changed_code
from ..store import Store, digest
from .results import MutantResult

_SECONDS_BETWEEN_SAVES = 10
_MOST_KILLERS_IN_A_FILE = 20_000


class Settled(Struct, frozen=True):
    result: MutantResult
    killers: tuple[str, ...] = ()  # These are the ids of the steps that failed.


class _Run(Struct, frozen=True):
    tests: frozenset[str] = frozenset()
    conditions: str = ""  # Only an unfinished run has this and the rest.
    token: str = ""  # The files' records that have the same token belong to this run.
    flaky: frozenset[str] = frozenset()


class _FileRecord(Struct):
    """Each source file has its own record, so that a round needs only those of its files."""

    killers: dict[str, str] = field(default_factory=dict)
    token: str = ""
    settled: dict[str, Settled] = field(default_factory=dict)  # The keys are the ids of mutants.


def _key_of(mutant: Mutant) -> str:
    """Returns a key made from the mutant's change, since its number shifts with any edit to its function."""
    return digest(mutant.edits[0].function, changed_code(mutant.edits[0]))[:16]


class History:
    def __init__(self, store: Store | None = None, key: str = "", conditions: Callable[[], str] = str) -> None:
        """`conditions` hashes all that a status may rest on. Without a store, nothing is remembered."""
        self._store, self._key, self._conditions = store, key, cache(conditions)
        self._last = (store.get(key, _Run) if store else None) or _Run()
        resumes = bool(self._last.conditions) and self._last.conditions == self._conditions()
        self._token = self._last.token if resumes else secrets.token_hex(8)
        self.flaky = self._last.flaky if resumes else frozenset()  # The interrupted run has found these tests flaky.
        self._by_file: dict[str, list[Mutant]] = {}
        self._killers: dict[str, str] = {}  # The keys are the ids of the round's mutants.
        self._next_save = time.monotonic() + _SECONDS_BETWEEN_SAVES
        self._saving = threading.Lock()

    def _record(self, store: Store, file: str) -> _FileRecord:
        record = store.get(digest(self._key, file), _FileRecord) or _FileRecord()
        return record if record.token == self._token else _FileRecord(record.killers, self._token)

    def begin_round(self, mutants: Sequence[Mutant]) -> dict[str, Settled]:
        """Returns what an interrupted run has settled of these mutants, under the very same conditions."""
        settled: dict[str, Settled] = {}
        if self._store is None:
            return {}
        self._by_file = grouped(mutants, lambda mutant: mutant.edits[0].unit.reference_path)
        for file, own in self._by_file.items():
            record = self._record(self._store, file)
            settled |= {each.id: record.settled[each.id] for each in own if each.id in record.settled}
            if record.killers:
                self._killers |= {each.id: record.killers.get(_key_of(each), "") for each in own}
        return settled

    def end_round(self) -> None:
        self._by_file, self._killers = {}, {}

    def killer_of(self, mutant: Mutant) -> str:
        return self._killers.get(mutant.id, "")

    def new_among(self, tests: Iterable[str]) -> list[str]:
        return [test for test in tests if test not in self._last.tests]

    def save_round(self, settled: Mapping[str, Settled]) -> None:
        if self._store is None:
            return
        with self._saving:
            for file, own in self._by_file.items():
                record = self._record(self._store, file)
                for mutant in (each for each in own if each.id in settled):
                    found, key = settled[mutant.id], _key_of(mutant)
                    record.settled[mutant.id] = found
                    record.killers.pop(key, None)  # Removing it first keeps the oldest entries in front.
                    if found.killers:
                        record.killers[key] = found.killers[0]
                record.killers = dict(list(record.killers.items())[-_MOST_KILLERS_IN_A_FILE:])
                self._store.try_put(digest(self._key, file), record)

    def save_run(self, tests: Iterable[str], flaky: frozenset[str], *, is_finished: bool) -> None:
        if self._store:
            rest = () if is_finished else (self._conditions(), self._token, flaky)
            self._store.try_put(self._key, _Run(frozenset(tests), *rest))

    def now_and_then(self, save: Callable[[], None]) -> None:
        """Calls `save` if it is due, so that even a run that is killed can be resumed."""
        if time.monotonic() > self._next_save:
            self._next_save = time.monotonic() + _SECONDS_BETWEEN_SAVES
            save()
