"""Reads an ordinary pytest project, which has no settings for mutagrade and need not be installed."""

import configparser
import os
import shlex
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from .. import timeouts
from ..errors import ExerciseError, UsageError
from ..files import files_under, is_tool_folder
from .code import Unit
from .layout import find_source, has_tests_of_its_own, import_folder, is_test_code, root_of
from .model import Exercise
from .project import Limits, Project, Suite
from .pytest_config import configured, find_config
from .settings import convert, read_python, read_toml
from .syntax import read_text

_LIMITS = {
    "cpu_seconds": timeouts.PROJECT_MUTANT_TEST,
    "reference_seconds": timeouts.PROJECT_TEST,
    "memory_mb": 2048,
    "disk_mb": 4096,
}
_MOST_FILES = 5000


class _Mutmut(Struct):
    """What is used of [tool.mutmut]."""

    source_paths: list[str] = []
    paths_to_mutate: list[str] = []
    only_mutate: list[str] = []
    do_not_mutate: list[str] = []
    do_not_mutate_patterns: list[str] = []
    disable_mutation_types: list[str] = []
    tests_dir: list[str] = []
    pytest_add_cli_args: list[str] = []
    pytest_add_cli_args_test_selection: list[str] = []

    def allows(self, path: str) -> bool:
        is_wanted = not self.only_mutate or any(fnmatch(path, pattern) for pattern in self.only_mutate)
        return is_wanted and not any(fnmatch(path, pattern) for pattern in self.do_not_mutate)


def _tool_table(root: Path, name: str) -> dict[str, Any]:
    path = root / "pyproject.toml"
    tools = convert(read_toml(path).get("tool", {}), dict[str, Any], path, "tool") if path.is_file() else {}
    return convert(tools.get(name, {}), dict[str, Any], path, f"tool.{name}")


def _mutmut_settings(root: Path) -> _Mutmut:
    table, path = _tool_table(root, "mutmut"), root / "pyproject.toml"
    if not table and (root / "setup.cfg").is_file():
        parser, path = configparser.ConfigParser(interpolation=None, strict=False), root / "setup.cfg"
        try:
            parser.read_string(read_text(path))
        except configparser.Error as error:
            raise ExerciseError(f"{path} cannot be read: {error.message}") from error
        table = dict(parser["mutmut"]) if parser.has_section("mutmut") else {}
    for key in ("paths_to_mutate", "tests_dir"):  # mutmut 2 had commas between these
        if isinstance(table.get(key), str):
            table = table | {key: table[key].replace(",", "\n")}
    lines = {key: str.split(value, "\n") for key, value in table.items() if isinstance(value, str)}
    lists = {key: [line.strip() for line in value if line.strip()] for key, value in lines.items()}
    return convert(table | lists, _Mutmut, path, "tool.mutmut")


def is_exercise_folder(folder: Path) -> bool:
    """An ordinary project's [tool.mutagrade] holds only limits."""
    return bool(_tool_table(folder, "mutagrade").keys() - {"limits"})


def _existing(path: Path, advice: str) -> Path:
    if not os.path.exists(path):  # noqa: PTH110 - false, not an error, for a name that no file can have
        raise UsageError(f"{path} does not exist. {advice}")
    if not path.is_dir() and path.suffix != ".py":
        raise UsageError(f"{path} is not a Python file. {advice}")
    return path.resolve()


def _suite(root: Path, tests: Path | None, mutmut: _Mutmut) -> Suite:
    here = Path.cwd().resolve()
    suite = Suite((), str(root), home=str(root))
    options = [*shlex.split(os.environ.get("PYTEST_ADDOPTS", "")), *mutmut.pytest_add_cli_args]
    if tests and "::" in tests.name:
        raise UsageError(f"{tests} names single tests. Give the file, and choose among them with -k in PYTEST_ADDOPTS.")
    if tests:
        tests = _existing(tests, "Give a test file or a folder of tests.")
        suite = Suite((str(tests),), str(root), home=str(here if here.is_relative_to(root) else root))
    else:
        options += [*mutmut.pytest_add_cli_args_test_selection, *mutmut.tests_dir]
    if (root / "mutants/mutmut-stats.json").is_file():  # mutmut's copy of the project
        options.append(f"--ignore={root / 'mutants'}")
    suite = configured(suite, find_config(tests or root))
    return structs.replace(suite, options=(*suite.options, *options))


def _source_files(sources: Sequence[Path], suite: Suite, root: Path, mutmut: _Mutmut) -> Iterator[Path]:
    for source in sources:
        tests = [path for path in suite.paths if not source.is_relative_to(path)]
        for file in files_under(source):
            if file.suffix != ".py" or not file.is_relative_to(root) or any(map(file.is_relative_to, tests)):
                continue
            if file != source and (is_test_code(file, source, suite.patterns) or is_tool_folder(file.parent)):
                continue
            if mutmut.allows(file.relative_to(root).as_posix()):
                yield file


def _units(files: Sequence[Path], root: Path) -> tuple[list[Unit], list[str]]:
    """Also says which files were left out, such as templates that are no Python."""
    units, notes = [], []
    for file in files:
        path = file.relative_to(root).as_posix()
        try:
            units.append(Unit(path.removeprefix("src/"), read_python(file), path, (), None))
        except ExerciseError as error:
            if len(files) == 1:
                raise
            notes.append(f"Left out {error}")
    return units, notes


def read_project(source: Path | None, tests: Path | None) -> Exercise:
    """What is not given is found as mutmut and pytest would find it."""
    given = _existing(source or Path(), "Give a Python file or a package.")
    root = root_of(given)
    mutmut = _mutmut_settings(root)
    here = given if given.is_dir() and has_tests_of_its_own(given) else Path.cwd().resolve()
    is_a_part = here != root and here.is_relative_to(root) and given.is_relative_to(here) and has_tests_of_its_own(here)
    suite = _suite(root, tests or (here if is_a_part else None), mutmut)
    sources = [given]
    if source is None and is_a_part:
        sources = find_source(here, suite.patterns)
    elif source is None or given == root:
        named = [root / path for path in mutmut.source_paths or mutmut.paths_to_mutate]
        sources = [_existing(path, "Mend mutmut's source_paths.") for path in named] or find_source(
            root, suite.patterns
        )
    files = list(dict.fromkeys(_source_files(sources, suite, root, mutmut)))
    name = ", ".join(Path(os.path.relpath(each, root)).as_posix() for each in sources)
    if not files:
        raise UsageError(f"{name} has no code to mutate, but for tests and what mutmut's settings leave out.")
    if len(files) > _MOST_FILES:
        raise UsageError(f"{name} has more than {_MOST_FILES:,} Python files. Mutate one package at a time.")
    units, notes = _units(files, root)
    folders = dict.fromkeys((*(import_folder(file, root) for file in files), root))
    limits = _tool_table(root, "mutagrade").get("limits", {})
    project = Project(
        root,
        tuple(units),
        structs.replace(suite, import_paths=tuple(map(str, folders))),
        limits=convert(
            _LIMITS | limits if isinstance(limits, dict) else limits,
            Limits,
            root / "pyproject.toml",
            "tool.mutagrade.limits",
        ),
        mutmut_options={key: getattr(mutmut, key) for key in ("disable_mutation_types", "do_not_mutate_patterns")},
        is_ordinary=True,
        notes=tuple(notes),
    )
    return Exercise(name, root.name, project)
