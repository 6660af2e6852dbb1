"""Finds an exercise by id or path: among the bundled ones, or in a course."""

import os
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Literal

from msgspec import Struct, structs

from .. import bundled
from ..errors import ExerciseError, UsageError
from ..project.model import Project
from ..project.reading import is_exercise_folder, read_project
from ..source.code import edits_from, module_name
from .folder import read_folder, read_settings
from .model import Exercise, Knowledge
from .signatures import differences

StrPath = str | PathLike[str]


class Listing(Struct, frozen=True):
    id: str
    title: str
    state: Literal["ready", "unsupported", "broken"] = "ready"
    reason: str = ""
    units: tuple[str, ...] = ()
    deps: tuple[str, ...] = ()


def _bundled() -> Iterator[tuple[str, Path]]:
    """Yields the id and folder of each bundled exercise, reading its settings only when it is reached."""
    for root in (bundled.ROOT, *sorted(path.parent for path in bundled.ROOT.glob("exercises/*/pyproject.toml"))):
        yield read_settings(root)[0].id, root


@cache
def bundled_folders() -> dict[str, Path]:
    return dict(_bundled())


def bundled_units() -> dict[str, str]:
    """Returns the id of each bundled exercise by the module that its learners write."""
    return {module_name(read_settings(root)[0].unit): name for name, root in bundled_folders().items()}


def _unknown(name: str, known: list[str], advice: str) -> UsageError:
    close = [each for each in known if each.lower() == name.lower()] or get_close_matches(name, known, 1)
    guess = f"Did you mean {close[0]}? " if close else ""
    return UsageError(f"there is no exercise {name!r}. {guess}{advice}")


def _load_folder(name: str, base: Path, loading: tuple[Path, ...] = ()) -> Exercise:
    bundled_root = next((root for each, root in _bundled() if each == name), None)
    if bundled_root is None and not os.path.isdir(base / name):  # noqa: PTH112 - it never raises for an odd name
        if loading:
            raise ExerciseError(
                f"{base / 'pyproject.toml'}: tool.mutagrade.deps: {name!r} is neither a bundled id nor a folder"
            )
        known = bundled_folders()
        raise _unknown(name, list(known), f"Give one of {', '.join(known)}, or the path of an exercise folder.")
    root = bundled_root or (base / name).resolve()
    if root in loading:
        raise ExerciseError(f"{base / 'pyproject.toml'}: tool.mutagrade.deps: {name!r} leads back here. Remove one.")
    return read_folder(root, lambda needed: _load_folder(needed, root, (*loading, root)))


def dependencies_of(root: Path) -> list[Exercise]:
    """Returns the direct dependencies of the exercise at `root`, without reading the exercise itself."""
    return [_load_folder(name, root, (root,)) for name in read_settings(root)[0].deps]


class Catalog:
    """The bundled exercises and any folder, or the modules of one course."""

    def __init__(self, course: StrPath | None = None) -> None:
        self._course = None
        if course is not None:
            from .course import Course  # Importing it late keeps start-up quick.

            self._course = Course(Path(course))

    def load(self, name: StrPath) -> Exercise:
        # A path object is a path, even where a bundled exercise has the same name.
        name = name if isinstance(name, str) else str(Path(name).absolute())
        course = self._course
        if course is None or (name not in course.ids and (Path(name) / "pyproject.toml").is_file()):
            return _load_folder(name, Path.cwd())
        if name not in course.ids:
            raise _unknown(name, course.ids, f"`mutagrade list --course {course.root}` shows the course's modules.")
        if reason := course.module(name).why_unsupported():
            raise UsageError(f"{name} is unsupported: {reason}. Check it with ol.")
        return course.exercise(name)

    def load_source(self, name: StrPath | None, tests: Path | None) -> Exercise | Project:
        """Loads an exercise, or reads an ordinary project if `name` is a file or a folder that is no exercise."""
        if name is None:
            return self.load(Path()) if is_exercise_folder(Path()) else read_project(None, tests)
        if name in (self._course.ids if self._course else bundled_folders()):
            return self.load(name)
        is_a_path = os.path.exists(name) or str(name).endswith(".py")  # noqa: PTH110
        if is_a_path and not is_exercise_folder(Path(name)):
            return read_project(Path(name), tests)
        if not is_a_path and self._course is None:
            known = bundled_folders()
            advice = f"Give the path of a Python file, a package or an exercise, or one of {', '.join(known)}."
            raise _unknown(str(name), list(known), f"Nor is there a file or folder of that name. {advice}")
        return self.load(name)

    def entries(self) -> Iterator[tuple[Listing, Exercise | None]]:
        """Yields each listing with its exercise, or None if that is unusable. A broken one does not stop the rest."""
        for name in self._course.ids if self._course else bundled_folders():
            try:
                module = self._course.module(name) if self._course else None
                if module and (reason := module.why_unsupported()):
                    yield Listing(name, module.title, "unsupported", reason), None
                    continue
                exercise = self.load(name)
            except ExerciseError as error:
                yield Listing(name, "", "broken", str(error)), None
                continue
            units = tuple(unit.path for unit in exercise.project.units)
            yield (
                Listing(name, exercise.title, units=units, deps=tuple(d.id for d in exercise.assignment.dependencies)),
                exercise,
            )


def borrow(exercise: Exercise, lender: Exercise) -> Exercise:
    """Returns `exercise` with the probe, right solutions and mutants of `lender`, which has the same contract."""
    theirs = lender.project.units[0]
    mine = exercise.project.units[0]
    if len(exercise.project.units) != 1 or mine.module != theirs.module:
        owned = ", ".join(unit.path for unit in exercise.project.units)
        raise UsageError(f"--with {lender.id} is for the unit {theirs.path}, but {exercise.id} has {owned}.")
    unmet = differences(theirs.contract, mine.reference) | differences(mine.contract, theirs.reference)
    if unmet:
        raise UsageError(f"--with {lender.id} needs the same contract, but {', '.join(unmet)} differs.")
    borrowed = [
        structs.replace(
            mutant,
            id=f"{lender.id}/{mutant.id}",
            edits=edits_from(mutant.sources, [mine]),
            group=lender.id,
            designated=None,
            required=False,
            is_borrowed=True,
        )
        for mutant in lender.known.mutants
    ]
    known = Knowledge(
        mutants=(*exercise.known.mutants, *borrowed),
        solutions=(*exercise.known.solutions, *lender.known.solutions),
        probe=lender.known.probe,
        inputs=lender.known.inputs,
    )
    return structs.replace(exercise, known=known)
