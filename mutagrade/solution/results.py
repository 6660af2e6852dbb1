"""TODO"""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from ..errors import Exit
from ..exercise.model import Visibility
from ..probe.protocol import Finding
from ..process.outcomes import StepOutcome


class CheckResult(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    NOT_STARTED = "not_started"
    BLOCKED = "blocked"
    DRIFT = "drift"
    ERROR = "error"


class Verdict(Struct, frozen=True):
    result: CheckResult
    score: float = 0.0
    assisted: bool = False
    partial: bool = False


class GradedTest(Struct, frozen=True):
    name: str
    outcome: StepOutcome
    message: str = ""
    why: str = ""
    where: str = ""
    output: str = ""
    weight: float = 1.0
    counted: bool = True  # false if its author skips it or expects it to fail
    call: str = ""  # the one that went wrong
    group: str = ""  # in the rubric
    visibility: Visibility = "visible"


class GroupScore(Struct, frozen=True):
    name: str
    earned: float
    points: float
    visibility: Visibility


class MissedBug(Struct, frozen=True):
    id: str
    name: str
    symptom: str
    required: bool


class LearnerTestsGrade(Struct, frozen=True):
    weight: float  # their share of the whole score
    score: float
    passed: bool
    message: str = ""  # why they could not be graded
    caught: int = 0
    missed: tuple[MissedBug, ...] = ()
    rejecting: tuple[str, ...] = ()  # the tests that fail on right code
    inspecting: tuple[str, ...] = ()  # and those that do so because they look at its source
    flaky: tuple[str, ...] = ()
    solution_score: float = 0.0  # the other part
    fail_on_own: tuple[str, ...] = ()  # the tests that pass on right code, and fail on the student's
    threshold: float = 0.0


class CheckReport(Struct, frozen=True):
    id: str
    verdict: Verdict
    message: str = ""  # the cause, where the tests alone do not give it
    tests: tuple[GradedTest, ...] = ()
    findings: tuple[Finding, ...] = ()
    coverage: str = ""
    notes: tuple[str, ...] = ()
    resembles: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()  # dependencies that block it
    lent: tuple[str, ...] = ()  # dependencies that the reference stood in for
    doubts: tuple[Finding, ...] = ()  # for the author: guessed calls on which a passing solution differs
    forbidden: tuple[str, ...] = ()  # each use of what the task rules out
    groups: tuple[GroupScore, ...] = ()
    learner_tests: LearnerTestsGrade | None = None
    withheld: int = 0  # tests that this copy of the report leaves out

    @property
    def exit(self) -> Exit:
        return Exit[self.verdict.result.name]

    @property
    def pitfalls(self) -> list[str]:
        return sorted({finding.pitfall for finding in self.findings if finding.pitfall})

    @property
    def counterexample(self) -> str:
        """The smallest of the witnesses."""
        return min(self.findings, key=lambda finding: finding.witness.size).witness.text if self.findings else ""


class Upgrade(Struct, frozen=True):
    path: str
    previous_owner: str
    adds: tuple[str, ...]  # signatures
    changes: tuple[str, ...]


class StartReport(Struct, frozen=True):
    id: str
    written: tuple[str, ...]
    kept: tuple[str, ...]
    upgrades: tuple[Upgrade, ...] = ()
    contracts: tuple[str, ...] = ()  # files of the course
    needs: tuple[str, ...] = ()
    learner_tests: str | None = None  # where the learner's own tests go
    threshold: float | None = None  # for those


class DiffReport(Struct, frozen=True):
    id: str
    diff: str | None  # None if it is withheld
    result: CheckResult | None = None  # why it is withheld
    message: str = ""

    @property
    def exit(self) -> Exit:
        return Exit[self.result.name] if self.result else Exit.PASS


class Standing(Struct, frozen=True):
    """One line of `status`."""

    id: str
    title: str
    result: CheckResult | Literal["unsupported"]
    score: float = 0.0
    assisted: bool = False
    message: str = ""
    is_next: bool = False  # not started, and all that it needs has passed
