"""What happened when a candidate ran. The runner makes these values, and grading reads them."""

import signal
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

# A step is a test, named by its id, or one of these.
IMPORT, COLLECT = "import", "collect"


class StepOutcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    TIMEOUT = "timeout"
    CRASHED = "crashed"
    NOT_RUN = "not_run"

    @property
    def is_failure(self) -> bool:
        return self not in (StepOutcome.PASSED, StepOutcome.NOT_RUN)


class Layer(StrEnum):
    """A part of the sandbox."""

    RLIMITS = "rlimits"
    CAPABILITIES = "capabilities"
    LANDLOCK = "landlock"
    SECCOMP = "seccomp"


class Drawn(Struct, frozen=True, array_like=True):
    """What a test drew from its sources of chance."""

    depends_on_seed: bool = False
    examples: int = 0  # Hypothesis drew so many, up to and including the first that failed.


class StepResult(Struct, tag=True, frozen=True, omit_defaults=True):
    step: str
    outcome: StepOutcome
    message: str = ""
    where: str = ""  # This is the line in the candidate's own code.
    output: str = ""
    advice: str = ""  # If the sandbox or a limit is the cause, this names the setting that lifts it.
    excuse: str = ""  # This says why the test's author skips it or expects it to fail.
    cpu: float = 0.0
    wall: float = 0.0
    setup: float = 0.0  # This part of `wall` went on fixtures.
    credit: float | None = None  # A test that gives partial credit has given this share of its points.
    skipped_subtests: int = 0
    draws: Drawn = Drawn()
    name: str = ""  # A failed step has its name here, if the baseline may lack it.
    refused: str = ""  # This is the first file that the step was kept from changing.
    observed: bytes = b""  # An observer of the run has noted this JSON.
    examples: bytes | None = None  # These are the examples that Hypothesis drew, if the job asked for them.

    @property
    def earned(self) -> float:
        """Returns the share of its points that a test has earned."""
        return 1.0 if self.outcome is StepOutcome.PASSED else min(max(self.credit or 0, 0), 1)

    @property
    def label(self) -> str:
        return self.name or self.step.removesuffix("#0")

    def with_advice(self, message: str) -> str:
        return f"{message}\n{self.advice}" if self.advice else message


class Stop(NamedTuple):
    """How a child's open step ended."""

    outcome: StepOutcome
    message: str
    is_costly: bool = True  # The step used up a limit on time or memory.
    is_doubtful: bool = False  # The state of the machine may have brought it about.
    is_machine_fault: bool = False  # The machine surely caused it, so there is no result.
    advice: str = ""

    @classmethod
    def of_exit(cls, code: int) -> "Stop":
        """Returns the stop for a child that exited by itself."""
        if code >= 0:
            return cls(StepOutcome.CRASHED, f"the process exited early, with code {code}", is_costly=False)
        names = {each.value: each.name for each in signal.Signals}
        name = names.get(-code, f"signal {-code}")
        return cls(StepOutcome.CRASHED, f"the process was killed by {name}", is_costly=False)

    def as_result(self, step: str) -> StepResult:
        return StepResult(step, self.outcome, self.message, advice=self.advice)
