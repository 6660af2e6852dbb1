"""Lays a solution and its tests out as an exercise. Their text is never edited."""

import ast
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ..errors import UsageError
from ..files import files_under
from ..project.layout import above_packages
from ..project.model import Project, Suite
from ..project.settings import find_config, read_python
from ..project.suites import (
    NamedFiles,
    beside_units,
    conftests_above,
    files_named_by,
    suite_trees,
    test_files,
    user_suite,
)
from ..source.code import Unit, places_in_a_folder, unit_source
from ..source.names import helpers_of
from ..source.syntax import text_if_any
from .references import Reference, References, read_reference, references_at

_OWN_ENTRIES = {"impl", "mutants", "strategies", "pyproject.toml", "README.md", ".gitignore"}
_STUBS = "impl/_stub"
_MOST_FILES, _MOST_MB = 5000, 500


class Adopted(NamedTuple):
    files: dict[str, Path | str]  # The keys are paths within the exercise. A notebook comes as its text.
    references: References
    tests: str
    stub: str | None
    pytest_settings: dict[str, object]


def _content(reference: Reference) -> Path | str:
    return reference.file if reference.file.suffix == ".py" else reference.text


def _reference_files(path: str, reference: Reference, taken: Collection[str]) -> Iterator[tuple[str, Path | str]]:
    source, file = unit_source(path, reference.text), reference.file
    place = PurePosixPath(file.with_suffix(".py").as_posix())
    yield f"impl/{path}", _content(reference)
    for helper, found in helpers_of(source, place, text_if_any, taken, is_reference=True).items():
        yield f"impl/{helper.filename}", Path(found)
    if file.with_suffix(".pyi").is_file():
        yield f"impl/{path}i", file.with_suffix(".pyi")


def _data_files(references: References, project: Project) -> Iterator[tuple[str, Path]]:
    """Yields what each reference reads from beside itself."""
    for unit in project.units:
        beside = references[unit.path].file.parent
        for entry in beside_units(project).get(unit.module, ()):
            for file in files_under(Path(entry)):
                yield Path("impl", unit.path).parent.joinpath(file.relative_to(beside)).as_posix(), file


def _stub_files(stub: Path | None, references: References) -> tuple[str | None, dict[str, Path | str]]:
    """Returns the `stub` setting, and the files that it stands for."""
    if stub is None:
        return None, {}
    if not stub.is_dir():
        if len(references) > 1:
            raise UsageError(f"--stub {stub} is not a folder. Give the folder that learners start from.")
        place = f"impl/{PurePosixPath(next(iter(references))).stem}.stub.py"
        is_notebook = stub.suffix == ".ipynb" or not stub.is_file()
        return place, {place: read_reference(stub, "--stub").text if is_notebook else stub}
    places = ((path, each) for path in references for each in places_in_a_folder(path))
    files = {f"{_STUBS}/{path}": stub / each for path, each in reversed(list(places)) if (stub / each).is_file()}
    if not files:
        raise UsageError(f"--stub {stub} has no {next(iter(references))}. Give the folder that learners start from.")
    return _STUBS, dict(files)


def _top_folder(suite: Suite, named: NamedFiles) -> Path:
    """Returns the working folder if the tests' paths start there, and else their own root."""
    root, home = Path(suite.root), suite.start
    imports = (node for tree in suite_trees(suite) for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
    if any(each.level > 1 for each in imports):  # The outer package must then keep its own folder.
        root = above_packages(root)
    if home not in root.parents:
        return root
    reaches_out = any(not path.is_relative_to(root) for path in (*named.imported, *named.opened))
    return home if reaches_out or named.is_named(root.relative_to(home).parts[0]) else root


def _suite_files(project: Project, named: NamedFiles, top: Path, left_out: Collection[Path]) -> list[Path]:
    suite = project.suite
    paths = [Path(path) for path in suite.paths]
    conftests = [
        *conftests_above(paths, top),
        *(file for path in paths for file in files_under(path) if file.name == "conftest.py"),
    ]
    used = [
        file for path in (*named.imported, *named.opened, *named.found) for file in files_under(path, named.is_named)
    ]
    # A test folder that holds the reference may hold anything else too, such as students' work.
    reference = project.root / project.units[0].reference_path
    whole = [file for path in paths if not reference.is_relative_to(path) for file in files_under(path, named.is_named)]
    files = dict.fromkeys([*test_files(suite), *conftests, *used, *whole])
    markers = [folder / "__init__.py" for file in files for folder in file.parents if folder != top]
    files |= dict.fromkeys(marker for marker in markers if marker.is_file())
    solutions = tuple(f"/{unit.path.removesuffix('.py')}{end}" for unit in project.units for end in (".py", ".ipynb"))
    kept = [file for file in files if file.is_relative_to(top) and file not in left_out]
    return [file for file in kept if not file.as_posix().endswith(solutions)]


def _refuse_too_much(files: Iterable[Path], tests: Path) -> None:
    sizes = [file.stat().st_size for file in files]
    if len(sizes) > _MOST_FILES or sum(sizes) > _MOST_MB << 20:
        raise UsageError(
            f"{tests} and what it names come to more than {_MOST_FILES:,} files or {_MOST_MB} MB. "
            "Put the tests in a folder of their own."
        )


def adopt(reference: Path, tests: Path, module: str | None, stub: Path | None) -> Adopted:
    if not reference.is_dir():
        read_reference(reference)
    # An empty project has no settings of its own, so this is the suite as plain pytest would see it.
    suite = user_suite(Project(reference, (), Suite((), str(reference.resolve() / "none"))), tests)
    if not test_files(suite):
        raise UsageError(f"{tests} has no file named {' or '.join(suite.patterns)}. Give the test file itself.")
    for file in test_files(suite):
        read_python(file)
    references, tests = references_at(reference, suite, module), tests.resolve()
    stub_place, files = _stub_files(stub, references)
    originals = [each.file for each in references.values()]
    units = tuple(Unit(path, each.text, str(each.file), (), None) for path, each in references.items())
    project = Project(originals[0].parent, units, suite, private=tuple(originals))
    named = files_named_by(project, suite, ())
    for path, each in references.items():
        files.update(_reference_files(path, each, [unit.module for unit in units]))
    files.update(_data_files(references, project))

    top = _top_folder(suite, named)
    taken = _suite_files(project, named, top, [*originals, *([stub.resolve()] if stub else [])])
    _refuse_too_much(taken, tests)
    folder = tests.parent if tests.is_file() else tests
    # Relative paths in the tests stay true if their folders keep their places.
    must_move = top == folder or any(file.relative_to(top).parts[0] in _OWN_ENTRIES for file in taken)

    def place(path: Path) -> str:
        return Path("tests" if must_move else "", path.relative_to(top)).as_posix()

    files |= {place(file): file for file in taken}
    # The whole folder is graded so that later tests count too, unless pytest would not find this file in it.
    graded = place(folder if any(map(tests.match, suite.patterns)) else tests)
    importable = [place(Path(path)) for path in suite.importable if Path(path).is_relative_to(top)]
    config = find_config(tests)
    settings = (config.values if config else {}) | {"testpaths": [graded], "pythonpath": sorted({".", *importable})}
    return Adopted(files, references, graded, stub_place, settings)
