"""Which entries of a folder some code imports or names, judged by its text alone."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import islice, pairwise
from pathlib import Path

from ..files import files_under, is_tool_folder

# Patterns are used in place of a parser, as this runs for every cached result too.
_IMPORTED = re.compile(
    r"^[ \t]*(?:>>> )?(?:from[ \t]+([\w.]+)[ \t]+)?import\b[ \t]*(\((?:#.*|[^)])*|(?:\\\n|[^;\n])*)", re.MULTILINE
)
_IMPORTED_NAME = re.compile(r"(?:^|[(,])[\s\\]*([\w.]+|(?=\*))")
_IMPORTS_BY_NAME = re.compile(r"import_module|__import__|importorskip|run_module")
_COMPUTED_MODULE = re.compile(r"(\w+\.)+\*?")
_QUOTED = re.compile(r""""([^"\n]{1,300})"|'([^'\n]{1,300})'""")
# This strips comments, docstrings and the paths that pytest is told to ignore. Other long strings are kept.
_PROSE = re.compile(r'^[ \t]*(?:#.*|collect_ignore.*|"""[\s\S]*?""")|("""[\s\S]*?""")', re.MULTILINE)
_PLACEHOLDER = re.compile(r"\{[^{}/]*\}|%\d*[sd]")
_MAY_HOLD_SOLUTIONS = (".py", ".patch", ".ipynb", ".zip", ".whl", ".html")
_LISTS_FOLDERS = re.compile(r"\b(?:listdir|scandir|iterdir|walk)\(")
_SEARCHES_BELOW = re.compile(r"\b(?:rglob|walk)\(|\*/")
_MODULE_SUFFIXES = (".py", ".so", ".pyd")
_MOST_FOLDERS_SEARCHED = 2000
_HARNESS = Path(__file__).resolve().parents[1]


def _is_data_pattern(part: str) -> bool:
    if "*" not in part:
        return False
    has_suffix = re.fullmatch(r"[\w*?.-]*\.\w+", part)  # Without a suffix, it could be any text.
    may_find_solutions = part.startswith("*") and part.endswith(_MAY_HOLD_SOLUTIONS)
    return bool(has_suffix) and not may_find_solutions


class FileNames:
    """The names that some code imports, and those that its strings could give a file."""

    def __init__(self) -> None:
        # Each step of an import is a package and a name. The package is "" at the top, and "." in a relative import.
        self._steps: set[tuple[str, str]] = set()
        self._files: set[str] = set()
        self._words: set[str] = set()
        self._patterns: set[str] = set()
        self._deep_patterns: set[str] = set()

    def read(self, text: str) -> None:
        code = _PROSE.sub(r"\1", text)
        for package, names in _IMPORTED.findall(code):
            for name in _IMPORTED_NAME.findall(re.sub(r"#.*", "", names)):
                self._add_module(f"{package}.{name}" if package else name)
        strings = "/".join({double or single for double, single in _QUOTED.findall(code)})
        parts = set(_PLACEHOLDER.sub("*", strings).replace("\\", "/").split("/"))
        # Code that lists a folder may pick files with `name.endswith(".txt")`.
        if ("dir(" in code or "walk(" in code) and _LISTS_FOLDERS.search(code):
            parts |= {f"*{part}" for part in parts if part.startswith(".")}
        patterns = set(filter(_is_data_pattern, parts))
        self._patterns |= patterns
        if patterns and _SEARCHES_BELOW.search(code):
            self._deep_patterns |= patterns
        self._files |= parts
        self._words.update(word for part in parts if ".py" in part for word in part.split())
        # A dotted name may be a module, for a plugin, a patch or `python -m`.
        for part in (each for each in parts if "." in each):
            if _COMPUTED_MODULE.fullmatch(part):
                if _IMPORTS_BY_NAME.search(code):
                    self._add_module(f"{part.rstrip('*')}*")
            elif part.replace(".", "_").isidentifier():
                self._add_module(part)

    def _add_module(self, dotted: str) -> None:
        names = filter(None, dotted.split("."))
        self._steps.update(pairwise(["." if dotted.startswith(".") else "", *names]))

    def imports(self, name: str) -> bool:
        # `pytest_plugins = ["fixtures"]` imports fixtures.py.
        stem = name.removesuffix(".py")
        return ("", stem) in self._steps or (stem != name and stem in self._files)

    def imports_below(self, package: str, name: str) -> bool:
        """The name "*" stands for one that the code computes."""
        return (package, name.partition(".")[0]) in self._steps

    def imports_beside(self, name: str) -> bool:
        """A module may import its neighbour by a relative name, or put its own folder on sys.path."""
        return self.imports_below(".", name) or self.imports_below("", name)

    def opens(self, name: str) -> bool:
        return name in self._files or any(fnmatchcase(name, pattern) for pattern in self._patterns)

    def runs(self, name: str) -> bool:
        return name in self._words or name in self._files

    def found_below(self, top: Path, private: Collection[Path]) -> Iterator[Path]:
        """Yields the files that a recursive search would find. A test that loops over them would pass without them."""
        if not self._deep_patterns:
            return
        skipped = {*private, _HARNESS}
        for folder, folders, files in islice(os.walk(top), _MOST_FOLDERS_SEARCHED):
            below = [Path(folder, name) for name in sorted(folders)]
            folders[:] = [each.name for each in below if each not in skipped and not is_tool_folder(each)]
            for name in sorted(files):
                if any(fnmatchcase(name, pattern) for pattern in self._deep_patterns):
                    yield Path(folder, name)


