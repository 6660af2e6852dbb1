"""What the suite changes outside its copy, and so what a mutant may change there."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ...process import disk
from ..worker.events import COLLECT, EXIT, FINISH
from ..worker.guard import CREATES, REMOVES, REPLACES
from ..worker.protocol import Allowed

_LARGEST_KEPT_FILE = 16 << 20


def contents_of(paths: Iterable[str]) -> dict[str, bytes]:
    found = {}
    for path in map(Path, paths):
        with suppress(OSError):
            if path.is_file() and not path.is_symlink() and path.stat().st_size <= _LARGEST_KEPT_FILE:
                found[str(path)] = path.read_bytes()
    return found


Signature = tuple[int, int, int] | None  # It is None if there is no such file.


class OutsideChange(NamedTuple):
    path: str
    kind: str  # `worker/guard.py` lists the kinds.
    before: Signature


class Changes(NamedTuple):
    """What one run has changed outside its copy. It has to be made as soon as that run ends."""

    changes: list[OutsideChange]
    named: set[str]  # These paths stood on command lines.
    commands: set[tuple[str, ...]]
    sharing: set[str]
    contents: dict[str, bytes]  # The changed files held this after the run.


class Outside(NamedTuple):
    allowed: Allowed  # This is for the audit hook, which knows each path.
    writable: list[str]  # This is for Landlock, which knows only files and folders that stay.
    transient: list[str]  # The suite makes these and removes them again.
    steady: list[str]  # Every run of the suite leaves these files with the same content.
    sharing: frozenset[str]  # Two workers must not run these steps at once.

    @contextmanager
    def put_back_afterwards(self) -> Iterator[None]:
        """Restores the files, since a mutant may write wrong data, and a failed or stopped test does not tidy up."""
        before = contents_of(self.steady)
        absent = [path for path in self.transient if not os.path.lexists(path)]
        try:
            yield
        finally:
            after = contents_of(before)
            for path in (path for path, content in before.items() if after.get(path) != content):
                with suppress(OSError):
                    Path(path).parent.mkdir(parents=True, exist_ok=True)
                    Path(path).write_bytes(before[path])
            for path in absent:
                disk.remove(Path(path))

    def is_shared_by(self, tests: Iterable[str] | None) -> bool:
        """Returns whether these tests use something outside the copy. None stands for the whole suite."""
        if tests is None or not self.sharing.isdisjoint((COLLECT, FINISH, EXIT)):
            return bool(self.sharing)
        return bool(self.sharing) and not self.sharing.isdisjoint(tests)


def _comes_or_goes(change: OutsideChange) -> bool:
    return change.kind in (CREATES, REMOVES, REPLACES) or change.before is None


def _lasting_folder(path: str) -> str:
    return str(next(parent for parent in Path(path).parents if parent.is_dir()))


def outside_of(runs: Sequence[Changes], granted: Iterable[str]) -> Outside:
    """Sums up one run, or two if the first changed anything. The second shows which names vary and what recurs."""
    first, last = runs[0].changes, runs[-1].changes
    changes, granted = [*first, *last], list(granted)
    paths = {change.path for change in changes}
    trees = {change.path for change in changes if change.kind in (CREATES, REMOVES, REPLACES)}
    named = {path for run in runs for path in run.named}  # A program may have changed anything below them.
    new_names = {change.path for change in last} - {change.path for change in first}
    recurring = {change.path for change in last if _comes_or_goes(change)}
    writable = {_lasting_folder(path) for path in recurring}
    writable |= {path for path in paths - recurring if path in trees | named or not Path(path).is_dir()}
    states = {change.path: change.before for change in reversed(changes)}
    return Outside(
        Allowed(
            files=frozenset(paths),
            trees=sorted({*trees, *granted}),
            open_folders=frozenset(map(_lasting_folder, new_names)),
            exposed=sorted(path for path in writable if Path(path).is_dir()),
            named=frozenset(named),
            commands=frozenset(command for run in runs for command in run.commands),
        ),
        sorted({*writable, *granted}),
        sorted(path for path in recurring - new_names if states[path] is None and not os.path.lexists(path)),
        sorted(path for path, content in runs[-1].contents.items() if runs[0].contents.get(path) == content),
        frozenset(step for run in runs for step in run.sharing),
    )
