"""The tests that a student hands in, as modules for one flat folder."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from msgspec import structs

from ..exercise.imports import helpers_of, with_absolute_imports
from ..exercise.model import Exercise
from ..source.code import Source, module_name
from .limits import MAX_TEST_FILES, Unusable
from .names import is_test_file, plain_stem
from .work import Work

_ALIAS = "import importlib, sys\nsys.modules[__name__] = importlib.import_module({module!r})\n"


def _places_to_look(exercise: Exercise, work: Work) -> list[PurePosixPath]:
    """A whole repository holds the tests of other modules too. Loose files have no such place."""
    owed, unit = exercise.assignment.owed_tests, exercise.project.units[0]
    if owed is None:
        return list(work.paths)
    in_place = [path for path in work.paths if any(each.match(owed.path) for each in (path, *path.parents[:-1]))]
    is_repository = any(path.match(unit.path) for path in work.paths)
    return in_place if in_place or is_repository else list(work.paths)


def _test_modules(paths: Iterable[PurePosixPath], solutions: set[PurePosixPath]) -> dict[str, PurePosixPath]:
    """By the module's name. Of two files with one name, the first counts, which is the latest."""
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
    """By whatever name they import the student's solution, they get the code under test. Only tests are no helpers."""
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
