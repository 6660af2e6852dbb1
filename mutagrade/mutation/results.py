"""TODO"""

from enum import StrEnum
from typing import Literal

from msgspec import Struct

from ..errors import Exit
from ..probe.findings import Finding
from ..process.outcomes import StepOutcome


class MutantStatus(StrEnum):
    KILLED = "killed"
    SURVIVED = "survived"
    NO_DIFFERENCE = "no_difference"
    INVALID = "invalid"
    UNCOVERED = "uncovered"  # in an ordinary project: no test runs its line

    @property
    def is_gap(self) -> bool:
        return self in (MutantStatus.SURVIVED, MutantStatus.UNCOVERED)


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
