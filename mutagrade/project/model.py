"""An ordinary pytest project, as it was found."""

from pathlib import Path

from msgspec import Struct

from ..source.code import Unit
from .limits import ProjectLimits


class Project(Struct, frozen=True):
    name: str  # of the source, as a report shows it
    root: Path
    units: tuple[Unit, ...]
    home: Path  # where pytest starts
    tests: Path | None  # None for those that pytest finds by itself
    arguments: tuple[str, ...]  # for pytest, besides `tests`
    config: Path | None  # pytest's settings
    import_folders: tuple[Path, ...]  # of the project's packages, which go before any installed copy of them
    script_folders: tuple[Path, ...]  # of its loose modules, which must hide no library
    limits: ProjectLimits
    mutmut_options: dict[str, list[str]]
    further_tests: tuple[Path, ...] = ()  # on top of those that pytest would collect
    notes: tuple[str, ...] = ()  # from reading it
