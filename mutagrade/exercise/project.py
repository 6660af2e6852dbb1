"""The code under test with its suite: all that the engine needs in order to run a candidate."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct, field

from .. import timeouts
from .code import Candidate, Source, Unit, unit_source

Seconds = Annotated[float, Meta(gt=0)]


class Suite(Struct, frozen=True):
    """Tests, and what pytest needs to run them. Paths are absolute."""

    paths: tuple[str, ...]
    root: str  # conftest.py files above it are ignored
    import_paths: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()  # other files and folders that the tests read
    config: str | None = None
    importable: tuple[str, ...] = ()  # other code that a test could import, so that a change to it is noticed
    environment: dict[str, str] = field(default_factory=dict)  # {seed} and {scratch} are filled in


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    """[tool.mutagrade.limits]"""

    cpu_seconds: Seconds = timeouts.TEST
    reference_seconds: Seconds = timeouts.REFERENCE_TEST
    memory_mb: Annotated[int, Meta(ge=64)] = 512
    slow_tests: dict[str, Seconds] = field(default_factory=dict)
    processes: bool = False  # also allowed when the suite or the reference imports a module that starts them


class Project(Struct, frozen=True):
    root: Path
    units: tuple[Unit, ...]
    suite: Suite
    helpers: tuple[Source, ...] = ()  # modules that the reference imports from beside it
    dependency_sources: tuple[Source, ...] = ()  # the references of what it depends on
    neighbours: dict[str, str] = field(default_factory=dict)  # a course's other units: path to stub
    private: tuple[Path, ...] = ()  # what no candidate may read
    limits: Limits = Limits()
    replay_examples: bool = False
    mutmut_options: dict[str, list[str]] = field(default_factory=dict)

    @property
    def reference_sources(self) -> tuple[Source, ...]:
        return (*self.helpers, *(unit_source(unit.path, unit.reference) for unit in self.units))

    @property
    def aliases(self) -> dict[str, str]:
        """Each further name of a unit, with its module's name."""
        return {alias: unit.module for unit in self.units for alias in unit.aliases if alias != unit.module}

    def candidate(self, name: str = "reference", sources: Iterable[Source] = ()) -> Candidate:
        """`sources` on top of the references of this project and of its dependencies."""
        stubs = [unit_source(path, stub) for path, stub in self.neighbours.items()]
        return Candidate(name, ()).overlaid(name, (*stubs, *self.dependency_sources, *self.reference_sources, *sources))
