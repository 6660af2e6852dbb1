"""The interface that a probe implements, and the trials, diagrams and findings that it deals in."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Sized
from types import MappingProxyType, ModuleType
from typing import Generic, NamedTuple, Self, TypeVar

from msgspec import Struct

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
    """A picture of a finding, drawn as text and as SVG: labelled boxes in a row, and arrows between them."""

    boxes: tuple[str, ...]
    arrows: tuple[Arrow, ...] = ()
    caption: str = ""
    highlight: tuple[int, ...] = ()  # These are the positions of the marked boxes.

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
        """Draws a box per node and an arrow per edge. The last edge equal to `culprit` is marked and labelled."""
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
    observed: Observation | None  # It is None if there is no observation, and `stopped` then says why.
    reference: Observation
    clauses: tuple[str, ...] = ()
    stopped: str = ""


class Blame(Struct, frozen=True):
    """A mistake, with a clause that it breaks and the position of the trial that shows it."""

    clause: str
    trial: int
    pitfall: str | None = None  # This is the id of the named mutant that makes this mistake.
    hint: str = ""  # If it is set, it replaces that mutant's hint.


class Clause(Struct, frozen=True):
    """One promise of a contract, in a learner's words."""

    promise: str
    hint: str  # The hint is shown when the clause is broken and no mistake is named.


class Illustration(Struct, frozen=True, forbid_unknown_fields=True):
    """A trial in words. For each text that is None, the harness shows the value's repr."""

    text: str | None = None
    expected: str | None = None
    got: str | None = None
    diagram: Diagram | None = None
    consequence: str = ""
    notation: str = ""  # This explains how to read `text`. A report says it once.


class Probe(ABC, Generic[Case, Observation]):
    """Finds the smallest case on which a candidate breaks a contract.

    `strategies/probe.py` holds an instance under the name `probe`. Only `observe` runs in the
    candidate's process. Each candidate meets a fresh copy of the instance, and what `observe`
    stores on it is not seen by the other methods.
    """

    # These dataclasses, named tuples and enums keep their types when an observation leaves the candidate's process.
    record_types: tuple[type, ...] = ()
    # This bounds the search on a mutant that no test kills, unless --bound is given.
    survivor_bound: int | None = None
    # If `diagnose` has rules for only some mutants, these are their ids. The others are known by their answers.
    diagnosed: Collection[str] | None = None
    # The keys are the names that `explain` returns.
    clauses: Mapping[str, Clause] = MappingProxyType({})

    @abstractmethod
    def cases(self, bound: int | None) -> Iterable[Case]:
        """Returns the cases, smallest first and the same on every call. A bound of None asks for the usual one."""

    @abstractmethod
    def observe(self, module: ModuleType, case: Case) -> Observation:
        """Runs the candidate, and returns what it did as values that `codec.Codec` can carry."""

    @abstractmethod
    def explain(self, case: Case, observed: Observation, reference: Observation) -> Iterable[str]:
        """Returns the names of the clauses that `observed` breaks."""

    def size(self, case: Case) -> int:
        return len(case) if isinstance(case, Sized) else 0

    def cpu_seconds(self, case: Case) -> float:
        """Returns a time limit for this case, if it needs more than the exercise's."""
        return 0

    def sample(self, cases: Sequence[Case]) -> Sequence[Case]:
        """Returns those of the usual cases that are enough for a generated survivor. With none, it meets them all."""
        return ()

    def is_measured(self, case: Case) -> bool:
        """Returns whether the observation holds a measurement, such as a time, which cannot tell mistakes apart."""
        return False

    def coverage(self, cases: Sequence[Case]) -> str:
        """Returns the words that follow "It is also right on" in a report."""
        return "1 case" if len(cases) == 1 else f"{len(cases):,} cases"

    def diagnose(self, trials: Sequence[Trial[Case, Observation]]) -> Iterable[Blame]:
        """Returns the mistakes that these trials prove. By default, a mutant with equal answers names the mistake."""
        return ()

    def illustrate(
        self, trial: Trial[Case, Observation], clause: str, trials: Sequence[Trial[Case, Observation]]
    ) -> Illustration:
        return Illustration()

    def as_test(self, trial: Trial[Case, Observation], clause: str) -> str:
        """Returns lines of Python that fail on the fault. They may use the contract's names and their own imports."""
        return ""

    def notes(self, trials: Sequence[Trial[Case, Observation]]) -> Iterable[str]:
        """Returns remarks to show beside a pass. They never change a grade."""
        return ()

    @property
    def writes_tests(self) -> bool:
        return type(self).as_test is not Probe.as_test

    @property
    def diagnoses(self) -> bool:
        return type(self).diagnose is not Probe.diagnose


def first_breaches(trials: Sequence[Trial[Case, Observation]]) -> dict[str, int]:
    """Maps each broken clause to the position of the first trial that breaks it."""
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
    test: str | None = None  # This course test is designated to catch the pitfall.
    summary: str = ""  # If the witness is a call, this says what goes wrong, such as "search raises IndexError".
    where: str = ""  # This is the line of the solution that raised.
    is_guess: bool = False  # A guessed witness may lie outside the task, so it changes no grade.
    promise: str = ""
    notation: str = ""  # This explains how to read the witness.
    command: str = ""  # If the witness is a run of a program, this starts it.
    typed: tuple[str, ...] = ()  # These lines are then typed into it.
    diff: tuple[str, ...] = ()  # It compares what is printed. A line starts with - if missing, and with + if extra.
