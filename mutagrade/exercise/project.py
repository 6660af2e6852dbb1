"""The code under test with its suite: all that the engine needs in order to run a candidate."""

from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct, field, structs

from .. import timeouts
from ..project.limits import LIMITS_TABLE, Limits
from ..project.pytest_config import TEST_FILE_PATTERNS, PytestConfig
from ..source.code import Candidate, Mutant, Source, Unit, unit_source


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
    root: Path
    units: tuple[Unit, ...]
    suite: Suite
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
        usual = self.limits.on_a_mutant
        return max(usual, timeouts.NAMED_MUTANT_TEST) if mutant.origin == "named" else usual

    def candidate(self, name: str = "reference", sources: Iterable[Source] = ()) -> Candidate:
        """`sources` on top of the references of this project and of its dependencies."""
        stubs = [unit_source(path, stub) for path, stub in self.neighbours.items()]
        return Candidate(name, ()).overlaid(name, (*stubs, *self.dependency_sources, *self.reference_sources, *sources))
