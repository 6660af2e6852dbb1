"""The files of a suite: its tests, its conftests, and those that its code names.

A candidate may read those, and a change to them voids the cache. It may not read the rest of the folder, where an
author may keep answers, bundles and other students' work.
"""

import ast
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from msgspec import structs

from ..errors import UsageError
from ..files import files_under, is_tool_folder
from ..process.session import Session
from ..source.code import Source
from ..source.doctests import PROMPT, example_trees
from ..source.names import helpers_of, imported_names
from ..source.syntax import read_text, text_if_any, try_parse
from .model import Project, Suite, configured
from .settings import find_config

# Patterns are used in place of a parser, as this runs for every cached result too.
_IMPORTED = re.compile(r"^[ \t]*(?:>>> )?(?:from[ \t]+(\w+)|import[ \t]+([\w., \t]+))", re.MULTILINE)
_QUOTED = re.compile(r""""([^"\n]{1,300})"|'([^'\n]{1,300})'""")
# This strips comments, docstrings and the paths that pytest is told to ignore. Other long strings are kept.
_PROSE = re.compile(r'^[ \t]*(?:#.*|collect_ignore.*|"""[\s\S]*?""")|("""[\s\S]*?""")', re.MULTILINE)
_PLACEHOLDER = re.compile(r"\{[^{}/]*\}|%\d*[sd]")
_MAY_HOLD_SOLUTIONS = (".py", ".patch", ".ipynb", ".zip", ".whl", ".html")
_LISTS_FOLDERS = re.compile(r"\b(?:listdir|scandir|iterdir|walk)\(")
_SEARCHES_BELOW = re.compile(r"\b(?:rglob|walk)\(|\*/")
_MOST_FOLDERS_SEARCHED = 2000
_HARNESS = Path(__file__).resolve().parents[1]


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


def _is_data_pattern(part: str) -> bool:
    if "*" not in part:
        return False
    has_suffix = re.fullmatch(r"[\w*?.-]*\.\w+", part)  # Without a suffix, it could be any text.
    may_find_solutions = part.startswith("*") and part.endswith(_MAY_HOLD_SOLUTIONS)
    return bool(has_suffix) and not may_find_solutions


class FileNames:
    """The names that some code imports, and those that its strings could give a file."""

    def __init__(self) -> None:
        self._modules: set[str] = set()
        self._files: set[str] = set()
        self._words: set[str] = set()
        self._patterns: set[str] = set()
        self._deep_patterns: set[str] = set()
        self._code: list[str] = []

    def read(self, text: str) -> None:
        code = _PROSE.sub(r"\1", text)
        self._code.append(code)
        for package, modules in _IMPORTED.findall(code):
            self._modules.update(re.findall(r"(?:^|,)\s*(\w+)", package or modules))
        strings = "/".join({double or single for double, single in _QUOTED.findall(code)})
        parts = set(_PLACEHOLDER.sub("*", strings).replace("\\", "/").split("/"))
        # Code that lists a folder may pick files with `name.endswith(".txt")`.
        if ("dir(" in code or "walk(" in code) and _LISTS_FOLDERS.search(code):
            parts |= {f"*{part}" for part in parts if part.startswith(".")}
        patterns = set(filter(_is_data_pattern, parts))
        self._patterns |= patterns
        if patterns and _SEARCHES_BELOW.search(code):
            self._deep_patterns |= patterns
        self._files |= parts
        self._words.update(word for part in parts if ".py" in part for word in part.split())
        # A dotted name may be a module, for a plugin, a patch or `python -m`.
        dotted = (part for part in parts if "." in part and part.replace(".", "_").isidentifier())
        self._modules.update(part.partition(".")[0] for part in dotted)

    def imports(self, name: str) -> bool:
        # `pytest_plugins = ["fixtures"]` imports fixtures.py.
        stem = name.removesuffix(".py")
        return stem in self._modules or (stem != name and stem in self._files)

    def imports_from(self, folder: Path) -> bool:
        """Tells a namespace package from a folder that only shares its name with a library, a unit or a file."""
        name, inside = re.escape(folder.name), {each.stem for each in folder.glob("*")}
        uses = re.compile(rf"\b{name}\.(\w*)|\bfrom\s+{name}\s+import\s+(\([^)]*|.*)")
        found = [use for code in self._code for use in uses.findall(code)]
        has_computed_name = ("", "") in found
        return has_computed_name or any(inside.intersection(re.findall(r"\w+", "".join(use))) for use in found)

    def opens(self, name: str) -> bool:
        return name in self._files or any(fnmatchcase(name, pattern) for pattern in self._patterns)

    def runs(self, name: str) -> bool:
        return name in self._words or name in self._files

    def found_below(self, top: Path, private: Collection[Path]) -> Iterator[Path]:
        """Yields the files that a recursive search would find. A test that loops over them would pass without them."""
        if not self._deep_patterns:
            return
        for folder, folders, files in islice(os.walk(top), _MOST_FOLDERS_SEARCHED):
            below = [Path(folder, name) for name in sorted(folders)]
            folders[:] = [each.name for each in below if each not in private and not is_tool_folder(each)]
            for name in sorted(files):
                if any(fnmatchcase(name, pattern) for pattern in self._deep_patterns):
                    yield Path(folder, name)


