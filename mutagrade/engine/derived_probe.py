"""The probe of an exercise that has none: it compares a candidate with the reference, call by call."""

import re
import zlib
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from .. import timeouts
from ..calls.model import Interface, Rule, TestCall
from ..calls.starter import starting_inputs
from ..errors import UsageError
from ..exercise.code import Candidate, Edit
from ..exercise.interface import interface_for
from ..exercise.model import Exercise
from ..grading.blame import Evidence, call_that_went_wrong, telling_names
from ..grading.findings import Behaviour, Examination
from ..grading.kills import cover
from ..grading.results import Finding
from ..grading.vetting import counts
from ..outcomes import StepResult, SuiteRun
from ..report.call_findings import Shown, call_finding
from ..runner.protocol import Observed
from ..text import count
from .call_book import BookMaker, CallBook, may_guess
from .call_runner import SKIPPED, Batch, CallRunner, data_of, decode, detail_of
from .once import Once, OncePerKey
from .session import Session
from .suite_runner import SuiteRunner
from .witnesses import Failure, Shrinker, batch_of, is_wrong

Record = Callable[[Interface], dict[str, tuple[TestCall, ...]]]

_MOST_FINDINGS = 3
_READABLE_CALL = 80  # characters
_FLOAT = re.compile(rb"-?\d+\.\d+(?:e-?\d+)?")


def _checksum(data: bytes) -> int:
    """The same for answers that differ only in the last digits of a float."""
    return zlib.crc32(
        _FLOAT.sub(lambda match: b"%.6g" % (round(float(match[0]), 9) + 0), data) if b"." in data else data
    )


class _Ready(NamedTuple):
    book: CallBook
    batch: Batch
    counted: int  # the cases before this position count
    positions: dict[str, int]  # by the text of the call


class _Compared(NamedTuple):
    observed: list[Observed]
    behaviour: Behaviour
    load_failure: StepResult | None = None


