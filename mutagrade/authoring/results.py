"""What the commands return. `--json` prints these values field for field."""

from msgspec import Struct

from ..errors import Exit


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
