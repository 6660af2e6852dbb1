"""Finds the solution among a student's files. If several could be it, it reports that and never guesses."""

import sys
from collections.abc import Sequence
from pathlib import PurePosixPath

from ...exercise.model import Exercise
from ...exercise.signatures import defines_any, public_names
from ...exercise.stubs import is_untouched
from ...groups import grouped
from ...source.code import Unit
from .entries import Entry, reading
from .limits import MAX_NESTING, MAX_SEARCHED_BYTES, Allowance, OverLimit, TooLarge, Unusable
from .names import is_test_file, notebook_stem, plain_stem
from .screening import Screen, check_file_size, source_text
from .work import Work

_MAX_INSPECTED = 200
_MAX_LISTED = 4


def _is_test(stem: str) -> bool:
    return is_test_file(stem) or stem in ("conftest", "setup", "__init__")


def _listed(paths: Sequence[PurePosixPath]) -> str:
    shown = ", ".join(map(str, paths[:_MAX_LISTED]))
    return f"{shown}, ..." if len(paths) > _MAX_LISTED else shown


class _Files:
    """A student's files by path. Each is read only when it is needed."""

    def __init__(self, entries: Sequence[Entry], screen: Screen) -> None:
        self._screen = screen
        self._entries = grouped(entries, lambda entry: entry.path)  # A zip may repeat a path.
        self.paths = sorted(self._entries)
        self.python_stems = {path: stem for path in self.paths if (stem := plain_stem(path.name)) is not None}
        self.notebook_stems = {path: stem for path in self.paths if (stem := notebook_stem(path.name)) is not None}
        # A platform may have renamed a helper too: util-1.py is still imported as util.
        # But `import queue` never means Queue.py or queue-1.py.
        self._renamed = {
            path.with_name(f"{stem}.py"): path
            for path, stem in self.python_stems.items()
            if stem not in sys.stdlib_module_names
        }
        self._read: dict[PurePosixPath, str] = {}
        self._texts: dict[PurePosixPath, str] = {}
        self._searched = Allowance(
            MAX_SEARCHED_BYTES, f"takes the search for the solution past the limit of {MAX_SEARCHED_BYTES >> 20} MB"
        )

    def _unscreened(self, path: PurePosixPath) -> str:
        """Returns the file's text before screening, when it is safe to search but not to parse."""
        if path in self._read:
            return self._read[path]
        texts = set()
        for entry in self._entries[path]:
            assert entry.chunks is not None
            check_file_size(str(path), entry.size)
            self._searched.spend(entry.cost, path)
            with reading(path):
                data = b"".join(entry.chunks())
            texts.add(source_text(str(path), data))
            if len(texts) > 1:
                raise Unusable(f"two different files are both called {path}. Keep one.")
        return self._read.setdefault(path, texts.pop())

    def text(self, path: PurePosixPath) -> str:
        if path not in self._texts:
            self._texts[path] = self._screen.admit(str(path), self._unscreened(path))
        return self._texts[path]

    def imported_text(self, path: PurePosixPath) -> str | None:
        found = path if path in self._entries else self._renamed.get(path)
        return None if found is None else self.text(found)

    def mentions_any(self, path: PurePosixPath, names: Sequence[str]) -> bool:
        text = self._texts.get(path) or self._unscreened(path)
        # Python takes some other characters in a name for ASCII letters, so only ASCII text is ruled out.
        if text.isascii() and not any(name in text for name in names):
            self._read.pop(path, None)  # Many large files may be searched.
            return False
        return True


