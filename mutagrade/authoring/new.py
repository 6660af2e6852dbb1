"""Writes the exercise that `new` makes: a copy of the template, or one built from a teacher's own files."""

import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

import jinja2
import tomli_w

from ..bundled import TEMPLATE
from ..errors import UsageError
from ..exercise.catalog import Catalog, bundled_units
from ..exercise.folder import FORMAT
from ..exercise.model import Exercise
from ..exercise.signatures import public_names
from ..files import files_under, write_new
from ..project.file_names import FileNames
from ..project.layout import above_packages
from ..project.settings import find_config
from ..sandbox.protocol import REFERENCE_PLUGIN
from ..source.code import Unit, module_name
from ..source.doctests import doctests_of, examples_in
from ..source.names import imported_names
from ..source.syntax import parse, read_text
from .adoption import Adopted, adopt
from .doctest_suite import doctest_suite, with_imports
from .first_suite import write_first_suite
from .references import modules_under, read_reference

_IGNORED = "__pycache__/\n.mutmut/\n.hypothesis/\n.pytest_cache/\n"
_NO_TESTS = '"""The tests go here. `mutagrade mutate --suggest` writes some from strategies/inputs.py."""'
_DOCTEST_FILES = (".txt", ".rst", ".md")
_TEMPLATES = Path(__file__).with_name("adopted")
_PLACES = {"readme.txt": "README.md", "plugin.txt": f"{REFERENCE_PLUGIN}.py"}


def _template_files(name: str) -> Iterator[tuple[str, str | bytes]]:
    for file in files_under(TEMPLATE):
        text = file.read_text(encoding="utf-8").replace('id = "template"', f'id = "{name}"')
        yield file.relative_to(TEMPLATE).as_posix(), text


def _adopted_files(name: str, adopted: Adopted) -> Iterator[tuple[str, str | bytes]]:
    yield "impl/__init__.py", '"""The reference, and in solutions/ any other right solutions."""\n'
    yield "strategies/__init__.py", '"""inputs.py goes here. The README shows how."""\n'
    for place, file in adopted.files.items():
        try:
            yield place, file if isinstance(file, str) else file.read_bytes()
        except OSError as error:
            raise UsageError(f"cannot read {file}: {error.strerror}") from error
    options = adopted.pytest_settings.get("addopts", "")
    options = (
        [*options, f"-p{REFERENCE_PLUGIN}"] if isinstance(options, list) else f"{options} -p{REFERENCE_PLUGIN}".strip()
    )
    units = [Unit(path, each.text, "", (), None) for path, each in adopted.references.items()]
    names = [name for unit in units for name in public_names(unit)]
    imported = {name for unit in units for name in imported_names(parse(unit.reference))}
    supplied = {module_name(place.removeprefix("impl/")) for place in adopted.files}
    deps = [name for module, name in bundled_units().items() if module in imported - supplied]
    unit, *more_units = adopted.references
    entries = {place.partition("/")[0] for place in adopted.files} - {"impl", "tests"}
    tools = {
        "pytest": {"ini_options": adopted.pytest_settings | {"addopts": options}},
        "mutmut": {
            "source_paths": ["impl"],
            "only_mutate": [f"impl/{path}" for path in adopted.references],
            "mutants_dir": ".mutmut",  # The default is mutants/, which holds the named mutants.
            "also_copy": sorted({*entries, f"{REFERENCE_PLUGIN}.py"}),
            "pytest_add_cli_args_test_selection": [adopted.tests],
        },
        "mutagrade": {
            "format": FORMAT,
            "id": name,
            "reference": f"impl/{unit}",
            "unit": unit,
            "tests": adopted.tests,
        }
        | ({"more_units": more_units} if more_units else {})
        | ({"deps": deps} if deps else {})
        | ({"stub": adopted.stub} if adopted.stub else {}),
    }
    yield "pyproject.toml", tomli_w.dumps({"tool": tools})
    values = {"id": name, "units": list(adopted.references), "tests": adopted.tests, "function": [*names, "solve"][0]}
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES), trim_blocks=True, keep_trailing_newline=True
    )
    for template, place in _PLACES.items():
        yield place, environment.get_template(template).render(values)


