"""Finds which of a teacher's files the learners write, and under which names the tests know them."""

import ast
import sys
from collections.abc import Iterable
from importlib.machinery import PathFinder
from pathlib import Path
from typing import NamedTuple

from ..errors import ExerciseError, UsageError
from ..files import files_under
from ..project.file_names import FileNames
from ..project.layout import above_packages
from ..project.model import Suite
from ..project.settings import read_python
from ..project.suites import code_under, suite_trees, test_files, with_conftests
from ..solution.files.limits import Unusable
from ..solution.files.screening import Screen, source_text
from ..source.code import module_name
from ..source.names import bound_names, imported_names, names_used_from
from ..source.syntax import parse

_NEVER_SOLUTIONS = ("conftest.py", "setup.py")


class Reference(NamedTuple):
    file: Path
    text: str


References = dict[str, Reference]  # The keys are the paths at which learners write the files.


def read_reference(file: Path, flag: str = "--reference") -> Reference:
    if not file.is_file() or file.suffix not in (".py", ".ipynb"):
        raise UsageError(f"{flag} {file} is not a Python file, a notebook or a folder of Python files.")
    try:
        if file.suffix == ".py":
            return Reference(file.resolve(), read_python(file))
        text = source_text(file.name, file.read_bytes())
        return Reference(file.resolve(), Screen(is_users_own=True).admit(file.name, text))
    except ExerciseError as error:
        raise UsageError(str(error)) from error
    except Unusable as error:
        alternative = " Without --stub, a stub is made for you." if flag == "--stub" else ""
        raise UsageError(f"{flag}: {error}{alternative}") from error


def _is_installed(module: str) -> bool:
    top = module.partition(".")[0]
    libraries = [folder for folder in sys.path if folder.endswith("-packages")]
    return top in sys.stdlib_module_names or PathFinder.find_spec(top, libraries) is not None


def _names_in(suite: Suite, *others: Path) -> FileNames:
    names = FileNames()
    for text in code_under([*with_conftests(suite), *others]):
        names.read(text)
    return names


def name_in_its_package(file: Path) -> str:
    return module_name(file.relative_to(above_packages(file.parent)).with_suffix(".py").as_posix())


def _tested_module(reference: Reference, suite: Suite) -> str:
    """Returns the module from which the tests take most of the names that the reference defines."""
    defined, stem = bound_names(parse(reference.text).body).keys(), reference.file.stem
    used: dict[str, set[str]] = {}
    for tree in suite_trees(suite):
        for module, names in names_used_from(tree, for_certain=False).items():
            used.setdefault(module, set()).update(names & defined)
    ranks = {
        module: (bool(names), module.rpartition(".")[2] == stem, not _is_installed(module), len(names))
        for module, names in used.items()
        if names or module.rpartition(".")[2] == stem
    }
    best = [module for module, rank in ranks.items() if rank == max(ranks.values())]
    mentioned, inside = _names_in(suite), name_in_its_package(reference.file)
    if all(map(_is_installed, best)) and (mentioned.runs(reference.file.name) or mentioned.runs(stem)):
        return stem  # The tests run it, or load it by its name.
    if len(best) == 1:
        return inside if inside.startswith(f"{best[0]}.") else best[0]  # A package passes on its modules' names.
    found = f"It could be {' or '.join(best)}" if best else f"They import none of the names in {reference.file.name}"
    raise UsageError(f"it is unclear which module the tests are about. {found}. Give it with --module NAME.")


def _of_a_file(file: Path, suite: Suite, module: str | None) -> References:
    reference = read_reference(file)
    module = (module or _tested_module(reference, suite)).removesuffix(".py")
    if not all(map(str.isidentifier, module.split("."))):
        raise UsageError(f"--module {module} is not a module's name. Give it as the tests import it, such as leap.")
    is_package = file.name == "__init__.py"
    imports_relatively = any(
        isinstance(node, ast.ImportFrom) and node.level for node in ast.walk(parse(reference.text))
    )
    if imports_relatively and "." not in module and not is_package:
        inside = f"{reference.file.parent.name}.{file.stem}"
        raise UsageError(
            f"{file.name} imports from its own package, but the tests take it for the whole of {module}. "
            f"Have them import {inside}, and give --module {inside}."
        )
    return {module.replace(".", "/") + ("/__init__.py" if is_package else ".py"): reference}


def modules_under(entries: Iterable[Path], top: Path, left_out: Iterable[Path] = ()) -> References:
    folders = list(left_out)
    files = (file for entry in entries for file in files_under(entry) if not any(map(file.is_relative_to, folders)))
    return {
        file.relative_to(top).as_posix(): read_reference(file)
        for file in files
        if file.suffix == ".py" and file.name not in _NEVER_SOLUTIONS
        if all(map(str.isidentifier, file.relative_to(top).with_suffix("").parts))
    }


def _strangers_in(package: Path, suite: Suite) -> list[Path]:
    """Returns the folders in a package that are no packages, and that nothing imports. They may hold students' work."""
    names = _names_in(suite, package)
    folders = {folder for file in files_under(package) for folder in file.parents if package in folder.parents}
    return [
        folder
        for folder in folders
        if (folder.parent / "__init__.py").is_file() and not (folder / "__init__.py").is_file()
        if not (names.imports_below(folder.parent.name, folder.name) or names.imports_below(".", folder.name))
    ]


def _of_a_folder(folder: Path, suite: Suite) -> References:
    """The folder is a package, or else it holds the modules and packages that the tests name."""
    tests = [*test_files(suite), *(path for path in map(Path, suite.paths) if not folder.is_relative_to(path))]
    imported = {name.partition(".")[0] for tree in suite_trees(suite) for name in imported_names(tree)}
    holds_its_name = any((folder / f"{folder.name}{suffix}").exists() for suffix in ("", ".py"))
    if (folder / "__init__.py").is_file() or (folder.name in imported and not holds_its_name):
        return modules_under([folder], above_packages(folder.parent), [*tests, *_strangers_in(folder, suite)])
    mentioned = _names_in(suite)
    for top in (folder / "src", folder):
        entries = sorted(top.iterdir()) if top.is_dir() else []
        named = [
            each
            for each in entries
            if each.stem in imported or mentioned.imports(each.name) or mentioned.runs(each.name)
        ]
        if found := modules_under(
            named, top, [*tests, *(each for entry in named for each in _strangers_in(entry, suite))]
        ):
            return found
    return {}


def references_at(path: Path, suite: Suite, module: str | None) -> References:
    if not path.is_dir():
        return _of_a_file(path, suite, module)
    if module:
        raise UsageError("--module is for one file. A folder's modules keep the names that they have in it.")
    if not (found := _of_a_folder(path.resolve(), suite)):
        raise UsageError(f"--reference {path} holds no Python file that the tests use. Give the package's own folder.")
    return dict(sorted(found.items(), key=lambda pair: pair[1].file.name == "__init__.py"))
