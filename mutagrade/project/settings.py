"""Reads the settings of exercises and of pytest, with errors that name the file and the key."""

import re
import shlex
import tomllib
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, TypeVar

import iniconfig
import msgspec

from ..errors import ExerciseError
from ..source.syntax import explain_syntax_error, parse, read_text

T = TypeVar("T")


_parse_toml = lru_cache(maxsize=8)(tomllib.loads)  # One file holds the settings of several tools.
TEST_FILE_PATTERNS = ("test_*.py", "*_test.py")
# The files are in pytest's order of precedence, each with the section that holds its settings.
_FILES = {
    "pytest.toml": "pytest",
    ".pytest.toml": "pytest",
    "pytest.ini": "pytest",
    ".pytest.ini": "pytest",
    "pyproject.toml": "tool.pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}


def read_toml(path: Path) -> dict[str, Any]:
    """Reads a TOML file. The result is shared, so it must not be changed."""
    try:
        return _parse_toml(read_text(path))
    except ValueError as error:  # This is a TOMLDecodeError, or an integer has too many digits.
        raise ExerciseError(f"{path} is not valid TOML: {error}") from error
    except RecursionError:
        raise ExerciseError(f"{path} is nested too deeply. Flatten its arrays and tables.") from None


def convert(table: object, kind: type[T], path: Path, prefix: str = "") -> T:
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        raise ExerciseError(f"{path}: {_explain(error, prefix)}") from error


def _explain(error: msgspec.ValidationError, prefix: str) -> str:
    """Turns msgspec's "Problem - at `$.key`" into "key: problem", in TOML's terms."""
    problem, _, place = str(error).partition(" - at `$")
    problem = re.sub(r"Object (contains|missing) (\w+) field", r"\2 key", problem).replace("required", "missing")
    problem = problem[0].lower() + problem[1:]
    key = (prefix + place.rstrip("`")).strip(".")
    return f"{key}: {problem}" if key else problem


def read_python(path: Path) -> str:
    text = read_text(path)
    try:
        parse(text)
    except SyntaxError as error:
        raise ExerciseError(f"{path}, {explain_syntax_error(error, text)}") from error
    return text


def check_unit_path(unit: str, path: Path, key: str) -> None:
    """Requires an importable relative path, because `start` writes to it and must stay inside the learner's folder."""
    if not unit.endswith(".py") or not all(map(str.isidentifier, PurePosixPath(unit).with_suffix("").parts)):
        raise ExerciseError(f"{path}: {key}: {unit!r} must be an importable relative path, like python/pkg/mod.py")


class PytestConfig(NamedTuple):
    path: Path
    values: dict[str, object]

    def words(self, key: str) -> tuple[str, ...]:
        value = self.values.get(key, [])
        try:
            return tuple(map(str, value)) if isinstance(value, list) else tuple(shlex.split(str(value)))
        except ValueError as error:
            raise ExerciseError(f"{self.path}: {key}: {error}") from error


def _toml_section(path: Path, section: str) -> dict[str, object] | None:
    table: object = read_toml(path)
    for key in section.split("."):
        table = table.get(key) if isinstance(table, dict) else None
    if isinstance(table, dict):
        table = table.get("ini_options", table)
    return table if isinstance(table, dict) else None


def ini_section(path: Path, section: str) -> dict[str, Any] | None:
    try:
        parsed = iniconfig.IniConfig(str(path), read_text(path))
    except iniconfig.ParseError as error:
        raise ExerciseError(f"{error}") from error
    return dict(parsed[section].items()) if section in parsed else None


def find_config(tests: Path, top: Path | None = None) -> PytestConfig | None:
    """Returns the settings that `pytest TESTS` would use, looking no higher than `top`."""
    for folder in (tests, *tests.parents):
        for name, section in _FILES.items():
            path = folder / name
            if not path.is_file():
                continue
            values = _toml_section(path, section) if path.suffix == ".toml" else ini_section(path, section)
            if values is not None or "pytest" in name:  # The files named after pytest count even when empty.
                return PytestConfig(path, values or {})
        if folder == top:
            break
    return None
