"""The results of `verify` and `learn`. `--json` prints these values field for field."""

from msgspec import Struct

from ..errors import Exit
from ..mutation.results import CatchRate


class Problem(Struct, frozen=True):
    kind: str
    message: str


class VerifyReport(Struct, frozen=True):
    id: str | None
    problems: tuple[Problem, ...]
    checked: tuple[str, ...] = ()
    catch_rates: tuple[CatchRate, ...] = ()
    unconfirmed: dict[str, str] = {}  # It says why a pass of each of these tests rests on the solution's own word.

    @property
    def exit(self) -> Exit:
        return Exit.FAIL if self.problems else Exit.PASS


class LearnedMutant(Struct, frozen=True):
    id: str
    name: str
    file: str
    students: int  # This many students' programs behave as the mutant does.


class LearnReport(Struct, frozen=True):
    id: str
    students: int
    wrong: int
    known: int  # This many wrong submissions behave like a mutant that the exercise already had.
    learned: tuple[LearnedMutant, ...] = ()
    pass_the_tests: int = 0  # This many wrong submissions pass the tests.
    suggested: dict[str, int] = {}  # This maps each suggested test to the number of wrong submissions that it catches.
    caught: int = 0  # The suggested tests together catch this many submissions.
    notes: tuple[str, ...] = ()
