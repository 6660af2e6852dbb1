"""The class that a probe derives from, and the values that it exchanges with the harness."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence, Sized
from types import MappingProxyType, ModuleType
from typing import Generic, NamedTuple, TypeVar

from msgspec import Struct

from .diagram import Diagram

DEFAULT_TOLERANCE = 1e-6  # A float may have this relative error, unless an author says otherwise.

Case = TypeVar("Case")
Observation = TypeVar("Observation")


class Trial(NamedTuple, Generic[Case, Observation]):
    """One case, what the candidate and the reference did on it, and the clauses that the candidate broke."""

    case: Case
    observed: Observation | None  # None if `stopped` says why there is no observation
    reference: Observation
    clauses: tuple[str, ...] = ()
    stopped: str = ""


class Blame(Struct, frozen=True):
    """A mistake, with a clause that it breaks and the position of the trial that shows it."""

    clause: str
    trial: int
    pitfall: str | None = None  # the id of the named mutant that makes this mistake
    hint: str = ""  # in place of that mutant's hint


class Clause(Struct, frozen=True):
    """One promise of a contract, in a learner's words."""

    promise: str
    hint: str  # for when it is broken and no mistake is named


class Illustration(Struct, frozen=True, forbid_unknown_fields=True):
    """A trial in words. For each text that is None, the harness shows the value's repr."""

    text: str | None = None
    expected: str | None = None
    got: str | None = None
    diagram: Diagram | None = None
    consequence: str = ""
    notation: str = ""  # how to read `text`. A report says it once.


class Probe(ABC, Generic[Case, Observation]):
    """Finds the smallest case on which a candidate breaks a contract.

    `strategies/probe.py` holds an instance under the name `probe`. Only `observe` runs in the
    candidate's process. Each candidate meets a fresh copy of the instance, and what `observe`
    stores on it is not seen by the other methods.
    """

    # The dataclasses, named tuples and enums in observations that should arrive as themselves.
    record_types: tuple[type, ...] = ()
    # How far to search on a mutant that no test kills, unless --bound is given.
    survivor_bound: int | None = None
    # By the names that `explain` gives.
    clauses: Mapping[str, Clause] = MappingProxyType({})

    @abstractmethod
    def cases(self, bound: int | None) -> Iterable[Case]:
        """The cases, smallest first and the same on every call. None asks for the usual bound."""

    @abstractmethod
    def observe(self, module: ModuleType, case: Case) -> Observation:
        """Run the candidate, and return what it did as values that `codec.Codec` can carry."""

    @abstractmethod
    def explain(self, case: Case, observed: Observation, reference: Observation) -> Iterable[str]:
        """The names of the clauses that `observed` breaks."""

    def size(self, case: Case) -> int:
        return len(case) if isinstance(case, Sized) else 0

    def cpu_seconds(self, case: Case) -> float:
        """A time limit for this case, if it needs more than the exercise's."""
        return 0

    def coverage(self, cases: Sequence[Case]) -> str:
        """The words after "It is also right on"."""
        return "1 case" if len(cases) == 1 else f"{len(cases):,} cases"

    def diagnose(self, trials: Sequence[Trial[Case, Observation]]) -> Iterable[Blame]:
        """The mistakes that these trials prove. Without it, a solution is named after a mutant with its answers."""
        return ()

    def illustrate(
        self, trial: Trial[Case, Observation], clause: str, trials: Sequence[Trial[Case, Observation]]
    ) -> Illustration:
        return Illustration()

    def as_test(self, trial: Trial[Case, Observation], clause: str) -> str:
        """Lines of Python that fail on the fault. They may use the contract's names and their own imports."""
        return ""

    def notes(self, trials: Sequence[Trial[Case, Observation]]) -> Iterable[str]:
        """Remarks beside a pass. They never change a grade."""
        return ()

    @property
    def writes_tests(self) -> bool:
        return type(self).as_test is not Probe.as_test

    @property
    def diagnoses(self) -> bool:
        return type(self).diagnose is not Probe.diagnose


def first_breaches(trials: Sequence[Trial[Case, Observation]]) -> dict[str, int]:
    """Each broken clause, with the position of the first trial that breaks it."""
    first: dict[str, int] = {}
    for position, trial in enumerate(trials):
        for clause in trial.clauses:
            first.setdefault(clause, position)
    return first
