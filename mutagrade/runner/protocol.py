"""What the judge tells a child, and the events that the child writes back, one JSON line each."""

from msgspec import Raw, Struct, field

from ..exercise.code import Source
from ..exercise.project import Limits, Suite
from ..grading.findings import Pitfall
from ..grading.results import Finding
from ..outcomes import CollectedTest, StepResult

# In a server's folder:
SETUP_FILE = "setup.json"
ERRORS_FILE = "errors"
# In a job's folder, which has an ERRORS_FILE too:
JOB_FILE = "job.json"
EVENTS_FILE = "events"
SCRATCH = "scratch"

JOB_NAME_LENGTH = 8
MAX_FILE_BYTES = 48 << 20
INSIDE_RUNNER = "MUTAGRADE_RUNNER"
DESCRIBE = "describe"  # the step in which a probe turns trials into findings


class SuiteSubject(Struct, frozen=True, tag=True):
    suite: Suite


class ProbeSubject(Struct, frozen=True, tag=True):
    path: str
    bound: int | None  # the cases are the usual ones, followed by those that this bound adds


class Setup(Struct, frozen=True):
    """What all the children of one server share. It holds no solution, since a fork inherits it."""

    subject: SuiteSubject | ProbeSubject
    units: tuple[str, ...]  # the modules under test
    aliases: dict[str, str]
    libraries: tuple[str, ...]  # what the reference imports
    provided: tuple[str, ...]  # top-level names that candidates supply
    hidden: tuple[str, ...]
    limits: Limits
    sandbox: bool
    debug: bool


# Jobs that run a candidate.


class RunTests(Struct, frozen=True, tag=True):
    sources: tuple[Source, ...]
    seed: int
    tests: tuple[str, ...] | None = None  # which and in what order; None for all
    first_failure: bool = False
    shrink: bool = False
    record_examples: bool = False
    examples: dict[str, bytes] = field(default_factory=dict)  # to replay, by test


class Observe(Struct, frozen=True, tag=True):
    sources: tuple[Source, ...]
    seed: int
    start: int  # the position of the first case; the rest follow


# Jobs that run only the probe.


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


CandidateJob = RunTests | Observe
ProbeJob = ListCases | CheckReference | Explain
Job = CandidateJob | ProbeJob


# Events, besides StepResult.


class Ready(Struct, tag=True):
    """The child is set up. Whatever goes wrong before this is the harness's fault."""


class Begin(Struct, tag=True):
    step: str


class Collected(Struct, tag=True):
    tests: tuple[CollectedTest, ...]


class Observed(Struct, tag=True, omit_defaults=True, gc=False):
    data: Raw = Raw(b"null")
    stopped: str = ""  # why there is no data
    seconds: float = 0.0  # only if the case took long


class CaseList(Struct, tag=True):
    usual: int  # how many cases there are without a bound
    count: int
    allowances: dict[int, float]  # the probe's own time limits, by position
    coverage: str
    survivor_bound: int | None
    writes_tests: bool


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


Event = Ready | Begin | StepResult | Collected | Observed | CaseList | Explained | Refused | Logged
