"""Lays a solution and its tests out as an exercise. Their text is never edited."""

import ast
import sys
from collections.abc import Collection, Iterable, Iterator
from importlib.machinery import PathFinder
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ..errors import ExerciseError, UsageError
from ..files import files_under
from ..project.model import Project, Suite
from ..project.settings import find_config, read_python
from ..project.suites import NamedFiles, conftests_above, files_named_by, suite_trees, test_files, user_suite
from ..source.code import Unit, unit_source
from ..source.names import bound_names, helpers_of, names_used_from
from ..source.syntax import parse, read_text

_OWN_ENTRIES = {"impl", "mutants", "strategies", "pyproject.toml", "README.md", ".gitignore"}
_MOST_FILES, _MOST_MB = 5000, 500


class Adopted(NamedTuple):
    files: dict[str, Path]  # The keys are paths within the exercise.
    module: str
    reference: str
    tests: str
    stub: str | None
    pytest_settings: dict[str, object]


def _is_installed(module: str) -> bool:
    top = module.partition(".")[0]
    libraries = [folder for folder in sys.path if folder.endswith("-packages")]
    return top in sys.stdlib_module_names or PathFinder.find_spec(top, libraries) is not None


def _tested_module(reference: Path, suite: Suite) -> str:
    """Returns the module from which the tests take most of the names that the reference defines."""
    defined = bound_names(parse(read_text(reference)).body).keys()
    used: dict[str, set[str]] = {}
    for tree in suite_trees(suite):
        for module, names in names_used_from(tree, for_certain=False).items():
            used.setdefault(module, set()).update(names & defined)
    ranks = {
        module: (bool(names), module.rpartition(".")[2] == reference.stem, not _is_installed(module), len(names))
        for module, names in used.items()
        if names or module.rpartition(".")[2] == reference.stem
    }
    best = [module for module, rank in ranks.items() if rank == max(ranks.values())]
    if len(best) == 1:
        return best[0]
    found = f"It could be {' or '.join(best)}" if best else f"They import none of the names in {reference.name}"
    raise UsageError(f"it is unclear which module the tests are about. {found}. Give it with --module NAME.")


def _reference_files(reference: Path, unit: Unit) -> Iterator[tuple[str, Path]]:
    found = [reference]

    def read(path: PurePosixPath) -> str | None:
        if not Path(path).is_file():
            return None
        found.append(Path(path))
        return read_text(Path(path))

    source = unit_source(unit.path, unit.reference)
    helpers = helpers_of(source, PurePosixPath(reference.as_posix()), read, is_reference=True)
    yield f"impl/{unit.path}", reference
    yield from ((f"impl/{helper.filename}", file) for helper, file in zip(helpers, found[1:], strict=True))
    if reference.with_suffix(".pyi").is_file():
        yield f"impl/{unit.path}i", reference.with_suffix(".pyi")


def _top_folder(suite: Suite, named: NamedFiles) -> Path:
    root, home = Path(suite.root), suite.start
    reaches_out = any(not path.is_relative_to(root) for path in (*named.imported, *named.opened))
    return home if reaches_out and root.is_relative_to(home) else root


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
    unit_file = project.units[0].path
    kept = [file for file in files if file.is_relative_to(top) and file not in left_out]
    return [file for file in kept if not file.as_posix().endswith(f"/{unit_file}")]


def _refuse_too_much(files: Iterable[Path], tests: Path) -> None:
    sizes = [file.stat().st_size for file in files]
    if len(sizes) > _MOST_FILES or sum(sizes) > _MOST_MB << 20:
        raise UsageError(
            f"{tests} and what it names come to more than {_MOST_FILES:,} files or {_MOST_MB} MB. "
            "Put the tests in a folder of their own."
        )


def _read_reference(reference: Path) -> str:
    if not reference.is_file() or reference.suffix != ".py":
        raise UsageError(f"--reference {reference} is not a Python file. Give the file with your solution.")
    try:
        return read_python(reference)
    except ExerciseError as error:
        raise UsageError(str(error)) from error


def adopt(reference: Path, tests: Path, module: str | None, stub: Path | None) -> Adopted:
    text, reference = _read_reference(reference), reference.resolve()
    if stub and not stub.is_file():
        raise UsageError(f"--stub {stub} is not a file. Give the file that learners start from.")
    # An empty project has no settings of its own, so this is the suite as plain pytest would see it.
    suite = user_suite(Project(reference, (), Suite((), str(reference))), tests)
    if not test_files(suite):
        raise UsageError(f"{tests} has no file named {' or '.join(suite.patterns)}. Give the test file itself.")
    for file in test_files(suite):
        read_python(file)
    module = (module or _tested_module(reference, suite)).removesuffix(".py")
    if not all(map(str.isidentifier, module.split("."))):
        raise UsageError(f"--module {module} is not a module's name. Give it as the tests import it, such as leap.")

    imports_relatively = any(isinstance(node, ast.ImportFrom) and node.level for node in ast.walk(parse(text)))
    if imports_relatively and "." not in module and reference.name != "__init__.py":
        inside = f"{reference.parent.name}.{reference.stem}"
        raise UsageError(
            f"{reference.name} imports from its own package, but the tests take it for the whole of {module}. "
            f"Have them import {inside}, and give --module {inside}."
        )

    unit_path = module.replace(".", "/") + ("/__init__.py" if reference.name == "__init__.py" else ".py")
    unit = Unit(unit_path, text, reference.name, (), None)
    project, tests = Project(reference.parent, (unit,), suite, private=(reference,)), tests.resolve()
    named = files_named_by(project, suite, ())
    files = dict(_reference_files(reference, unit))
    for file in (file for path in named.beside_units.get(module, ()) for file in files_under(Path(path))):
        files[Path("impl", unit_path).parent.joinpath(file.relative_to(reference.parent)).as_posix()] = file

    top = _top_folder(suite, named)
    taken = _suite_files(project, named, top, {reference, *([stub.resolve()] if stub else [])})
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
    stub_place = f"impl/{PurePosixPath(unit_path).stem}.stub.py"
    files |= {stub_place: stub} if stub else {}
    return Adopted(files, module, f"impl/{unit_path}", graded, stub_place if stub else None, settings)
