"""The code under test with its suite: all that the engine needs in order to run a candidate."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct, field, structs

from .. import timeouts
from ..source.code import Candidate, Mutant, Source, Unit, unit_source
from ..source.patches import saved_text
from .settings import TEST_FILE_PATTERNS, PytestConfig

Seconds = Annotated[float, Meta(gt=0)]
GENERATOR_OPTIONS = ("disable_mutation_types", "do_not_mutate_patterns")  # These come from [tool.mutmut].
FULL_CLEARANCE = 4
LIMITS_TABLE = "[tool.mutagrade.limits]"


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    """The resource limits on tests, with an exercise's defaults."""

    cpu_seconds: Seconds = timeouts.TEST
    reference_seconds: Seconds = timeouts.REFERENCE_TEST
    memory_mb: Annotated[int, Meta(ge=64)] = 512
    slow_tests: dict[str, Seconds] = field(default_factory=dict)
    processes: bool = False  # They are also allowed if the suite or the reference imports a module that starts them.
    loopback: bool = False  # This allows sockets on 127.0.0.1, for tests that start a server.
    disk_mb: Annotated[int, Meta(ge=1)] = 256
    readable: tuple[str, ...] = ()  # The tests read these files and folders without naming them.
    mutant_seconds: Seconds | None = None

    @property
    def least_mutant_seconds(self) -> float:
        """Returns the least time that a test is allowed on a mutant, in seconds."""
        return self.mutant_seconds or min(self.cpu_seconds, timeouts.MUTANT_TEST)


class ProjectLimits(Limits, frozen=True, forbid_unknown_fields=True):
    """The limits with an ordinary project's defaults. Only its own code and its mutants run under them."""

    cpu_seconds: Seconds = timeouts.MUTANT_TEST
    reference_seconds: Seconds = timeouts.PROJECT_TEST
    memory_mb: Annotated[int, Meta(ge=64)] = 2048
    disk_mb: Annotated[int, Meta(ge=1)] = 4096
    writable: tuple[str, ...] = ()  # The tests may change these paths, outside the project or in a large folder of it.

    @property
    def least_mutant_seconds(self) -> float:
        return self.mutant_seconds or self.cpu_seconds


class Suite(Struct, frozen=True):
    """Tests, and what pytest needs to run them. Paths are absolute."""

    paths: tuple[str, ...]
    root: str  # Any conftest.py above this folder is ignored.
    import_paths: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()  # The tests also read these files and folders.
    config: str | None = None
    importable: tuple[str, ...] = ()  # These are the folders of pytest's `pythonpath`.
    environment: dict[str, str] = field(default_factory=dict)  # The placeholders {seed} and {scratch} are filled in.
    patterns: tuple[str, ...] = TEST_FILE_PATTERNS  # This is pytest's `python_files`.
    options: tuple[str, ...] = ()  # This is pytest's `addopts`.
    settings: tuple[str, ...] = ()  # These are the keys that `config` sets.
    home: str | None = None  # Relative paths start here, or at `root` if it is None.
    is_untrusted: bool = False  # A student's suite must not load before the sandbox, or see the code under test.
    # These files have this text, without the tests that are withheld from the suite's children.
    redacted: dict[str, str] = field(default_factory=dict)
    clearance: int = FULL_CLEARANCE  # A redacted suite has less. `process/users.py` explains it.

    def variables(self, seed: int, scratch: Path) -> dict[str, str]:
        placeholders = {"{seed}": str(seed), "{scratch}": str(scratch)}
        return {name: placeholders.get(value, value) for name, value in self.environment.items()}

    @property
    def start(self) -> Path:
        """Returns the folder in which pytest starts."""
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
    name: str = ""  # In an ordinary project, this names the source.
    title: str = ""  # This is the project's own name.
    folder: str = ""  # This leads from the top of its repository to `root`, and ends in a slash unless it is empty.
    threshold: float | None = None  # An ordinary project's settings may give this.
    notes: tuple[str, ...] = ()  # These say what reading an ordinary project has left out.
    writable: tuple[str, ...] = ()  # The tests may change these paths, outside the project or in a large folder of it.
    helpers: tuple[Source, ...] = ()  # The reference imports these modules from beside it.
    dependency_sources: tuple[Source, ...] = ()
    neighbours: dict[str, str] = field(default_factory=dict)  # This maps a course's other unit paths to their stubs.
    private: tuple[Path, ...] = ()  # No candidate may read these.
    limits: Limits = Limits()
    limits_table: str = LIMITS_TABLE  # An author sets `limits` in this table.
    replay_examples: bool = False
    mutmut_options: dict[str, list[str]] = field(default_factory=dict)
    package_folders: tuple[str, ...] = ()  # These belong to another environment, and come after ours on sys.path.
    is_course_module: bool = False  # If it is true, `root` is the course's root.

    @property
    def reference_sources(self) -> tuple[Source, ...]:
        return (*self.helpers, *(unit_source(unit.path, unit.reference) for unit in self.units))

    @property
    def saved_texts(self) -> dict[str, str]:
        """Maps the path of each unit to its text on disk, which may have markers."""
        return {unit.reference_path: saved_text(unit) if unit.saved else unit.reference for unit in self.units}

    @property
    def aliases(self) -> dict[str, str]:
        """Maps each alias of a unit to its module's name."""
        return {alias: unit.module for unit in self.units for alias in unit.aliases if alias != unit.module}

    @property
    def reference_files(self) -> dict[str, str]:
        """Maps the real path of each unit's reference to its module's name."""
        return {str((self.root / unit.reference_path).resolve()): unit.module for unit in self.units}

    def least_seconds_for(self, mutant: Mutant) -> float:
        """Returns the least time that a test is allowed on a mutant, in seconds."""
        usual = mutant.least_seconds or self.limits.least_mutant_seconds
        return (
            max(usual, timeouts.NAMED_MUTANT_TEST) if mutant.origin == "named" and not mutant.least_seconds else usual
        )

    def candidate(self, name: str = "reference", sources: Iterable[Source] = ()) -> Candidate:
        """Returns a candidate with `sources` laid over the references of this project and of its dependencies."""
        stubs = [unit_source(path, stub) for path, stub in self.neighbours.items()]
        return Candidate(name, ()).overlaid((*stubs, *self.dependency_sources, *self.reference_sources, *sources))
