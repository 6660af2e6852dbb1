"""Writes the exercise that `new` makes: a copy of the template, or one built from a teacher's own files."""

import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

import jinja2
import tomli_w

from ..bundled import TEMPLATE
from ..errors import UsageError
from ..exercise.catalog import Catalog
from ..exercise.folder import FORMAT
from ..exercise.model import Exercise
from ..exercise.signatures import public_names
from ..files import files_under, write_new
from ..sandbox.protocol import REFERENCE_PLUGIN
from ..source.code import Unit
from ..source.syntax import read_text
from .adoption import Adopted, adopt

_IGNORED = "__pycache__/\n.mutmut/\n.hypothesis/\n.pytest_cache/\n"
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
    names = public_names(Unit(unit, read_text(adopted.files[adopted.reference]), "", (), None))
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
        | ({"stub": adopted.stub} if adopted.stub else {}),
    }
    yield "pyproject.toml", tomli_w.dumps({"tool": tools})
    values = adopted._asdict() | {"id": name, "unit": unit, "function": names[0] if names else "solve"}
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES), trim_blocks=True, keep_trailing_newline=True
    )
    for template, place in _PLACES.items():
        yield place, environment.get_template(template).render(values)


def _write_all(folder: Path, files: Mapping[str, str | bytes]) -> Exercise:
    """Writes the files and loads the exercise. If either fails, it removes what it wrote."""
    was_there = folder.exists()
    try:
        for place, content in files.items():
            write_new(folder / place, content)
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
    if reference and tests:
        files = dict(_adopted_files(name, adopt(reference, tests, module, stub)))
    elif reference or tests or module or stub:
        raise UsageError("to adopt your own files, give both --reference FILE and --tests PATH.")
    else:
        files = dict(_template_files(name))
    return _write_all(folder, files | {".gitignore": _IGNORED})
