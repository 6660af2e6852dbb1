"""Which files beside a suite its code names.

A candidate may read those, and a change to them voids the cache. It may not read the rest of the
folder, where an author may keep answers, bundles and other students' work.
"""

import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from ..files import files_under, is_tool_folder
from .project import Project, Suite
from .suites import conftests_above

# Patterns and not a parser, as this runs for every cached result too.
_IMPORTED = re.compile(r"^[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([\w., \t]+))", re.MULTILINE)
_QUOTED = re.compile(r""""([^"\n]{1,300})"|'([^'\n]{1,300})'""")
_NOT_CODE = re.compile(r'^[ \t]*(?:#.*|collect_ignore.*|"""[^"]*""")', re.MULTILINE)
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%\d*[sd]")
_HARNESS = Path(__file__).resolve().parents[1]


class Reach(NamedTuple):
    imported: tuple[Path, ...]
    opened: tuple[Path, ...]  # named in a string; of two with one name, the first is the one in the working folder
    beside_units: dict[str, tuple[str, ...]]  # by module: the data files that its reference names beside itself

    @property
    def paths(self) -> list[Path]:
        beside = (Path(file) for files in self.beside_units.values() for file in files)
        return [*self.imported, *self.opened, *beside]


class _Names:
    """The names that some code imports, and those that its strings could give a file."""

    def __init__(self) -> None:
        self._modules: set[str] = set()
        self._files: set[str] = set()
        self._patterns: set[str] = set()

    def read(self, text: str) -> None:
        code = _NOT_CODE.sub("", text)
        for package, modules in _IMPORTED.findall(code):
            self._modules.update(re.findall(r"(?:^|,)\s*(\w+)", package or modules))
        for double, single in _QUOTED.findall(code):
            for part in re.split(r"[/\\]+", _PLACEHOLDER.sub("*", double or single)):
                self._add_string(part)

    def _add_string(self, part: str) -> None:
        if "*" in part:
            if re.fullmatch(r"[\w*?.-]*\.\w+", part):  # with a suffix, or it could be any text
                self._patterns.add(part)
            return
        self._files.add(part)
        if re.fullmatch(r"\w+(\.\w+)+", part):  # it may be a module, for a plugin, a patch or `python -m`
            self._modules.add(part.partition(".")[0])

    def imports(self, entry: Path) -> bool:
        is_importable = entry.suffix == ".py" or (not entry.suffix and entry.is_dir())
        # `pytest_plugins = ["fixtures"]` imports fixtures.py.
        return is_importable and (entry.stem in self._modules or (entry.suffix == ".py" and entry.stem in self._files))

    def opens(self, entry: Path) -> bool:
        return entry.name in self._files or any(fnmatchcase(entry.name, pattern) for pattern in self._patterns)


def _entries(folders: Iterable[Path]) -> Iterator[Path]:
    for folder in dict.fromkeys(folders):
        if folder.is_dir() and os.access(folder, os.R_OK):
            yield from (entry for entry in sorted(folder.iterdir()) if entry != _HARNESS and not is_tool_folder(entry))


def _code_under(paths: Iterable[Path]) -> Iterator[str]:
    for file in (file for path in paths for file in files_under(path)):
        if file.suffix == ".py" and os.access(file, os.R_OK):
            yield file.read_text(encoding="utf-8", errors="replace")


def _beside_units(project: Project) -> dict[str, tuple[str, ...]]:
    beside = {}
    for unit in project.units:
        names = _Names()
        names.read(unit.reference)
        entries = _entries([(project.root / unit.reference_path).parent]) if "__file__" in unit.reference else ()
        data = [entry for entry in entries if entry.suffix not in (".py", ".pyi") and entry not in project.private]
        beside[unit.module] = tuple(str(entry) for entry in data if names.opens(entry))
    return beside


def reach_of(project: Project, suite: Suite) -> Reach:
    root, tests = Path(suite.root), [Path(path) for path in suite.paths]
    down_to_tests = [
        folder for path in tests for folder in (*reversed(path.parents), path) if folder.is_relative_to(root)
    ]
    folders = [Path(suite.home or root), *down_to_tests, *map(Path, (*suite.import_paths, *suite.importable))]
    entries = [entry for entry in _entries(folders) if entry not in project.private]

    names = _Names()
    for source in project.reference_sources:
        names.read(source.text)
    imported: list[Path] = []
    unread = [*tests, *conftests_above(tests, root)]
    while unread:
        for text in _code_under(unread):
            names.read(text)
        unread = [entry for entry in entries if entry not in imported and names.imports(entry)]
        imported += unread

    declared = [project.root / path for path in project.limits.readable]
    opened = [*declared, *(entry for entry in entries if names.opens(entry))]
    return Reach(tuple(imported), tuple(opened), _beside_units(project))
