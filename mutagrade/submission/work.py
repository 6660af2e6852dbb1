"""A learner's files, and the modules of an exercise among them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from pathlib import Path, PurePosixPath

from ..errors import UsageError
from ..exercise.imports import helpers_of, with_absolute_imports
from ..exercise.model import Exercise
from ..source.code import Source, Unit, unit_source
from .limits import MAX_NOTEBOOK_BYTES
from .limits import Unusable as Unusable
from .screening import Screen, source_text


class Work:
    """`locate` says where a unit's file is, or None; `read` gives a file's text, or None.

    `paths` lists the files of an upload. A `folder` on the user's own machine is never listed.
    """

    def __init__(
        self,
        locate: Callable[[Unit], PurePosixPath | None],
        read: Callable[[PurePosixPath], str | None],
        absence: str = "",
        paths: Sequence[PurePosixPath] = (),
        folder: Path | None = None,
    ) -> None:
        self.locate, self.read, self.absence, self.paths, self.folder = locate, read, absence, paths, folder

    def homes(self, importer: PurePosixPath) -> dict[str, PurePosixPath]:
        """For each name that could be imported, the folder that holds it. Those on the way to `importer` win."""
        homes: dict[str, PurePosixPath] = {}
        modules = [path for path in self.paths if path.suffix == ".py"]
        for path in sorted(modules, key=lambda each: (each.parent not in importer.parents, len(each.parts))):
            for each in (path.with_suffix(""), *path.parents[:-1]):
                homes.setdefault(each.name, each.parent)
        return homes | {folder.name: folder.parent for folder in reversed(importer.parents[:-1])}

    def text(self, unit: Unit) -> str | None:
        path = self.locate(unit)
        return None if path is None else self.read(path)

    def sources(self, unit: Unit, taken: Collection[str] = ()) -> list[Source]:
        """The unit, last, after the helpers that it imports; empty if it is absent."""
        path, text = self.locate(unit), self.text(unit)
        if path is None or text is None:
            return []
        source = with_absolute_imports(unit_source(unit.path, text))
        return [*helpers_of(source, path, self.read, taken, homes=self.homes(path)), source]


def _read_file(screen: Screen, path: PurePosixPath) -> str | None:
    try:
        if not Path(path).is_file():
            return None
        with Path(path).open("rb") as file:
            data = file.read(MAX_NOTEBOOK_BYTES + 1)
    except OSError as error:
        raise Unusable(f"cannot read {path}: {error.strerror}") from error
    return screen.admit(path.name, source_text(path.name, data))


def _in_folder(folder: Path, given: Mapping[str, Path], absence: str = "") -> Work:
    def locate(unit: Unit) -> PurePosixPath | None:
        in_package = unit.path.removeprefix("python/")
        places = [unit.path, in_package, f"src/{in_package}", PurePosixPath(unit.path).name]
        places += [place.removesuffix(".py") + ".ipynb" for place in places]
        paths = [given[unit.path]] if unit.path in given else [folder / place for place in places]
        return next((PurePosixPath(path.as_posix()) for path in paths if path.is_file()), None)

    return Work(locate, partial(_read_file, Screen(is_users_own=True)), absence, folder=folder)


def folder_work(folder: Path) -> Work:
    """Each unit is at its path in `folder`, under python/, src/ or neither, or directly in it."""
    return _in_folder(folder.absolute(), {})


def work_at(exercise: Exercise, path: Path) -> Work:
    """A learner's folder, or one solution file with the dependencies looked for around it."""
    if path.is_dir():
        return folder_work(path)
    named = [unit for unit in exercise.project.units if PurePosixPath(unit.path).stem == path.stem]
    if path.exists() and len(exercise.project.units) > 1 and len(named) != 1:
        owned = ", ".join(unit.path for unit in exercise.project.units)
        raise UsageError(f"{exercise.id} has several files ({owned}). Give the learner's folder.")
    unit = (named or exercise.project.units)[0]
    file = path.absolute()
    absence = "" if path.exists() else f"{path} does not exist"
    return _in_folder(_learner_folder(file, unit), {unit.path: file}, absence)


def _learner_folder(file: Path, unit: Unit) -> Path:
    """The folder that has `file` at the unit's path, or else the one that holds it."""
    packages = PurePosixPath(unit.path).parent.parts
    if packages and file.parent.parts[-len(packages) :] == packages:
        return file.parents[len(packages)]
    return file.parent
