"""What earlier runs of a project found. A last killer only goes first. A status is kept only to resume a run."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from msgspec import Struct, field, structs

from ..digests import digest, digest_installation
from ..grading.results import MutantResult
from ..source.code import Mutant
from ..store import Store
from ..suite.terms import Terms

_SECONDS_BETWEEN_SAVES = 10
_MOST_KILLERS = 500_000
# A shell changes these between two commands.
_VOLATILE = ("_", "OLDPWD", "SHLVL", "COLUMNS", "LINES", "MUTAGRADE_DEBUG")


class Settled(Struct, frozen=True):
    result: MutantResult
    killers: tuple[str, ...] = ()  # their ids


class _Unfinished(Struct, frozen=True):
    conditions: str
    settled: dict[str, Settled]  # by the mutant's id
    flaky: frozenset[str]


class _Record(Struct, frozen=True):
    killers: dict[str, str] = field(default_factory=dict)
    tests: frozenset[str] = frozenset()
    unfinished: _Unfinished | None = None


def _key_of(mutant: Mutant) -> str:
    """Its number shifts with any edit to its function, so it is known by its line and its change."""
    edit = mutant.edits[0]
    text = edit.unit.reference
    before, after = text[text.rfind("\n", 0, edit.start) + 1 : edit.start], text[edit.start : text.find("\n", edit.end)]
    return digest(edit.unit.path, edit.function, before.lstrip(), after, edit.end - edit.start, edit.replacement)[:16]


def _file_states(path: Path) -> Iterator[tuple[str, int, int]]:
    names = [str(path)]
    for parent, folders, files in os.walk(path):
        folders[:] = sorted(set(folders) - {"__pycache__", ".git"})
        names += [os.path.join(parent, name) for name in sorted(files)]  # noqa: PTH118 - there may be very many
    for name in names:
        if os.path.isfile(name):  # noqa: PTH113
            status = os.stat(name)  # noqa: PTH116
            yield name, status.st_size, status.st_ctime_ns


class History:
    def __init__(self, store: Store | None, terms: Terms, *, first_kill: bool) -> None:
        self._store, self._terms, self._first_kill = store, terms, first_kill
        project = terms.project
        self._key = digest("history", str(project.root), str(project.tests))
        self._record = (store.get(self._key, _Record) if store else None) or _Record()
        self._killers = dict(self._record.killers)
        self._next_save = time.monotonic() + _SECONDS_BETWEEN_SAVES
        self._saving = threading.Lock()

    @cached_property
    def _conditions(self) -> str:
        """Of all that a status may rest on: the tree, the variables, the packages and the options."""
        terms, snapshot = self._terms, self._terms.snapshot
        variables = sorted((name, value) for name, value in os.environ.items() if name not in _VOLATILE)
        libraries = [Path(each) for each in terms.interpreter.import_path]
        uncopied = {*snapshot.linked, *(each for each in libraries if not each.is_relative_to(snapshot.tree))}
        outermost = sorted(path for path in uncopied if uncopied.isdisjoint(path.parents))
        files = digest(*(state for path in outermost for state in _file_states(path)))
        options = (terms.seed, terms.forks, terms.has_sandbox, self._first_kill)
        project = structs.replace(terms.project, units=(), notes=())
        return digest(digest_installation(), snapshot.digest(), variables, terms.interpreter, files, project, options)

    def to_resume(self) -> tuple[dict[str, Settled], frozenset[str]]:
        """What an interrupted run had settled under the very same conditions, and the tests that it found flaky."""
        unfinished = self._record.unfinished
        if unfinished and unfinished.conditions == self._conditions:
            return unfinished.settled, unfinished.flaky
        return {}, frozenset()

    def killer_of(self, mutant: Mutant) -> str | None:
        return self._record.killers.get(_key_of(mutant))

    def new_among(self, tests: Iterable[str]) -> list[str]:
        return [test for test in tests if test not in self._record.tests]

    def note(self, mutant: Mutant, killer: str | None) -> None:
        self._killers.pop(_key_of(mutant), None)  # so that the oldest come first
        if killer:
            self._killers[_key_of(mutant)] = killer

    def save(self, tests: Iterable[str], unfinished: Mapping[str, Settled] | None, flaky: frozenset[str]) -> None:
        if self._store:
            with self._saving:
                rest = _Unfinished(self._conditions, dict(unfinished), flaky) if unfinished else None
                killers = dict(list(self._killers.items())[-_MOST_KILLERS:])
                self._store.try_put(self._key, _Record(killers, frozenset(tests), rest))

    def now_and_then(self, save: Callable[[], None]) -> None:
        """So that even a run that is killed can be resumed."""
        if time.monotonic() > self._next_save:
            self._next_save = time.monotonic() + _SECONDS_BETWEEN_SAVES
            save()
