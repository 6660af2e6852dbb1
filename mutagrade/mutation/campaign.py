"""Takes mutants through the stages: a warm process, a fresh import, and a plain run of the whole suite."""

from collections.abc import Callable, Collection, Iterator, Sequence

from msgspec import structs

from .. import debug
from ..options import Progress
from ..suite.results import SuiteRun, Test
from ..suite.runner import SuiteRunner
from ..suite.worker.protocol import WARM
from ..text import count
from .checks import Checks
from .confirming import Confirmer
from .finding import Finder, Miss
from .gaps import Explainer
from .history import History, Settled
from .luck import Luck, Odds
from .plans import Plan, batches_of
from .results import CatchRate, MutantResult, MutantStatus
from .scores import VettedSuite, mutant_result

_STRIDE = 8


class Campaign:
    def __init__(
        self,
        suite: SuiteRunner,
        vetted: VettedSuite,
        plans: Sequence[Plan],
        history: History,
        progress: Progress,
        *,
        first_kill: bool,
        checks_kills: bool = True,
        on_result: Callable[[MutantResult], object] = lambda result: None,
    ) -> None:
        self._suite, self._vetted, self._plans, self._baseline = suite, vetted, plans, suite.baseline
        self._history, self._progress, self._on_result, self._first_kill = history, progress, on_result, first_kill
        earlier, flaky = history.to_resume()
        self._settled = {plan.mutant.id: earlier[plan.mutant.id] for plan in plans if plan.mutant.id in earlier}
        self.reused = len(self._settled)
        unusable = {test.id for test in self._baseline.passing} - {test.id for test in vetted.usable}
        self._checks = Checks(suite, unusable, is_on=checks_kills)
        self._checks.flaky = flaky
        self._odds: dict[str, Odds] = {}
        self._seeds: dict[str, int] = {}  # These mutants were settled under a fixed seed, and not the session's.
        self._finder = Finder(suite, self._checks, history, first_kill=first_kill)
        self._confirmer = Confirmer(suite, self._checks, self._settle, first_kill=first_kill)
        # Where a plain run starts quickly, it is the best way to a whole row.
        self._stages = suite.fast_stages if first_kill or suite.starts_slowly else ()

    def _save(self, *, is_finished: bool = False) -> None:
        self._history.save(self._baseline.by_id, None if is_finished else dict(self._settled), self._checks.flaky)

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
        self._history.note(plan.mutant, next(iter(run.failures), None))
        self._on_result(result)
        self._progress(len(self._settled), len(self._plans))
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
            later = [plan for plan in unclear if stage == WARM and plan.needs_import]
            now = [plan for plan in unclear if not (stage == WARM and plan.needs_import)]
            unclear = self._find(stage, now, passed) + later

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

    def run(self) -> None:
        for plan in self._plans:
            if plan.mutant.defect:
                self._settle(plan, SuiteRun())
        while plans := self._unsettled():
            self._judge(plans)

    def _luck(self) -> Luck:
        return Luck(self._suite, [test for test in self._vetted.randomised if test.id not in self._checks.flaky])

    def _settle_under_seed(self, plan: Plan) -> None:
        while self._confirmer.confirm([plan], self._seeds[plan.mutant.id]):
            pass

    def rule_out_luck(self, harmless: Collection[str] = ()) -> None:
        """Judges by the fixed seeds each mutant that only randomised tests kill, or that they may have missed."""
        luck, settled = self._luck(), self._settled
        randomised = {test.id for test in luck.tests}
        plans = [plan for plan in self._plans if plan.mutant.id not in harmless and not plan.mutant.defect]
        plans = [plan for plan in plans if randomised and randomised.issuperset(settled[plan.mutant.id].killers)]
        killed = {plan.mutant.id for plan in plans if settled[plan.mutant.id].killers}
        for name, odds in luck.odds(plans, killed).items():
            if odds.is_kill != (name in killed):
                self._seeds[name] = (odds.caught if odds.is_kill else odds.missed)[0]
            if not odds.is_kill and (odds.caught or name in killed):
                self._odds[name] = odds
        self._suite.share(self._settle_under_seed, [plan for plan in plans if plan.mutant.id in self._seeds])
        self.run()

    def catch_rates(self, seeds: range) -> tuple[CatchRate, ...]:
        valid = [
            plan for plan in self._plans if self._settled[plan.mutant.id].result.status is not MutantStatus.INVALID
        ]
        return self._luck().rates(valid, seeds) if seeds else ()

    def explained(self, results: Sequence[MutantResult]) -> list[MutantResult]:
        usable = [test for test in self._vetted.usable if test.id not in self._checks.flaky]
        return Explainer(self._suite, usable, self._seeds).explained(self._plans, results)

    def _result(self, name: str) -> MutantResult:
        result = self._settled[name].result
        is_lucky = name in self._odds and result.status.is_gap
        return structs.replace(result, reason=str(self._odds[name])) if is_lucky else result

    def notes(self, results: Sequence[MutantResult]) -> Iterator[str]:
        """Says where a run in copies took a shortcut, or met something that the user should know."""
        yield from self._baseline.notes
        if self._suite.coverage.is_empty and all(each.status is MutantStatus.UNCOVERED for each in results):
            yield "The tests run no function of this code. Check that they do not use another copy of it."
        if stopped := [each for each in results if each.status is MutantStatus.KILLED and each.reason]:
            example = f"{stopped[0].name}: {stopped[0].reason}"
            yield f"{count(len(stopped), 'mutant')} failed on trying to change your other files, such as {example}."
        if self._confirmer.has_narrowed:
            yield "The suite takes over a minute, so survivors were confirmed on the test files that run their modules."
        if self._stages and not (self._first_kill or self._finder.runs_whole_rows):
            yield "A killed mutant's row has the tests that run its line. --isolation spawn runs all on each mutant."

    @property
    def results(self) -> list[MutantResult]:
        return [self._result(plan.mutant.id) for plan in self._plans if plan.mutant.id in self._settled]

    def conclude(self, *, is_finished: bool = True) -> VettedSuite:
        """Returns the suite with its flaky tests, and stores what the next run can use."""
        self._withdraw_flaky_kills()
        self._save(is_finished=is_finished)
        flaky = [test.name for test in self._baseline.tests if test.id in self._checks.flaky]
        return self._vetted.with_flaky(flaky)
