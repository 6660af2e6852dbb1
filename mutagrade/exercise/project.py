"""The code under test with its suite: all that the engine needs in order to run a candidate."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct, field

from .. import timeouts
from .code import Candidate, Source, Unit, unit_source

Seconds = Annotated[float, Meta(gt=0)]
TEST_FILE_PATTERNS = ("test_*.py", "*_test.py")


class Suite(Struct, frozen=True):
    """Tests, and what pytest needs to run them. Paths are absolute."""

    paths: tuple[str, ...]
    root: str  # conftest.py files above it are ignored
    import_paths: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()  # other files and folders that the tests read
    config: str | None = None
    importable: tuple[str, ...] = ()  # the folders of pytest's `pythonpath`
    environment: dict[str, str] = field(default_factory=dict)  # {seed} and {scratch} are filled in
    patterns: tuple[str, ...] = TEST_FILE_PATTERNS  # pytest's `python_files`
    options: tuple[str, ...] = ()  # pytest's `addopts`
    settings: tuple[str, ...] = ()  # the keys in `config`
    home: str | None = None  # where relative paths start; None for `root`
    further_paths: tuple[str, ...] = ()  # in an ordinary project, on top of what pytest would collect
    is_untrusted: bool = False  # a student's: none of it may load before the sandbox, or see the code under test


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    """[tool.mutagrade.limits]"""

    cpu_seconds: Seconds = timeouts.TEST
    reference_seconds: Seconds = timeouts.REFERENCE_TEST
    memory_mb: Annotated[int, Meta(ge=64)] = 512
    slow_tests: dict[str, Seconds] = field(default_factory=dict)
    processes: bool = False  # also allowed when the suite or the reference imports a module that starts them
    loopback: bool = False  # sockets on 127.0.0.1, for tests that start a server
    disk_mb: Annotated[int, Meta(ge=1)] = 256
    readable: tuple[str, ...] = ()  # files and folders that the tests read without naming them


class Project(Struct, frozen=True):
    root: Path
    units: tuple[Unit, ...]
    suite: Suite
    helpers: tuple[Source, ...] = ()  # modules that the reference imports from beside it
    dependency_sources: tuple[Source, ...] = ()  # the references of what it depends on
    neighbours: dict[str, str] = field(default_factory=dict)  # a course's other units: path to stub
    private: tuple[Path, ...] = ()  # what no candidate may read
    limits: Limits = Limits()
    limits_table: str = "[tool.mutagrade.limits]"  # where an author sets `limits`
    replay_examples: bool = False
    mutmut_options: dict[str, list[str]] = field(default_factory=dict)
    is_ordinary: bool = False  # no exercise: its tests are trusted, and run where they lie
    is_course_module: bool = False  # `root` is then the course's
    notes: tuple[str, ...] = ()  # from reading it

    @property
    def reference_sources(self) -> tuple[Source, ...]:
        return (*self.helpers, *(unit_source(unit.path, unit.reference) for unit in self.units))

    @property
    def aliases(self) -> dict[str, str]:
        """Each further name of a unit, with its module's name."""
        return {alias: unit.module for unit in self.units for alias in unit.aliases if alias != unit.module}

    @property
    def reference_files(self) -> dict[str, str]:
        """The real path of each unit's reference, with its module's name."""
        return {str((self.root / unit.reference_path).resolve()): unit.module for unit in self.units}

    def candidate(self, name: str = "reference", sources: Iterable[Source] = ()) -> Candidate:
        """`sources` on top of the references of this project and of its dependencies."""
        stubs = [unit_source(path, stub) for path, stub in self.neighbours.items()]
        return Candidate(name, ()).overlaid(name, (*stubs, *self.dependency_sources, *self.reference_sources, *sources))
