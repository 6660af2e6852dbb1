"""The results of `mutate` and `matrix`, with the place and the diff of each mutant."""

import re
from collections.abc import Iterator, Sequence
from difflib import unified_diff
from enum import StrEnum
from typing import Literal

from msgspec import Struct, structs

from ..errors import Exit
from ..probe.protocol import Finding
from ..process.outcomes import StepOutcome
from ..source.code import Edit, Mutant, Unit

_CONTEXT = 2
_HUNK = re.compile(r"(?<= [-+])\d+")


class MutantStatus(StrEnum):
    KILLED = "killed"
    SURVIVED = "survived"
    NO_DIFFERENCE = "no_difference"
    INVALID = "invalid"
    UNCOVERED = "uncovered"  # No test runs its line. This is for ordinary projects only.

    @property
    def is_gap(self) -> bool:
        return self in (MutantStatus.SURVIVED, MutantStatus.UNCOVERED)


class Gap(StrEnum):
    """Why the tests miss a mutant."""

    NOT_RUN = "not_run"
    SAME_ANSWERS = "same_answers"
    UNCHECKED = "unchecked"


class Difference(Struct, frozen=True):
    """A call on which a test got another answer from a mutant, and passed."""

    test: str
    where: str  # This is the file and the line of the call.
    call: str
    expected: str
    got: str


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
    outcomes: dict[str, StepOutcome] = {}  # It has every test that did not simply pass.
    killed_by_designated: bool = False
    reason: str = ""  # This says why it is invalid, what it was kept from doing, or that it is caught only by luck.
    findings: tuple[Finding, ...] = ()
    cases_tried: int = 0
    unreached: bool = False  # The probe never runs the changed line, so it cannot call the change harmless.
    file: str = ""
    line: int = 0  # This counts lines as in the file on disk.
    function: str = ""  # Only a generated mutant has this.
    diff: str = ""  # It is empty where it would show an exercise's reference to a learner.
    private: str = ""  # These are a course's own words for the bug. They are left out wherever `diff` is.
    gap: Gap | None = None
    explanation: str = ""  # This puts the gap in words, or says why it is not known.
    covered_by: tuple[str, ...] = ()
    difference: Difference | None = None
    strategies: dict[str, str] = {}  # It has the `@given` of each test that never drew an input that differs.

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


class CatchRate(Struct, frozen=True):
    test: str
    mutant: str
    caught: int
    seeds: int
    examples: float | None = None  # This is the median number that Hypothesis drew for a catch, if it made any.


class MatrixReport(Struct, frozen=True):
    id: str
    tests: tuple[str, ...]
    mutants: tuple[MutantResult, ...]
    score: float
    passed: bool
    message: str = ""  # This says why the suite could not be graded.
    false_claims: tuple[FalseClaim, ...] = ()
    rejects_right: tuple[Rejection, ...] = ()
    not_run: tuple[str, ...] = ()  # These tests are skipped on the reference, or expected to fail.
    first_kill: bool = False
    sole_killers: dict[str, tuple[str, ...]] = {}
    redundant: tuple[str, ...] = ()
    threshold: float | None = None
    suggested: dict[str, tuple[str, ...]] = {}  # It has each written test, with the survivors that it kills.
    flaky: tuple[str, ...] = ()  # The outcome of these tests varies on the same code.
    is_project: bool = False  # The report is about an ordinary project, and not an exercise.
    is_unfinished: bool = False
    reused: int = 0  # So many results come from an interrupted run that this one has resumed.
    notes: tuple[str, ...] = ()
    python: str = ""  # In a project, this interpreter ran the tests.
    catch_rates: tuple[CatchRate, ...] = ()
    unsuggested: dict[str, tuple[str, ...]] = {}  # Each reason has the survivors for which no test was written.

    @property
    def exit(self) -> Exit:
        if self.is_unfinished:
            return Exit.INTERRUPTED
        return Exit.PASS if self.passed else Exit.FAIL


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the results so far."""

    def __init__(self, report: MatrixReport) -> None:
        self.report = report


def main_edit(units: Sequence[Unit], mutant: Mutant) -> Edit:
    """Returns the mutant's first edit, or one that changes nothing if the mutant could not be built."""
    return mutant.edits[0] if mutant.edits else Edit.between(units[0], units[0].reference)


def _hunks(edit: Edit, context: int) -> Iterator[str]:
    """Only the lines around the edit are compared, as a file may have thousands of mutants."""
    text, start, end = edit.unit.reference, edit.start + 1, edit.end
    for _ in range(context + 1):
        start = text.rfind("\n", 0, max(start - 1, 0)) + 1
        end = text.find("\n", end) + 1 or len(text)
    before, after = text[start:end], text[start : edit.start] + edit.replacement + text[edit.end : end]
    skipped = text.count("\n", 0, start)
    old, new = (each.removesuffix("\n").split("\n") for each in (before, after))
    lines = unified_diff(old, new, lineterm="", n=context)
    for line in list(lines)[2:]:  # The first two lines are file names.
        is_head = line.startswith("@@")
        yield _HUNK.sub(lambda number: str(edit.unit.line_on_disk(int(number[0]) + skipped)), line) if is_head else line


def diff_of(mutant: Mutant) -> str:
    """Returns the diff in the unified format, numbered as in the file on disk."""
    context = _CONTEXT if mutant.origin == "named" else 0
    return "".join(f"{line}\n" for edit in mutant.edits[:1] for line in _hunks(edit, context))


def located(
    units: Sequence[Unit], report: MatrixReport, mutants: Sequence[Mutant], *, with_diffs: bool
) -> MatrixReport:
    by_id = {mutant.id: mutant for mutant in mutants}

    def placed(result: MutantResult) -> MutantResult:
        mutant = by_id[result.id]
        edit = main_edit(units, mutant)
        return structs.replace(
            result,
            file=edit.unit.reference_path,
            line=edit.line,
            function=edit.function,
            symptom="" if report.is_project else result.symptom,
            diff=diff_of(mutant) if with_diffs else "",
            private=mutant.private if with_diffs else "",
        )

    return structs.replace(report, mutants=tuple(map(placed, report.mutants)))
