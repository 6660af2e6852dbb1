"""Takes mutants through the stages: a warm process, a fresh import, and a plain run of the whole suite."""

from collections.abc import Callable, Collection, Iterator, Sequence

from msgspec import structs

from .. import debug
from ..suite.results import SuiteRun, Test, tests_among
from ..suite.runner import SuiteRunner
from ..text import count
from .checks import Checks
from .confirming import Confirmer
from .finding import Finder, Miss
from .gaps import Explainer
from .history import History, Settled
from .luck import Luck, Odds
from .plans import Plan, batches_of
from .results import CatchRate, MutantResult
from .scores import VettedSuite, mutant_result, unrun_result

_STRIDE = 8


class Campaign:
    """It takes mutants a round at a time, and keeps what it learns about the tests from one round to the next."""

    def __init__(
        self,
        suite: SuiteRunner,
        vetted: VettedSuite,
        history: History,
        *,
        first_kill: bool,
        checks_kills: bool = True,
        on_result: Callable[[MutantResult, bool], object] = lambda result, is_final: None,
    ) -> None:
        """A result is final unless other seeds may still change it."""
        self._suite, self._vetted, self._baseline = suite, vetted, suite.baseline
        self._history, self._on_result, self._first_kill = history, on_result, first_kill
        self._plans: Sequence[Plan] = ()
        self._settled: dict[str, Settled] = {}
        self.reused = 0
        unusable = {test.id for test in self._baseline.passing} - {test.id for test in vetted.usable}
        self._checks = Checks(suite, unusable | tests_among(self._baseline.run.failures), is_on=checks_kills)
        self._checks.flaky = history.flaky
        self._luck = Luck(suite, vetted.randomised)
        self._odds: dict[str, Odds] = {}
        self._seeds: dict[str, int] = {}  # These mutants were settled under a fixed seed, and not the session's.
        self._finder = Finder(suite, self._checks, history, first_kill=first_kill)
        self._confirmer = Confirmer(suite, self._checks, self._settle, first_kill=first_kill)
        # Where a plain run starts quickly, it is the best way to a whole row.
        self._stages = suite.fast_stages if first_kill or suite.starts_slowly else ()

    def _save(self) -> None:
        self._history.save_round(dict(self._settled))
        self._history.save_run(self._baseline.by_id, self._checks.flaky, is_finished=False)

    def _row(self, run: SuiteRun, tests: Sequence[str] | None) -> list[Test]:
        """Returns the tests that a result accounts for. In a large project, it cannot list all that did not run."""
        if self._suite.starts_slowly and (self._first_kill or not run.failures):
            return []
        wanted, ignored = self._baseline.by_id.keys() if tests is None else set(tests), self._checks.ignored
        return [test for test in self._baseline.passing if test.id in wanted and test.id not in ignored]

    def _settle(self, plan: Plan, run: SuiteRun, tests: Sequence[str] | None = None) -> None:
        result = mutant_result(plan.mutant, run, self._baseline, self._row(run, tests))
        debug.log(f"{plan.mutant.id}: {result.status} {' '.join(run.failures[:1])}")
        self._settled[plan.mutant.id] = Settled(result, tuple(run.failures))
        self._on_result(result, not self._luck.near(plan))
        self._history.now_and_then(self._save)

    def _find(self, stage: str, plans: Sequence[Plan], passed: list[Plan]) -> list[Plan]:
        """Adds to `passed`, and returns the mutants that this stage cannot judge."""
        unclear: list[Plan] = []

        def find(plan: Plan) -> None:
            found = self._finder.find(plan, stage)
            if isinstance(found, SuiteRun):
                self._settle(plan, found, None if self._first_kill else self._finder.row_of(plan))
            else:
                (passed if found is Miss.PASSED else unclear).append(plan)

        debug.log(f"the {stage} stage takes {count(len(plans), 'mutant')}")
        # The mutants that hang lie close together, and would otherwise stop all the workers at once.
        self._suite.share(find, [plan for start in range(_STRIDE) for plan in plans[start::_STRIDE]], stage)
        return unclear

    def _confirm(self, alone: Sequence[Plan], together: Sequence[Plan]) -> None:
        while batches := [*batches_of(together), *([plan] for plan in alone)]:
            debug.log(f"plain runs take {count(len(alone) + len(together), 'mutant')} in {len(batches)} batches")
            alone, together = (
                [],
                [plan for left in self._suite.share(self._confirmer.confirm, batches) for plan in left],
            )

    def _judge(self, plans: Sequence[Plan]) -> None:
        unclear = [plan for plan in plans if plan.reach.is_anything]
        passed = [plan for plan in plans if not plan.reach.is_anything]
        for stage in self._stages:
            later = [plan for plan in unclear if not plan.fits(stage)]
            unclear = self._find(stage, [plan for plan in unclear if plan.fits(stage)], passed) + later

        def needs_own_run(plan: Plan) -> bool:
            """A mutant that only a plain run killed last time would spoil a batch again."""
            return not self._suite.starts_slowly or bool(self._history.killer_of(plan.mutant))

        alone = {plan.mutant.id for plan in (*unclear, *filter(needs_own_run, passed))}
        self._confirm(
            [plan for plan in plans if plan.mutant.id in alone], [plan for plan in passed if not needs_own_run(plan)]
        )

    def _withdraw_flaky_kills(self) -> None:
        for name, settled in list(self._settled.items()):
            if not self._checks.flaky.isdisjoint(settled.killers):
                del self._settled[name]

    def _unsettled(self) -> list[Plan]:
        self._withdraw_flaky_kills()
        return [plan for plan in self._plans if plan.mutant.id not in self._settled]

    def _judge_the_rest(self) -> None:
        while plans := self._unsettled():
            self._judge(plans)

    def run(self, plans: Sequence[Plan]) -> None:
        """Starts a round. The methods below are about its mutants."""
        self._plans = plans
        self._settled = self._history.begin_round([plan.mutant for plan in plans])
        self._withdraw_flaky_kills()
        self.reused += len(self._settled)
        for plan in plans:
            if plan.mutant.defect or plan.mutant.ignored:
                self._settled[plan.mutant.id] = Settled(unrun_result(plan.mutant))
        self._judge_the_rest()

    @property
    def _runnable(self) -> list[Plan]:
        return [plan for plan in self._plans if self._settled[plan.mutant.id].result.status.is_scored]

    def _steady_luck(self) -> Luck:
        self._luck.tests = [test for test in self._vetted.randomised if test.id not in self._checks.flaky]
        return self._luck

    def _settle_under_seed(self, plan: Plan) -> None:
        while self._confirmer.confirm([plan], self._seeds[plan.mutant.id]):
            pass

    def rule_out_luck(self, harmless: Collection[str] = ()) -> None:
        """Judges by the fixed seeds each mutant that only randomised tests kill, or that they may have missed."""
        luck, settled = self._steady_luck(), self._settled
        randomised = {test.id for test in luck.tests}
        plans = [plan for plan in self._runnable if plan.mutant.id not in harmless]
        plans = [plan for plan in plans if not settled[plan.mutant.id].result.explanation]  # Those are past this step.
        plans = [plan for plan in plans if randomised and randomised.issuperset(settled[plan.mutant.id].killers)]
        killed = {plan.mutant.id: killers for plan in plans if (killers := settled[plan.mutant.id].killers)}
        for name, odds in luck.odds(plans, killed).items():
            if odds.is_kill != (name in killed):
                self._seeds[name] = (odds.caught if odds.is_kill else odds.missed)[0]
            if not odds.is_kill and (odds.caught or name in killed):
                self._odds[name] = odds
        self._suite.share(self._settle_under_seed, [plan for plan in plans if plan.mutant.id in self._seeds])
        self._judge_the_rest()

    def catch_rates(self, seeds: range) -> tuple[CatchRate, ...]:
        return self._steady_luck().rates(self._runnable, seeds) if seeds else ()

    def explained(self, results: Sequence[MutantResult]) -> list[MutantResult]:
        usable = [test for test in self._vetted.usable if test.id not in self._checks.flaky]
        unexplained = [each for each in results if not each.explanation]  # A resumed run has some already.
        found = Explainer(self._suite, usable, self._seeds).explained(self._plans, unexplained)
        self._settled |= {name: Settled(each) for name, each in found.items() if each.explanation}
        return [found.get(each.id, each) for each in results]

    def _result(self, name: str) -> MutantResult:
        result = self._settled[name].result
        is_lucky = name in self._odds and result.status.is_gap
        return structs.replace(result, reason=str(self._odds[name])) if is_lucky else result

    def notes(self) -> Iterator[str]:
        """Says where a run in copies took a shortcut, or met something that the user should know."""
        yield from self._baseline.notes
        if self._confirmer.has_narrowed:
            yield "The suite takes over a minute, so survivors were confirmed on the test files that run their modules."
        if self._stages and not (self._first_kill or self._finder.runs_whole_rows):
            yield "A killed mutant's row has the tests that run its line. --isolation spawn runs all on each mutant."

    @property
    def settled_count(self) -> int:
        return len(self._settled)

    @property
    def results(self) -> list[MutantResult]:
        self._withdraw_flaky_kills()
        return [self._result(plan.mutant.id) for plan in self._plans if plan.mutant.id in self._settled]

    @property
    def flaky_names(self) -> frozenset[str]:
        return frozenset(test.name for test in self._baseline.tests if test.id in self._checks.flaky)

    def end_round(self) -> None:
        """Stores the round and lets go of it, so that two rounds are never in memory at once."""
        self._history.save_round(dict(self._settled))
        self._history.end_round()
        self._finder.end_round()
        self._plans, self._settled, self._odds, self._seeds = (), {}, {}, {}

    def conclude(self, *, is_finished: bool = True) -> VettedSuite:
        """Returns the suite with its flaky tests, and stores what the next run can use."""
        self._history.save_run(self._baseline.by_id, self._checks.flaky, is_finished=is_finished)
        return self._vetted.with_flaky(self.flaky_names)
