"""`start`: write the stubs into a learner's folder."""

import os
from pathlib import Path

from ..errors import UsageError
from ..exercise.model import Exercise
from ..files import write_new
from ..grading.results import StartReport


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
    return StartReport(exercise.id, tuple(written), tuple(kept))
