"""An exercise's probe, whether its author wrote one or not, and the names that its findings get."""

from typing import Protocol

from ..exercise.model import Exercise
from ..grading.findings import Behaviour, Examination
from ..grading.naming import named
from ..source.code import Candidate, Edit
from .derived_probe import DerivedProbe
from .once import Once
from .probe_runner import ProbeRunner
from .session import Session


class Prober(Protocol):
    @property
    def writes_tests(self) -> bool: ...

    @property
    def diagnoses(self) -> bool:
        """Whether it names mistakes by rules of its own."""

    def close(self) -> None: ...

    def check_reference(self) -> None:
        """Raises ExerciseError if the probe and the reference do not fit."""

    def check_bound(self, bound: int) -> None:
        """Raises UsageError for a bound that the probe refuses."""

    def examine_survivor(self, candidate: Candidate, bound: int | None, edit: Edit | None) -> Examination:
        """`edit` is given where it alone sets the candidate apart, and lies within one statement."""

    def examine(self, candidate: Candidate) -> Examination: ...

    def behaviour(self, candidate: Candidate) -> Behaviour: ...

    def reaches(self, edit: Edit, bound: int | None) -> bool: ...


def prober_for(session: Session, exercise: Exercise) -> Prober:
    return ProbeRunner(session, exercise, for_mutants=True) if exercise.known.probe else DerivedProbe(session, exercise)


class Namer:
    """The mutants run when the first mistake needs a name."""

    def __init__(self, session: Session, exercise: Exercise, prober: Prober) -> None:
        self._session, self._exercise, self._prober = session, exercise, prober
        self._mutants = [mutant for mutant in exercise.known.mutants if not mutant.defect]
        kind = dict[str, Behaviour]
        self.behaviours = Once(lambda: session.cache.fetch_result(exercise, "behaviour of mutants", kind, self._run))

    def _run(self) -> dict[str, Behaviour]:
        candidates = [self._exercise.project.candidate(mutant.id, mutant.sources) for mutant in self._mutants]
        behaviours = self._session.map(self._prober.behaviour, candidates)
        return {candidate.name: behaviour for candidate, behaviour in zip(candidates, behaviours, strict=True)}

    def name(self, examined: Examination) -> Examination:
        if not (examined.findings and examined.behaviour.wrong and self._mutants) or self._prober.diagnoses:
            return examined
        return named(examined, self._mutants, self.behaviours.get())
