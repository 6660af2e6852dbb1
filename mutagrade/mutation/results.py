"""The results of `mutate` and `matrix`, with the place and the patch of each mutant."""

import re
from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated, Literal

from msgspec import Meta, Struct, structs

from ..errors import Exit
from ..probe.protocol import Finding
from ..process.outcomes import StepOutcome
from ..source.code import Edit, Mutant, Unit
from ..source.patches import first_line_of_code, patch_of

_WITHIN_A_TOKEN = re.compile(r"\w\w|[-+*/%&|^<>=!][*/<>=]")


class MutantStatus(StrEnum):
    KILLED = "killed"
    SURVIVED = "survived"
    NO_DIFFERENCE = "no_difference"
    INVALID = "invalid"
    UNCOVERED = "uncovered"  # No test runs its line.
    IGNORED = "ignored"
    ACCEPTED = "accepted"
    NOT_RUN = "not_run"  # It is only listed, or the time ran out.

    @property
    def is_gap(self) -> bool:
        return self in (MutantStatus.SURVIVED, MutantStatus.UNCOVERED)

    @property
    def is_scored(self) -> bool:
        return self.is_gap or self is MutantStatus.KILLED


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


class Span(Struct, frozen=True):
    """The text that a mutant replaces in the file on disk. Lines and columns count from 1, and the end is excluded."""

    line: int
    column: int
    end_line: int
    end_column: int
    replacement: str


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
    reason: str = ""  # This says why it is invalid, ignored or accepted, or adds to another status.
    findings: tuple[Finding, ...] = ()
    cases_tried: int = 0
    unreached: bool = False  # The probe never runs the changed line. In a project, no test was seen to.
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
    operator: str = ""
    span: Span | None = None  # It is left out wherever `diff` is.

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


class Accepted(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """An accepted mutant. It is known by its change, since its number and its line shift with any edit."""

    file: str
    function: str
    before: str
    after: str
    reason: str
    occurrence: Annotated[int, Meta(ge=1)] = 1  # The same change may be possible at several places of the function.


class Outdated(Struct, frozen=True):
    accepted: Accepted
    killed_as: str = ""  # This is the name of its mutant, which is now killed. It is empty if that no longer exists.


class AcceptReport(Struct, frozen=True):
    path: str
    added: tuple[Accepted, ...]
    removed: tuple[Accepted, ...] = ()


class Patch(Struct, frozen=True):
    id: str
    diff: str
    encoding: str  # The file has this encoding, and so must the patch.


class Shard(Struct, frozen=True):
    number: int
    count: Annotated[int, Meta(ge=1, le=10_000)]
    fingerprint: str  # The shards of one run have the same.
    places: tuple[int, ...]  # Each mutant has this position among those of all the shards.
    sources: dict[str, str]  # These let `merge` write pages without the project.
    has_all_mutants: bool  # Neither --only nor --since has left any out of the shards.


class MatrixReport(Struct, frozen=True):
    id: str
    tests: tuple[str, ...]
    mutants: Sequence[MutantResult]  # It is a tuple, unless the caller has asked for them to stay on disk.
    score: float = 0.0
    passed: bool = False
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
    name: str = ""  # This is the project's own name.
    folder: str = ""  # This leads from the top of the repository to the project's root.
    outdated: tuple[Outdated, ...] = ()
    only_imported: int = 0  # So many mutants were left out because their code runs only on import.
    is_list: bool = False  # No test has run.
    is_out_of_time: bool = False  # That is why it is unfinished.
    shard: Shard | None = None

    @property
    def exit(self) -> Exit:
        """A list and a shard have no verdict, so they succeed if they are complete."""
        if self.is_unfinished:
            return Exit.FAIL if self.is_out_of_time else Exit.INTERRUPTED
        return Exit.PASS if self.passed or self.is_list or self.shard else Exit.FAIL


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the results so far."""

    def __init__(self, report: MatrixReport) -> None:
        self.report = report


def _whole_tokens(edit: Edit) -> tuple[int, int, str]:
    """Widens an edit, which may start or end in the middle of a name or an operator."""
    text, start, end = edit.unit.reference, edit.start, edit.end
    after = edit.replacement + text[end : end + 1]
    while start and any(
        _WITHIN_A_TOKEN.fullmatch(text[start - 1] + each[:1]) for each in (text[start : start + 1], after)
    ):
        start, after = start - 1, text[start - 1] + after
    while _WITHIN_A_TOKEN.fullmatch(text[end - 1 : end + 1]):
        end += 1
    replacement = text[start : edit.start] + edit.replacement + text[edit.end : end]
    has_same_end = end - start > 1 and text[end - 1] == " " == replacement[-1:]
    return (start, end - 1, replacement[:-1]) if has_same_end else (start, end, replacement)


def _span_of(edit: Edit) -> Span:
    text, (start, end, replacement) = edit.unit.reference, _whole_tokens(edit)
    places = [
        (edit.unit.line_on_disk(text.count("\n", 0, at) + 1), at - text.rfind("\n", 0, at)) for at in (start, end)
    ]
    return Span(*places[0], *places[1], replacement)


def placed(result: MutantResult, mutant: Mutant, *, with_diff: bool = True) -> MutantResult:
    edit = mutant.edits[0]
    line = edit.unit.line_on_disk(first_line_of_code(edit)) if mutant.origin == "named" else edit.line
    result = structs.replace(result, file=edit.unit.reference_path, line=line, function=edit.function)
    if not with_diff:
        return result
    diff = "".join(patch_of(each, each.unit.reference_path) for each in mutant.edits)
    return structs.replace(result, span=_span_of(edit), diff=diff, private=mutant.private)


def located(
    units: Sequence[Unit], report: MatrixReport, mutants: Sequence[Mutant], *, with_diffs: bool
) -> MatrixReport:
    """Places an exercise's mutants. One that could not be built, or that is a whole program, has no line."""
    by_id = {mutant.id: mutant for mutant in mutants}

    def with_place(result: MutantResult) -> MutantResult:
        mutant = by_id[result.id]
        if mutant.edits:
            return structs.replace(placed(result, mutant, with_diff=with_diffs), symptom=mutant.symptom)
        private = mutant.private if with_diffs else ""
        return structs.replace(result, file=units[0].reference_path, symptom=mutant.symptom, private=private)

    return structs.replace(report, mutants=tuple(map(with_place, report.mutants)))
