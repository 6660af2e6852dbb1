"""Shrinks a call that a candidate gets wrong, and makes sure that it goes wrong alone too."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import NamedTuple

from msgspec import structs

from ... import timeouts
from ...groups import grouped
from ...once import Once, OncePerKey
from ...probe import Raised, Stalled
from ...source.code import Candidate
from ..messages import Observed, Pace, ShrinkCall
from .book import CallBook, Case, case_of, errors_in, sighting, usage_in
from .equality import differs_only_in_form, is_same
from .guesses import Guesser
from .judging import counts, is_blatant, is_usable
from .model import Call, statements_of
from .runner import SKIPPED, Batch, CallRunner, data_of, decode, detail_of

_SHORT_ANSWER = 200  # This is in bytes.
_MOST_ROUNDS = 30
_MOST_NEIGHBOURS = 200
_MOST_PRELUDES = 4
_SHORT_CALL, _SHORT_SEQUENCE = 4, 8  # These count steps. Drawing all the neighbours of a longer one takes seconds.
_SIMPLE_STEPS = 8
_MOST_SLOW_CALLS = 10
_PATIENCE = 2  # A round is one call and its neighbours, which tend to hang alike.
HURRIED = Pace(timeouts.HURRIED_CALL)


class Failure(NamedTuple):
    case: Case
    observed: Observed
    needs_others: bool = False  # It went wrong only after other calls, and no short run of them was found.

    def holds(self, relation: Callable[[object, object, float], bool], book: CallBook) -> bool:
        """Applies the relation to the expected answer, the one that was given, and the call's tolerance."""
        answers = (decode(self.case.expected), decode(data_of(self.observed)))
        with suppress(Exception):  # A wrong or forged answer can have any shape.
            return relation(*answers, book.rule_for(self.case.call).tolerance)
        return False

    def is_telling(self, loose: Collection[str]) -> bool:
        """`loose` are the functions and classes for which several answers seem to be right."""
        return self.case.call.name not in loose or is_blatant(
            decode(self.case.expected), decode(data_of(self.observed))
        )


Matters = Callable[[Failure], bool]


class _Round(NamedTuple):
    cases: list[Case]
    batch: Batch


def _differ(expected: bytes, data: bytes, tolerance: float) -> bool:
    try:
        return not is_same(decode(expected), decode(data), tolerance)
    except Exception:  # A wrong or forged answer can have any shape.
        return True


_differ_when_short = lru_cache(maxsize=20_000)(_differ)  # A class gives the same few answers over and over.


def is_wrong(book: CallBook, case: Case, data: bytes) -> bool:
    if data in (case.expected, SKIPPED):
        return False
    if case.is_command:
        return isinstance(decode(data), Raised | Stalled)
    differ = _differ_when_short if len(data) <= _SHORT_ANSWER else _differ
    return differ(case.expected, data, book.rule_for(case.call).tolerance)


def is_mere_form(book: CallBook, failure: Failure, *, print_is_form: bool) -> bool:
    return failure.holds(partial(differs_only_in_form, print_is_form=print_is_form), book)


def batch_of(cases: Sequence[Case]) -> Batch:
    return Batch.of([case.call for case in cases], [case.seconds for case in cases])


def _with_fewer_steps(statements: Sequence[str]) -> Iterator[list[str]]:
    *steps, last = statements
    needed = {step for step in steps if re.match(r"import |\w+ = ", step)}
    runs = (steps[:start] + steps[start + length :] for length in (1, 2, 4) for start in range(len(steps)))
    return ([*kept, last] for kept in runs if needed.issubset(kept))


def _method_of(statement: str) -> str:
    return re.split(r"[(\[]", statement)[0]


def _simplest_steps(book: CallBook) -> dict[str, list[str]]:
    """Returns the simplest statements that the strategies have drawn for each method."""
    texts = (case.call.text for case in book.cases if case.call.choices and ";" in case.call.text)
    steps = sorted({step for text in texts for step in statements_of(text)}, key=lambda step: (len(step), step))
    return {method: each[:_SIMPLE_STEPS] for method, each in grouped(steps, _method_of).items()}


