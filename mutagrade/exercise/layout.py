"""Where an ordinary project has its root and its source."""

import re
from pathlib import Path

from ..errors import UsageError
from ..files import files_under, is_tool_folder
from .settings import read_toml

_SIGNS_OF_A_ROOT = ("pyproject.toml", "setup.cfg", "setup.py", "pytest.ini", "pytest.toml", "tox.ini", ".git")
_SOURCE_FOLDERS = ("src", "lib")
_TEST_FOLDERS = ("tests", "test")
_NOT_SOURCE = (*_TEST_FOLDERS, "docs", "doc", "examples", "benchmarks", "scripts", "build", "dist", "mutants")
_TOOL_FILES = ("conftest.py", "setup.py", "noxfile.py")


def _is_package(folder: Path) -> bool:
    return (folder / "__init__.py").is_file()


def _above_packages(folder: Path) -> Path:
    while _is_package(folder) and folder != folder.parent:
        folder = folder.parent
    return folder


def root_of(source: Path) -> Path:
    """A home folder is no project, whatever it holds."""
    start = source if source.is_dir() else source.parent
    for folder in (start, *start.parents):
        if folder != Path.home() and any((folder / sign).exists() for sign in _SIGNS_OF_A_ROOT):
            return folder
    here, top = Path.cwd().resolve(), _above_packages(start)
    if top.is_relative_to(here) and here not in (Path.home(), here.parent):
        return here
    return top.parent if top.name in _SOURCE_FOLDERS else top


def has_tests_of_its_own(folder: Path) -> bool:
    """Such as one tool among the many of a repository."""
    if _is_package(folder) or folder.name in (*_SOURCE_FOLDERS, *_TEST_FOLDERS):
        return False
    return any((folder / name).is_dir() for name in _TEST_FOLDERS) or any(folder.glob("test_*.py"))


def import_folder(file: Path, root: Path) -> Path:
    """The folder that must be on sys.path for `file` to be imported."""
    top = root / file.relative_to(root).parts[0]
    return top if top.name in _SOURCE_FOLDERS and not _is_package(top) else _above_packages(file.parent)


def is_test_code(file: Path, source: Path, patterns: tuple[str, ...]) -> bool:
    """For a file that was found in the folder `source`."""
    if file.name in _TOOL_FILES or set(file.relative_to(source).parts[:-1]) & set(_TEST_FOLDERS):
        return True
    return any(file.match(pattern) for pattern in patterns if pattern != "*.py")


def _names_of(root: Path) -> list[str]:
    """What its package may be called. An unpacked download has its version in the folder's name."""
    settings = read_toml(root / "pyproject.toml") if (root / "pyproject.toml").is_file() else {}
    table = settings.get("project")
    names = [str(table.get("name", "")) if isinstance(table, dict) else "", re.sub(r"-\d.*", "", root.name)]
    return [re.sub(r"[-. ]", "_", name).lower() for name in names if name]


def find_source(root: Path, patterns: tuple[str, ...]) -> list[Path]:
    def has_code(path: Path) -> bool:
        return any(file.suffix == ".py" for file in files_under(path))

    for name in (*_SOURCE_FOLDERS, *_names_of(root)):
        for path in (root / name, root / f"{name}.py"):
            if name not in _NOT_SOURCE and has_code(path):
                return [path]
    entries = [each for each in sorted(root.iterdir()) if each.name not in _NOT_SOURCE and each.name[0] != "."]
    found = [each for each in entries if _is_package(each) and not is_tool_folder(each)]
    found += [each for each in entries if each.suffix == ".py" and not is_test_code(each, root, patterns)]
    if not found:
        raise UsageError(f"{root} has no package or module to mutate. Name one: mutagrade mutate SOURCE TESTS")
    return found
