"""Runs an exercise's probe: a candidate is observed in one child, and explained in another."""

import zlib
from collections.abc import Mapping, Sequence

from ..errors import ExerciseError
from ..exercise.model import Exercise
from ..grading.findings import Behaviour, Examination, Pitfall
from ..runner import probes
from ..runner.protocol import CaseList, Explain, Explained, Observed, ProbeSubject, Trace
from ..runner.runner import VARYING_CASES
from ..source.code import Candidate, Edit
from ..source.statements import lines_that_run
from ..text import one_line
from .once import OncePerKey
from .probe_stage import Stage, marked_modules
from .session import Session


def _differing(answers: Sequence[Observed], expected: Sequence[Observed]) -> dict[int, Observed]:
    return {
        position: answer
        for position, (answer, usual) in enumerate(zip(answers, expected, strict=False))
        if not answer.unsent and (answer.stopped or answer.data != usual.data)
    }


class ProbeRunner:
    """Its first server starts when it is first needed."""

    def __init__(self, session: Session, exercise: Exercise, *, for_mutants: bool = False) -> None:
        assert exercise.known.probe is not None
        self._session, self._project, self._path = session, exercise.project, exercise.known.probe
        self._pitfalls = {each.id: Pitfall(each.name, each.hint, each.designated) for each in exercise.known.mutants}
        self._stages: OncePerKey[int | None, Stage] = OncePerKey()
        self._marked = marked_modules(self._project) if for_mutants else {}
        self._reached: OncePerKey[object, bool] = OncePerKey()

    def _stage(self, bound: int | None) -> Stage:
        subject = ProbeSubject(str(self._path), bound)
        return self._stages.get(bound, lambda: Stage(self._session, self._project, subject, self._marked))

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

    def examine_survivor(self, candidate: Candidate, bound: int | None, edit: Edit | None) -> Examination:
        return self._examine(candidate, self._survivor_bound(bound), wants_notes=False, edit=edit)

    def behaviour(self, candidate: Candidate) -> Behaviour:
        stage = self._stage(None)
        answers = stage.observe(candidate).answers
        return self._behaviour(_differing(answers, stage.reference.get().answers), len(answers))

    def _behaviour(self, differing: Mapping[int, Observed], answered: int) -> Behaviour:
        wrong = {position: zlib.crc32(answer.stopped.encode() or answer.data) for position, answer in differing.items()}
        return Behaviour(wrong, is_whole=answered >= self.cases().count)

    def _examine(
        self, candidate: Candidate, bound: int | None, *, wants_notes: bool, edit: Edit | None = None
    ) -> Examination:
        """On the usual cases, and if they show nothing, on those that `bound` adds."""
        answers: list[Observed] = []
        expected: list[Observed] = []
        explained = Explained()
        for stage in map(self._stage, dict.fromkeys((None, bound))):
            if stage.cases.get().usual_fingerprint != self.cases().usual_fingerprint:
                raise ExerciseError(VARYING_CASES)
            seen = stage.observe_mutant(candidate, edit) if edit else stage.observe(candidate)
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
