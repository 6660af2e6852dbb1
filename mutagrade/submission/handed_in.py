"""All that one student handed in, perhaps in several attempts."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ..exercise.model import Exercise
from ..exercise.signatures import defines_any, public_names
from .entries import unpack, walk
from .items import Item
from .limits import MAX_ATTEMPTS, Unusable
from .locate import submitted_work
from .names import plain_stem
from .screening import Screen
from .work import Work


class Part(NamedTuple):
    item: Item
    own_name: str  # what the student called it
    attempt: int = 0  # a later one is higher


def _defines_owed_names(exercise: Exercise, work: Work) -> bool:
    return any(defines_any(work.text(unit) or "", public_names(unit)) for unit in exercise.project.units)


def _is_an_attempt(exercise: Exercise, work: Work) -> bool:
    """A later upload of only a helper or a report is none."""
    units = exercise.project.units
    paths = [(work.locate(unit), PurePosixPath(unit.path).stem.lower()) for unit in units]
    return any(path and plain_stem(path.name) == stem for path, stem in paths) or _defines_owed_names(exercise, work)


def _latest(exercise: Exercise, attempts: Sequence[Work]) -> Work:
    """`attempts` go back in time. The solution is that of the latest, and each other file the latest of its name."""
    chosen = next((work for work in attempts if _is_an_attempt(exercise, work)), attempts[0])

    def read(path: PurePosixPath) -> str | None:
        return next((text for work in attempts if (text := work.read(path)) is not None), None)

    return Work(chosen.locate, read, chosen.absence, [path for work in attempts for path in work.paths])


class Submission(NamedTuple):
    student: str  # distinct within the class
    parts: Sequence[Part]
    late: bool = False
    platform: str = ""
    id: str = ""  # the platform's
    names: tuple[str, ...] = ()  # all that the download calls the student, with any address

    def _work(self, exercise: Exercise, attempt: int, stack: ExitStack, screen: Screen) -> Work:
        entries = (
            entry._replace(path=PurePosixPath(part.own_name, *entry.path.parts[1:]))
            for part in self.parts
            if part.attempt == attempt
            for entry in part.item.entries()
        )
        return submitted_work(exercise, unpack(entries, stack), screen)

    @contextmanager
    def open(self, exercise: Exercise) -> Iterator[Work]:
        """Raises Unusable, here or while the work is read."""
        if not self.parts:
            raise Unusable("nothing was handed in")
        latest, *earlier = sorted({part.attempt for part in self.parts}, reverse=True)[:MAX_ATTEMPTS]
        with ExitStack() as stack, closing(Screen()) as screen:
            attempts = [self._work(exercise, latest, stack, screen)]
            for attempt in earlier:
                with suppress(Unusable):  # that may be why the student tried again
                    attempts.append(self._work(exercise, attempt, stack, screen))
            yield _latest(exercise, attempts) if earlier else attempts[0]


def holds_solution(exercise: Exercise, item: Item) -> bool:
    try:
        with Submission("", [Part(item, item.name)]).open(exercise) as work:
            return _defines_owed_names(exercise, work)
    except Exception:
        return True  # somebody's attempt, though not one that can be read


def single_submission(path: Path) -> Submission:
    """One upload, such as a zip given to `check`."""
    item = Item(path.name, path.is_dir(), partial(walk, path.resolve(), PurePosixPath(path.name)))
    return Submission(path.name, [Part(item, path.name)])
