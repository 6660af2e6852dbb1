"""Runs an exercise's probe: a candidate is observed in one child, and explained in another."""

import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from .. import timeouts
from ..errors import ExerciseError
from ..exercise.code import Candidate, Edit
from ..exercise.model import Exercise
from ..exercise.project import Project
from ..exercise.statements import lines_that_run
from ..grading.baseline import explain_load_failure
from ..grading.findings import Behaviour, Examination, Pitfall
from ..outcomes import StepOutcome
from ..runner import probes
from ..runner.probes import Observations
from ..runner.protocol import CaseList, CheckReference, Explain, Explained, Observe, Observed, ProbeSubject, Trace
from ..runner.runner import VARYING_CASES
from ..text import one_line
from .once import Once, OncePerKey
from .servers import start_runner
from .session import Session


def _differing(answers: Sequence[Observed], expected: Sequence[Observed]) -> dict[int, Observed]:
    return {
        position: answer
        for position, (answer, usual) in enumerate(zip(answers, expected, strict=False))
        if not answer.unsent and (answer.stopped or answer.data != usual.data)
    }


class _Stage:
    """The usual cases, or those that a bound adds. It has a server of its own, which lists them once."""

    def __init__(self, session: Session, project: Project, probe: Path, bound: int | None) -> None:
        self._session, self._project, self._bound = session, project, bound
        self.runner = start_runner(session, project, ProbeSubject(str(probe), bound))
        self.cases = Once(lambda: probes.list_cases(self.runner))
        self.reference = Once(self._observe_reference)

    @property
    def _start(self) -> int:
        return 0 if self._bound is None else self.cases.get().usual

    def _observe(self, candidate: Candidate, budgets: timeouts.ProbeBudgets) -> Observations:
        job = Observe(candidate.sources, self._session.options.seed, self._start)
        return probes.observe(self.runner, job, self.cases.get().count, budgets, candidate.name)

    def _observe_reference(self) -> Observations:
        budgets = timeouts.ProbeBudgets(self._project.limits.reference_seconds, self.cases.get().allowances, {})
        seen = self._observe(self._project.candidate(), budgets)
        if seen.load_failure:
            raise ExerciseError(f"{self._project.root}: {explain_load_failure(seen.load_failure, 'the reference')}.")
        probes.check_reference(self.runner, CheckReference(self._start, seen.answers))
        return seen

    def observe(self, candidate: Candidate) -> Observations:
        """Without waiting for the reference's timings; and again if it was stopped where they allow more."""
        guessed = timeouts.ProbeBudgets(self._project.limits.cpu_seconds, self.cases.get().allowances, {})
        seen = self._observe(candidate, guessed)
        stops = [position for position, answer in enumerate(seen.answers, self._start) if answer.stopped]
        was_slow_to_import = seen.load_failure is not None and seen.load_failure.outcome is StepOutcome.TIMEOUT
        if not (stops or was_slow_to_import):
            return seen
        reference = self.reference.get()
        usual = {at: answer.seconds for at, answer in enumerate(reference.answers, self._start) if answer.seconds}
        fair = guessed._replace(usual=usual, usual_import=reference.import_seconds)
        if was_slow_to_import:
            allows_more = fair.for_import.exceeds(guessed.for_import)
        else:
            allows_more = fair.is_long or any(fair.for_case(at).exceeds(guessed.for_case(at)) for at in stops)
        return self._observe(candidate, fair) if allows_more else seen


class ProbeRunner:
    """Its first server starts when it is first needed."""

    def __init__(self, session: Session, exercise: Exercise) -> None:
        assert exercise.known.probe is not None
        self._session, self._project, self._path = session, exercise.project, exercise.known.probe
        self._pitfalls = {each.id: Pitfall(each.name, each.hint, each.designated) for each in exercise.known.mutants}
        self._stages: OncePerKey[int | None, _Stage] = OncePerKey()
        self._reached: OncePerKey[object, bool] = OncePerKey()

    def _stage(self, bound: int | None) -> _Stage:
        return self._stages.get(bound, lambda: _Stage(self._session, self._project, self._path, bound))

    def close(self) -> None:
        for stage in self._stages.computed():
            stage.runner.close()

    def cases(self) -> CaseList:
        return self._stage(None).cases.get()

    @property
    def writes_tests(self) -> bool:
        return self.cases().writes_tests

    @property
    def diagnoses(self) -> bool:
        return self.cases().diagnoses

    def check_bound(self, bound: int) -> None:
        self._stage(bound).cases.get()

    def _survivor_bound(self, bound: int | None) -> int | None:
        return self.cases().survivor_bound if bound is None else bound

    def check_reference(self) -> None:
        self._stage(None).reference.get()

    def examine(self, candidate: Candidate) -> Examination:
        return self._examine(candidate, None, wants_notes=True)

    def examine_survivor(self, candidate: Candidate, bound: int | None) -> Examination:
        return self._examine(candidate, self._survivor_bound(bound), wants_notes=False)

    def behaviour(self, candidate: Candidate) -> Behaviour:
        stage = self._stage(None)
        answers = stage.observe(candidate).answers
        return self._behaviour(_differing(answers, stage.reference.get().answers), len(answers))

    def _behaviour(self, differing: Mapping[int, Observed], answered: int) -> Behaviour:
        wrong = {position: zlib.crc32(answer.stopped.encode() or answer.data) for position, answer in differing.items()}
        return Behaviour(wrong, is_whole=answered >= self.cases().count)

    def _examine(self, candidate: Candidate, bound: int | None, *, wants_notes: bool) -> Examination:
        """On the usual cases, and if they show nothing, on those that `bound` adds."""
        answers: list[Observed] = []
        expected: list[Observed] = []
        explained = Explained()
        for stage in map(self._stage, dict.fromkeys((None, bound))):
            if stage.cases.get().usual_fingerprint != self.cases().usual_fingerprint:
                raise ExerciseError(VARYING_CASES)
            seen = stage.observe(candidate)
            if seen.load_failure:
                return Examination(load_failure=seen.load_failure)
            earlier = len(answers)
            answers += seen.answers
            expected += stage.reference.get().answers[: len(seen.answers)]
            differing = _differing(answers, expected)
            if not wants_notes and all(position < earlier for position in differing):
                continue  # nothing new to explain
            job = Explain([answer.data for answer in expected], differing, self._pitfalls, wants_notes)
            explained = probes.explain(stage.runner, job, candidate.name)
            if explained.findings:
                break
        unsent = next((one_line(answer.unsent) for answer in answers if answer.unsent), "")
        coverage = self.cases().coverage
        examined = Examination(explained.findings, len(answers), coverage, explained.notes, explained.fault, unsent)
        return examined._replace(behaviour=self._behaviour(differing, len(answers))) if explained.findings else examined

    def reaches(self, edit: Edit, bound: int | None) -> bool:
        """Whether any case makes the reference run the code that `edit` changes."""
        bound = self._survivor_bound(bound)
        lines, module = tuple(lines_that_run(edit)), edit.unit.module
        job = Trace(self._project.candidate().sources, self._session.options.seed, module, lines)
        seconds, label = self._project.limits.reference_seconds, f"line {edit.line} of {module}"
        return self._reached.get(
            (module, lines, bound), lambda: probes.reaches(self._stage(bound).runner, job, seconds, label)
        )
