"""What the probe records of a solution.

Apart from `Turns`, nothing that the contract leaves free is recorded. So on a small graph a right
solution's record equals the reference's, and the harness need not judge it.
"""

from typing import Final, Literal

from msgspec import Struct

from mutagrade.probe import Raised, Stalled, Trial

from ..shapes import Shape
from .cases import Case

# The answer for a ValueError raised on purpose. Most cases have a cycle, and a string is cheap to encode.
REFUSED: Final = "refused"
RUNAWAY = Stalled("calls")  # the graph stopped a walk that kept calling `parents`
UNORDERED = ("set", "frozenset")  # types of result whose order depends on addresses

_REFUSAL = Raised(("ValueError",))


class Summary(Struct, frozen=True):
    """Stands for the order of a large graph."""

    length: int
    distinct: int  # how many of the graph's nodes it holds
    graph_nodes: int
    checksum: int


class Outcome(Struct, frozen=True):
    """One call of toposort."""

    answer: list[int] | Summary | Literal["refused"] | Raised | Stalled
    wrong_type: str | None = None  # the type of a result that is not a list
    # The calls of `parents` for each node, or the fewest and the most on a large graph.
    # None if no node was asked about twice and, where there is an order, none was left out.
    calls: list[int] | None = None

    @property
    def order(self) -> list[int] | None:
        """The result as node numbers."""
        return self.answer if isinstance(self.answer, list) else None

    @property
    def raised(self) -> Raised | None:
        if self.answer == REFUSED:
            return _REFUSAL
        return self.answer if isinstance(self.answer, Raised) else None

    @property
    def error_name(self) -> str | None:
        raised = self.raised
        return raised.name if raised else None

    @property
    def stalled(self) -> bool:
        return isinstance(self.answer, Stalled)

    @property
    def exhausted(self) -> bool:
        """Whether it ran out of time or memory."""
        return self.stalled and self.answer != RUNAWAY

    @property
    def called_again(self) -> bool:
        return self.calls is not None and max(self.calls) > 1


class Variation(Struct, frozen=True):
    """A call with unusual nodes, containers or history, beside a plain call on the same shape."""

    outcome: Outcome
    plain: Outcome
    touched: tuple[str, ...] = ()  # what was done to a node that the contract forbids
    changed: Shape | None = None  # the parent lists, if the solution changed them

    @property
    def matters(self) -> bool:
        """Whether the variation changed more than the order of the nodes and the number of repeated calls."""
        return _comparable(self.outcome) != _comparable(self.plain)


def _comparable(outcome: Outcome) -> object:
    """Leaves out the order, and which limit stopped the call: time or memory may run out first."""
    leaves_nodes_unasked = bool(outcome.order and outcome.calls and 0 in outcome.calls)
    return sorted(outcome.order or ()), outcome.stalled, outcome.wrong_type, outcome.error_name, leaves_nodes_unasked


class Timed(Struct, frozen=True):
    """A call on a large graph."""

    outcome: Outcome
    seconds: float


class LostError(Struct, frozen=True):
    """`parents` raised, and the call ended otherwise than with that exception."""

    outcome: Outcome


class Depths(Struct, frozen=True):
    """The most frames open at once, on a graph and on one twice its size."""

    smaller: int
    larger: int
    recursion_limit: int  # the highest in force during a call of `parents`


class Overflowed(Struct, frozen=True):
    """The stack ran out while its depth was measured."""


class Turns(Struct, frozen=True):
    """The nodes in the order in which `parents` was first asked about them.

    The contract leaves that free, so it breaks no clause. It tells apart two mistakes that give a tree one order.
    """

    nodes: list[int]


class NothingToReport(Struct, frozen=True):
    """An error or depth case did not show the fault that it looks for."""


class Skipped(Struct, frozen=True):
    """Not run, because similar cases have stalled and broken `clause` already."""

    clause: str


Observation = Outcome | Variation | Timed | LostError | Depths | Overflowed | Turns | NothingToReport | Skipped
RECORD_TYPES = (Outcome, Summary, Variation, Timed, LostError, Depths, Overflowed, Turns, NothingToReport, Skipped)
GraphTrial = Trial[Case, Observation]


def outcome_in(observation: Observation) -> Outcome:
    """The call that an observation is about. A depth case and a skipped one have none."""
    if isinstance(observation, Outcome):
        return observation
    if isinstance(observation, Variation | Timed | LostError):
        return observation.outcome
    raise TypeError(f"{observation!r} records no call")
