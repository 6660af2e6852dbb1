"""The files of a suite: its tests, its conftests, and those that its code names.

A candidate may read those, and a change to them voids the cache. It may not read the rest of the folder, where an
author may keep answers, bundles and other students' work.
"""

import ast
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from msgspec import structs

from ..errors import UsageError
from ..files import files_under
from ..process.session import Session
from ..source.code import Source
from ..source.doctests import PROMPT, example_trees
from ..source.names import helpers_of, imported_names
from ..source.syntax import read_text, text_if_any, try_parse
from .file_names import FileNames, Picker
from .model import Project, Suite, configured
from .settings import find_config


def test_files(suite: Suite) -> list[Path]:
    return [
        file
        for path in map(Path, suite.paths)
        for file in files_under(path)
        if file == path or (file.suffix == ".py" and any(map(file.match, suite.patterns)))
    ]


def import_folders(suite: Suite) -> tuple[str, ...]:
    """A test may import a helper that lies beside it, as under plain pytest."""
    beside = (str(file.parent) for file in test_files(suite))
    return tuple(dict.fromkeys((*suite.importable, *suite.import_paths, *beside)))


def suites_copy_of(suite: Suite, helper: Source) -> Path | None:
    """Returns the file from which the suite would import a helper of the reference, if a solution lacked it."""
    return next(filter(Path.is_file, (Path(folder, helper.filename) for folder in import_folders(suite))), None)


def teachers_package_files(project: Project) -> list[Source]:
    """Returns the suite's copies of the modules beside a unit in its package that the reference or the tests import."""
    suite, units = project.suite, {unit.module for unit in project.units}
    packages = {module.partition(".")[0] for module in units}
    homes = {name: folder for folder in import_folders(suite) for name in packages if Path(folder, name).is_dir()}
    if not homes:
        return []
    imported = {name for tree in suite_trees(suite) for name in imported_names(tree)}
    imported |= {helper.module for helper in project.helpers}
    wanted = sorted(name for name in imported if name.partition(".")[0] in homes)
    importer = Source("tests", "".join(f"import {name}\n" for name in wanted))
    places = {name: PurePosixPath(Path(folder).as_posix()) for name, folder in homes.items()}
    path = next(iter(places.values())) / "tests.py"
    found = helpers_of(importer, path, text_if_any, units, is_reference=True, homes=places)
    own_tests = set(test_files(suite))
    modules = (each for each in found if each.module.partition(".")[0] in homes and not each.is_package)
    return [each for each in modules if suites_copy_of(suite, each) not in own_tests]


def conftests_above(paths: Iterable[Path], root: Path) -> list[Path]:
    """Returns the conftest.py files that pytest loads on its way from `root` down to `paths`."""
    folders = dict.fromkeys(folder for path in paths for folder in path.parents if folder.is_relative_to(root))
    return [folder / "conftest.py" for folder in folders if (folder / "conftest.py").is_file()]


def with_conftests(suite: Suite) -> list[Path]:
    """Returns the suite's paths, and the conftests that pytest loads on its way to them."""
    paths = [Path(path) for path in suite.paths]
    return [*paths, *conftests_above(paths, Path(suite.root))]


def _top_of(tests: Path) -> Path:
    """Returns the highest folder that conftests and packages tie the tests to."""
    top = tests if tests.is_dir() else tests.parent
    while top != top.parent and any((top.parent / name).is_file() for name in ("conftest.py", "__init__.py")):
        top = top.parent
    return top


def user_suite(project: Project, path: Path) -> Suite:
    """Returns the suite that `pytest PATH` would run here, with the project's import paths and environment."""
    if not path.exists():
        raise UsageError(f"{path} does not exist. Give a test file or a folder of tests.")
    if path.is_file() and path.suffix != ".py":
        raise UsageError(f"{path} is not a Python file. Give a test file or a folder of tests.")
    path, own = path.resolve(), project.suite
    if path.is_relative_to(own.root):
        suite = structs.replace(own, paths=(str(path),))
        config = find_config(path, Path(own.root))
        return suite if config is None or str(config.path) == own.config else configured(suite, config)

    top, config, here = _top_of(path), find_config(path), Path.cwd().resolve()
    root = config.path.parent if config and top.is_relative_to(config.path.parent) else top
    suite = Suite(
        paths=(str(path),),
        root=str(root),
        import_paths=(*own.import_paths, str(top)),
        inputs=(*own.inputs, str(top)),
        environment=own.environment,
        home=str(here if path.is_relative_to(here) and here not in (Path.home(), here.parent) else root),
    )
    return configured(suite, config)


