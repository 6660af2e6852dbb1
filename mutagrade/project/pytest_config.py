"""The pytest settings that decide which files are tests and what they can import."""

import shlex
from pathlib import Path
from typing import NamedTuple

from ..errors import ExerciseError
from ..source.syntax import read_text
from .settings import read_toml

TEST_FILE_PATTERNS = ("test_*.py", "*_test.py")
# In pytest's order of precedence, each with the section that holds its settings.
_FILES = {
    "pytest.toml": "pytest",
    ".pytest.toml": "pytest",
    "pytest.ini": "pytest",
    ".pytest.ini": "pytest",
    "pyproject.toml": "tool.pytest",
    "tox.ini": "pytest",
    "setup.cfg": "tool:pytest",
}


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


def _ini_section(path: Path, section: str) -> dict[str, object] | None:
    import iniconfig  # pytest's own parser

    try:
        parsed = iniconfig.IniConfig(str(path), read_text(path))
    except iniconfig.ParseError as error:
        raise ExerciseError(f"{error}") from error
    return dict(parsed[section].items()) if section in parsed else None


def find_config(tests: Path, top: Path | None = None) -> PytestConfig | None:
    """The settings that `pytest TESTS` would use, looking no higher than `top`."""
    for folder in (tests, *tests.parents):
        for name, section in _FILES.items():
            path = folder / name
            if not path.is_file():
                continue
            values = _toml_section(path, section) if path.suffix == ".toml" else _ini_section(path, section)
            if values is not None or "pytest" in name:  # pytest's own files count even when they are empty
                return PytestConfig(path, values or {})
        if folder == top:
            break
    return None