class _Locator:
    def __init__(self, exercise: Exercise, files: _Files) -> None:
        self._exercise, self._files = exercise, files
        self._unit_paths = {
            unit.path for each in (*exercise.assignment.dependencies, exercise) for unit in each.project.units
        }
        self._unit_stems = {PurePosixPath(path).stem.lower() for path in self._unit_paths}
        self._located: dict[Unit, PurePosixPath | None] = {}

    def locate(self, unit: Unit) -> PurePosixPath | None:
        if unit not in self._located:
            self._located[unit] = self._choose(unit, self._with_notebooks(unit, self._contenders(unit)))
        return self._located[unit]

    def _is_started(self, unit: Unit, path: PurePosixPath) -> bool:
        return not is_untouched(self._files.text(path), unit)

    def _distinct(self, paths: Sequence[PurePosixPath]) -> list[PurePosixPath]:
        first: dict[str, PurePosixPath] = {}
        for path in paths[:_MAX_INSPECTED]:
            first.setdefault(self._files.text(path), path)
        return list(first.values())

    def _choose(self, unit: Unit, contenders: Sequence[PurePosixPath]) -> PurePosixPath | None:
        distinct = self._distinct(contenders)
        started = [path for path in distinct if self._is_started(unit, path)]
        if len(started) > 1:
            name = PurePosixPath(unit.path).name
            fix = f"Keep one, as {name}; or if they are by different students, grade their folder."
            raise Unusable(f"more than one file could be the solution ({_listed(started)}). {fix}")
        return next(iter(started or distinct), None)

    def _attempts(self, unit: Unit, paths: Sequence[PurePosixPath]) -> list[PurePosixPath]:
        """Returns the paths that define one of the unit's names. Of equal files only the first counts."""
        names = public_names(unit)
        inspected: set[str] = set()
        found, too_large = [], None
        for path in paths[:_MAX_INSPECTED]:
            try:
                if not self._files.mentions_any(path, names):
                    continue
                text = self._files.text(path)
            except OverLimit:
                raise
            except TooLarge as error:
                too_large = error
                continue
            except Unusable:
                continue  # The error is reported if no other file qualifies.
            if text not in inspected and defines_any(text, names):
                found.append(path)
            inspected.add(text)
        if too_large and not found:  # It may be the solution.
            raise too_large
        return found

    def _with_notebooks(self, unit: Unit, scripts: list[PurePosixPath]) -> list[PurePosixPath]:
        """Falls back on notebooks if no script holds an attempt, and prefers those named after the unit."""
        stems, names = self._files.notebook_stems, public_names(unit)
        if not stems or unit.path not in self._unit_paths or unit.is_optional:
            return scripts
        started = (path for path in scripts[:_MAX_INSPECTED] if self._is_started(unit, path))
        if any(defines_any(self._files.text(path), names, or_imports=True) or not names for path in started):
            return scripts
        named = [path for path, stem in stems.items() if stem == PurePosixPath(unit.path).stem.lower()]
        if attempts := self._attempts(unit, named) or self._attempts(unit, list(stems)):
            return attempts
        scripts = [path for path in scripts if not _is_test(self._files.python_stems[path])]
        return scripts or named or (list(stems) if self._exercise.project.units == (unit,) else [])

    def _contenders(self, unit: Unit) -> list[PurePosixPath]:
        """Returns the files at the unit's path, or else those with its name, or else others that define its names."""
        stems = self._files.python_stems
        wanted = PurePosixPath(unit.path.removeprefix("python/").lower())
        named = [path for path, stem in stems.items() if stem == wanted.stem]
        in_place = [path for path in named if f"/{path.parent}".lower().endswith(f"/{wanted.parent}")]
        if unit.is_optional:  # Many folders have a file of that name, and the package's lies beside its other files.
            owed = (each for each in self._exercise.project.units if not each.is_optional)
            alike = (each for each in owed if PurePosixPath(each.path).parent == PurePosixPath(unit.path).parent)
            folders = {path.parent for path in map(self.locate, alike) if path}
            return ([path for path in named if path.parent in folders] or in_place)[:1]
        if len(named) > 1:
            in_place = [path for path in self._distinct(in_place) if self._is_started(unit, path)]
        if in_place or unit.path not in self._unit_paths:
            return in_place or named
        if attempts := self._attempts(unit, named):
            return attempts
        # A file of the right name may only re-export the solution, and is then still the one to import.
        if named and any(name in self._files.text(named[0]) for name in public_names(unit)):
            return named
        others = [path for path, stem in stems.items() if stem not in self._unit_stems]
        # A student's name may look like a test file's, such as setup.
        others = [path for path in others if not _is_test(stems[path])] or others
        if found := self._attempts(unit, others) or named:
            return found
        return others if self._exercise.project.units == (unit,) else []


def submitted_work(exercise: Exercise, entries: Sequence[Entry], screen: Screen) -> Work:
    files = _Files(entries, screen)
    absence = "" if files.python_stems or files.notebook_stems else _absence(files.paths)
    return Work(_Locator(exercise, files).locate, files.imported_text, absence, files.paths)


def _absence(paths: Sequence[PurePosixPath]) -> str:
    if not paths:
        return "the submission is empty"
    kinds = {".pdf": "a PDF", ".zip": f"past the limit of {MAX_NESTING} zips deep"}
    for path in paths:
        if kind := kinds.get(path.suffix.lower()):
            return f"{path} is {kind}, and there is no Python file. Hand in the .py file."
    return f"there is no Python file, only {_listed(paths)}"
