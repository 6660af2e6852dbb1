"""The work that a path on the command line stands for."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...exercise.model import Exercise
from .work import Work, work_at


@contextmanager
def open_given(exercise: Exercise, path: Path) -> Iterator[Work]:
    """A solution file, a learner's folder or a zip. Raises Unusable, here or while the work is read."""
    if path.suffix.lower() == ".zip" and path.is_file():
        from .handed_in import single_submission  # and with it zipfile, which is slow to import

        with single_submission(path).open(exercise) as work:
            yield work
    else:
        yield work_at(exercise, path)
