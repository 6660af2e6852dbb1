"""Searches with an exercise's written probe. A candidate is observed in one child, and explained in another."""

import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..errors import ExerciseError
from ..once import Once, OncePerKey
from ..process.outcomes import StepOutcome
from ..process.session import Session
from ..project.model import Project
from ..sandbox.runner import VARYING_CASES, Runner
from ..source.code import Candidate, Edit, Mutant
from ..source.statements import lines_that_run
from ..suite.vetting import explain_load_failure
from ..text import one_line
from . import observing
from .findings import Behaviour, Examination, Pitfall
from .messages import CaseList, CheckReference, Explain, Explained, Observe, Observed, ProbeSubject
from .observing import Observations, ProbeBudgets


class _Cases:
    """The usual cases, or those that a bound adds. It has a server of its own, which lists them once."""

    def __init__(self, session: Session, project: Project, subject: ProbeSubject) -> None:
        self._session, self._project, self._bound = session, project, subject.bound
        self.runner = Runner(
            session, project, f"{__package__}.probe_host:ProbeHost", subject, Observed | CaseList | Explained
        )
        self.listed = Once(lambda: observing.list_cases(self.runner))
        self.reference = Once(self._observe_reference)

    @property
    def _start(self) -> int:
        return 0 if self._bound is None else self.listed.get().usual

    def _job(self, candidate: Candidate) -> Observe:
        return Observe(candidate.sources, self._session.options.seed, start=self._start)

    def _observe_reference(self) -> Observations:
        cases, reference = self.listed.get(), self._project.candidate()
        budgets = ProbeBudgets(self._project.limits.reference_seconds, cases.allowances, {})
        seen = observing.observe(self.runner, self._job(reference), cases.count, budgets, reference.name)
        if seen.load_failure:
            raise ExerciseError(f"{self._project.root}: {explain_load_failure(seen.load_failure, 'the reference')}.")
        observing.check_reference(self.runner, CheckReference(self._start, seen.answers))
        return seen

    def _guessed_budgets(self) -> ProbeBudgets:
        return ProbeBudgets(self._project.limits.cpu_seconds, self.listed.get().allowances, {})

    def _fair_budgets(self) -> ProbeBudgets:
        reference = self.reference.get()
        usual = {at: answer.seconds for at, answer in enumerate(reference.answers, self._start) if answer.seconds}
        return self._guessed_budgets()._replace(usual=usual, usual_import=reference.import_seconds)

    def observe(self, candidate: Candidate) -> Observations:
        """Observes without waiting for the reference's timings, and again after a stop if they allow more time."""
        job, count, guessed = self._job(candidate), self.listed.get().count, self._guessed_budgets()
        seen = observing.observe(self.runner, job, count, guessed, candidate.name)
        stops = [position for position, answer in enumerate(seen.answers, self._start) if answer.stopped]
        was_slow_to_import = seen.load_failure is not None and seen.load_failure.outcome is StepOutcome.TIMEOUT
        if not (stops or was_slow_to_import):
            return seen
        fair = self._fair_budgets()
        if was_slow_to_import:
            allows_more = fair.for_import.exceeds(guessed.for_import)
        else:
            allows_more = fair.is_long or any(fair.for_case(at).exceeds(guessed.for_case(at)) for at in stops)
        return observing.observe(self.runner, job, count, fair, candidate.name) if allows_more else seen


def _differing(answers: Sequence[Observed], expected: Sequence[Observed]) -> dict[int, Observed]:
    return {
        position: answer
        for position, (answer, usual) in enumerate(zip(answers, expected, strict=False))
        if not answer.unsent and (answer.stopped or answer.data != usual.data)
    }


