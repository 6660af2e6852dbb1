"""The judge's side of a probe: observe a candidate in a child, then explain it here."""

from typing import Any, NamedTuple

import msgspec
from msgspec import structs

from ..errors import ExerciseError, UsageError
from ..exercise.model import Candidate, Exercise
from ..grading.findings import Trial, findings_of, judge
from ..grading.results import Finding
from ..runner.probes import load_probe
from ..runner.protocol import End, Observations
from ..runner.watch import Budget
from ..text import count, describe
from .bench import LOADING_SECONDS
from .session import Session

_BASE_SECONDS, _SECONDS_PER_CASE = 40.0, 0.005  # for all cases together


class Examination(NamedTuple):
    findings: tuple[Finding, ...]
    cases: int
    notes: tuple[str, ...] = ()
    setback: End | None = None  # the candidate did not import
    fault: str = ""  # an optional part of the probe raised


class Examiner:
    def __init__(self, session: Session, exercise: Exercise) -> None:
        assert exercise.probe is not None
        self._session, self._exercise = session, exercise
        self._runner = session.runner(exercise, None)
        self._probe: Any = load_probe(exercise.probe)
        self._mutants = {mutant.id: mutant for mutant in exercise.mutants}
        self.clauses = tuple(getattr(self._probe, "CLAUSES", ()))
        self.writes_tests = hasattr(self._probe, "as_test")

    def close(self) -> None:
        self._runner.close()

    @property
    def survivor_bound(self) -> int | None:
        return getattr(self._probe, "SURVIVOR_BOUND", None)

    def cases(self, bound: int | None = None) -> list[Any]:
        def listed() -> list[Any]:
            try:
                cases = list(self._probe.cases() if bound is None else self._probe.cases(bound))
            except Exception as error:
                if bound is not None:
                    raise UsageError(f"--bound {bound} does not suit this probe: {error}") from error
                raise ExerciseError(f"{self._exercise.probe}: cases() raised {describe(error)}") from error
            if not cases:
                raise ExerciseError(f"{self._exercise.probe}: cases() gave no case. List at least one.")
            return cases

        return self._session.once((self, "cases", bound), listed)

    def coverage(self) -> str:
        cases = self.cases()
        return str(self._probe.coverage(cases)) if hasattr(self._probe, "coverage") else count(len(cases), "case")

    def _observe(self, candidate: Candidate, bound: int | None, least: float) -> Observations:
        cases = self.cases(bound)
        allowance = getattr(self._probe, "cpu_seconds", lambda case: 0)

        def budget(number: int | None) -> Budget:
            seconds = max(least, LOADING_SECONDS if number is None else allowance(cases[number]))
            return Budget(seconds, seconds)

        job = structs.replace(self._session.job(self._exercise, candidate), bound=bound)
        return self._runner.observe(job, len(cases), budget, _BASE_SECONDS + least + _SECONDS_PER_CASE * len(cases))

    def _baseline(self, bound: int | None) -> list[tuple[msgspec.Raw, Trial]]:
        seen = self._observe(self._exercise.candidate(), bound, self._exercise.limits.reference_seconds)
        if seen.setback:
            raise ExerciseError(f"the reference of {self._exercise.id} does not import: {seen.setback.message}")
        baseline = []
        for case, event in zip(self.cases(bound), seen.events, strict=False):
            observed = msgspec.json.decode(event.data)
            try:
                fault = event.stopped or " and ".join(
                    f"breaks {c}" for c in self._probe.explain(case, observed, observed)
                )
            except Exception as error:
                fault = f"makes explain() raise {describe(error)}"
            if fault:
                raise ExerciseError(f"{self._exercise.probe}: on the case {repr(case)[:100]}, the reference {fault}")
            baseline.append((event.data, Trial(case, observed, observed, ())))
        return baseline

    def baseline(self, bound: int | None = None) -> list[tuple[msgspec.Raw, Trial]]:
        return self._session.once((self, "baseline", bound), lambda: self._baseline(bound))

    def examine(self, candidate: Candidate, bound: int | None = None) -> Examination:
        seen = self._observe(candidate, bound, self._exercise.limits.cpu_seconds)
        if seen.setback:
            return Examination((), 0, setback=seen.setback)
        trials = [
            same if event.data == data and not event.stopped else judge(self._probe, same.case, event, same.reference)
            for event, (data, same) in zip(seen.events, self.baseline(bound), strict=False)
        ]
        try:
            findings = findings_of(self._probe, trials, self._mutants)
            notes = () if findings or not hasattr(self._probe, "notes") else self._probe.notes(trials)
            return Examination(findings, len(trials), tuple(map(str, notes)))
        except Exception as error:  # the verdict stands, without the trimmings
            findings = findings_of(self._probe, trials, self._mutants, plain=True)
            return Examination(findings, len(trials), fault=describe(error))
