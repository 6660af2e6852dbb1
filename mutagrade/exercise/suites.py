"""Suites other than an exercise's own."""

from pathlib import Path

from msgspec import structs

from ..errors import UsageError
from .model import Exercise
from .project import Project, Suite


def conftests_above(path: Path, root: Path) -> list[Path]:
    """The conftest.py files that pytest loads on its way from `root` down to `path`."""
    candidates = (folder / "conftest.py" for folder in path.parents if folder.is_relative_to(root))
    return [conftest for conftest in candidates if conftest.is_file()]


def user_suite(project: Project, path: Path) -> Suite:
    """The tests at `path`, with the project's import paths, inputs and environment."""
    if not path.exists():
        raise UsageError(f"{path} does not exist. Give a test file or a folder of tests.")
    if path.is_file() and path.suffix != ".py":
        raise UsageError(f"{path} is not a Python file. Give a test file or a folder of tests.")
    path, own = path.resolve(), project.suite
    root = path if path.is_dir() else path.parent
    while root != root.parent and any((root.parent / name).is_file() for name in ("conftest.py", "__init__.py")):
        root = root.parent
    inputs = (*own.inputs, *map(str, conftests_above(path, root)))
    if path.is_relative_to(own.root):
        return structs.replace(own, paths=(str(path),), inputs=inputs)
    return Suite((str(path),), str(root), (*own.import_paths, str(root)), inputs, environment=own.environment)


def with_regressions(exercise: Exercise) -> Suite:
    suite = exercise.project.suite
    paths = (*suite.paths, *(regression.path for regression in exercise.assignment.regressions))
    return structs.replace(suite, paths=tuple(dict.fromkeys(paths)))
