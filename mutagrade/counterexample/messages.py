"""The subjects, jobs and events of the two hosts that search for a difference: a written probe, and calls."""

from msgspec import Raw, Struct, field

from ..probe.protocol import Finding
from ..sandbox.protocol import CandidateJob
from .calls.model import Call, Interface, Rule, Step
from .findings import Pitfall

REACH = "reach"  # This step passes when one of the sought lines runs.
DESCRIBE = "describe"  # In this step a probe turns trials into findings.


class ProbeSubject(Struct, frozen=True):
    path: str
    bound: int | None  # the cases are the usual ones, followed by those that this bound adds


class CallsSubject(Struct, frozen=True):
    interface: Interface
    inputs: str | None  # the path of inputs.py
    storage: str | None  # a folder for Hypothesis's tables


class Observe(CandidateJob, frozen=True, kw_only=True):
    """The candidate answers the cases from `start` on."""

    start: int = 0
    sought_module: str = ""  # The child then reports no answers, but only whether these lines of it run.
    sought_lines: tuple[int, ...] = ()


class Pace(Struct, frozen=True):
    """How long a candidate's calls may take."""

    seconds: float  # for one call
    hurries: bool = True  # after one hang, that limit shrinks
    patience: int = 3  # after so many hangs, the other calls of that function or class are skipped
    seconds_per_name: float | None = None  # and so they are after this much time


class MakeCalls(Observe, frozen=True):
    calls: tuple[bytes, ...]  # `compiled.pack` makes each part, which meets the candidate freshly imported.
    pace: Pace
    allowances: dict[int, float] = field(default_factory=dict)  # The calls at these positions need longer.
    describes: bool = False
    traces: bool = False  # Each answer says whether its call ran a new set of lines.


Usage = dict[str, tuple[Step, ...]]  # by class: what the tests do with its objects


class DrawCalls(Struct, frozen=True, tag=True):
    seed: int
    usage: Usage
    constants: bytes  # encoded
    share: int = 0  # of the entries, it takes every `shares`th from this one on
    shares: int = 1


class ShrinkCall(Struct, frozen=True, tag=True):
    call: Call
    usage: Usage


class ListCases(Struct, frozen=True, tag=True):
    pass


class CheckReference(Struct, frozen=True, tag=True):
    start: int
    answers: list["Observed"]


class Explain(Struct, frozen=True, tag=True):
    reference: list[Raw]  # its answer to each case that the candidate got to
    differing: dict[int, "Observed"]  # the candidate's answers, where they are not the same bytes
    pitfalls: dict[str, Pitfall]
    wants_notes: bool
    plain: bool = False  # do without the probe's optional parts


class Detail(Struct, frozen=True, array_like=True):
    """About the answer to a call."""

    shown: str
    where: str = ""  # the candidate's line that raised
    is_early: bool = False  # a statement before the last one ended the call
    is_accident: bool = False  # it raised, but not by a `raise` statement


class Observed(Struct, tag=True, omit_defaults=True, gc=False):
    data: Raw = Raw(b"null")
    stopped: str = ""  # why there is no data
    unsent: str = ""  # the candidate did answer, but with this, which cannot be encoded
    seconds: float = 0.0  # only if the case took long
    detail: Detail | None = None
    has_new_lines: bool = False


class DrawnCalls(Struct, tag=True):
    calls: tuple[Call, ...]
    rules: dict[str, Rule] = field(default_factory=dict)


class CaseList(Struct, tag=True):
    usual: int  # how many cases there are without a bound
    usual_fingerprint: str
    count: int
    allowances: dict[int, float]  # the probe's own time limits, by position
    coverage: str
    survivor_bound: int | None
    writes_tests: bool
    diagnoses: bool


class Explained(Struct, tag=True):
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    fault: str = ""  # what an optional part of the probe raised


# These files lie in the folder that a project's copies share.
ORDERS_FILE, CALLS_FILE = "orders.json", "calls.json"


class Orders(Struct, frozen=True):
    """What `pytest_plugin` is to do in a project's copy."""

    records: Interface | None = None  # It records the calls of these names. With None, it confines the tests.
    units: tuple[str, ...] = ()  # These paths are relative to the copy.
