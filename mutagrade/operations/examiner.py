"""The judge's side of a probe: observe a candidate in a child, then explain it here."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from msgspec import structs

from ..errors import ExerciseError, UsageError
from ..exercise.model import Candidate, Exercise
from ..grading.findings import Pitfall, explained_trial, findings_of, plain_findings, stopped_trial
from ..grading.results import Finding
from ..probe.codec import Codec
from ..runner.probes import AnyTrial as Trial
from ..runner.probes import load_probe
from ..runner.protocol import End, Observations, Observed
from ..runner.watch import Budget
from ..text import describe
from .bench import LOADING_SECONDS, MARGIN, raised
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
        self._probe = load_probe(exercise.probe)
        self._codec = Codec(self._probe.record_types)
        self._mutants = {mutant.id: Pitfall(mutant.name, mutant.hint, mutant.designated) for mutant in exercise.mutants}
        self.writes_tests = self._probe.writes_tests

    def close(self) -> None:
        self._runner.close()

    @property
    def survivor_bound(self) -> int | None:
        return self._probe.survivor_bound

    def cases(self, bound: int | None = None) -> list[Any]:
        def listed() -> list[Any]:
            try:
                cases = list(self._probe.cases(bound))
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
        return self._probe.coverage(cases)

    def _limit(self, bound: int | None, position: int | None, least: float, needs: Mapping[int, float]) -> float:
        if position is None:
            return max(least, LOADING_SECONDS)
        allowance = self._probe.cpu_seconds(self.cases(bound)[position])
        return raised(max(least, allowance), needs.get(position, 0))

    def _observe(
        self, candidate: Candidate, bound: int | None, least: float, needs: Mapping[int, float]
    ) -> Observations:
        """With a bound, only the cases that the default ones lack. `needs` has the time for slow cases."""
        cases = self.cases(bound)

        def budget(position: int | None) -> Budget:
            seconds = self._limit(bound, position, least, needs)
            return Budget(seconds, seconds)

        def positions() -> tuple[int, ...]:
            usual = set() if bound is None else set(map(repr, self.cases()))
            return tuple(position for position, case in enumerate(cases) if not usual or repr(case) not in usual)

        job = self._session.job(self._exercise, candidate)
        job = structs.replace(job, bound=bound, cases=self._session.once((self, "positions", bound), positions))
        return self._runner.observe(
            job, budget, _BASE_SECONDS + least + sum(needs.values()) + _SECONDS_PER_CASE * len(cases)
        )

    def _baseline(self, bound: int | None) -> dict[int, tuple[Observed, Trial]]:
        seen = self._observe(self._exercise.candidate(), bound, self._exercise.limits.reference_seconds, {})
        if seen.setback:
            raise ExerciseError(f"the reference of {self._exercise.id} does not import: {seen.setback.message}")
        cases, baseline = self.cases(bound), {}
        for position, event in seen.events.items():
            case, observed = cases[position], self._codec.decode(bytes(event.data))
            try:
                clauses = () if event.stopped else self._probe.explain(case, observed, observed)
                fault = event.stopped or " and ".join(f"breaks {clause}" for clause in clauses)
            except Exception as error:
                fault = f"makes explain() raise {describe(error)}"
            if fault:
                raise ExerciseError(f"{self._exercise.probe}: on the case {repr(case)[:100]}, the reference {fault}")
            baseline[position] = event, Trial(case, observed, observed, ())
        return baseline

    def baseline(self, bound: int | None = None) -> dict[int, tuple[Observed, Trial]]:
        return self._session.once((self, "baseline", bound), lambda: self._baseline(bound))

    def _observe_fairly(self, candidate: Candidate, bound: int | None) -> Observations:
        """At once, beside the reference; and again if it was stopped where the reference needs long too."""
        least = self._exercise.limits.cpu_seconds
        seen = self._observe(candidate, bound, least, {})
        if stops := [position for position, event in seen.events.items() if event.stopped]:
            needs = {position: MARGIN * usual.seconds for position, (usual, _) in self.baseline(bound).items()}
            is_long = sum(needs.values()) > _BASE_SECONDS
            if is_long or any(self._limit(bound, at, least, needs) > self._limit(bound, at, least, {}) for at in stops):
                return self._observe(candidate, bound, least, needs)
        return seen

    def _judged(self, seen: Observations, bound: int | None) -> Iterator[Trial]:
        baseline = self.baseline(bound)
        for position, event in seen.events.items():
            usual, same = baseline[position]
            is_same = event.data == usual.data and not event.stopped
            yield same if is_same else self._trial(same, event)

    def _trial(self, same: Trial, event: Observed) -> Trial:
        if event.stopped:
            return stopped_trial(same.case, same.reference, event.stopped)
        try:
            return explained_trial(self._probe, same.case, self._codec.decode(bytes(event.data)), same.reference)
        except Exception:
            return stopped_trial(same.case, same.reference, "an answer that the probe cannot read")

    def examine(self, candidate: Candidate, bound: int | None = None) -> Examination:
        """On the default cases, and if they show nothing, on those that `bound` adds."""
        trials: list[Trial] = []
        for stage in dict.fromkeys((None, bound)):
            seen = self._observe_fairly(candidate, stage)
            if seen.setback:
                return Examination((), 0, setback=seen.setback)
            trials += self._judged(seen, stage)
            if any(trial.clauses for trial in trials):
                break
        try:
            findings = findings_of(self._probe, trials, self._mutants)
            notes = () if findings else self._probe.notes(trials)
            return Examination(findings, len(trials), tuple(map(str, notes)))
        except Exception as error:  # the verdict stands, without the trimmings
            findings = plain_findings(self._probe, trials)
            return Examination(findings, len(trials), fault=describe(error))
