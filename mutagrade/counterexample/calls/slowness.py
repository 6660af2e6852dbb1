"""Finds the functions of a right solution that fall far behind the reference as their inputs grow."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ... import timeouts
from ...once import OncePerKey
from ...probe.protocol import Finding, Witness
from ...source.code import Candidate
from ...text import clip
from ..messages import Pace
from .book import CallBook
from .model import LONGEST_CALL, Call
from .runner import SKIPPED, STALLED, Batch, CallRunner, data_of

_FAR_SLOWER = 50
_GROWTH = 10  # A call that takes less than so many times the smallest one is slow by a constant, such as an import.
_LEAST_SECONDS = 1e-5
_SHOWN_CALL = 60


class Slow(NamedTuple):
    call: Call
    times: float  # The solution takes at least so many times as long as the reference.

    @property
    def _shown_call(self) -> str:
        text = self.call.text
        return text if len(text) <= _SHOWN_CALL else f"{clip(text, _SHOWN_CALL)} ({len(text):,} characters)"

    def _over(self, allowed: float) -> str:
        """A timing is too rough for more than its order of magnitude."""
        return f"over {max(allowed, 10 ** int(math.log10(self.times))):,.10g} times as long"

    @property
    def note(self) -> str:
        return (
            f"{self.call.name} gets far slower than the reference as its input grows. "
            f"{self._shown_call} takes {self._over(_FAR_SLOWER)}. That does not change the grade."
        )

    def finding(self, allowed: float) -> Finding:
        expected = f"at most {allowed:g} times as long as the reference takes"
        witness = Witness(self._shown_call, len(self.call.text))
        return Finding("speed", None, witness, expected, self._over(allowed), summary=f"{self.call.name} is too slow")


def left_out_notes(book: CallBook) -> Iterator[str]:
    for call in book.large:
        yield (
            f"Large inputs of {call.name}, of over {LONGEST_CALL:,} characters, were left out of the comparison. "
            "One of them was timed."
        )
    for name in book.unanswered:
        yield f"Some inputs of {name} were left out, as the reference's answer takes too long or is too large."


class Stopwatch:
    def __init__(self, book: CallBook, runner: CallRunner, reference: Candidate) -> None:
        self._book, self._runner, self._reference = book, runner, reference
        self._smallest = {case.call.name: case.call for case in reversed(book.cases) if case.call.choices}
        self._batches: OncePerKey[Call, Batch] = OncePerKey()
        self._usual: OncePerKey[Call, float] = OncePerKey()

    def _batch(self, call: Call) -> Batch:
        """The smallest call comes twice, since the first time may load a library or fill a cache."""
        return self._batches.get(call, lambda: Batch.of([*[self._smallest.get(call.name, call)] * 2, call]))

    def _usual_seconds(self, call: Call) -> float:
        """The wall clock errs in the solution's favour. The result is infinite if the reference gives no answer."""
        pace = Pace(timeouts.TEST, hurries=False, clock="wall")
        seen = self._runner.make(self._reference, self._batch(call), pace).answers
        return max(seen[-1].seconds, _LEAST_SECONDS) if seen and data_of(seen[-1]) != STALLED else math.inf

    def _slow(self, candidate: Candidate, call: Call) -> Slow | None:
        usual = self._usual.get(call, lambda: self._usual_seconds(call))
        allowed = self._book.rule_for(call).slowdown or _FAR_SLOWER
        if usual * allowed > timeouts.MOST_TIMED:
            return None
        pace = Pace(max(timeouts.HURRIED_CALL, 2 * allowed * usual), hurries=False, clock="cpu")
        seen = self._runner.make(candidate, self._batch(call), pace).answers
        if not seen or data_of(seen[-1]) == SKIPPED:
            return None
        small, large = seen[1].seconds, seen[2].seconds
        is_slow = large > max(allowed * usual, _GROWTH * small, timeouts.WORTH_TIMING)
        return Slow(call, large / usual) if is_slow else None

    def slow_calls(self, candidate: Candidate, slowest: Sequence[Call]) -> list[Slow]:
        """Returns at most one call for each name. `slowest` are the compared calls that took the candidate long."""
        found: dict[str, Slow] = {}
        for call in (*slowest, *self._book.large):
            if call.name not in found and (slow := self._slow(candidate, call)):
                found[call.name] = slow
        return list(found.values())


def slowest_of(seconds: Mapping[Call, float]) -> list[Call]:
    """Returns the call that took longest, for each name."""
    return list({call.name: call for call in sorted(seconds, key=seconds.__getitem__)}.values())
