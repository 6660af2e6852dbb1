"""What the suite changes outside its copy, and so what a mutant may change there."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from .transcript import OutsideChange, Transcript
from .worker.events import COLLECT, EXIT, FINISH
from .worker.guard import CREATES, REMOVES, REPLACES, WRITES
from .worker.paths import is_within, signature
from .worker.protocol import Allowed


class Observed(NamedTuple):
    """One run's changes. It has to be made as soon as that run ends."""

    changes: list[OutsideChange]
    named: set[str]  # on command lines
    sharing: set[str]

    @classmethod
    def of(cls, run: Transcript, tree: Path) -> "Observed":
        """A path on a command line counts as changed if it was ever found to differ from what it is now."""
        changes, sharing = list(run.changes), set(run.sharing)
        for path, found in run.named_paths.items():
            now = signature(path)
            if found != {now} and not is_within(path, [str(tree)]):
                is_same_file = all(each and now and each[0] == now[0] for each in found)
                changes.append(OutsideChange(path, WRITES if is_same_file else REPLACES, now if is_same_file else None))
                sharing |= run.steps_naming[path]
        return cls(changes, set(run.named_paths), sharing)


class Outside(NamedTuple):
    allowed: Allowed  # for the audit hook, which knows each path
    writable: list[str]  # for Landlock, which knows only files and folders that stay
    transient: list[str]  # the suite makes these and removes them again
    sharing: frozenset[str]  # the steps that two workers must not run at once

    def is_shared_by(self, tests: Iterable[str] | None) -> bool:
        """None stands for the whole suite."""
        if tests is None or not self.sharing.isdisjoint((COLLECT, FINISH, EXIT)):
            return bool(self.sharing)
        return bool(self.sharing) and not self.sharing.isdisjoint(tests)


def _comes_or_goes(change: OutsideChange) -> bool:
    return change.kind in (CREATES, REMOVES, REPLACES) or change.before is None


def _lasting_folder(path: str) -> str:
    return str(next(parent for parent in Path(path).parents if parent.is_dir()))


def outside_of(runs: Sequence[Observed], granted: Iterable[str]) -> Outside:
    """From one run, or from two if the first changed anything: the second shows which names vary and what recurs."""
    first, last = runs[0].changes, runs[-1].changes
    changes, granted = [*first, *last], list(granted)
    paths = {change.path for change in changes}
    trees = {change.path for change in changes if change.kind in (CREATES, REMOVES, REPLACES)}
    trees |= {path for run in runs for path in run.named & paths}  # a program may have changed anything below them
    new_names = {change.path for change in last} - {change.path for change in first}
    recurring = {change.path for change in last if _comes_or_goes(change)}
    writable = {_lasting_folder(path) for path in recurring}
    writable |= {path for path in paths - recurring if path in trees or not os.path.isdir(path)}  # noqa: PTH112
    # Landlock has to open a whole folder to let one entry of it come and go.
    exposed = {str(parent) for path in recurring for parent in Path(path).parents} - {
        each for run in runs for each in run.named
    }
    states = {change.path: change.before for change in reversed(changes)}
    return Outside(
        Allowed(
            files=frozenset(paths),
            trees=sorted({*trees, *granted}),
            open_folders=frozenset(map(_lasting_folder, new_names)),
            not_for_programs=frozenset(each for each in exposed if is_within(each, writable) and each not in paths),
        ),
        sorted({*writable, *granted}),
        sorted(path for path in recurring - new_names if states[path] is None and not os.path.lexists(path)),
        frozenset(step for run in runs for step in run.sharing),
    )
