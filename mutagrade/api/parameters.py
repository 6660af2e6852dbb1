"""The parameters that several commands share."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated

from ..errors import UsageError
from ..exercise.catalog import Catalog, StrPath
from ..exercise.model import Exercise
from ..options import Argument, Flag
from ..solution.readiness import RefDeps

_MOST_SEEDS = 1000


def _parse_ref_deps(value: str) -> RefDeps:
    if value in ("failing", "all"):
        return value
    return [name.strip() for name in value.split(",") if name.strip()] or "failing"


# An exercise is a bundled id, a folder, a module's id if `course` is given, or the result of `load`.
Id = Annotated[Exercise | StrPath, Argument("ID")]
Course = Annotated[StrPath | None, Flag("DIR", "Use the modules of this ol course.", variable="OL_COURSE_ROOT")]
Lend = Annotated[
    RefDeps,
    Flag(
        "[=all|=A,B]",
        "Lend the reference for dependencies that do not pass, for all, or for those named.",
        parse=_parse_ref_deps,
    ),
]
Lenient = Annotated[
    bool | None,
    Flag(
        "",
        "Allow renamed parameters, a missing function and demo code, or not (default: the exercise's).",
        "--lenient/--strict",
    ),
]


Only = Annotated[Collection[str], Flag("NAME", "Run only these mutants, such as parse#3, parse#* or s0*.")]
Seeds = Annotated[int, Flag("N", "Measure each randomised test over N seeds.")]
Encoding = Annotated[
    str | None, Flag("NAME", "The encoding of sheets and of names in a zip, where that is not Unicode, such as cp949.")
]


def check_seeds(seeds: int) -> None:
    if not 0 <= seeds <= _MOST_SEEDS:
        raise UsageError(f"seeds={seeds} must be from 0 to {_MOST_SEEDS}.")


def check_encoding(name: str | None) -> None:
    try:
        b"a".decode(name or "ascii", "ignore")
    except (LookupError, ValueError) as error:
        raise UsageError(f"--encoding {name!r} is not known. Give one such as cp1252, cp932 or cp949.") from error


def optional_path(path: StrPath | None) -> Path | None:
    return None if path is None else Path(path)


def load(exercise: Id, *, course: Course = None) -> Exercise:
    """Read an exercise once, to pass to the other functions."""
    return exercise if isinstance(exercise, Exercise) else Catalog(course).load(exercise)
