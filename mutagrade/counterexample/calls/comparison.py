"""Lays a candidate's answers to all the calls of a book beside the reference's."""

import re
import zlib
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import NamedTuple, Self

from ... import timeouts
from ...probe import Raised
from ..findings import Behaviour
from ..observing import Observations
from .answers import Thing
from .book import CallBook
from .judging import Evidence, counts
from .model import Call
from .runner import SKIPPED, STALLED, Batch, data_of, decode
from .shrinking import Failure, batch_of, is_wrong
from .slowness import slowest_of

_FLOAT = re.compile(rb"-?\d+\.\d+(?:e-?\d+)?")


def _rounded(number: re.Match[bytes]) -> bytes:
    return b"%.6g" % (round(float(number[0]), 9) or 0)  # The `or` turns -0.0 into 0.


def _checksum(data: bytes) -> int:
    """Returns a checksum that is the same for answers that differ only in the last digits of a float."""
    return zlib.crc32(_FLOAT.sub(_rounded, data) if b"." in data else data)


class OpenBook(NamedTuple):
    """A call book, with the packed calls and the positions that every candidate's comparison needs."""

    book: CallBook
    batch: Batch
    counted: int  # The cases before this position can change a grade.
    tested: dict[str, int]  # It has the position of each of the tests' calls, by its text.

    @classmethod
    def of(cls, book: CallBook) -> Self:
        texts = {each.call.text for calls in book.tests.values() for each in calls}
        tested = {case.call.text: position for position, case in enumerate(book.cases) if case.call.text in texts}
        return cls(book, batch_of(book.cases), sum(counts(case.call, book.rules) for case in book.cases), tested)


class Comparison:
    def __init__(self, opened: OpenBook, seen: Observations, variables: Collection[str]) -> None:
        self._opened, self._observed, self.load_failure = opened, seen.answers, seen.load_failure
        self._variables = frozenset(variables)
        given = self._given = list(map(data_of, seen.answers))
        wrong = {
            position: _checksum(data)
            for position, (case, data) in enumerate(zip(opened.book.cases, given, strict=False))
            if data != case.expected and is_wrong(opened.book, case, data)
        }
        self.behaviour = Behaviour(wrong, is_whole=SKIPPED not in given)

    @property
    def is_slow(self) -> bool:
        """Returns whether a call that ends takes long. If so, one that is cut short may be no hang."""
        slow = [each for each in self._observed if each.seconds > timeouts.SLOW_CALL]
        return any(data_of(each) != STALLED for each in slow)

    @property
    def slowest(self) -> list[Call]:
        """Returns, for each name, the call that counts and that took longest, if it took long."""
        pairs = zip(self._opened.book.cases[: self._opened.counted], self._observed, strict=False)
        return slowest_of({case.call: seen.seconds for case, seen in pairs if seen.seconds})

    def _failures(self, positions: Iterable[int]) -> list[Failure]:
        failures = (Failure(self._opened.book.cases[position], self._observed[position]) for position in positions)
        return [each for each in failures if not self._lacks_an_argument(each)]

    @cached_property
    def counted(self) -> list[Failure]:
        """Lists the failures on the cases that can change a grade, the smallest first."""
        return self._failures(position for position in self.behaviour.wrong if position < self._opened.counted)

    @cached_property
    def guessed(self) -> list[Failure]:
        """Lists the other failures, the smallest first."""
        return self._failures(position for position in self.behaviour.wrong if position >= self._opened.counted)

    def _lacks_an_argument(self, failure: Failure) -> bool:
        """A function is not to blame if the variable that it should be called with is missing."""
        call = failure.case.call
        named = self._variables.intersection(re.findall(r"\w+", call.text)) - {call.name}
        got = decode(data_of(failure.observed)) if named else None
        return isinstance(got, Raised) and got.is_a("NameError")

    def _differs_for_a_test(self, position: int) -> bool:
        """An object differs if any attribute does, which need not be one that the test reads."""
        if position not in self.behaviour.wrong:
            return False
        answers = (self._opened.book.cases[position].expected, self._given[position])
        return not all(isinstance(decode(data), Thing) for data in answers)

    def evidence(self) -> Evidence:
        tested = self._opened.tested
        return Evidence(
            wrong={text for text, position in tested.items() if self._differs_for_a_test(position)},
            tried={text for text, position in tested.items() if self._given[position] != SKIPPED},
        )
