"""A learner's files, and how the exercise's modules and the learner's own tests are found among them."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path, PurePosixPath

from msgspec import structs

from ...errors import UsageError
from ...exercise.model import Exercise
from ...source.cells import is_notebook
from ...source.code import Source, Unit, module_name, places_in_a_folder, unit_source
from ...source.names import helpers_of, with_absolute_imports
from .limits import MAX_NOTEBOOK_BYTES, MAX_TEST_FILES, Unusable
from .names import is_test_file, plain_stem
from .screening import Screen, source_text

_ALIAS = "import importlib, sys\nsys.modules[__name__] = importlib.import_module({module!r})\n"


class Work:
    """A learner's files. `locate` gives a unit's path and `read` a file's text, or None if there is no such file.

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
        """Maps each importable name to the folder that holds it. Folders on the way to `importer` win."""
        homes: dict[str, PurePosixPath] = {}
        modules = [path for path in self.paths if path.suffix == ".py"]
        for path in sorted(modules, key=lambda each: (each.parent not in importer.parents, len(each.parts))):
            for each in (path.with_suffix(""), *path.parents[:-1]):
                homes.setdefault(each.name, each.parent)
        return homes | {folder.name: folder.parent for folder in reversed(importer.parents[:-1])}

    def text(self, unit: Unit) -> str | None:
        path = self.locate(unit)
        return None if path is None else self.read(path)

    def beside(self, unit: Unit, module: Source) -> str | None:
        """Returns the learner's own text of another module of the unit's package, if there is one."""
        path, depth = self.locate(unit), unit_source(unit.path, "").filename.count("/")
        return self.read(path.parents[depth] / module.filename) if path and depth < len(path.parents) else None

    def sources(self, unit: Unit, taken: Collection[str] = ()) -> list[Source]:
        """Returns the helpers that the unit imports and then the unit itself, or nothing if it is absent."""
        path, text = self.locate(unit), self.text(unit)
        if path is None or text is None:
            return []
        source = with_absolute_imports(unit_source(unit.path, text))
        read = self._read_either if is_notebook(text) else self.read
        return [*helpers_of(source, path, read, taken, homes=self.homes(path)), source]

    def _read_either(self, path: PurePosixPath) -> str | None:
        """A notebook may `%run` another."""
        text = self.read(path)
        return self.read(path.with_suffix(".ipynb")) if text is None else text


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
        places = places_in_a_folder(unit.path)
        places += [] if unit.is_optional else [PurePosixPath(unit.path).name]
        places += [place.removesuffix(".py") + ".ipynb" for place in places]
        paths = [given[unit.path]] if unit.path in given else [folder / place for place in places]
        return next((PurePosixPath(path.as_posix()) for path in paths if path.is_file()), None)

    return Work(locate, partial(_read_file, Screen(is_users_own=True)), absence, folder=folder)


def folder_work(folder: Path) -> Work:
    return _in_folder(folder.absolute(), {})


def work_at(exercise: Exercise, path: Path) -> Work:
    """Opens a learner's folder, or one solution file whose dependencies are looked for around it."""
    if path.is_dir():
        return folder_work(path)
    named = [unit for unit in exercise.project.units if PurePosixPath(unit.path).stem == path.stem]
    owed = [unit for unit in exercise.project.units if not unit.is_optional]
    if path.exists() and len(owed) > 1 and len(named) != 1:
        owned = ", ".join(unit.path for unit in exercise.project.units)
        raise UsageError(f"{exercise.id} has several files ({owned}). Give the learner's folder.")
    unit = (named or owed or exercise.project.units)[0]
    file = path.absolute()
    absence = "" if path.exists() else f"{path} does not exist"
    return _in_folder(_learner_folder(file, unit), {unit.path: file}, absence)


def _learner_folder(file: Path, unit: Unit) -> Path:
    packages = PurePosixPath(unit.path).parent.parts
    if packages and file.parent.parts[-len(packages) :] == packages:
        return file.parents[len(packages)]
    return file.parent


def _places_to_look(exercise: Exercise, work: Work) -> list[PurePosixPath]:
    """Returns the paths that may hold the owed tests. A whole repository has the tests of other modules too."""
    owed, unit = exercise.assignment.owed_tests, exercise.project.units[0]
    if owed is None:
        return list(work.paths)
    in_place = [path for path in work.paths if any(each.match(owed.path) for each in (path, *path.parents[:-1]))]
    is_repository = any(path.match(unit.path) for path in work.paths)
    return in_place if in_place or is_repository else list(work.paths)


def _test_modules(paths: Iterable[PurePosixPath], solutions: set[PurePosixPath]) -> dict[str, PurePosixPath]:
    """Returns the test files by module name. Of two uploads of a file the first counts, which is the latest."""
    modules: dict[str, PurePosixPath] = {}
    seen = set()
    for path in paths:
        stem = plain_stem(path.name)
        if stem and is_test_file(stem) and path not in solutions and (path.parent, stem) not in seen:
            seen.add((path.parent, stem))
            name = "test_" + re.sub(r"\W", "_", stem.removeprefix("test_"), flags=re.ASCII)[:100]
            modules[f"{name}_{len(modules)}" if name in modules else name] = path
    if len(modules) > MAX_TEST_FILES:
        raise Unusable(f"the submission holds more than the limit of {MAX_TEST_FILES} test files. Merge some.")
    return modules


def own_tests(exercise: Exercise, work: Work) -> tuple[Source, ...]:
    """Returns the student's tests and their helpers. Any import of the student's solution gets the code under test."""
    units = [unit for each in (*exercise.assignment.dependencies, exercise) for unit in each.project.units]
    located = {
        path: unit for unit in units if (path := work.locate(unit)) and not is_test_file(plain_stem(path.name) or "")
    }
    aliases = {work.read(path): _ALIAS.format(module=unit.module) for path, unit in located.items()}
    taken = {name for unit in units for name in (unit.module, *unit.aliases)}
    taken |= set(map(module_name, exercise.project.neighbours))

    def read(path: PurePosixPath) -> str | None:
        text = work.read(path)
        return aliases.get(text, text) if text else text

    tests = _test_modules(_places_to_look(exercise, work), set(located))
    conftests = [folder / "conftest.py" for path in tests.values() for folder in path.parents]
    conftest = next((path for path in conftests if read(path) is not None), None)
    found: dict[str, Source] = {}
    for name, path in (tests | ({"conftest": conftest} if conftest else {})).items():
        source = found[name] = with_absolute_imports(Source(name, read(path) or "", is_helper=name == "conftest"))
        for helper in helpers_of(source, path, read, {*taken, *tests}, homes=work.homes(path)):
            found.setdefault(helper.module, structs.replace(helper, is_helper=True))
    return tuple(found.values())
