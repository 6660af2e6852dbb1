"""What the judge tells a child, and the events that the child writes back, one JSON line each."""

from msgspec import Raw, Struct, field

from ..calls.model import Call, Interface, Rule, Step, TestCall
from ..exercise.project import Suite
from ..grading.findings import Pitfall
from ..grading.results import Finding
from ..outcomes import CollectedTest, StepResult
from ..project.limits import Limits
from ..source.code import Source

# In a server's folder:
SETUP_FILE = "setup.json"
ERRORS_FILE = "errors"
# In a job's folder, which has an ERRORS_FILE too:
JOB_FILE = "job.json"
EVENTS_FILE = "events"
FINGERPRINT_FILE = "fingerprint"  # of a probe's cases; a confined candidate cannot write it
SCRATCH = "scratch"

JOB_NAME_LENGTH = 8
MAX_REPORT_MB = 48
INSIDE_RUNNER = "MUTAGRADE_RUNNER"
REFERENCE_PLUGIN = "use_reference"  # a pytest plugin that an exercise has for plain pytest alone
REACH = "reach"  # a step that passes when the traced lines run
DESCRIBE = "describe"  # the step in which a probe turns trials into findings


class SuiteSubject(Struct, frozen=True, tag=True):
    suite: Suite


class ProbeSubject(Struct, frozen=True, tag=True):
    path: str
    bound: int | None  # the cases are the usual ones, followed by those that this bound adds


class CallsSubject(Struct, frozen=True, tag=True):
    interface: Interface
    inputs: str | None  # the path of inputs.py
    storage: str | None  # a folder for Hypothesis's tables


class Setup(Struct, frozen=True):
    """What all the children of one server share. It holds no learner's solution, since a fork inherits it."""

    subject: SuiteSubject | ProbeSubject | CallsSubject
    limits: Limits
    limits_table: str
    sandbox: bool
    debug: bool
    units: tuple[str, ...] = ()  # the modules under test
    aliases: dict[str, str] = field(default_factory=dict)
    libraries: tuple[str, ...] = ()  # what the reference imports
    supplied: tuple[str, ...] = ()  # the modules that candidates supply, aliases included
    provided: tuple[str, ...] = ()  # their top-level names
    reference_files: dict[str, str] = field(
        default_factory=dict
    )  # the real path of each unit's reference, with its module
    hidden: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()  # besides the suite's own files
    home: str = ""  # the folder that the working folder stands for
    working_files: tuple[str, ...] = ()
    found_files: tuple[str, ...] = ()  # keep their place below `home`
    beside_units: dict[str, tuple[str, ...]] = field(default_factory=dict)
    guarded: tuple[str, ...] = ()  # with any, each candidate runs as a user who can read only its part of these
    package_folders: tuple[str, ...] = ()  # to import from after our own
    hidden_file: str = ""  # `hidden` reaches a server in this file alone


# Jobs that run a candidate.


class RunTests(Struct, frozen=True, tag=True):
    sources: tuple[Source, ...]
    seed: int
    tests: tuple[str, ...] | None = None  # which and in what order; None for all
    first_failure: bool = False
    shrink: bool = False
    record_examples: bool = False
    examples: dict[str, bytes] = field(default_factory=dict)  # to replay, by test
    sizes: dict[str, int] = field(default_factory=dict)  # how many tests each function has on the reference
    skips_costly: bool = False
    describes: bool = False  # report more than the id of each collected test
    records: Interface | None = None  # report what each test does with these names
    marked: dict[str, int] = field(default_factory=dict)  # as in Observe
    has_guards: bool = False  # the sources' top-level statements report how they end


class Observe(Struct, frozen=True, tag=True):
    sources: tuple[Source, ...]
    seed: int
    start: int  # the position of the first case; the rest follow
    only: tuple[int, ...] | None = None  # the positions of the cases to choose; `start` then counts within these
    # The modules whose statements report that they run, each with the place of its line 0.
    marked: dict[str, int] = field(default_factory=dict)


class Trace(Struct, frozen=True, tag=True):
    """Run the cases until one of the lines is reached."""

    sources: tuple[Source, ...]
    seed: int
    module: str
    lines: tuple[int, ...]


class Pace(Struct, frozen=True):
    """How long a candidate's calls may take."""

    seconds: float  # for one call
    hurries: bool = True  # after one hang, that limit shrinks
    patience: int = 3  # after so many hangs, the other calls of that function or class are skipped
    seconds_per_name: float | None = None  # and so they are after this much time


class MakeCalls(Struct, frozen=True, tag=True):
    sources: tuple[Source, ...]
    seed: int
    calls: tuple[bytes, ...]  # from `calls.compiled.pack`. Each part meets the candidate freshly imported.
    pace: Pace
    start: int = 0
    allowances: dict[int, float] = field(default_factory=dict)  # by position, for the calls that need longer
    describes: bool = False
    finds_branches: bool = False
    sought_module: str = ""  # report no answers, but only whether these lines of it run
    sought_lines: tuple[int, ...] = ()


# Jobs that run only the probe.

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


CandidateJob = RunTests | Observe | Trace | MakeCalls
ProbeJob = ListCases | CheckReference | Explain | DrawCalls | ShrinkCall
Job = CandidateJob | ProbeJob


# Events, besides StepResult.


class Ready(Struct, tag=True):
    """The child is set up. Whatever goes wrong before this is the harness's fault."""


class Begin(Struct, tag=True):
    step: str


class Collected(Struct, tag=True):
    tests: tuple[CollectedTest, ...]


class Recorded(Struct, tag=True):
    test: str
    calls: tuple[TestCall, ...]


class Statement(Struct, tag=True):
    """A guarded statement begins, or with a cause, has failed."""

    module: str
    position: int
    cause: str = ""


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
    is_new_branch: bool = False


class Reached(Struct, tag=True):
    """The places of the marked statements that ran."""

    on_import: frozenset[int]
    by_cases: list[tuple[frozenset[int], list[int]]]  # with the positions of the cases or tests that ran just those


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


class Refused(Struct, tag=True):
    """The exercise or an argument is at fault, and the command must stop."""

    message: str
    is_usage: bool = False


class Logged(Struct, tag=True):
    """For the debug log."""

    text: str


Event = (
    Ready
    | Begin
    | StepResult
    | Collected
    | Recorded
    | Observed
    | Reached
    | DrawnCalls
    | CaseList
    | Explained
    | Refused
    | Logged
    | Statement
)
