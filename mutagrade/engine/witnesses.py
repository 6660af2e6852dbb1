"""Shrinks a call that a candidate gets wrong, and makes sure that it goes wrong alone too."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import structs

from .. import timeouts
from ..calls.guesses import Guesser
from ..calls.model import Call, Rule
from ..exercise.code import Candidate
from ..grading.comparison import is_same
from ..grading.vetting import counts, is_usable
from ..probe import Stalled
from ..runner.protocol import Observed, ShrinkCall
from .call_book import CallBook, Case, case_of, sighting, tested_errors
from .call_runner import SKIPPED, Batch, CallRunner, data_of, decode, detail_of
from .once import OncePerKey

_MOST_ROUNDS = 20
_MOST_NEIGHBOURS = 200
_MOST_PRELUDES = 4
_MOST_SLOW_CALLS = 10


class Failure(NamedTuple):
    case: Case
    observed: Observed
    needs_others: bool = False  # it went wrong only after other calls, and no short run of them was found


def is_wrong(book: CallBook, case: Case, data: bytes) -> bool:
    if data in (case.expected, SKIPPED):
        return False
    try:
        return not is_same(decode(case.expected), decode(data), book.rules.get(case.call.name, Rule()).tolerance)
    except Exception:  # a wrong or forged answer can have any shape
        return True


def batch_of(cases: Sequence[Case]) -> Batch:
    return Batch.of([case.call for case in cases], [case.seconds for case in cases])


class Shrinker:
    """The reference answers each smaller call once, for all candidates, and never in their process."""

    def __init__(self, book: CallBook, runner: CallRunner, reference: Candidate, *, may_guess: bool) -> None:
        self._book, self._runner, self._reference = book, runner, reference
        self._known = {case.call.text for case in book.cases}
        self._errors = tested_errors(book.tests)
        self._guessers = {name: Guesser(name, texts) for name, texts in book.examples.items()} if may_guess else {}
        self._rounds: OncePerKey[Call, tuple[list[Case], Batch]] = OncePerKey()

    def _smaller_calls(self, call: Call) -> Sequence[Call]:
        if call.choices:
            return self._runner.draw(ShrinkCall(call, self._book.usage)).calls
        if counts(call, self._book.rules) or call.name not in self._guessers:
            return ()  # a test's call, whose variants nobody has vouched for
        return self._guessers[call.name].smaller(call)

    def _round(self, case: Case) -> tuple[list[Case], Batch]:
        """The case itself, and then smaller ones. A smaller one that is in the book has been tried already."""
        calls = sorted(
            (each for each in self._smaller_calls(case.call) if each.text not in self._known),
            key=lambda each: each.size,
        )
        if len(calls) > _MOST_NEIGHBOURS:  # the smallest, and a spread of the rest
            half = _MOST_NEIGHBOURS // 2
            calls = calls[:half] + calls[half :: len(calls) // half]
        cases = [case]
        if calls:
            options = {"describes": True, "seconds_per_name": timeouts.GUESSES}
            answers = self._runner.make(self._reference, Batch.of(calls), timeouts.HURRIED_CALL, **options)  # type: ignore[arg-type]
            pairs = zip(calls, answers.observed, strict=False)
            cases += [case_of(call, seen) for call, seen in pairs if is_usable(sighting(call, seen), self._errors)]
        return cases, batch_of(cases)

    def _failures(self, candidate: Candidate, cases: Sequence[Case], batch: Batch, seconds: float) -> list[Failure]:
        answers = self._runner.make(candidate, batch, seconds, describes=True, patience=2)
        pairs = zip(cases, answers.observed, strict=False)
        return [Failure(case, seen) for case, seen in pairs if is_wrong(self._book, case, data_of(seen))]

    def _preludes(self, case: Case) -> Iterator[str]:
        yield case.call.text
        cases = self._book.cases
        earlier = cases[: cases.index(case)]
        yield from (each.call.text for each in reversed(earlier[-(_MOST_PRELUDES - 1) :]))

    def _after_another_call(self, candidate: Candidate, first: Failure) -> Failure:
        """For code that carries something over from one call to the next."""
        for prelude in self._preludes(first.case):
            call = Call(first.case.call.name, f"{prelude}; {first.case.call.text}", first.case.call.origin)
            case = structs.replace(first.case, call=call)
            for failure in self._failures(candidate, [case], batch_of([case]), timeouts.HURRIED_CALL):
                if not detail_of(failure.observed).is_early:
                    return failure
        return first._replace(needs_others=True)

    def smallest(self, candidate: Candidate, failures: Sequence[Failure], seconds: float) -> Failure | None:
        """`failures` come smallest first. A test's call cannot shrink, so a drawn one is tried too."""
        drawn = next((each for each in failures if each.case.call.choices), None)
        for first in failures[:_MOST_SLOW_CALLS]:
            if found := self._shrink(candidate, first, seconds):
                rival = self._shrink(candidate, drawn, seconds) if drawn and not first.case.call.choices else None
                return rival if rival and rival.case.call.size < found.case.call.size else found
        return None

    def _shrink(self, candidate: Candidate, first: Failure, seconds: float) -> Failure | None:
        """None if `first` was a hang, and ends within `seconds` after all."""
        confirmed, case = None, first.case
        for _ in range(_MOST_ROUNDS):
            cases, batch = self._rounds.get(case.call, lambda: self._round(case))  # noqa: B023 - called at once
            failures = self._failures(candidate, cases, batch, seconds if confirmed is None else timeouts.HURRIED_CALL)
            if not failures or failures[0].case.call != case.call:
                break  # as the first call of a process, it is right
            confirmed = failures[0]
            if len(failures) == 1:
                break
            case = failures[1].case
        if confirmed or isinstance(decode(data_of(first.observed)), Stalled):
            return confirmed
        return self._after_another_call(candidate, first)
