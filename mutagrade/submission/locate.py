"""Which of a student's files is the solution. Where that is open, it says so and never guesses."""

import contextlib
import re
from collections.abc import Sequence
from functools import cache
from pathlib import PurePosixPath

from ..exercise.code import Unit
from ..exercise.model import Exercise
from ..exercise.signatures import defines_any, public_names
from ..exercise.stubs import is_untouched
from .entries import Entry, reading
from .work import MAX_SOURCE_BYTES, Unusable, Work, source_text

_PYTHON = re.compile(r"(.*?)(\.py)+(\.txt)?", re.IGNORECASE)
_COPY_MARK = re.compile(r"([ _-]*(\(\d+\)|copy( \d+)?)|[ -]\d+)+$")
_MAX_INSPECTED = 200


def plain_stem(name: str) -> str | None:
    """`Graph (1).PY.txt` is graph; None for a file that is not Python."""
    match = _PYTHON.fullmatch(name.strip())
    return _COPY_MARK.sub("", match[1].lower()) if match else None


def _is_test(path: PurePosixPath) -> bool:
    stem = plain_stem(path.name) or ""
    return stem.startswith("test_") or stem.endswith("_test") or stem in ("conftest", "setup", "__init__")


def _listed(paths: Sequence[PurePosixPath]) -> str:
    return ", ".join(map(str, paths[:4])) + ", ..." * (len(paths) > 4)


def submitted_work(exercise: Exercise, entries: Sequence[Entry]) -> Work:
    files: dict[PurePosixPath, list[Entry]] = {}
    for entry in entries:
        files.setdefault(entry.path, []).append(entry)
    python = sorted(path for path in files if plain_stem(path.name) is not None)
    units = [unit for each in (*exercise.dependencies, exercise) for unit in each.units]
    known_stems = {PurePosixPath(unit.path).stem.lower() for unit in units}

    @cache
    def read(path: PurePosixPath) -> str | None:
        texts = set()
        for entry in files.get(path, ()):
            assert entry.open is not None
            with reading(path), entry.open() as file:
                texts.add(source_text(str(path), file.read(MAX_SOURCE_BYTES + 1)))
        if len(texts) > 1:
            raise Unusable(f"two different files are both called {path}. Keep one.")
        return texts.pop() if texts else None

    def attempts(unit: Unit, paths: Sequence[PurePosixPath]) -> list[PurePosixPath]:
        found = []
        for path in paths[:_MAX_INSPECTED]:
            with contextlib.suppress(Unusable):  # it is reported if nothing else qualifies
                found += [path] * defines_any(read(path) or "", public_names(unit))
        return found

    def contenders(unit: Unit) -> list[PurePosixPath]:
        wanted = PurePosixPath(unit.path.removeprefix("python/").lower())
        named = [path for path in python if plain_stem(path.name) == wanted.stem]
        in_place = [path for path in named if f"/{path.parent}".lower().endswith(f"/{wanted.parent}")]
        in_place = [path for path in in_place if len(named) == 1 or not is_untouched(read(path) or "", unit.stubs)]
        if in_place or unit.path not in [each.path for each in units]:
            return in_place or named
        others = [path for path in python if plain_stem(path.name) not in known_stems]
        others = [path for path in others if not _is_test(path)] or others  # a student may be called setup
        by_content = attempts(unit, named) or attempts(unit, others)
        # A file of the right name may only re-export the solution, and is then still the one to import.
        if named and any(name in (read(named[0]) or "") for name in public_names(unit)):
            by_content = attempts(unit, named)
        return by_content or named or (others if (unit,) == exercise.units else [])

    @cache
    def locate(unit: Unit) -> PurePosixPath | None:
        paths = contenders(unit)
        distinct = list({read(path): path for path in reversed(paths[:_MAX_INSPECTED])}.values())[::-1]
        started = [path for path in distinct if not is_untouched(read(path) or "", unit.stubs)]
        if len(started) > 1:
            name = PurePosixPath(unit.path).name
            fix = f"Keep one, as {name}; or if they are by different students, grade their folder."
            raise Unusable(f"more than one file could be the solution ({_listed(started)}). {fix}")
        return next(iter(started or distinct), None)

    # A platform may have renamed a helper too: util-1.py is still imported as util.
    renamed = {path.with_name(f"{plain_stem(path.name)}.py"): path for path in python}
    return Work(
        locate,
        lambda path: read(path if path in files else renamed.get(path, path)),
        _absence(sorted(files)) if not python else "",
    )


def _absence(paths: Sequence[PurePosixPath]) -> str:
    if not paths:
        return "the submission is empty"
    kinds = {".ipynb": "a notebook", ".pdf": "a PDF"}
    for path in paths:
        if kind := kinds.get(path.suffix.lower()):
            return f"{path} is {kind}, and there is no Python file. Hand in the .py file."
    return f"there is no Python file, only {_listed(paths)}"
