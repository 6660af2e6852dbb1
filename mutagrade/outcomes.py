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
    advice: str = ""  # where the sandbox or a limit is the cause: the setting that lifts it
    excuse: str = ""  # where the test's author skips it or expects it to fail: why
    cpu: float = 0.0
    wall: float = 0.0
    setup: float = 0.0  # the part of `wall` that went on fixtures
    examples: bytes | None = None  # what Hypothesis drew, if that was asked for

    def with_advice(self, message: str) -> str:
        return f"{message}\n{self.advice}" if self.advice else message


class CollectedTest(Struct, frozen=True, omit_defaults=True):
    id: str  # the file, the function and the position of its parameters: `/tests/test_a.py::test_b#0`
    file: str = ""
    name: str = ""
    randomised: bool = False  # a seed decides what it tries
    is_costly: bool = False  # it draws Hypothesis examples or is among the slow tests, and has no mark
    uses_entropy: bool = False  # it reads a clock, or randomness that no seed controls
    is_marked: bool = False  # with skip, skipif or xfail
    is_deselected: bool = False  # by the suite's own pytest settings

    @property
    def function_id(self) -> str:
        return self.id.rpartition("#")[0]


class SuiteRun(Struct, frozen=True):
    """One candidate's results: the import, the collection, and each test that got to run."""

    steps: dict[str, StepResult] = field(default_factory=dict)
    collected: tuple[CollectedTest, ...] = ()

    def outcome(self, step: str) -> StepOutcome:
        return self.steps[step].outcome if step in self.steps else StepOutcome.NOT_RUN

    def passed(self, step: str) -> bool:
        return self.outcome(step) is StepOutcome.PASSED

    def excuse(self, step: str) -> str:
        return self.steps[step].excuse if step in self.steps else ""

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
