"""`start`: write the stubs into a learner's folder."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..errors import UsageError
from ..exercise.model import Exercise
from ..exercise.upgrades import changes
from ..files import write_new
from ..grading.results import StartReport, Upgrade
from ..source.code import Unit


def _upgrades(units: Iterable[Unit]) -> Iterator[Upgrade]:
    for unit in units:
        if unit.predecessor:
            asked = changes(unit).values()
            added = tuple(each.wanted for each in asked if each.is_missing)
            changed = tuple(each.wanted for each in asked if not each.is_missing)
            yield Upgrade(unit.path, unit.predecessor.owner, added, changed)


def start(exercise: Exercise, path: Path) -> StartReport:
    is_file = path.suffix == ".py" and not path.is_dir()
    if is_file and len(exercise.project.units) > 1:
        raise UsageError(f"{exercise.id} has several files. Give a folder for them.")
    written, kept = [], []
    for unit in exercise.project.units:
        target = path if is_file else path / unit.path
        if os.path.lexists(target):
            kept.append(str(target))
        else:
            write_new(target, unit.stubs[0])
            written.append(str(target))
    units, owed = exercise.project.units, exercise.assignment.owed_tests
    folder = path.parent if is_file else path
    return StartReport(
        exercise.id,
        tuple(written),
        tuple(kept),
        upgrades=tuple(_upgrades(units)),
        contracts=tuple(str(exercise.project.root / unit.contract_path) for unit in units if unit.contract_path),
        needs=tuple(each.id for each in exercise.assignment.dependencies),
        learner_tests=str(folder / owed.path) if owed else None,
        threshold=exercise.assignment.threshold if owed else None,
    )