class _Listing:
    def __init__(self, folders: Iterable[Path], private: Iterable[Path]) -> None:
        readable = [folder for folder in dict.fromkeys(folders) if folder.is_dir() and os.access(folder, os.R_OK)]
        self._entries = [(folder, entry.name) for folder in readable for entry in sorted(folder.iterdir())]
        self._excluded = {*private, _HARNESS}

    def matching(self, is_named: Callable[[str], bool]) -> list[Path]:
        named = (folder / name for folder, name in self._entries if is_named(name))
        return [entry for entry in named if entry not in self._excluded and not is_tool_folder(entry)]


def _is_imported(entry: Path, names: FileNames) -> bool:
    return not entry.is_dir() or os.access(entry / "__init__.py", os.F_OK) or names.imports_from(entry)


def _without_solutions(
    entries: Iterable[Path], names: FileNames, private: Collection[Path], unit_files: Collection[str]
) -> Iterator[Path]:
    """Of a folder that holds a solution, and so perhaps a class's work or grades, only the named entries count."""
    for entry in entries:
        if not any(file in private or file.name in unit_files for file in files_under(entry)):
            yield entry
        elif entry.is_dir():
            yield from _without_solutions(_Listing([entry], private).matching(names.opens), names, private, unit_files)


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
            entries = _Listing([(project.root / unit.reference_path).parent], project.private).matching(names.opens)
            beside[unit.module] = tuple(str(entry) for entry in entries if entry.suffix not in (".py", ".pyi"))
    return beside


def files_named_by(project: Project, suite: Suite, hidden: Iterable[Path]) -> NamedFiles:
    """Returns the files that the suite and the reference name. A search for data never enters a folder in `hidden`."""
    root, tests = Path(suite.root), [Path(path) for path in suite.paths]
    down_to_tests = [
        folder for path in tests for folder in (*reversed(path.parents), path) if folder.is_relative_to(root)
    ]
    folders = [suite.start, *down_to_tests, *map(Path, (*suite.import_paths, *suite.importable))]
    # A file that is named like the unit is somebody's solution, and imports never lead to it.
    unit_files = {PurePosixPath(unit.path).stem + suffix for unit in project.units for suffix in (".py", ".ipynb")}
    listing = _Listing(folders, [*project.private, *(folder / name for folder in folders for name in unit_files)])

    names = FileNames()
    for source in project.reference_sources:
        names.read(source.text)
    imported: list[Path] = []
    unread = [*tests, *conftests_above(tests, root)]
    while unread:
        for text in code_under(unread):
            names.read(text)
        unread = [entry for entry in listing.matching(names.imports) if entry not in imported]
        unread = [entry for entry in unread if _is_imported(entry, names)]
        imported += unread

    declared = [project.root / path for path in project.limits.readable]
    opened = [*declared, *_without_solutions(listing.matching(names.opens), names, project.private, unit_files)]
    found = names.found_below(folders[0], {*project.private, *hidden, _HARNESS})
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
