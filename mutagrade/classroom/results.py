"""The results of `grade`."""

from msgspec import Struct

from ..errors import Exit
from ..solution.results import CheckResult


class StudentRow(Struct, frozen=True):
    student: str
    result: CheckResult
    score: float | None  # This is None for an error, which must never become a student's zero.
    pitfalls: tuple[str, ...]
    note: str
    assisted: bool = False
    late: bool = False
    file: str = ""
    feedback: str = ""  # This is the page's path inside the output folder.
    counterexample: str = ""
    id: str = ""  # This is the platform's id for the student.
    earned: float | None = None  # This is the score before a late penalty or an override.
    override: str = ""  # This is the reason for the override, if there is one.
    unconfirmed: float = 0.0  # This much of `earned` rests on the word of the student's own process.


class GradebookReport(Struct, frozen=True):
    column: str
    points: float
    filled: int  # This counts cells.
    no_submission: tuple[str, ...]  # These students' cells stay as they were.
    no_row: tuple[str, ...]  # These submissions match no single row of the gradebook.


class Doubt(Struct, frozen=True):
    """Passing submissions that differ from the reference on one guessed call."""

    call: str
    expected: str
    got: str  # This is the first student's answer.
    students: tuple[str, ...]


class ClassReport(Struct, frozen=True):
    id: str
    students: tuple[StudentRow, ...]
    out: str
    sandbox: tuple[str, ...]
    programs: int  # This counts the distinct programs among the submissions.
    resumed: int  # An interrupted run had finished this many of the programs.
    skipped: tuple[str, ...] = ()  # These entries are nobody's submission.
    warnings: tuple[str, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    starting_inputs: str = ""  # If there are doubts, this is the text of an inputs.py to begin with.
    platform: str = ""  # The download came from this platform.
    lenient_changes: int = 0  # A lenient run would change this many rows.
    gradebook: GradebookReport | None = None
    unconfirmed: dict[str, str] = {}  # It says why a pass of each of these cannot be confirmed.

    @property
    def exit(self) -> Exit:
        return Exit.ERROR if any(row.result is CheckResult.ERROR for row in self.students) else Exit.PASS