class Shrinker:
    """Shrinks failing calls. The reference answers each smaller one once for all candidates, never in their process."""

    def __init__(self, book: CallBook, runner: CallRunner, reference: Candidate, *, may_guess: bool) -> None:
        self._book, self._runner, self._reference = book, runner, reference
        self._known = {case.call.text for case in book.cases}
        self._errors, self._usage = errors_in(book.tests), usage_in(book.tests)
        self._guessers = {name: Guesser(name, texts) for name, texts in book.examples.items()} if may_guess else {}
        self._simplest_steps = Once(lambda: _simplest_steps(book))
        self._rounds: OncePerKey[Call, _Round] = OncePerKey()

    def _edited(self, call: Call) -> list[Call]:
        """Returns a sequence with fewer, simpler or swapped steps. Its strategy could have drawn each of these."""
        steps = statements_of(call.text)
        variants = list(_with_fewer_steps(steps))
        for old in dict.fromkeys(steps) if steps[1:] else ():
            for new in self._simplest_steps.get().get(_method_of(old), ()):
                variants.append([new if step == old else step for step in steps])
        variants += ([*steps[: at - 1], steps[at], steps[at - 1], *steps[at + 1 :]] for at in range(2, len(steps)))
        edited = (structs.replace(call, text=text) for text in dict.fromkeys(map("; ".join, variants)))
        return [each for each in edited if each.size < call.size]

    def _smaller_calls(self, call: Call) -> Sequence[Call]:
        is_short = call.text.count(";") < _SHORT_CALL or self._book.rule_for(call).steps <= _SHORT_SEQUENCE
        if call.choices and is_short:
            return (*self._runner.draw(ShrinkCall(call, self._usage)).calls, *self._edited(call))
        if call.choices or call.origin in ("strategy", "remix"):
            return self._edited(structs.replace(call, choices=b""))
        if counts(call, self._book.rules) or call.name not in self._guessers:
            return ()  # This is a test's call, whose variants nobody has vouched for.
        return self._guessers[call.name].smaller(call)

    def _round(self, case: Case) -> _Round:
        """Returns the case itself, and then smaller ones. A smaller one that is in the book has been tried already."""
        calls = sorted(
            (each for each in self._smaller_calls(case.call) if each.text not in self._known),
            key=lambda each: each.size,
        )
        if len(calls) > _MOST_NEIGHBOURS:  # This keeps the smallest, and a spread of the rest.
            half = _MOST_NEIGHBOURS // 2
            calls = calls[:half] + calls[half :: len(calls) // half]
        cases = [case]
        if calls:
            pace = Pace(timeouts.HURRIED_CALL, seconds_per_name=timeouts.GUESSES)
            answers = self._runner.make(self._reference, Batch.of(calls), pace, describes=True).answers
            pairs = zip(calls, answers, strict=False)
            cases += [
                case_of(call, seen, self._book.commands)
                for call, seen in pairs
                if is_usable(sighting(call, seen), self._errors)
            ]
        return _Round(cases, batch_of(cases))

    def _failures(self, candidate: Candidate, rounds: Sequence[_Round], pace: Pace) -> list[list[Failure]]:
        """Returns the failures of each round. The rounds share a process, but each imports the candidate afresh."""
        batch = Batch.joined([each.batch for each in rounds])
        observed = iter(
            self._runner.make(candidate, batch, structs.replace(pace, patience=_PATIENCE), describes=True).answers
        )
        answered = [list(map(Failure, each.cases, observed)) for each in rounds]
        return [
            [each for each in tried if is_wrong(self._book, each.case, data_of(each.observed))] for tried in answered
        ]

    def _preludes(self, case: Case) -> Iterator[str]:
        yield case.call.text
        cases = self._book.cases
        earlier = cases[: cases.index(case)]
        yield from (each.call.text for each in reversed(earlier[-(_MOST_PRELUDES - 1) :]))

    def _after_another_call(self, candidate: Candidate, first: Failure) -> Failure:
        """Seeks an earlier call that makes this one fail, for code that carries something over between calls."""
        for prelude in self._preludes(first.case):
            call = Call(first.case.call.name, f"{prelude}; {first.case.call.text}", first.case.call.origin)
            case = structs.replace(first.case, call=call)
            for failure in self._failures(candidate, [_Round([case], batch_of([case]))], HURRIED)[0]:
                if not detail_of(failure.observed).is_early:
                    return failure
        return first._replace(needs_others=True)

    def _shrunk(
        self, candidate: Candidate, starts: Sequence[Case], pace: Pace, matters: Matters = lambda _: True
    ) -> dict[Case, Failure]:
        """Maps each start to the smallest call from it that fails alone. A start that is right alone is left out."""
        confirmed: dict[Case, Failure] = {}
        trying = {start: start for start in starts}
        for _ in range(_MOST_ROUNDS):
            if not trying:
                break
            rounds = [self._rounds.get(case.call, partial(self._round, case)) for case in trying.values()]
            results = self._failures(candidate, rounds, HURRIED if confirmed and pace.hurries else pace)
            tried, trying = trying, {}
            for (start, case), failures in zip(tried.items(), results, strict=True):
                if failures and failures[0].case.call == case.call:
                    confirmed[start] = failures[0]
                    if smaller := [each for each in failures[1:] if matters(each)]:
                        trying[start] = smaller[0].case
        return confirmed

    def _fallback(self, candidate: Candidate, failures: Sequence[Failure], pace: Pace) -> Failure | None:
        """Seeks a witness when the first failure is right if called alone. A hang may have been a matter of time."""
        for failure in failures[:_MOST_SLOW_CALLS]:
            if failure is not failures[0] and (shrunk := self._shrunk(candidate, [failure.case], pace)):
                return shrunk[failure.case]
            if not isinstance(decode(data_of(failure.observed)), Stalled):
                return self._after_another_call(candidate, failure)
        return None

    def smallest(
        self, candidate: Candidate, groups: Sequence[Sequence[Failure]], pace: Pace, matters: Matters
    ) -> list[Failure]:
        """Returns a witness for each group of failures. Each group must start with its smallest."""
        starts = []
        for failures in groups:
            # A test's call cannot shrink, so a drawn one is tried too.
            drawn = next((each for each in failures if each.case.call.choices), failures[0])
            starts.append([failures[0].case, drawn.case])
        shrunk = self._shrunk(candidate, [case for cases in starts for case in cases], pace, matters)
        witnesses = []
        for failures, cases in zip(groups, starts, strict=True):
            found = [shrunk[case] for case in cases if case in shrunk]
            best = (
                min(found, key=lambda each: each.case.call.size) if found else self._fallback(candidate, failures, pace)
            )
            witnesses += [best] if best else []
        return witnesses
