"""A suite's files, and suites other than an exercise's own."""

import ast
from collections.abc import Iterable
from pathlib import Path

from msgspec import structs

from ..errors import UsageError
from ..files import files_under
from ..source.syntax import read_text, try_parse
from .model import Project, Suite, configured
from .settings import find_config


def test_files(suite: Suite) -> list[Path]:
    """The files that pytest collects."""
    return [
        file
        for path in map(Path, suite.paths)
        for file in files_under(path)
        if file == path or (file.suffix == ".py" and any(map(file.match, suite.patterns)))
    ]


def conftests_above(paths: Iterable[Path], root: Path) -> list[Path]:
    """The conftest.py files that pytest loads on its way from `root` down to `paths`."""
    folders = dict.fromkeys(folder for path in paths for folder in path.parents if folder.is_relative_to(root))
    return [folder / "conftest.py" for folder in folders if (folder / "conftest.py").is_file()]


def _top_of(tests: Path) -> Path:
    """The highest folder that conftests and packages tie the tests to."""
    top = tests if tests.is_dir() else tests.parent
    while top != top.parent and any((top.parent / name).is_file() for name in ("conftest.py", "__init__.py")):
        top = top.parent
    return top


def user_suite(project: Project, path: Path) -> Suite:
    """The tests at `path`, as `pytest PATH` would run them here, with the project's import paths and environment."""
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
    """The tests, with the helpers among them and the conftests above them."""
    paths = [Path(path) for path in suite.paths]
    files = [*(file for path in paths for file in files_under(path)), *conftests_above(paths, Path(suite.root))]
    return [tree for file in files if file.suffix == ".py" and (tree := try_parse(read_text(file)))]
