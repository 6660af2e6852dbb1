"""A picture of a finding, which the harness draws as text and as SVG."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from types import MappingProxyType, ModuleType
from typing import Generic, NamedTuple, Self, TypeVar

from msgspec import Struct

from . import Blame, Clause, Illustration, Probe, Trial, first_breaches

Node = TypeVar("Node")
DEFAULT_TOLERANCE = 1e-6  # A float may have this relative error, unless an author says otherwise.
Case = TypeVar("Case")
Observation = TypeVar("Observation")


class Arrow(Struct, frozen=True):
    source: int
    target: int
    highlight: bool = False
    label: str = ""


class Diagram(Struct, frozen=True):
    """Labelled boxes in a row, and arrows between their positions."""

    boxes: tuple[str, ...]
    arrows: tuple[Arrow, ...] = ()
    caption: str = ""
    highlight: tuple[int, ...] = ()  # the positions of marked boxes

    @classmethod
    def of_edges(
        cls,
        nodes: Sequence[Node],
        edges: Iterable[tuple[Node, Node]],
        caption: str = "",
        *,
        name: Callable[[Node], str] = str,
        culprit: tuple[Node, Node] | None = None,
        label: str = "",
    ) -> Self:
        """A box per node and an arrow per edge. The last edge equal to `culprit` is marked and labelled."""
        edges = list(edges)
        marked = max((position for position, edge in enumerate(edges) if edge == culprit), default=None)
        arrows = [
            Arrow(nodes.index(source), nodes.index(target), position == marked, label if position == marked else "")
            for position, (source, target) in enumerate(edges)
        ]
        return cls(tuple(map(name, nodes)), tuple(arrows), caption)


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


class Witness(Struct, frozen=True):
    text: str
    size: int


class Finding(Struct, frozen=True):
    clause: str
    pitfall: str | None
    witness: Witness
    expected: str
    got: str
    name: str = ""
    hint: str = ""
    diagram: Diagram | None = None
    consequence: str = ""
    reproduce: str = ""
    test: str | None = None  # the course test that is designated to catch this pitfall
    summary: str = ""  # if the witness is a call: what goes wrong, such as "search raises IndexError"
    where: str = ""  # the solution's line that raised
    is_guess: bool = False  # the witness may lie outside the task, so it changes no grade
    promise: str = ""  # what the clause says
    notation: str = ""  # how to read the witness
