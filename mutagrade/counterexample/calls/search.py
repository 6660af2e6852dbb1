"""Searches without a written probe: it compares a candidate with the reference, call by call."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ... import timeouts
from ...errors import UsageError
from ...groups import grouped
from ...mutation.scores import cover
from ...once import Once, OncePerKey
from ...probe import Raised
from ...probe.protocol import Finding
from ...process.outcomes import StepResult
from ...process.session import Session
from ...project.model import Project
from ...source.code import Candidate, Edit
from ...suite.results import SuiteRun
from ...text import count
from ..findings import Behaviour, Examination
from ..messages import Pace
from ..observing import Observations
from .allowed_forms import AllowedForms
from .book import BookMaker, CallBook, Case, equated_in, may_guess
from .comparison import Comparison, OpenBook
from .findings import Shown, call_finding
from .interface import interface_for
from .judging import call_that_went_wrong, counts, loosely_tested, suspects
from .leads import Leads
from .model import Call, Interface, TestCall
from .runner import Batch, CallRunner, data_of, decode, detail_of
from .shrinking import HURRIED, Failure, Matters, Shrinker, batch_of
from .slowness import Stopwatch, left_out_notes
from .starter import starting_inputs

_MOST_FINDINGS = 3
_READABLE_CALL = 80  # This is in characters.


class Sample(NamedTuple):
    """A call that the author vouches for, with the reference's answer in a finding."""

    name: str
    call: str
    lines: tuple[int, ...]  # The reference runs these places for it.
    finding: Finding


