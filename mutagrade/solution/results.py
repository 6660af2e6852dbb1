"""The results of `check`, `start`, `diff` and `status`."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from ..errors import Exit
from ..probe.protocol import Finding
from ..process.outcomes import StepOutcome
from ..suite.results import Visibility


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
    counted: bool = True  # This is false if the author skips the test or expects it to fail.
    call: str = ""  # This is the call that went wrong.
    group: str = ""  # This names a group in the rubric.
    visibility: Visibility = "visible"
    credit: float = 0.0  # A test that gives partial credit and does not pass still earns this share.
    failure_text: str = ""  # A student sees this in place of a failure's details.

    @property
    def earned(self) -> float:
        return self.weight * (1 if self.outcome is StepOutcome.PASSED else self.credit)


class Unconfirmed(Struct, frozen=True):
    """A share of the score that rests on the word of the solution's own process."""

    name: str
    reason: str
    share: float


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
    reason: str = ""  # This says so if randomised tests catch it only by luck.


class LearnerTestsGrade(Struct, frozen=True):
    weight: float  # This is the tests' share of the whole score.
    score: float
    passed: bool
    message: str = ""  # This says why the tests could not be graded.
    caught: int = 0
    missed: tuple[MissedBug, ...] = ()
    rejecting: tuple[str, ...] = ()  # These tests fail on right code.
    inspecting: tuple[str, ...] = ()  # These tests fail on right code because they look at its source.
    flaky: tuple[str, ...] = ()
    solution_score: float = 0.0  # This is the solution's score before the tests' score is blended in.
    fail_on_own: tuple[str, ...] = ()  # These tests pass on right code and fail on the student's.
    threshold: float = 0.0


class CheckReport(Struct, frozen=True):
    id: str
    verdict: Verdict
    message: str = ""  # This gives the cause where the tests alone do not.
    tests: tuple[GradedTest, ...] = ()
    findings: tuple[Finding, ...] = ()
    coverage: str = ""
    notes: tuple[str, ...] = ()
    resembles: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()  # These dependencies block the check.
    lent: tuple[str, ...] = ()  # The reference stood in for these dependencies.
    doubts: tuple[Finding, ...] = ()  # These tell the author of guessed calls on which a passing solution differs.
    forbidden: tuple[str, ...] = ()  # Each describes one use of what the task rules out.
    groups: tuple[GroupScore, ...] = ()
    learner_tests: LearnerTestsGrade | None = None
    withheld: int = 0  # This copy of the report leaves out this many tests.
    unconfirmed: tuple[Unconfirmed, ...] = ()

    @property
    def exit(self) -> Exit:
        return Exit[self.verdict.result.name]

    @property
    def unconfirmed_share(self) -> float:
        return min(round(sum(each.share for each in self.unconfirmed), 4), self.verdict.score)

    @property
    def pitfalls(self) -> list[str]:
        return sorted({finding.pitfall for finding in self.findings if finding.pitfall})

    @property
    def counterexample(self) -> str:
        return min(self.findings, key=lambda finding: finding.witness.size).witness.text if self.findings else ""


class Upgrade(Struct, frozen=True):
    path: str
    previous_owner: str
    adds: tuple[str, ...]  # Both this and `changes` hold signatures.
    changes: tuple[str, ...]


class StartReport(Struct, frozen=True):
    id: str
    written: tuple[str, ...]
    kept: tuple[str, ...]
    upgrades: tuple[Upgrade, ...] = ()
    contracts: tuple[str, ...] = ()  # These are paths of files in the course.
    needs: tuple[str, ...] = ()
    learner_tests: str | None = None  # This is the path where the learner's own tests go.
    threshold: float | None = None  # The learner's own tests must reach this score.


class DiffReport(Struct, frozen=True):
    id: str
    diff: str | None  # This is None if the diff is withheld.
    result: CheckResult | None = None  # This says why the diff is withheld.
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
    is_next: bool = False  # This is true if it is not started and all its dependencies have passed.
