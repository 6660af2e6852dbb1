"""An exercise: a project, the assignment's policy, and what is known about solving it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct, field, structs

from ..project.model import Project, Suite
from ..source.code import Candidate, Mutant, Source
from ..suite.results import Visibility


class Group(Struct, frozen=True, forbid_unknown_fields=True):
    """One [[tool.mutagrade.rubric]] table. With neither `tests` nor `kinds`, it takes the tests that no other names."""

    name: Annotated[str, Meta(min_length=1)]
    points: Annotated[float, Meta(gt=0, le=1e6)]
    tests: tuple[str, ...] = ()  # Each names a function, a class or a file, or is a pattern for them.
    kinds: tuple[str, ...] = ()
    visibility: Visibility = "visible"


class Regression(Struct, frozen=True):
    """Tests of an earlier exercise, which a solution must keep passing."""

    exercise: str
    path: str
    names: tuple[str, ...]  # These are its smoke tests.
    is_whole: bool = False  # All its tests count, since one of its units is upgraded.


class OwedTests(Struct, frozen=True):
    """A course module's rules for the learner's own tests, without which it is not passed."""

    path: str  # The path is relative to the learner's folder.
    seconds: float  # This limits all the tests together, on the reference.
    contracts: Path  # The tests may use only the names in these contracts.
    model: Path  # This holds the course's model answer.
    support: tuple[str, ...]  # These are the course's packages and data for tests.
    foreign_groups: tuple[str, ...]  # The mutants in these groups are killed by a command, and not by these tests.


class Assignment(Struct, frozen=True):
    """What a learner owes, and how it is scored."""

    dependencies: tuple["Exercise", ...] = ()  # Indirect ones are included, and each follows its own dependencies.
    regressions: tuple[Regression, ...] = ()
    weights: dict[str, float] = field(default_factory=dict)
    threshold: float = 0.8  # A learner's tests must reach this mutation score.
    owed_tests: OwedTests | None = None
    learner_tests_weight: float = 0.0  # The learner's tests earn this share of the score.
    lenient: bool = False
    forbid: tuple[str, ...] = ()
    rubric: tuple[Group, ...] = ()


class Knowledge(Struct, frozen=True):
    """Known wrong code, known right code, and the probe that tells one from the other."""

    mutants: tuple[Mutant, ...] = ()
    solutions: tuple[Candidate, ...] = ()  # Each holds only its own modules.
    probe: Path | None = None
    inputs: Path | None = None  # This file holds strategies, from which a probe is derived.

    @property
    def can_triage(self) -> bool:
        """Returns whether a mutant that no test kills can be told from a harmless one."""
        return bool(self.probe or self.inputs)


class Exercise(Struct, frozen=True):
    id: str
    title: str
    project: Project
    assignment: Assignment = Assignment()
    known: Knowledge = Knowledge()

    @property
    def without_mutants(self) -> "Exercise":
        """What is cached for this outlasts a change to any one mutant."""
        return structs.replace(self, known=structs.replace(self.known, mutants=()))

    @property
    def mutants_for_tests(self) -> list[Mutant]:
        owed = self.assignment.owed_tests
        return [mutant for mutant in self.known.mutants if not (owed and mutant.group in owed.foreign_groups)]


def closure(direct: Iterable[Exercise]) -> tuple[Exercise, ...]:
    """Returns `direct` and all that they depend on, each once and after its own dependencies."""
    by_id = {each.id: each for exercise in direct for each in (*exercise.assignment.dependencies, exercise)}
    return tuple(by_id.values())


def references_of(exercises: Iterable[Exercise]) -> tuple[Source, ...]:
    return tuple(source for exercise in exercises for source in exercise.project.reference_sources)


def with_regressions(exercise: Exercise) -> Suite:
    suite = exercise.project.suite
    paths = (*suite.paths, *(regression.path for regression in exercise.assignment.regressions))
    return structs.replace(suite, paths=tuple(dict.fromkeys(paths)))