class CallSearch:
    """Searches for calls on which a candidate differs from the reference. Nothing starts until it is needed."""

    writes_tests = True
    diagnosed: tuple[str, ...] = ()

    def __init__(
        self,
        session: Session,
        project: Project,
        inputs: Path | None,
        record: Callable[[Interface], dict[str, tuple[TestCall, ...]]],
        *,
        remember: Callable[[Callable[[], CallBook]], CallBook] = lambda make: make(),
        interface: Interface | None = None,
        leads: Leads | None = None,
    ) -> None:
        """`inputs` has the author's strategies, and `record` gives the tests' calls. `remember` may cache the book."""
        self._session, self._project, self._inputs, self._leads = session, project, inputs, leads
        self._record, self._remember, self._has_inputs = record, remember, inputs is not None
        self._interface = Once(lambda: interface or interface_for(project, inputs))
        self._runner = Once(lambda: CallRunner(session, project, self._interface.get(), inputs))
        self._opened = Once(self._open_book)
        self._shrinker = Once(self._new_shrinker)
        self._stopwatch = Once(lambda: Stopwatch(self._book, self._runner.get(), project.candidate()))
        self._counted_calls = Once(lambda: batch_of(self._book.cases[: self._opened.get().counted]))
        self._reached: OncePerKey[Edit, bool] = OncePerKey()

    @property
    def _book(self) -> CallBook:
        return self._opened.get().book

    @property
    def interface(self) -> Interface:
        return self._interface.get()

    @property
    def why_unconfirmed(self) -> str:
        rules = self._book.rules.values() if self._has_inputs else ()
        is_judged_beside = any(rule.has_accept or rule.unchanged for rule in rules)
        return "`accept` and `unchanged` are checked in the code's own process" if is_judged_beside else ""

    def close(self) -> None:
        if runner := self._runner.if_computed():
            runner.close()

    def _open_book(self) -> OpenBook:
        interface = self._interface.get()
        maker = BookMaker(self._session, self._project, self._inputs, interface, self._runner.get(), self._leads)
        book = self._remember(lambda: maker.make(self._record(interface)))
        self._runner.get().equated, self._runner.get().printers = equated_in(book.tests), book.printers
        return OpenBook.of(book)

    def _new_shrinker(self) -> Shrinker:
        project = self._project
        allowed = may_guess(project, self._session.options)
        return Shrinker(self._book, self._runner.get(), project.candidate(), may_guess=allowed)

    def check_reference(self) -> None:
        if self._has_inputs:
            self._opened.get()

    def load_failure(self) -> StepResult | None:
        """Returns how the reference fails to load in the sandbox and without the tests' conftest, or None."""
        nothing = Batch.of([Call("", "None", "guess")])
        return self._runner.get().make(self._project.candidate(), nothing, HURRIED).load_failure

    def check_bound(self, bound: int) -> None:
        raise UsageError("--bound needs a probe in strategies/probe.py, and this exercise has none.")

    def starting_inputs(self) -> str:
        return starting_inputs(self._book.examples)

    def _compare(self, candidate: Candidate, seconds: float) -> Comparison:
        opened = self._opened.get()
        seen = (
            self._runner.get().make(candidate, opened.batch, Pace(seconds)) if opened.book.cases else Observations([])
        )
        return Comparison(opened, seen, self.interface.constants)

    def behaviour(self, candidate: Candidate) -> Behaviour:
        """Returns where a candidate departs from the reference. It is known to be wrong, so its calls are hurried."""
        return self._compare(candidate, timeouts.HURRIED_CALL).behaviour

    def _finding(self, case: Case, got: Shown, sure: Collection[str] = (), *, needs_others: bool = False) -> Finding:
        """`sure` are the calls of the tests that the candidate fails, which are no guesses."""
        call, rules = case.call, self._book.rules
        expected, rule = Shown(decode(case.expected), case.shown, is_lazy=case.is_lazy), self._book.rule_for(call)
        is_guess = not (counts(call, rules) or call.text in sure)
        return call_finding(
            call, expected, got, rule, is_guess=is_guess, needs_others=needs_others, program=self.interface.program
        )

    def _findings(self, witnesses: Sequence[Failure], sure: Collection[str] = ()) -> tuple[Finding, ...]:
        findings = []
        for case, observed, needs_others in sorted(witnesses, key=lambda witness: witness.case.call.size):
            detail = detail_of(observed)
            got = Shown(decode(data_of(observed)), detail.shown or None, detail.where)
            findings.append(self._finding(case, got, sure, needs_others=needs_others))
        return tuple(findings)

    def _witnesses(
        self,
        candidate: Candidate,
        compared: Comparison,
        failures: Sequence[Failure],
        seconds: float,
        matters: Matters = lambda _: True,
    ) -> list[Failure]:
        """Returns the smallest failing call for each of the first few functions or classes that have one."""
        by_name = grouped(filter(matters, failures), lambda failure: failure.case.call.name)
        groups = list(by_name.values())[:_MOST_FINDINGS]
        if not groups:
            return []
        pace = Pace(self._project.limits.cpu_seconds, hurries=False) if compared.is_slow else Pace(seconds)
        return self._shrinker.get().smallest(candidate, groups, pace, matters)

    def _certain_witnesses(
        self, candidate: Candidate, compared: Comparison, seconds: float, matters: Matters = lambda _: True
    ) -> list[Failure]:
        failures = list(filter(matters, compared.counted))
        witnesses = self._witnesses(candidate, compared, failures, seconds, matters)
        if failures and not witnesses and not compared.behaviour.is_whole:
            # Each call ends when it is made alone, yet together they were given up, so the rest went unjudged.
            return [failures[0]._replace(needs_others=True)]
        return witnesses

    def prepare_sample(self) -> bool:
        return False

    def sample_survivor(self, candidate: Candidate, edit: Edit) -> Examination | None:
        return None

    def prepare(self, bound: int | None, *, to_bound: bool) -> None:
        self._opened.get()

    def examine_survivor(self, candidate: Candidate, bound: int | None) -> Examination:
        return self.examine(candidate)

    def examine(self, candidate: Candidate) -> Examination:
        """Examines a mutant, or other code whose results on the exercise's tests are not at hand."""
        seconds = self._project.limits.cpu_seconds if self._has_inputs else timeouts.KNOWN_WRONG_TEST
        compared = self._compare(candidate, seconds)
        witnesses = self._certain_witnesses(candidate, compared, seconds)
        return Examination(
            self._findings(witnesses or self._witnesses(candidate, compared, compared.guessed, seconds)),
            self._opened.get().counted,
            notes=tuple(left_out_notes(self._book)),
            load_failure=compared.load_failure,
            behaviour=compared.behaviour,
            only_guesses=not self._has_inputs,
        )

    def examine_solution(
        self, candidate: Candidate, run: SuiteRun, failed: Collection[str], *, tries_guesses: bool
    ) -> Examination:
        """`failed` has the ids of the tests that count against it. With `tries_guesses`, it guesses even if none do."""
        if run.load_failure or not (self._has_inputs or failed or tries_guesses):
            return Examination()
        could_pass = self._has_inputs and not failed
        seconds = self._project.limits.cpu_seconds if could_pass else timeouts.HURRIED_CALL
        compared = self._compare(candidate, seconds)
        if compared.load_failure:
            return Examination(load_failure=compared.load_failure if self._has_inputs else None)

        tests, counted, evidence = self._book.tests, self._opened.get().counted, compared.evidence()
        forms = AllowedForms(self._book, failed, [*compared.counted, *compared.guessed])
        certain = self._certain_witnesses(candidate, compared, seconds, forms.matters)
        guessed = []
        if failed or (tries_guesses and not certain):
            names, loose = suspects(tests, failed, self._book.examples), loosely_tested(tests, failed, evidence)

            def is_telling(each: Failure) -> bool:
                name = each.case.call.name
                return name in names and forms.matters(each) and (name in forms.freely_worded or each.is_telling(loose))

            guessed = self._witnesses(candidate, compared, compared.guessed, timeouts.HURRIED_CALL, is_telling)
        examined = Examination(
            self._findings([*certain, *guessed] if failed else certain, forms.failed_calls),
            counted,
            coverage=count(counted, "input" if self.interface.program else "call") if self._has_inputs else "",
            behaviour=compared.behaviour,
            calls={test: call_that_went_wrong(tests.get(test, ()), evidence) for test in failed},
            doubts=() if failed else self._findings(guessed),
        )
        return self._with_remarks(examined, candidate, compared, forms) if could_pass and not certain else examined

    def _with_remarks(
        self, examined: Examination, candidate: Candidate, compared: Comparison, forms: AllowedForms
    ) -> Examination:
        """Says of a solution with right answers what was not compared, and what is slow."""
        findings, notes = [], [*forms.notes(), *left_out_notes(self._book)]
        for slow in self._stopwatch.get().slow_calls(candidate, compared.slowest):
            if allowed := self._book.rule_for(slow.call).slowdown:
                findings.append(slow.finding(allowed))
            else:
                notes.append(slow.note)
        coverage = "" if forms.freely_worded & self._book.rules.keys() else examined.coverage
        return examined._replace(findings=tuple(findings), notes=tuple(notes), coverage=coverage)

    def reaches(self, edit: Edit, bound: int | None) -> bool:
        """Returns whether any call that can change a grade makes the reference run the code that `edit` changes."""
        return self._reached.get(edit, lambda: self._runner.get().reaches(edit, self._counted_calls.get()))

    def samples(self) -> list[Sample]:
        """Returns the readable calls that can change a grade, smallest first, except where the reference trips up."""
        cases = [
            case for case in self._book.cases[: self._opened.get().counted] if len(case.call.text) <= _READABLE_CALL
        ]
        pace = Pace(self._project.limits.cpu_seconds, hurries=False)
        traced = self._runner.get().make(self._project.candidate(), batch_of(cases), pace, describes=True, traces=True)
        return [
            Sample(case.call.name, case.call.text, seen.lines, self._finding(case, Shown(None, "")))
            for case, seen in zip(cases, traced.answers, strict=False)
            if not detail_of(seen).is_accident
        ]

    def accidents(self) -> set[str]:
        """Returns the names on whose inputs the reference gives no answer, or raises what it does not mean to."""
        cases = self._book.cases[: self._opened.get().counted]
        raising = [case for case in cases if isinstance(decode(case.expected), Raised)]
        made = self._runner.get().make(self._project.candidate(), batch_of(raising), HURRIED, describes=True)
        pairs = zip(raising, made.answers, strict=False)
        return {*self._book.unanswered, *(case.call.name for case, seen in pairs if detail_of(seen).is_accident)}

    def best_catches(self, behaviours: Mapping[str, Behaviour]) -> list[Finding]:
        """Returns a few readable calls that between them catch as many of these candidates as any could."""
        readable = {at: case for at, case in enumerate(self._book.cases) if len(case.call.text) <= _READABLE_CALL}
        cases = {case.call.text: case for case in readable.values()}
        caught = {
            case.call.text: [name for name, behaviour in behaviours.items() if position in behaviour.wrong]
            for position, case in readable.items()
        }
        return [self._finding(cases[text], Shown(None, "")) for text in cover(caught)]
