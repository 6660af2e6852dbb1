"""Reading an exercise's TOML files, with errors that name the file and the key."""

import re
import tomllib
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

import msgspec

from ..errors import ExerciseError
from ..source.syntax import explain_syntax_error, parse, read_text

T = TypeVar("T")


_parse_toml = lru_cache(maxsize=8)(tomllib.loads)  # one file holds the settings of several tools


def read_toml(path: Path) -> dict[str, Any]:
    """The result is shared, so it must not be changed."""
    try:
        return _parse_toml(read_text(path))
    except ValueError as error:  # a TOMLDecodeError, or an integer with too many digits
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
    """`start` writes to this path, so it must stay inside the learner's folder."""
    if not unit.endswith(".py") or not all(map(str.isidentifier, PurePosixPath(unit).with_suffix("").parts)):
        raise ExerciseError(f"{path}: {key}: {unit!r} must be an importable relative path, like python/pkg/mod.py")
