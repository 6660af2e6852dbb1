"""The code under test with its suite: all that the engine needs in order to run a candidate."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct, field, structs

from .. import timeouts
from ..source.code import Candidate, Mutant, Source, Unit, unit_source
from .settings import TEST_FILE_PATTERNS, PytestConfig

Seconds = Annotated[float, Meta(gt=0)]
GENERATOR_OPTIONS = ("disable_mutation_types", "do_not_mutate_patterns")  # These come from [tool.mutmut].
LIMITS_TABLE = "[tool.mutagrade.limits]"


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    """As an exercise has it."""

    cpu_seconds: Seconds = timeouts.TEST
    reference_seconds: Seconds = timeouts.REFERENCE_TEST
    memory_mb: Annotated[int, Meta(ge=64)] = 512
    slow_tests: dict[str, Seconds] = field(default_factory=dict)
    processes: bool = False  # also allowed when the suite or the reference imports a module that starts them
    loopback: bool = False  # sockets on 127.0.0.1, for tests that start a server
    disk_mb: Annotated[int, Meta(ge=1)] = 256
    readable: tuple[str, ...] = ()  # files and folders that the tests read without naming them
    mutant_seconds: Seconds | None = None

    @property
    def on_a_mutant(self) -> float:
        """The least time for a test."""
        return self.mutant_seconds or min(self.cpu_seconds, timeouts.MUTANT_TEST)


class ProjectLimits(Limits, frozen=True, forbid_unknown_fields=True):
    """As an ordinary project has it, where the only code besides the project's own is a mutant."""

    cpu_seconds: Seconds = timeouts.MUTANT_TEST
    reference_seconds: Seconds = timeouts.PROJECT_TEST
    memory_mb: Annotated[int, Meta(ge=64)] = 2048
    disk_mb: Annotated[int, Meta(ge=1)] = 4096
    writable: tuple[str, ...] = ()  # what its tests change unseen outside the project, or in a large folder of it

    @property
    def on_a_mutant(self) -> float:
        return self.mutant_seconds or self.cpu_seconds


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
    is_untrusted: bool = False  # a student's: none of it may load before the sandbox, or see the code under test

    @property
    def start(self) -> Path:
        """pytest starts in this folder."""
        return Path(self.home or self.root)


def configured(suite: Suite, config: PytestConfig | None) -> Suite:
    if config is None:
        return suite
    pythonpath = tuple(str((config.path.parent / entry).resolve()) for entry in config.words("pythonpath"))
    return structs.replace(
        suite,
        config=str(config.path),
        inputs=(*suite.inputs, str(config.path)),
        importable=pythonpath,
        patterns=config.words("python_files") or TEST_FILE_PATTERNS,
        options=config.words("addopts"),
        settings=tuple(config.values),
    )


class Project(Struct, frozen=True):
    """Source files with their suite. An exercise has one, and so does an ordinary project."""

    root: Path
    units: tuple[Unit, ...]
    suite: Suite
    name: str = ""  # A report on an ordinary project shows this.
    notes: tuple[str, ...] = ()  # These say what reading an ordinary project has left out.
    writable: tuple[str, ...] = ()  # Its tests change these files unseen, outside it or in a large folder.
    helpers: tuple[Source, ...] = ()  # modules that the reference imports from beside it
    dependency_sources: tuple[Source, ...] = ()  # the references of what it depends on
    neighbours: dict[str, str] = field(default_factory=dict)  # a course's other units: path to stub
    private: tuple[Path, ...] = ()  # what no candidate may read
    limits: Limits = Limits()
    limits_table: str = LIMITS_TABLE  # where an author sets `limits`
    replay_examples: bool = False
    mutmut_options: dict[str, list[str]] = field(default_factory=dict)
    package_folders: tuple[str, ...] = ()  # of another environment, to import from after our own
    is_course_module: bool = False  # `root` is then the course's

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

    def seconds_on(self, mutant: Mutant) -> float:
        """The least time for a test."""
        usual = mutant.least_seconds or self.limits.on_a_mutant
        return (
            max(usual, timeouts.NAMED_MUTANT_TEST) if mutant.origin == "named" and not mutant.least_seconds else usual
        )

    def candidate(self, name: str = "reference", sources: Iterable[Source] = ()) -> Candidate:
        """`sources` on top of the references of this project and of its dependencies."""
        stubs = [unit_source(path, stub) for path, stub in self.neighbours.items()]
        return Candidate(name, ()).overlaid(name, (*stubs, *self.dependency_sources, *self.reference_sources, *sources))
