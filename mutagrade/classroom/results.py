"""TODO"""

from msgspec import Struct

from ..errors import Exit
from ..solution.results import CheckResult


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
