"""What the commands return. `--json` prints these values field for field."""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from ..errors import Exit
from ..exercise.model import Visibility
from ..outcomes import StepOutcome
from ..probe.diagram import Diagram


class CheckResult(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    NOT_STARTED = "not_started"
    BLOCKED = "blocked"
    DRIFT = "drift"
    ERROR = "error"


class MutantStatus(StrEnum):
    KILLED = "killed"
    SURVIVED = "survived"
    NO_DIFFERENCE = "no_difference"
    INVALID = "invalid"
    UNCOVERED = "uncovered"  # in an ordinary project: no test runs its line

    @property
    def is_gap(self) -> bool:
        return self in (MutantStatus.SURVIVED, MutantStatus.UNCOVERED)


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


class Witness(Struct, frozen=True):
    text: str
    size: int


class Finding(Struct, frozen=True):
    clause: str
    pitfall: str | None
    witness: Witness
    expected: str
    got: str
    name: str = ""
    hint: str = ""
    diagram: Diagram | None = None
    consequence: str = ""
    reproduce: str = ""
    test: str | None = None  # the course test that is designated to catch this pitfall
    summary: str = ""  # if the witness is a call: what goes wrong, such as "search raises IndexError"
    where: str = ""  # the solution's line that raised
    is_guess: bool = False  # the witness may lie outside the task, so it changes no grade
    promise: str = ""  # what the clause says
    notation: str = ""  # how to read the witness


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


class MutantResult(Struct, frozen=True):
    id: str
    origin: Literal["named", "generated"]
    designated: str | None
    killed_by: tuple[str, ...]
    status: MutantStatus
    group: str = ""
    name: str = ""
    symptom: str = ""
    required: bool = False
    outcomes: dict[str, StepOutcome] = {}  # every test that did not simply pass
    killed_by_designated: bool = False
    reason: str = ""  # why it is invalid, or what a killed one was kept from doing
    findings: tuple[Finding, ...] = ()
    cases_tried: int = 0
    unreached: bool = False  # the probe never runs the changed line, so it cannot call the change harmless
    file: str = ""
    line: int = 0  # in the file on disk
    function: str = ""  # for a generated mutant
    diff: str = ""  # empty where it would show an exercise's reference to a learner
    private: str = ""  # a course's own words for the bug; empty where `diff` is

    @property
    def label(self) -> str:
        return self.name if self.origin == "generated" else self.id


class Rejection(Struct, frozen=True):
    test: str
    solution: str
    message: str = ""


class FalseClaim(Struct, frozen=True):
    kind: Literal["designated", "catches"]
    test: str
    mutant: str
    message: str


class MatrixReport(Struct, frozen=True):
    id: str
    tests: tuple[str, ...]
    mutants: tuple[MutantResult, ...]
    score: float
    passed: bool
    message: str = ""  # why the suite could not be graded
    false_claims: tuple[FalseClaim, ...] = ()
    rejects_right: tuple[Rejection, ...] = ()
    not_run: tuple[str, ...] = ()  # skipped on the reference, or expected to fail
    first_kill: bool = False
    sole_killers: dict[str, tuple[str, ...]] = {}
    redundant: tuple[str, ...] = ()
    threshold: float | None = None
    suggested: dict[str, tuple[str, ...]] = {}  # each written test, with the survivors that it kills
    flaky: tuple[str, ...] = ()  # tests whose outcome varies on the same code
    is_project: bool = False  # an ordinary one, and no exercise
    is_unfinished: bool = False
    reused: int = 0  # results of an interrupted run that this one has resumed
    notes: tuple[str, ...] = ()
    python: str = ""  # in a project: which interpreter ran the tests

    @property
    def exit(self) -> Exit:
        if self.is_unfinished:
            return Exit.INTERRUPTED
        return Exit.PASS if self.passed else Exit.FAIL


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the results so far."""

    def __init__(self, report: MatrixReport) -> None:
        self.report = report


class Problem(Struct, frozen=True):
    kind: str
    message: str


class CatchRate(Struct, frozen=True):
    test: str
    mutant: str
    caught: int
    seeds: int


class VerifyReport(Struct, frozen=True):
    id: str | None
    problems: tuple[Problem, ...]
    checked: tuple[str, ...] = ()
    catch_rates: tuple[CatchRate, ...] = ()

    @property
    def exit(self) -> Exit:
        return Exit.FAIL if self.problems else Exit.PASS


class Standing(Struct, frozen=True):
    """One line of `status`."""

    id: str
    title: str
    result: CheckResult | Literal["unsupported"]
    score: float = 0.0
    assisted: bool = False
    message: str = ""
    is_next: bool = False  # not started, and all that it needs has passed


class StudentRow(Struct, frozen=True):
    student: str
    result: CheckResult
    score: float | None  # None for an error, which is never a student's zero
    pitfalls: tuple[str, ...]
    note: str
    assisted: bool = False
    late: bool = False
    file: str = ""
    feedback: str = ""  # the page's path inside the output folder
    counterexample: str = ""
    id: str = ""  # the platform's
    earned: float | None = None  # the score before a late penalty or an override
    override: str = ""  # its reason


class GradebookReport(Struct, frozen=True):
    column: str
    points: float
    filled: int  # cells
    no_submission: tuple[str, ...]  # students whose cell stays as it was
    no_row: tuple[str, ...]  # submissions that the gradebook has no one row for


class Doubt(Struct, frozen=True):
    """Passing submissions that differ from the reference on one guessed call."""

    call: str
    expected: str
    got: str  # from the first of them
    students: tuple[str, ...]


class ClassReport(Struct, frozen=True):
    id: str
    students: tuple[StudentRow, ...]
    out: str
    sandbox: tuple[str, ...]
    programs: int  # distinct programs among the submissions
    resumed: int  # of those, how many an interrupted run had finished
    skipped: tuple[str, ...] = ()  # entries that are nobody's submission
    warnings: tuple[str, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    starting_inputs: str = ""  # an inputs.py to begin with, if there are doubts
    platform: str = ""  # whose download it is
    lenient_changes: int = 0  # the rows that a lenient run would change
    gradebook: GradebookReport | None = None

    @property
    def exit(self) -> Exit:
        return Exit.ERROR if any(row.result is CheckResult.ERROR for row in self.students) else Exit.PASS


class LearnedMutant(Struct, frozen=True):
    id: str
    name: str
    file: str
    students: int  # how many behave as it does


class LearnReport(Struct, frozen=True):
    id: str
    students: int
    wrong: int
    known: int  # of the wrong ones, how many behave as a mutant that the exercise had already
    learned: tuple[LearnedMutant, ...] = ()
    pass_the_tests: int = 0  # of the wrong ones
    suggested: dict[str, int] = {}  # each written test, with the number of wrong submissions that it catches
    caught: int = 0  # by those tests together
    notes: tuple[str, ...] = ()
