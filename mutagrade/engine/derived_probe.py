"""The probe of an exercise that has none: it compares a candidate with the reference, call by call."""

from collections.abc import Callable, Collection, Mapping, Sequence

from .. import timeouts
from ..calls.leads import Leads
from ..calls.model import Call, Interface, TestCall
from ..calls.starter import starting_inputs
from ..errors import UsageError
from ..exercise.interface import interface_for
from ..exercise.model import Exercise
from ..grading.blame import call_that_went_wrong, loosely_tested, suspects
from ..grading.findings import Behaviour, Examination
from ..grading.kills import cover
from ..grading.results import Finding
from ..grading.vetting import counts
from ..outcomes import StepResult, SuiteRun
from ..report.call_findings import Shown, call_finding
from ..runner.protocol import Pace
from ..source.code import Candidate, Edit
from ..text import count
from .call_book import BookMaker, CallBook, Case, may_guess
from .call_comparison import Comparison, OpenBook
from .call_runner import Answers, Batch, CallRunner, data_of, decode, detail_of
from .once import Once, OncePerKey
from .session import Session
from .suite_runner import SuiteRunner
from .witnesses import HURRIED, Failure, Shrinker, batch_of

Record = Callable[[Interface], dict[str, tuple[TestCall, ...]]]

_MOST_FINDINGS = 3
_READABLE_CALL = 80  # characters


