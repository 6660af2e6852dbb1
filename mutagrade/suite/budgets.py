"""How the time limit of each step follows from the baseline's timings."""

from collections.abc import Iterable, Mapping
from heapq import nlargest
from typing import NamedTuple

from .. import timeouts
from ..process.outcomes import IMPORT, StepOutcome
from ..project.model import Limits
from ..timeouts import Budget, at_least
from .results import SuiteRun, Test
from .worker.events import COLLECT

# Once a solution has hung or crashed this many times, its verdict is a fail. Its other tests then get at least
# so many seconds, and so many times what they take on the reference.
_AFTER_HANGS = {1: (0.5, 10), 3: (0.2, 10), 6: (0.05, 4)}


# A shared fixture is paid for by whichever test runs first, so any test may take this many times
# what the slowest test takes on the reference.
_SLOWEST_TEST_MARGIN = 3


_FIXTURE_SCOPES = 4  # So many scopes are wider than one test.


class SuiteBudgets(NamedTuple):
    by_step: Mapping[str, Budget]
    default: Budget
    by_name: Mapping[str, Budget] = {}  # The keys are functions or classes, for use before tests' ids are known.

    def for_step(self, step: str) -> Budget:
        if step in self.by_step:
            return self.by_step[step]
        names = step.rpartition("#")[0].split("::")
        return next((self.by_name[name] for name in names if name in self.by_name), self.default)

    @property
    def total(self) -> Budget:
        return Budget.of(
            timeouts.SUITE_SPARE
            + self.default.cpu
            + sum(budget.cpu for budget in (*self.by_step.values(), *self.by_name.values()))
        )


def reference_budgets(seconds: float) -> SuiteBudgets:
    return SuiteBudgets({}, Budget.of(max(seconds, timeouts.LOADING)))


def guessed_budgets(floor: float, slow_tests: Mapping[str, float]) -> SuiteBudgets:
    """Returns the limits for a solution that starts before the reference has run."""
    loading = Budget.of(max(timeouts.LOADING, floor))
    by_name = {name: Budget.of(max(floor, seconds)) for name, seconds in slow_tests.items()}
    return SuiteBudgets({IMPORT: loading, COLLECT: loading}, Budget.of(floor), by_name)


def candidate_budgets(reference: SuiteRun, floors: Mapping[str, float]) -> SuiteBudgets:
    """`floors` has the least time for each test. `reference` need not have run them all."""
    passed = [result for step, result in reference.steps.items() if reference.passed(step)]
    any_test_cpu = _SLOWEST_TEST_MARGIN * max((result.cpu for result in passed), default=0)
    any_test_asleep = _SLOWEST_TEST_MARGIN * max((result.wall for result in passed), default=0)
    loading = max(timeouts.LOADING, min(floors.values(), default=0))

    by_step = {}
    for step, floor in {IMPORT: loading, COLLECT: loading, **floors}.items():
        usual = reference.steps.get(step)
        cpu, asleep = (usual.cpu, usual.wall - usual.cpu) if usual else (0, 0)
        by_step[step] = Budget(
            at_least(floor, timeouts.MARGIN * cpu, any_test_cpu),
            at_least(floor, timeouts.MARGIN * asleep, any_test_asleep),
        )
    return SuiteBudgets(by_step, by_step[COLLECT])


def mutant_budgets(
    baseline: SuiteRun, floors: Mapping[str, float], least_asleep: float = timeouts.MUTANT_ASLEEP
) -> SuiteBudgets:
    """Returns the limits for a generated mutant. `floors` has the least time for each test."""
    # A test that runs without the others pays for the shared fixtures that they would have made.
    shared = sum(nlargest(_FIXTURE_SCOPES, (result.setup for result in baseline.steps.values())))
    spare = _SLOWEST_TEST_MARGIN * shared
    by_step = {}
    for step, usual in baseline.steps.items():
        floor, margin = (floors[step], timeouts.MARGIN) if step in floors else (timeouts.LOADING, _SLOWEST_TEST_MARGIN)
        cpu, asleep = margin * usual.cpu + spare, margin * (usual.wall - usual.cpu) + spare
        # The time that a test waits may be the CPU time of a process that it has started.
        by_step[step] = Budget(max(floor, cpu + asleep - spare), max(floor, least_asleep, asleep))
    return SuiteBudgets(by_step, Budget.of(max(timeouts.LOADING, spare, *floors.values())))


def budgets_after_hangs(usual: SuiteBudgets, reference: SuiteRun, so_far: SuiteRun) -> SuiteBudgets:
    """Returns shorter limits for a solution that has failed already, so that every test still gets its turn."""
    stopped = (StepOutcome.TIMEOUT, StepOutcome.CRASHED)
    hangs = sum(so_far.outcome(step) in stopped and not reference.excuse(step) for step in so_far.steps)
    reached = [number for number in _AFTER_HANGS if hangs >= number]
    if not reached:
        return usual
    floor, margin = _AFTER_HANGS[max(reached)]
    # After a hang, a new process sets the shared fixtures up again.
    fixtures = _SLOWEST_TEST_MARGIN * sum(
        result.setup for result in reference.steps.values() if result.setup > floor / 4
    )
    by_step = dict(usual.by_step)
    for step, result in reference.steps.items():
        if step in by_step and step not in (IMPORT, COLLECT):
            cpu, asleep = (max(floor, margin * taken) + fixtures for taken in (result.cpu, result.wall - result.cpu))
            by_step[step] = Budget(min(cpu, by_step[step].cpu), min(asleep, by_step[step].asleep))
    return SuiteBudgets(by_step, usual.default)


def least_seconds(tests: Iterable[Test], seconds: float, limits: Limits) -> dict[str, float]:
    slow = limits.slow_tests.items()
    return {test.id: max([seconds, *(own for name, own in slow if test.answers_to(name))]) for test in tests}
