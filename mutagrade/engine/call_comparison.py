"""One candidate's answers, beside the reference's."""

import re
import zlib
from typing import NamedTuple, Self

from .. import timeouts
from ..calls.answers import Thing
from ..grading.blame import Evidence
from ..grading.findings import Behaviour
from ..grading.vetting import counts
from .call_book import CallBook
from .call_runner import SKIPPED, STALLED, Answers, Batch, data_of, decode
from .witnesses import Failure, batch_of, is_wrong

_FLOAT = re.compile(rb"-?\d+\.\d+(?:e-?\d+)?")


def _rounded(number: re.Match[bytes]) -> bytes:
    return b"%.6g" % (round(float(number[0]), 9) or 0)  # and -0.0 is 0


def _checksum(data: bytes) -> int:
    """The same for answers that differ only in the last digits of a float."""
    return zlib.crc32(_FLOAT.sub(_rounded, data) if b"." in data else data)


class OpenBook(NamedTuple):
    """A book with what every candidate needs of it."""

    book: CallBook
    batch: Batch
    counted: int  # the cases before this position count
    tested: dict[str, int]  # the positions of the tests' calls, by their text

    @classmethod
    def of(cls, book: CallBook) -> Self:
        texts = {each.call.text for calls in book.tests.values() for each in calls}
        tested = {case.call.text: position for position, case in enumerate(book.cases) if case.call.text in texts}
        return cls(book, batch_of(book.cases), sum(counts(case.call, book.rules) for case in book.cases), tested)


class Comparison:
    def __init__(self, opened: OpenBook, answers: Answers) -> None:
        self._opened, self._observed, self.load_failure = opened, answers.observed, answers.load_failure
        given = self._given = list(map(data_of, answers.observed))
        wrong = {
            position: _checksum(data)
            for position, (case, data) in enumerate(zip(opened.book.cases, given, strict=False))
            if data != case.expected and is_wrong(opened.book, case, data)
        }
        self.behaviour = Behaviour(wrong, is_whole=SKIPPED not in given)

    @property
    def is_slow(self) -> bool:
        """Whether a call that ends takes long. Then one that is cut short may be no hang."""
        slow = [each for each in self._observed if each.seconds > timeouts.SLOW_CALL]
        return any(data_of(each) != STALLED for each in slow)

    def failures(self, *, counted: bool) -> list[Failure]:
        """On the cases that count, or on the others. The smallest comes first."""
        positions = (each for each in self.behaviour.wrong if (each < self._opened.counted) == counted)
        return [Failure(self._opened.book.cases[position], self._observed[position]) for position in positions]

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