def _is_package(entry: Path) -> bool:
    return os.access(entry / "__init__.py", os.F_OK)


def _is_module(entry: Path) -> bool:
    return entry.name.endswith(_MODULE_SUFFIXES) or _is_package(entry)


class Picker:
    """Picks what the code in `names` needs from some folders.

    A folder is taken whole only if it is an imported package or a string names it, and never if it holds a solution.
    Such a folder may hold a class's work or grades too.
    """

    def __init__(self, names: FileNames, private: Iterable[Path], unit_files: Collection[str] = ()) -> None:
        """A file with a name in `unit_files` is somebody's solution."""
        self._names, self._excluded, self._unit_files = names, {*private, _HARNESS}, unit_files
        self._listings: dict[Path, list[str]] = {}
        self._has_solution: dict[Path, bool] = {}

    def entries(self, folder: Path, is_named: Callable[[str], bool] = bool) -> list[Path]:
        if folder not in self._listings:
            is_readable = folder.is_dir() and os.access(folder, os.R_OK)
            self._listings[folder] = sorted(each.name for each in folder.iterdir()) if is_readable else []
        named = (folder / name for name in self._listings[folder] if is_named(name))
        return [entry for entry in named if entry not in self._excluded and not is_tool_folder(entry)]

    def _holds_solution(self, entry: Path) -> bool:
        if entry not in self._has_solution:
            files = files_under(entry)
            self._has_solution[entry] = any(each in self._excluded or each.name in self._unit_files for each in files)
        return self._has_solution[entry]

    def opened(self, folder: Path) -> Iterator[Path]:
        for entry in self.entries(folder, self._names.opens):
            yield from self.opened(entry) if self._holds_solution(entry) else [entry]

    def imported(self, folder: Path) -> Iterator[Path]:
        is_package = _is_package(folder)

        def is_imported(name: str) -> bool:
            return self._names.imports(name) or (is_package and self._names.imports_below(".", name))

        for entry in self.entries(folder, is_imported):
            if entry.name not in self._unit_files:  # Imports never lead to a solution at the top.
                yield from self._parts_of(entry)

    def _parts_of(self, module: Path) -> Iterator[Path]:
        """Yields an imported file or package, or else the modules that count in its folder and the data beside them."""
        is_package = _is_package(module)
        if not module.is_dir() or (is_package and not self._holds_solution(module)):
            yield module
            return
        entries = [each for each in self.entries(module) if _is_module(each) or each.is_dir()]
        takes_any = is_package or self._names.imports_below(module.name, "*")
        chosen = [
            each
            for each in entries
            if (takes_any and _is_module(each)) or self._names.imports_below(module.name, each.name)
        ]
        if not chosen:  # The folder only shares its name with a library, a unit or a file.
            return
        siblings = (each for each in entries if each.name not in self._unit_files)
        for entry in dict.fromkeys([*chosen, *(each for each in siblings if self._names.imports_beside(each.name))]):
            yield from self._parts_of(entry)
        yield from self.opened(module)