class ProbeSearch:
    """Examines candidates with a written probe. Its first server starts when it is first needed."""

    why_unconfirmed = "it observes the code from within the code's own process"

    def __init__(self, session: Session, project: Project, path: Path, mutants: Sequence[Mutant]) -> None:
        self._session, self._project, self._path = session, project, path
        self._pitfalls = {each.id: Pitfall(each.name, each.hint, each.designated) for each in mutants}
        self._case_lists: OncePerKey[ProbeSubject, _Cases] = OncePerKey()
        self._reached: OncePerKey[object, bool] = OncePerKey()

    def _cases_for(self, bound: int | None, *, is_sample: bool = False) -> _Cases:
        subject = ProbeSubject(str(self._path), bound, is_sample)
        return self._case_lists.get(subject, lambda: _Cases(self._session, self._project, subject))

    def _sample(self) -> _Cases | None:
        sample = self._cases_for(None, is_sample=True)
        return sample if sample.listed.get().count else None

    def prepare_sample(self) -> bool:
        """Has the reference answer a sample of the cases, and returns whether there is one."""
        return bool((sample := self._sample()) and sample.reference.get())

    def sample_survivor(self, candidate: Candidate, edit: Edit) -> Examination | None:
        """Returns None unless a sample of the cases runs the edited line, and gets every answer."""
        sample = self._sample()
        if sample is None or not self._reaches(sample, edit):
            return None
        seen, expected = sample.observe(candidate), sample.reference.get().answers
        if len(seen.answers) < len(expected) or any(answer.unsent or answer.stopped for answer in seen.answers):
            return None
        job = Explain([answer.data for answer in expected], _differing(seen.answers, expected), self._pitfalls, False)
        explained = observing.explain(sample.runner, job, candidate.name) if job.differing else Explained()
        return None if explained.fault else Examination(explained.findings, len(expected))

    def close(self) -> None:
        for cases in self._case_lists.computed():
            cases.runner.close()

    def cases(self) -> CaseList:
        return self._cases_for(None).listed.get()

    @property
    def writes_tests(self) -> bool:
        return self.cases().writes_tests

    @property
    def diagnosed(self) -> tuple[str, ...]:
        """Lists the mutants that it names by rules of its own."""
        declared = self.cases().diagnosed
        return tuple(self._pitfalls) if declared is None else declared

    def check_bound(self, bound: int) -> None:
        """Raises UsageError for a bound that the probe refuses."""
        self._cases_for(bound).listed.get()

    def _survivor_bound(self, bound: int | None) -> int | None:
        return self.cases().survivor_bound if bound is None else bound

    def check_reference(self) -> None:
        """Raises ExerciseError if the probe and the reference do not fit."""
        self._cases_for(None).reference.get()

    def examine(self, candidate: Candidate) -> Examination:
        return self._examine(candidate, None, wants_notes=True)

    def prepare(self, bound: int | None, *, to_bound: bool) -> None:
        """Has the reference answer the usual cases, and if asked, those that survivors meet after them."""
        further = self._cases_for(self._survivor_bound(bound) if to_bound else None)
        self._session.both(self.check_reference, further.reference.get)

    def examine_survivor(self, candidate: Candidate, bound: int | None) -> Examination:
        return self._examine(candidate, self._survivor_bound(bound), wants_notes=False)

    def behaviour(self, candidate: Candidate) -> Behaviour:
        cases = self._cases_for(None)
        answers = cases.observe(candidate).answers
        return self._behaviour(_differing(answers, cases.reference.get().answers), len(answers))

    def _behaviour(self, differing: Mapping[int, Observed], answered: int) -> Behaviour:
        steady = {at: answer for at, answer in differing.items() if at not in self.cases().measured}
        wrong = {at: zlib.crc32(answer.stopped.encode() or answer.data) for at, answer in steady.items()}
        return Behaviour(wrong, is_whole=answered >= self.cases().count)

    def _examine(self, candidate: Candidate, bound: int | None, *, wants_notes: bool) -> Examination:
        """Examines the candidate on the usual cases and, if they show nothing, on those that `bound` adds."""
        answers: list[Observed] = []
        expected: list[Observed] = []
        explained = Explained()
        for cases in map(self._cases_for, dict.fromkeys((None, bound))):
            if cases.listed.get().usual_fingerprint != self.cases().usual_fingerprint:
                raise ExerciseError(VARYING_CASES)
            seen = cases.observe(candidate)
            if seen.load_failure:
                return Examination(load_failure=seen.load_failure)
            earlier = len(answers)
            answers += seen.answers
            expected += cases.reference.get().answers[: len(seen.answers)]
            differing = _differing(answers, expected)
            if not wants_notes and all(position < earlier for position in differing):
                continue  # There is nothing new to explain.
            job = Explain([answer.data for answer in expected], differing, self._pitfalls, wants_notes)
            explained = observing.explain(cases.runner, job, candidate.name)
            if explained.findings:
                break
        unsent = next((one_line(answer.unsent) for answer in answers if answer.unsent), "")
        coverage = self.cases().coverage
        examined = Examination(explained.findings, len(answers), coverage, explained.notes, explained.fault, unsent)
        return examined._replace(behaviour=self._behaviour(differing, len(answers))) if explained.findings else examined

    def _reaches(self, cases: _Cases, edit: Edit) -> bool:
        job, limits = Observe(self._project.candidate().sources, self._session.options.seed), self._project.limits
        key = (edit.unit.module, lines_that_run(edit), cases)
        return self._reached.get(key, lambda: observing.reaches(cases.runner, job, edit, limits.reference_seconds))

    def reaches(self, edit: Edit, bound: int | None) -> bool:
        """Returns whether any case makes the reference run the code that `edit` changes."""
        return self._reaches(self._cases_for(self._survivor_bound(bound)), edit)
