"""Runs randomised tests under several seeds, so that no verdict rests on one."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ..once import OncePerKey
from ..suite.results import SuiteRun, Test
from ..suite.runner import SuiteRunner, Unavailable
from ..suite.worker.protocol import FRESH, PLAIN, Job
from .checks import Trial, at_the_quickest_stage
from .plans import Plan, all_at_once, batches_of
from .results import CatchRate
from .scores import catch_rates

FIXED_SEEDS = range(5)
FEWEST_CATCHES = 4  # A kill by randomised tests alone counts if it holds on so many of those seeds.
_MISSES_TO_SURVIVE = len(FIXED_SEEDS) - FEWEST_CATCHES + 1
_SLOW_SECONDS = 0.3


class Odds(NamedTuple):
    """The fixed seeds on which randomised tests catch a mutant, and those on which they miss it."""

    caught: list[int]
    missed: list[int]

    @property
    def is_kill(self) -> bool:
        return len(self.caught) >= FEWEST_CATCHES

    def __str__(self) -> str:
        rate = f"{len(self.caught)} of the {len(FIXED_SEEDS)} fixed seeds"
        return f"Randomised tests can catch it, but do so on {rate}, and a kill needs {FEWEST_CATCHES}."


class Luck:
    def __init__(self, suite: SuiteRunner, randomised: Sequence[Test]) -> None:
        self._suite, self.tests = suite, randomised
        self._controls: OncePerKey[tuple[str, Job], list[str]] = OncePerKey()

    def near(self, plan: Plan) -> tuple[str, ...]:
        """Returns the tests that run the mutant's function. Another seed may take them to another line of it."""
        if plan.around is None or plan.reach.on_import or not self.tests:
            return tuple(test.id for test in self.tests)
        lines = range(plan.around.first, plan.around.last + 1)
        reaching = set(self._suite.coverage.reach(plan.edit.unit, lines).tests)
        return tuple(test.id for test in self.tests if test.id in reaching)

    def _run(self, plan: Plan, stage: str, tests: tuple[str, ...], seed: int, *, first_failure: bool) -> SuiteRun:
        """A test that the original fails under this seed is left out."""
        job = Job(tests, first_failure=False, seed=seed)
        failing = self._controls.get((stage, job), lambda: self._suite.run(stage, job).failures)
        if failing and stage != PLAIN:
            raise Unavailable
        return Trial(plan, stage, job._replace(first_failure=first_failure, ignored=tuple(failing))).run(self._suite)

    def _misses_all(self, plans: Sequence[Plan]) -> bool:
        """Returns whether the tests pass with all these mutants at once, on so many seeds that none can be a kill."""
        tests = self._suite.baseline.in_order(test for plan in plans for test in self.near(plan))
        stage, seeds = FRESH if FRESH in self._suite.fast_stages else PLAIN, FIXED_SEEDS[:_MISSES_TO_SURVIVE]
        runs = (self._suite.run(stage, Job(tests, seed=seed), all_at_once(plans)) for seed in seeds)
        return all(not run.failures and all(map(run.passed, tests)) for run in runs)

    def _in_doubt(self, plans: Sequence[Plan], killed: Collection[str]) -> list[Plan]:
        """Where the randomised tests are slow, survivors share their runs, as they do when they are confirmed."""
        is_slow = {plan.mutant.id: self._suite.baseline.seconds_of(self.near(plan)) > _SLOW_SECONDS for plan in plans}
        sharing = [plan for plan in plans if is_slow[plan.mutant.id] and plan.mutant.id not in killed]
        batches, cleared = batches_of(sharing if self._suite.starts_slowly else ()), set[str]()
        while batches := [batch for batch in batches if batch[1:]]:
            outcomes = list(zip(batches, self._suite.share(self._misses_all, batches, FRESH), strict=True))
            cleared.update(plan.mutant.id for batch, is_missed in outcomes if is_missed for plan in batch)
            batches = [batch[half::2] for batch, is_missed in outcomes if not is_missed for half in (0, 1)]
        return [plan for plan in plans if plan.mutant.id not in cleared]

    def _is_caught(self, plan: Plan, stage: str, seed: int, killers: Collection[str]) -> bool:
        """The tests that have caught it before go first, since the others may be slow."""
        near = self.near(plan)
        likely = tuple(test for test in near if test in killers)
        selections = (likely, near) if 0 < len(likely) < len(near) else (near,)
        return any(self._run(plan, stage, tests, seed, first_failure=True).failures for tests in selections)

    def odds(self, plans: Sequence[Plan], killed: Mapping[str, Collection[str]]) -> dict[str, Odds]:
        """Returns the odds by each mutant's id. Those in `killed`, which has their killers, meet every seed."""

        def odds_of(plan: Plan, stage: str) -> Odds:
            odds = Odds([], [])
            for seed in FIXED_SEEDS:
                is_hopeless = len(odds.missed) >= _MISSES_TO_SURVIVE
                if odds.is_kill or (is_hopeless and not odds.caught and plan.mutant.id not in killed):
                    break
                is_caught = self._is_caught(plan, stage, seed, killed.get(plan.mutant.id, ()))
                (odds.caught if is_caught else odds.missed).append(seed)
            return odds

        return at_the_quickest_stage(self._suite, self._in_doubt(list(filter(self.near, plans)), killed), odds_of)

    def rates(self, plans: Sequence[Plan], seeds: range) -> tuple[CatchRate, ...]:
        def runs_of(plan: Plan, stage: str) -> list[SuiteRun]:
            return [self._run(plan, stage, self.near(plan), seed, first_failure=False) for seed in seeds]

        runs = at_the_quickest_stage(self._suite, list(filter(self.near, plans)), runs_of)
        unreached = [SuiteRun()] * len(seeds)
        return tuple(
            rate for plan in plans for rate in catch_rates(plan.mutant, self.tests, runs.get(plan.mutant.id, unreached))
        )