class DerivedProbe:
    """Nothing starts until it is needed. `record` gives the tests' calls, if the suite has a server already."""

    writes_tests = True
    diagnoses = False

    def __init__(self, session: Session, exercise: Exercise, record: Record | None = None) -> None:
        self._session, self._exercise, self._record = session, exercise, record or self._record_afresh
        self.has_inputs = exercise.known.inputs is not None
        self._interface = Once(lambda: interface_for(exercise.project, exercise.known.inputs))
        self._runner = Once(lambda: CallRunner(session, exercise, self._interface.get()))
        self._ready = Once(self._prepare)
        self._shrinker = Once(self._new_shrinker)
        self._counted_calls = Once(lambda: batch_of(self._ready.get().book.cases[: self._ready.get().counted]))
        self._reached: OncePerKey[Edit, bool] = OncePerKey()

    def close(self) -> None:
        if runner := self._runner.if_computed():
            runner.close()

    def _record_afresh(self, interface: Interface) -> dict[str, tuple[TestCall, ...]]:
        project = self._exercise.project
        if not project.suite.paths:
            return {}
        suite = SuiteRunner(self._session, project, project.suite)
        try:
            return suite.record(interface)
        finally:
            suite.close()

    def _make_book(self) -> CallBook:
        interface = self._interface.get()
        maker = BookMaker(self._exercise, interface, self._runner.get(), self._session)
        return maker.make(self._record(interface))

    def _prepare(self) -> _Ready:
        self._runner.get()  # its server warms up meanwhile
        book = self._session.cache.fetch_result(self._exercise, "calls", CallBook, self._make_book)
        counted = sum(counts(case.call, book.rules) for case in book.cases)
        positions = {case.call.text: position for position, case in enumerate(book.cases)}
        return _Ready(book, batch_of(book.cases), counted, positions)

    def _new_shrinker(self) -> Shrinker:
        project = self._exercise.project
        allowed = may_guess(project, self._session.options)
        return Shrinker(self._ready.get().book, self._runner.get(), project.candidate(), may_guess=allowed)

    def check_reference(self) -> None:
        if self.has_inputs:
            self._ready.get()

    def check_bound(self, bound: int) -> None:
        raise UsageError(f"--bound needs a probe in strategies/probe.py, and {self._exercise.id} has none.")

    def starting_inputs(self) -> str:
        return starting_inputs(self._ready.get().book.examples)

    def _compare(self, candidate: Candidate, seconds: float) -> _Compared:
        book, batch, *_ = self._ready.get()
        if not book.cases:
            return _Compared([], Behaviour())
        observed, load_failure = self._runner.get().make(candidate, batch, seconds)
        answers = list(map(data_of, observed))
        wrong = {
            position: _checksum(data)
            for position, (case, data) in enumerate(zip(book.cases, answers, strict=False))
            if data != case.expected and is_wrong(book, case, data)
        }
        return _Compared(observed, Behaviour(wrong, SKIPPED not in answers), load_failure)

    def behaviour(self, candidate: Candidate) -> Behaviour:
        """Of a candidate that is known to be wrong."""
        return self._compare(candidate, timeouts.HURRIED_CALL).behaviour

    def _finding(self, failure: Failure, *, is_guess: bool) -> Finding:
        case, detail = failure.case, detail_of(failure.observed)
        expected = Shown(decode(case.expected), case.shown)
        got = Shown(decode(data_of(failure.observed)), detail.shown or None, detail.where)
        rule = self._ready.get().book.rules.get(case.call.name, Rule())
        return call_finding(case.call, expected, got, rule, is_guess=is_guess, needs_others=failure.needs_others)

    def _findings(
        self, candidate: Candidate, compared: _Compared, positions: Sequence[int], seconds: float, sure: Collection[str]
    ) -> tuple[Finding, ...]:
        """The smallest for each function or class. `sure` are the calls of the tests that the candidate fails."""
        book = self._ready.get().book
        by_name: dict[str, list[Failure]] = {}
        for position in positions:
            case = book.cases[position]
            by_name.setdefault(case.call.name, []).append(Failure(case, compared.observed[position]))
        witnesses = self._shrinker.get().smallest(candidate, list(by_name.values())[:_MOST_FINDINGS], seconds)
        if not witnesses and positions and positions[0] < self._ready.get().counted and not compared.behaviour.is_whole:
            # Each call ends when it is made alone, yet together they were given up, so the rest went unjudged.
            witnesses = [next(iter(by_name.values()))[0]._replace(needs_others=True)]
        witnesses.sort(key=lambda witness: witness.case.call.size)
        return tuple(
            self._finding(each, is_guess=not (counts(each.case.call, book.rules) or each.case.call.text in sure))
            for each in witnesses
        )

    def examine_survivor(self, candidate: Candidate, bound: int | None) -> Examination:
        return self.examine(candidate)

    def examine(self, candidate: Candidate) -> Examination:
        """For a mutant, or other code whose results on the exercise's tests are not at hand."""
        seconds = self._exercise.project.limits.cpu_seconds if self.has_inputs else timeouts.MUTANT_TEST["generated"]
        compared, counted = self._compare(candidate, seconds), self._ready.get().counted
        return Examination(
            self._findings(candidate, compared, list(compared.behaviour.wrong), seconds, ()),
            counted,
            load_failure=compared.load_failure,
            behaviour=compared.behaviour,
            only_guesses=not self.has_inputs,
        )

    def examine_solution(
        self, candidate: Candidate, run: SuiteRun, failed: Collection[str], *, doubts: bool
    ) -> Examination:
        """`failed` are the ids of the tests that count against it in `run`. `doubts` asks for guesses beside a pass."""
        if run.load_failure or not (self.has_inputs or failed or doubts):
            return Examination()
        book, _, counted, positions = self._ready.get()
        seconds = self._exercise.project.limits.cpu_seconds if self.has_inputs and not failed else timeouts.HURRIED_CALL
        compared = self._compare(candidate, seconds)
        if compared.load_failure:
            return Examination(load_failure=compared.load_failure if self.has_inputs else None)
        wrong = compared.behaviour.wrong
        tested = {each.call.text for calls in book.tests.values() for each in calls} & positions.keys()
        evidence = Evidence(
            wrong={text for text in tested if positions[text] in wrong},
            tried={text for text in tested if data_of(compared.observed[positions[text]]) != SKIPPED},
        )
        names = telling_names(book.tests, failed, evidence, book.examples)
        certain = [position for position in wrong if position < counted]
        guessed = [position for position in wrong if position >= counted and book.cases[position].call.name in names]
        sure = {each.call.text for test in failed for each in book.tests.get(test, ())}
        findings = self._findings(candidate, compared, [*certain, *guessed] if failed else certain, seconds, sure)
        is_passing = not (failed or findings)
        return Examination(
            findings,
            counted,
            coverage=count(counted, "call") if self.has_inputs else "",
            behaviour=compared.behaviour,
            calls={test: call_that_went_wrong(book.tests.get(test, ()), evidence) for test in failed},
            doubts=self._findings(candidate, compared, guessed, timeouts.HURRIED_CALL, ())
            if is_passing and doubts
            else (),
        )

    def reaches(self, edit: Edit, bound: int | None) -> bool:
        """Whether any call that counts makes the reference run the code that `edit` changes."""
        return self._reached.get(edit, lambda: self._runner.get().reaches(edit, self._counted_calls.get()))

    def best_catches(self, behaviours: Mapping[str, Behaviour]) -> list[Finding]:
        """A few readable calls that between them catch as many of these candidates as any could."""
        book = self._ready.get().book
        caught: dict[str, list[str]] = {
            case.call.text: [] for case in book.cases if len(case.call.text) <= _READABLE_CALL
        }
        for name, behaviour in behaviours.items():
            for position in behaviour.wrong:
                caught.get(book.cases[position].call.text, []).append(name)
        findings = []
        for text in cover(caught):
            case = book.cases[self._ready.get().positions[text]]
            expected, rule = Shown(decode(case.expected), case.shown), book.rules.get(case.call.name, Rule())
            findings.append(
                call_finding(case.call, expected, Shown(None, ""), rule, is_guess=not counts(case.call, book.rules))
            )
        return findings
