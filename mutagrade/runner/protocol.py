"""What the judge tells a child, and the events that the child writes back, one JSON line each."""

from enum import StrEnum

from msgspec import Raw, Struct, field

from ..exercise.model import Source, Suite

SETUP_FILE, JOB_FILE, EVENTS_FILE, ERRORS_FILE, SCRATCH = (
    "setup.json",
    "job.json",
    "events",
    "errors",
    "scratch",
)
IMPORT, COLLECT = "import", "collect"  # the steps before the first test
CANARY = "canary"  # a last step that always fails, unless a candidate has patched pytest
MAX_FILE_BYTES = 48 << 20
INSIDE_RUNNER = "MUTAGRADE_RUNNER"


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    TIMEOUT = "timeout"
    CRASHED = "crashed"
    NOT_RUN = "not_run"

    @property
    def is_failure(self) -> bool:
        return self not in (Outcome.PASSED, Outcome.NOT_RUN)


class Layer(StrEnum):
    RLIMITS = "rlimits"
    CAPABILITIES = "capabilities"
    LANDLOCK = "landlock"
    SECCOMP = "seccomp"


class Setup(Struct, frozen=True):
    """What all the children of one server share. It holds no solution: a fork inherits it."""

    suite: Suite | None
    probe: str | None
    libraries: tuple[str, ...]  # what the reference imports
    provided: tuple[str, ...]  # top-level names that candidates supply
    hidden: tuple[str, ...]
    memory_mb: int
    processes: bool
    sandbox: bool


class Job(Struct, frozen=True):
    sources: tuple[Source, ...]
    aliases: dict[str, str]
    units: tuple[str, ...]  # the modules under test
    seed: int = 0
    # For a suite:
    tests: tuple[str, ...] | None = None  # which and in what order; None for all
    first_failure: bool = False
    shrink: bool = False
    record: bool = False
    examples: dict[str, bytes] = field(default_factory=dict)
    # For a probe:
    bound: int | None = None
    cases: tuple[int, ...] = ()  # which of the cases up to the bound, by position


class Ready(Struct, tag=True):
    """The child is set up. Whatever goes wrong before this is the harness's fault."""


class Begin(Struct, tag=True):
    step: str


class End(Struct, tag=True, frozen=True, omit_defaults=True):
    step: str
    outcome: Outcome
    message: str = ""
    where: str = ""  # the candidate's own line
    output: str = ""
    cpu: float = 0.0
    wall: float = 0.0
    examples: bytes | None = None


class Collected(Struct, tag=True):
    tests: list[str]  # each is /absolute/file.py::name
    randomised: list[str]


class Observed(Struct, tag=True, omit_defaults=True, gc=False):
    data: Raw = Raw(b"null")
    stopped: str = ""  # why there is no data
    seconds: float = 0.0  # only if the case took long


Event = Ready | Begin | End | Collected | Observed


class Row(Struct):
    """One candidate's results: the import, the collection, and each test that got to run."""

    steps: dict[str, End] = field(default_factory=dict)
    tests: list[str] = field(default_factory=list)
    randomised: list[str] = field(default_factory=list)

    def outcome(self, step: str) -> Outcome:
        return self.steps[step].outcome if step in self.steps else Outcome.NOT_RUN

    def setback(self) -> End | None:
        """The import or the collection, if it went wrong."""
        steps = (self.steps.get(step) for step in (IMPORT, COLLECT))
        return next((step for step in steps if step and step.outcome is not Outcome.PASSED), None)


class Observations(Struct):
    events: dict[int, Observed]  # by the position of the case; some are missing if the run was given up
    setback: End | None
