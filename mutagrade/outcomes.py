"""What happened when a candidate ran. The runner makes these values, and grading reads them."""

from enum import StrEnum

from msgspec import Struct, field, structs

# A step is a test, named by its id, or one of these.
IMPORT, COLLECT = "import", "collect"
CANARY = "canary"  # runs last and always fails, unless a candidate has patched pytest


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


class StepResult(Struct, tag=True, frozen=True, omit_defaults=True):
    step: str
    outcome: StepOutcome
    message: str = ""
    where: str = ""  # the candidate's own line
    output: str = ""
    cpu: float = 0.0
    wall: float = 0.0
    examples: bytes | None = None  # what Hypothesis drew, if that was asked for


class CollectedTest(Struct, frozen=True, omit_defaults=True):
    id: str
    file: str
    name: str
    randomised: bool = False


class SuiteRun(Struct, frozen=True):
    """One candidate's results: the import, the collection, and each test that got to run."""

    steps: dict[str, StepResult] = field(default_factory=dict)
    collected: tuple[CollectedTest, ...] = ()

    def outcome(self, step: str) -> StepOutcome:
        return self.steps[step].outcome if step in self.steps else StepOutcome.NOT_RUN

    def passed(self, step: str) -> bool:
        return self.outcome(step) is StepOutcome.PASSED

    @property
    def load_failure(self) -> StepResult | None:
        """The import or the collection, if it went wrong."""
        for step in (IMPORT, COLLECT):
            if step in self.steps and not self.passed(step):
                return self.steps[step]
        return None

    def followed_by(self, later: "SuiteRun") -> "SuiteRun":
        """Both runs as one. A failure is never taken back."""
        failures = {step: result for step, result in self.steps.items() if result.outcome.is_failure}
        steps = self.steps | later.steps | failures
        return structs.replace(self, steps=steps, collected=self.collected or later.collected)
