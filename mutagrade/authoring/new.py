"""Writes the exercise that `new` makes: a copy of the template, or one built from a teacher's own files."""

import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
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
from ..sandbox.protocol import REFERENCE_PLUGIN
from ..source.code import Unit, module_name
from ..source.names import imported_names
from ..source.syntax import parse, read_text
from .adoption import Adopted, adopt
from .first_suite import write_first_suite

_IGNORED = "__pycache__/\n.mutmut/\n.hypothesis/\n.pytest_cache/\n"
_NO_TESTS = '"""The tests go here. `mutagrade mutate --suggest` writes some from strategies/inputs.py."""'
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
            yield place, file.read_bytes()
        except OSError as error:
            raise UsageError(f"cannot read {file}: {error.strerror}") from error
    options = adopted.pytest_settings.get("addopts", "")
    options = (
        [*options, f"-p{REFERENCE_PLUGIN}"] if isinstance(options, list) else f"{options} -p{REFERENCE_PLUGIN}".strip()
    )
    unit = adopted.reference.removeprefix("impl/")
    reference = Unit(unit, read_text(adopted.files[adopted.reference]), "", (), None)
    names, imported = public_names(reference), set(imported_names(parse(reference.reference)))
    supplied = {module_name(place.removeprefix("impl/")) for place in adopted.files}
    deps = [name for module, name in bundled_units().items() if module in imported - supplied]
    entries = {place.partition("/")[0] for place in adopted.files} - {"impl", "tests"}
    tools = {
        "pytest": {"ini_options": adopted.pytest_settings | {"addopts": options}},
        "mutmut": {
            "source_paths": ["impl"],
            "only_mutate": [adopted.reference],
            "mutants_dir": ".mutmut",  # The default is mutants/, which holds the named mutants.
            "also_copy": sorted({*entries, f"{REFERENCE_PLUGIN}.py"}),
            "pytest_add_cli_args_test_selection": [adopted.tests],
        },
        "mutagrade": {
            "format": FORMAT,
            "id": name,
            "reference": adopted.reference,
            "unit": unit,
            "tests": adopted.tests,
        }
        | ({"deps": deps} if deps else {})
        | ({"stub": adopted.stub} if adopted.stub else {}),
    }
    yield "pyproject.toml", tomli_w.dumps({"tool": tools})
    values = adopted._asdict() | {"id": name, "unit": unit, "function": names[0] if names else "solve"}
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES), trim_blocks=True, keep_trailing_newline=True
    )
    for template, place in _PLACES.items():
        yield place, environment.get_template(template).render(values)


def _files_of_a_reference(name: str, reference: Path, module: str | None, stub: Path | None) -> dict[str, str | bytes]:
    module = (module or re.sub(r"\W|^(?=\d)", "_", reference.stem)).removesuffix(".py")
    with tempfile.TemporaryDirectory(prefix="mutagrade-") as folder:
        tests = Path(folder, f"test_{module.rpartition('.')[2]}.py")
        tests.write_text(f"{_NO_TESTS}\n\nimport {module}\n", encoding="utf-8")
        return dict(_adopted_files(name, adopt(reference, tests, module, stub)))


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
    if reference and not tests:
        return _write_all(folder, _files_of_a_reference(name, reference, module, stub), write_first_suite)
    if reference and tests:
        return _write_all(folder, dict(_adopted_files(name, adopt(reference, tests, module, stub))), lambda root: None)
    if tests or module or stub:
        raise UsageError("to adopt your own files, give --reference FILE too.")
    return _write_all(folder, dict(_template_files(name)), lambda root: None)
