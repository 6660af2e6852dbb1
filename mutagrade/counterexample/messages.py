"""The subjects, jobs and events of the hosts of a written probe and of calls, and the orders for `pytest_plugin`."""

from typing import Literal

from msgspec import Raw, Struct, field

from ..probe.protocol import Finding
from ..sandbox.protocol import CandidateJob
from .calls.model import Call, Interface, Rule, Step
from .findings import Pitfall

REACH = "reach"  # This step passes when one of the sought lines runs.
DESCRIBE = "describe"  # In this step a probe turns trials into findings.


class ProbeSubject(Struct, frozen=True):
    path: str
    bound: int | None  # The cases are the usual ones, followed by those that this bound adds.
    is_sample: bool = False  # They are only the probe's sample, which may be empty.


class CallsSubject(Struct, frozen=True):
    interface: Interface
    inputs: str | None  # This is the path of inputs.py.
    storage: str | None  # Hypothesis may keep its tables in this folder.
    shared_code: tuple[str, ...] = ()  # Every candidate has these modules, which the server compiles once.


class Observe(CandidateJob, frozen=True, kw_only=True):
    """The candidate answers the cases from `start` on."""

    start: int = 0
    sought_module: str = ""  # The child then reports no answers, but only whether these lines of it run.
    sought_lines: tuple[int, ...] = ()
    sought_scripts: tuple[str, ...] = ()  # The top-level lines of these modules count too.


class Pace(Struct, frozen=True):
    """How long a candidate's calls may take."""

    seconds: float  # This is the limit for one call.
    hurries: bool = True  # After one hang, the limit shrinks.
    patience: int = 3  # After so many hangs, the other calls of that function or class are skipped.
    seconds_per_name: float | None = None  # They are also skipped once its calls have taken this long.
    clock: Literal["", "wall", "cpu"] = ""  # Every call is timed by this clock, and its answer is not sent.


class MakeCalls(Observe, frozen=True):
    calls: tuple[bytes, ...]  # `calls.answers.pack` makes each part, which meets the candidate freshly imported.
    pace: Pace
    allowances: dict[int, float] = field(default_factory=dict)  # The calls at these positions need longer.
    describes: bool = False
    traces: bool = False  # Each answer has the lines that its call ran.
    equated: tuple[str, ...] = ()  # The tests compare objects of these classes with `==`.
    printers: tuple[str, ...] | None = ()  # What these names print is part of their answers. With None, all count.


Usage = dict[str, tuple[Step, ...]]  # Each class has the steps that the tests take with its objects.


class DrawCalls(Struct, frozen=True, tag=True):
    seed: int
    usage: Usage
    constants: bytes  # `AnswerCodec` has encoded these.
    share: int = 0  # The job takes the entries `[share::shares]` of inputs.py.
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
    reference: list[Raw]  # It has the reference's answer to each case that the candidate got to.
    differing: dict[int, "Observed"]  # These are the candidate's answers, where they are not the same bytes.
    pitfalls: dict[str, Pitfall]
    wants_notes: bool
    plain: bool = False  # The probe's optional parts are left out.


class Detail(Struct, frozen=True, array_like=True):
    """How to show the answer to a call, and where the call raised if it did."""

    shown: str
    where: str = ""  # This line of the candidate raised.
    is_early: bool = False  # A statement before the last one ended the call.
    is_accident: bool = False  # The call raised, but not by a `raise` statement.
    is_lazy: bool = False  # It raised only as its answer was iterated.


class Observed(Struct, tag=True, omit_defaults=True, gc=False):
    data: Raw = Raw(b"null")
    stopped: str = ""  # This says why there is no data.
    unsent: str = ""  # The candidate did answer, but with this, which cannot be encoded.
    seconds: float = 0.0  # It is set only if the case took long.
    detail: Detail | None = None
    lines: tuple[int, ...] = ()  # A traced call ran these places.


class DrawnCalls(Struct, tag=True):
    calls: tuple[Call, ...]
    rules: dict[str, Rule] = field(default_factory=dict)
    large: tuple[Call, ...] = ()  # A name has one of these if many of its inputs are too long to compare.


class CaseList(Struct, tag=True):
    usual: int  # There are so many cases without a bound.
    usual_fingerprint: str
    count: int
    allowances: dict[int, float]  # These are the probe's own time limits, by position.
    measured: frozenset[int]  # The answers at these positions differ from run to run.
    coverage: str
    survivor_bound: int | None
    writes_tests: bool
    diagnosed: tuple[str, ...] | None  # With None, the probe has rules for every mutant.


class Explained(Struct, tag=True):
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    fault: str = ""  # This is what an optional part of the probe raised.


# These files lie in the folder that a project's copies share.
ORDERS_FILE, CALLS_FILE = "orders.json", "calls.json"


class Orders(Struct, frozen=True):
    """What `pytest_plugin` is to do in a project's copy."""

    records: Interface | None = None  # It records the calls of these names. With None, it confines the tests.
    units: tuple[str, ...] = ()  # These paths are relative to the copy.
