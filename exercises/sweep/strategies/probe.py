"""The probe: finds the smallest graph on which a candidate breaks a clause, and names the mistake."""

from collections.abc import Sequence
from types import ModuleType

from mutagrade.probe import Blame, Illustration, Probe

from .meters import LARGE_SECONDS
from .probing import cases, observe, pitfalls, present
from .probing.cases import Case
from .probing.observe import OUT_OF_TIME, RECORD_TYPES, Observation, SweepTrial


class SweepProbe(Probe[Case, Observation]):
    record_types = RECORD_TYPES
    survivor_bound = cases.SURVIVOR_BOUND
    clauses = present.CLAUSES

    def __init__(self) -> None:
        self._is_too_slow = False

    def cases(self, bound: int | None) -> list[Case]:
        return cases.up_to(cases.DEFAULT_BOUND if bound is None else bound)

    def size(self, case: Case) -> int:
        return case.size()

    def cpu_seconds(self, case: Case) -> float:
        """The harness's backstop, well beyond the budget that `observe` applies itself."""
        return 10 * LARGE_SECONDS if case.builder else 0

    def coverage(self, tried: Sequence[Case]) -> str:
        return cases.coverage(tried)

    def observe(self, module: ModuleType, case: Case) -> Observation:
        if not case.builder:
            return observe.on_small_graph(module.sweep, case)
        # One overrun settles the matter, and each further one would cost the whole budget.
        if self._is_too_slow:
            return Observation(OUT_OF_TIME)
        outcome = observe.on_built_graph(module.sweep, case)
        self._is_too_slow = outcome == OUT_OF_TIME
        return Observation(outcome)

    def explain(self, case: Case, observed: Observation, reference: Observation) -> list[str]:
        """Many orders are right, so `reference` plays no part."""
        return observe.broken_clauses(case, observed)

    def diagnose(self, trials: Sequence[SweepTrial]) -> list[Blame]:
        return pitfalls.diagnose(trials)

    def illustrate(self, trial: SweepTrial, clause: str, trials: Sequence[SweepTrial]) -> Illustration:
        return present.illustrate(trial, clause)

    def as_test(self, trial: SweepTrial, clause: str) -> str:
        return present.as_test(trial, clause)


probe = SweepProbe()