def suite_trees(suite: Suite) -> list[ast.Module]:
    """Parses the tests, the helpers among them, the conftests above them, and the doctests in any of these."""
    files = [file for path in with_conftests(suite) for file in files_under(path)]
    texts = [read_text(file) for file in files if file.suffix == ".py"]
    parsed = [(tree, text) for text in texts if (tree := try_parse(text))]
    examples = [each for tree, text in parsed if PROMPT in text for each in example_trees(tree)]
    return [*(tree for tree, _ in parsed), *examples]


class NamedFiles(NamedTuple):
    imported: tuple[Path, ...]
    opened: tuple[Path, ...]  # Strings name these. If two share a name, the one in the working folder is first.
    found: tuple[Path, ...]  # Code that searches folders finds these further down.
    beside_units: dict[str, tuple[str, ...]]  # This maps a module to the data files that it names beside itself.
    is_named: Callable[[str], bool]  # It says whether the code's strings could give a file this name.
    is_run: Callable[[str], bool]  # This holds too if the name is one word of a string, as in a shell's command.

    @property
    def paths(self) -> list[Path]:
        beside = (Path(file) for files in self.beside_units.values() for file in files)
        return [*self.imported, *self.opened, *self.found, *beside]


def code_under(paths: Iterable[Path]) -> Iterator[str]:
    for file in (file for path in paths for file in files_under(path)):
        if file.suffix == ".py" and os.access(file, os.R_OK):
            yield file.read_text(encoding="utf-8", errors="replace")


def beside_units(project: Project) -> dict[str, tuple[str, ...]]:
    beside = {}
    for unit in project.units:
        if "__file__" in unit.reference:
            names = FileNames()
            names.read(unit.reference)
            entries = Picker(names, project.private).entries((project.root / unit.reference_path).parent, names.opens)
            beside[unit.module] = tuple(str(entry) for entry in entries if entry.suffix not in (".py", ".pyi"))
    return beside


def files_named_by(project: Project, suite: Suite, hidden: Iterable[Path]) -> NamedFiles:
    """Returns the files that the suite and the reference name. A search for data never enters a folder in `hidden`."""
    root, tests = Path(suite.root), [Path(path) for path in suite.paths]
    down_to_tests = [
        folder for path in tests for folder in (*reversed(path.parents), path) if folder.is_relative_to(root)
    ]
    folders = list(dict.fromkeys([suite.start, *down_to_tests, *map(Path, (*suite.import_paths, *suite.importable))]))
    unit_files = {PurePosixPath(unit.path).stem + suffix for unit in project.units for suffix in (".py", ".ipynb")}
    names = FileNames()
    picker = Picker(names, project.private, unit_files)
    for source in project.reference_sources:
        names.read(source.text)
    imported: dict[Path, None] = {}
    unread = [*tests, *conftests_above(tests, root)]
    while unread:
        for text in code_under(unread):
            names.read(text)
        unread = [entry for folder in folders for entry in picker.imported(folder) if entry not in imported]
        imported |= dict.fromkeys(unread)

    declared = [project.root / path for path in project.limits.readable]
    opened = [*declared, *(entry for folder in folders for entry in picker.opened(folder))]
    found = names.found_below(folders[0], {*project.private, *hidden})
    return NamedFiles(tuple(imported), tuple(opened), tuple(found), beside_units(project), names.opens, names.runs)


def named_files(session: Session, project: Project, suite: Suite) -> NamedFiles:
    key = ("named files", project.root, project.units, suite.paths)
    return session.once(key, lambda: files_named_by(project, suite, session.hidden))


def places_of_units(project: Project, suite: Suite, named: NamedFiles) -> dict[str, str]:
    """Maps each path at which the tests may expect the file of a unit to its module. None of these files exists.

    Where the teacher wrote the tests, the solution lay beside them or above them, as a script or as a notebook.
    """
    folders = {
        folder
        for file in test_files(suite)
        for folder in file.parents
        if folder.is_relative_to(suite.root) or folder.is_relative_to(suite.start)
    }
    places: dict[str, str] = {}
    for unit in project.units:
        for path in map(PurePosixPath(unit.path).with_suffix, (".py", ".ipynb")):
            if named.is_run(path.name) or (unit.is_program and path.suffix == ".py"):
                places |= {str(folder / path): unit.module for folder in (Path(), *folders)}
    return {
        place: module for place, module in places.items() if not (Path(place).is_absolute() and Path(place).exists())
    }