def _doctests(reference: Path, tests: Path | None, module: str) -> dict[str, str]:
    """Returns the examples of a text file or else of the reference, each with the imports that it needs."""
    if tests and tests.suffix in _DOCTEST_FILES:
        if not examples_in(text := read_text(tests)):
            raise UsageError(f"{tests} has no doctest. Give a test file, a folder of tests, or a text with >>> in it.")
        return {tests.stem: text}
    if reference.is_dir():
        files = modules_under([reference.resolve()], above_packages(reference.resolve()))
        texts = {module_name(path): each.text for path, each in files.items()}
    else:
        texts = {module: read_reference(reference).text}
    return {
        name or home if len(texts) == 1 else f"{home}.{name}".rstrip("."): with_imports(docstring, home, text)
        for home, text in texts.items()
        for name, docstring in doctests_of(parse(text)).items()
    }


def _copy_what_examples_name(doctests: Mapping[str, str], reference: Path, beside: Path, folder: Path) -> None:
    names = FileNames()
    names.read("".join(source for text in doctests.values() for source in examples_in(text)))
    for file in beside.iterdir():
        if file.is_file() and file != reference.resolve() and (names.imports(file.name) or names.opens(file.name)):
            shutil.copy(file, folder)


def _files_without_tests(
    name: str, reference: Path, tests: Path | None, module: str | None, stub: Path | None
) -> dict[str, str | bytes]:
    """Returns the exercise's files. Its test file has the doctests, or else no test yet."""
    own_name = (module or re.sub(r"\W|^(?=\d)", "_", reference.resolve().stem)).removesuffix(".py")
    doctests, source = _doctests(reference, tests, own_name), (tests or reference).resolve()
    if not doctests and (tests or reference.is_dir()):
        raise UsageError(f"{reference} has no doctest. Give its tests with --tests PATH.")
    config = find_config(source)
    flags = (config.words("doctest_optionflags") if config else ()) or ("ELLIPSIS",)  # That is pytest's default.
    text = doctest_suite(source.name, doctests, flags) if doctests else f"{_NO_TESTS}\n\nimport {own_name}\n"
    with tempfile.TemporaryDirectory(prefix="mutagrade-") as folder:
        _copy_what_examples_name(doctests, reference, source.parent, Path(folder))
        file = Path(folder, f"test_{own_name.rpartition('.')[2]}.py")
        file.write_text(text, encoding="utf-8")
        is_named_by_tests = reference.is_dir() or source.suffix in _DOCTEST_FILES
        adopted = adopt(reference, file, module if is_named_by_tests else own_name, stub)
        return dict(_adopted_files(name, adopted))


def _write_all(folder: Path, files: Mapping[str, str | bytes], complete: Callable[[Path], object]) -> Exercise:
    """Writes the files, completes the exercise and loads it. If any of that fails, it removes what it wrote."""
    was_there, files = folder.exists(), {**files, ".gitignore": _IGNORED}
    try:
        for place, content in files.items():
            write_new(folder / place, content)
        complete(folder.resolve())
        return Catalog().load(folder.resolve())
    except BaseException:
        for entry in {folder / place.partition("/")[0] for place in files} if was_there else [folder]:
            if entry.is_dir():
                shutil.rmtree(entry)
            elif entry.exists():
                entry.unlink()
        raise


def write_exercise(
    folder: Path, reference: Path | None, tests: Path | None, module: str | None, stub: Path | None
) -> Exercise:
    if folder.exists() and (not folder.is_dir() or any(path.name != ".git" for path in folder.iterdir())):
        raise UsageError(f"{folder} exists and is not an empty folder. Nothing is overwritten; choose another.")
    name = re.sub(r"[^\w.-]+", "-", folder.resolve().name).lstrip(".-") or "exercise"
    if reference and (not tests or tests.suffix in _DOCTEST_FILES or tests.resolve() == reference.resolve()):
        files = _files_without_tests(name, reference, tests, module, stub)
        return _write_all(folder, files, partial(write_first_suite, only_doctests=bool(tests) or reference.is_dir()))
    if reference and tests:
        return _write_all(folder, dict(_adopted_files(name, adopt(reference, tests, module, stub))), lambda root: None)
    if tests or module or stub:
        raise UsageError("to adopt your own files, give --reference too.")
    return _write_all(folder, dict(_template_files(name)), lambda root: None)