class DerivedProbe:
    """Nothing starts until it is needed. `record` gives the tests' calls, if the suite has a server already."""

    writes_tests = True
    diagnoses = False

    def __init__(
        self,
        session: Session,
        exercise: Exercise,
        record: Record | None = None,
        interface: Interface | None = None,
        leads: Leads | None = None,
    ) -> None:
        self._leads = leads
        self._session, self._exercise, self._record = session, exercise, record or self._record_afresh
        self._has_inputs = exercise.known.inputs is not None
        self._interface = Once(lambda: interface or interface_for(exercise.project, exercise.known.inputs))
        self._runner = Once(lambda: CallRunner(session, exercise, self._interface.get()))
        self._opened = Once(self._open_book)
        self._shrinker = Once(self._new_shrinker)
        self._counted_calls = Once(lambda: batch_of(self._book.cases[: self._opened.get().counted]))
        self._reached: OncePerKey[Edit, bool] = OncePerKey()

    @property
    def _book(self) -> CallBook:
        return self._opened.get().book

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

    def _open_book(self) -> OpenBook:
        interface = self._interface.get()
        maker = BookMaker(self._exercise, interface, self._runner.get(), self._session, self._leads)
        if interface.homes:  # the calls are then those of a project's tests, which may read anything
            return OpenBook.of(maker.make(self._record(interface)))
        book = self._session.cache.fetch_result(
            self._exercise, "calls", CallBook, lambda: maker.make(self._record(interface))
        )
        return OpenBook.of(book)

    def _new_shrinker(self) -> Shrinker:
        project = self._exercise.project
        allowed = may_guess(project, self._session.options)
        return Shrinker(self._book, self._runner.get(), project.candidate(), may_guess=allowed)

    def check_reference(self) -> None:
        if self._has_inputs:
            self._opened.get()

    def load_failure(self) -> StepResult | None:
        """Of the reference, in the sandbox and without the tests' conftest."""
        nothing = Batch.of([Call("", "None", "guess")])
        return self._runner.get().make(self._exercise.project.candidate(), nothing, HURRIED).load_failure

    def check_bound(self, bound: int) -> None:
        raise UsageError(f"--bound needs a probe in strategies/probe.py, and {self._exercise.id} has none.")

    def starting_inputs(self) -> str:
        return starting_inputs(self._book.examples)

    def _compare(self, candidate: Candidate, seconds: float) -> Comparison:
        opened = self._opened.get()
        answers = (
            self._runner.get().make(candidate, opened.batch, Pace(seconds)) if opened.book.cases else Answers([], None)
        )
        return Comparison(opened, answers)

    def behaviour(self, candidate: Candidate) -> Behaviour:
        """Of a candidate that is known to be wrong."""
        return self._compare(candidate, timeouts.HURRIED_CALL).behaviour

    def _finding(self, case: Case, got: Shown, sure: Collection[str] = (), *, needs_others: bool = False) -> Finding:
        """`sure` are the calls of the tests that the candidate fails, which are no guesses."""
        call, rules = case.call, self._book.rules
        expected, rule = Shown(decode(case.expected), case.shown), self._book.rule_for(call)
        is_guess = not (counts(call, rules) or call.text in sure)
        return call_finding(call, expected, got, rule, is_guess=is_guess, needs_others=needs_others)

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
        loose: Collection[str] = (),
    ) -> list[Failure]:
        """The smallest for each function or class."""
        by_name: dict[str, list[Failure]] = {}
        for failure in failures:
            by_name.setdefault(failure.case.call.name, []).append(failure)
        groups = list(by_name.values())[:_MOST_FINDINGS]
        if not groups:
            return []
        pace = Pace(self._exercise.project.limits.cpu_seconds, hurries=False) if compared.is_slow else Pace(seconds)
        return self._shrinker.get().smallest(candidate, groups, pace, loose)

    def _certain_witnesses(self, candidate: Candidate, compared: Comparison, seconds: float) -> list[Failure]:
        failures = compared.failures(counted=True)
        witnesses = self._witnesses(candidate, compared, failures, seconds)
        if failures and not witnesses and not compared.behaviour.is_whole:
            # Each call ends when it is made alone, yet together they were given up, so the rest went unjudged.
            return [failures[0]._replace(needs_others=True)]
        return witnesses

    def examine_survivor(self, candidate: Candidate, bound: int | None, edit: Edit | None) -> Examination:
        return self.examine(candidate)

    def examine(self, candidate: Candidate) -> Examination:
        """For a mutant, or other code whose results on the exercise's tests are not at hand."""
        seconds = self._exercise.project.limits.cpu_seconds if self._has_inputs else timeouts.KNOWN_WRONG_TEST
        compared = self._compare(candidate, seconds)
        witnesses = self._certain_witnesses(candidate, compared, seconds)
        return Examination(
            self._findings(
                witnesses or self._witnesses(candidate, compared, compared.failures(counted=False), seconds)
            ),
            self._opened.get().counted,
            load_failure=compared.load_failure,
            behaviour=compared.behaviour,
            only_guesses=not self._has_inputs,
        )

    def examine_solution(
        self, candidate: Candidate, run: SuiteRun, failed: Collection[str], *, doubts: bool
    ) -> Examination:
        """`failed` are the ids of the tests that count against it in `run`. `doubts` asks for guesses beside a pass."""
        if run.load_failure or not (self._has_inputs or failed or doubts):
            return Examination()
        could_pass = self._has_inputs and not failed
        seconds = self._exercise.project.limits.cpu_seconds if could_pass else timeouts.HURRIED_CALL
        compared = self._compare(candidate, seconds)
        if compared.load_failure:
            return Examination(load_failure=compared.load_failure if self._has_inputs else None)

        tests, counted, evidence = self._book.tests, self._opened.get().counted, compared.evidence()
        certain = self._certain_witnesses(candidate, compared, seconds)
        guessed = []
        if failed or (doubts and not certain):
            names, loose = suspects(tests, failed, self._book.examples), loosely_tested(tests, failed, evidence)
            failures = compared.failures(counted=False)
            telling = [each for each in failures if each.case.call.name in names and each.is_telling(loose)]
            guessed = self._witnesses(candidate, compared, telling, timeouts.HURRIED_CALL, loose)
        sure = {each.call.text for test in failed for each in tests.get(test, ())}
        return Examination(
            self._findings([*certain, *guessed] if failed else certain, sure),
            counted,
            coverage=count(counted, "call") if self._has_inputs else "",
            behaviour=compared.behaviour,
            calls={test: call_that_went_wrong(tests.get(test, ()), evidence) for test in failed},
            doubts=() if failed else self._findings(guessed),
        )

    def reaches(self, edit: Edit, bound: int | None) -> bool:
        """Whether any call that counts makes the reference run the code that `edit` changes."""
        return self._reached.get(edit, lambda: self._runner.get().reaches(edit, self._counted_calls.get()))

    def best_catches(self, behaviours: Mapping[str, Behaviour]) -> list[Finding]:
        """A few readable calls that between them catch as many of these candidates as any could."""
        readable = {at: case for at, case in enumerate(self._book.cases) if len(case.call.text) <= _READABLE_CALL}
        cases = {case.call.text: case for case in readable.values()}
        caught = {
            case.call.text: [name for name, behaviour in behaviours.items() if position in behaviour.wrong]
            for position, case in readable.items()
        }
        return [self._finding(cases[text], Shown(None, "")) for text in cover(caught)]
