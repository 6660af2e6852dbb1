"""The values that describe an exercise."""

from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

Seconds = Annotated[float, Meta(gt=0)]
Which = Literal["named", "generated", "all"]


class Source(Struct, frozen=True):
    """The text of one module."""

    module: str
    text: str
    is_package: bool = False
    is_helper: bool = False  # not a unit, but imported by one
    is_lent: bool = False  # a reference among a learner's modules, whose lines are never shown

    @property
    def filename(self) -> str:
        return self.module.replace(".", "/") + ("/__init__.py" if self.is_package else ".py")


class Candidate(Struct, frozen=True):
    """Source text that stands in for the reference: the reference itself, a mutant or a solution."""

    name: str
    sources: tuple[Source, ...]

    def overlaid(self, name: str, sources: Iterable[Source]) -> "Candidate":
        """This candidate with `sources` in place of its modules of the same names."""
        merged = {source.module: source for source in (*self.sources, *sources)}
        return Candidate(name, tuple(merged.values()))


class Unit(Struct, frozen=True):
    """A file that the learner writes."""

    path: str  # in the learner's folder
    reference: str
    reference_path: str  # in the exercise's folder
    stubs: tuple[str, ...]  # `start` writes the first; each of them means "not started"
    contract: str | None
    aliases: tuple[str, ...] = ()  # further names that tests import it by
    is_superseded: bool = False  # a later exercise upgrades it, and the contract describes that version
    own_lines: frozenset[int] | None = None  # where to generate mutants; None for everywhere

    @property
    def module(self) -> str:
        return module_name(self.path)

    @property
    def import_name(self) -> str:
        """The name that the exercise's own tests import it by."""
        return module_name(self.reference_path) if self.aliases else self.module


def module_name(unit_path: str) -> str:
    """`python/tinyllm/autograd/graph.py` is imported as `tinyllm.autograd.graph`."""
    parts = PurePosixPath(unit_path.removeprefix("python/")).with_suffix("").parts
    return ".".join(parts[:-1] if parts[-1] == "__init__" else parts)


def unit_source(unit_path: str, text: str) -> Source:
    return Source(module_name(unit_path), text, unit_path.endswith("/__init__.py"))


class Mutant(Struct, frozen=True):
    """The reference with a planted bug. The first of `sources` is the changed unit."""

    id: str
    sources: tuple[Source, ...]
    origin: Literal["named", "generated"] = "named"
    group: str = "named"
    name: str = ""
    symptom: str = ""
    hint: str = ""
    designated: str | None = None
    fails_with: str = ""  # text from the designated test's failure: the reason it must die for
    required: bool = False
    defect: str = ""  # why it cannot be built, such as a patch that does not apply


class Suite(Struct, frozen=True):
    """Tests, and what pytest needs to run them. Paths are absolute."""

    paths: tuple[str, ...]
    root: str  # conftest.py files above it are ignored
    import_paths: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()  # other files and folders that the tests read
    config: str | None = None
    importable: tuple[str, ...] = ()  # other code that a test could import, so that a change to it is noticed
    environment: dict[str, str] = field(default_factory=dict)  # {seed} and {scratch} are filled in


class Regression(Struct, frozen=True):
    """Smoke tests of a dependency, which a solution must keep passing."""

    exercise: str
    path: str
    names: tuple[str, ...]


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    cpu_seconds: Seconds = 2.0  # per test, or ten times what the reference takes if that is more
    reference_seconds: Seconds = 120.0
    memory_mb: Annotated[int, Meta(ge=64)] = 512
    slow_tests: dict[str, Seconds] = field(default_factory=dict)
    processes: bool = False  # also allowed when the suite or the reference imports a module that starts them


class Exercise(Struct, frozen=True):
    id: str
    title: str
    root: Path
    units: tuple[Unit, ...]
    suite: Suite
    mutants: tuple[Mutant, ...] = ()
    solutions: tuple[Candidate, ...] = ()  # other right solutions, each holding only its own modules
    probe: Path | None = None
    dependencies: tuple["Exercise", ...] = ()  # transitive, each after its own
    regressions: tuple[Regression, ...] = ()
    helpers: tuple[Source, ...] = ()  # modules that the reference imports from beside it
    neighbours: dict[str, str] = field(default_factory=dict)  # a course's other units: path to stub
    limits: Limits = Limits()
    weights: dict[str, float] = field(default_factory=dict)
    threshold: float = 0.8
    learner_tests: str | None = None
    replay_examples: bool = False
    mutmut_options: dict[str, list[str]] = field(default_factory=dict)

    @property
    def reference_sources(self) -> tuple[Source, ...]:
        return (*self.helpers, *(unit_source(unit.path, unit.reference) for unit in self.units))

    def candidate(self, name: str = "reference", sources: Iterable[Source] = ()) -> Candidate:
        """`sources` on top of the references of this exercise and of its dependencies."""
        stubs = [unit_source(path, stub) for path, stub in self.neighbours.items()]
        references = [source for exercise in (*self.dependencies, self) for source in exercise.reference_sources]
        return Candidate(name, ()).overlaid(name, (*stubs, *references, *sources))


def closure(direct: Iterable[Exercise]) -> tuple[Exercise, ...]:
    """`direct` and all that they depend on, each once and after its own dependencies."""
    return tuple({each.id: each for exercise in direct for each in (*exercise.dependencies, exercise)}.values())
