"""Takes a project's mutants through the stages: a warm process, a fresh import, and plain pytest."""

from collections.abc import Callable, Iterator, Sequence

from msgspec import structs

from .. import debug
from ..grading.results import MatrixReport, MutantResult, MutantStatus
from ..suite.baseline import Baseline
from ..suite.runner import SuiteRunner
from ..suite.transcript import Transcript
from ..suite.worker.protocol import FRESH, WARM
from ..suite.workshop import Workshop
from ..text import count
from .batches import batches_of
from .checks import Checks
from .confirming import Confirmer
from .finding import Finder, Miss
from .history import History, Settled
from .plans import Plan
from .statuses import noticed, project_report, unnoticed, with_unseen_lines

Progress = Callable[[int, int], None]

_STRIDE = 8


class Campaign:
    def __init__(
        self,
        workshop: Workshop,
        baseline: Baseline,
        plans: Sequence[Plan],
        history: History,
        progress: Progress,
        *,
        first_kill: bool,
        is_all_plain: bool,
    ) -> None:
        """With `is_all_plain`, each mutant that a test reaches gets a plain run of its own."""
        self._workshop, self._baseline, self._plans = workshop, baseline, plans
        self._history, self._progress, self._first_kill, self._is_all_plain = (
            history,
            progress,
            first_kill,
            is_all_plain,
        )
        earlier, flaky = history.to_resume()
        self._settled = {plan.mutant.id: earlier[plan.mutant.id] for plan in plans if plan.mutant.id in earlier}
        self._reused = len(self._settled)
        self._checks = Checks(baseline, workshop.terms, flaky)
        self._finder = Finder(baseline, self._checks, history, first_kill=first_kill)
        self._confirmer = Confirmer(baseline, self._checks, self._settle_plainly, first_kill=first_kill)

    def _save(self, *, is_finished: bool = False) -> None:
        self._history.save(self._baseline.tests, None if is_finished else dict(self._settled), self._checks.flaky)

    def _settle(self, plan: Plan, run: Transcript | None, row: Sequence[str]) -> None:
        if run is None:
            settled = Settled(unnoticed(plan))
        else:
            owed = () if self._first_kill else (test for test in row if test in self._baseline.passed)
            settled = Settled(noticed(plan, run, self._baseline.tests, owed), tuple(run.failures))
        debug.log(f"{plan.mutant.id}: {settled.result.status} {' '.join(settled.killers[:1])}")
        self._settled[plan.mutant.id] = settled
        self._history.note(plan.mutant, settled.killers[0] if settled.killers else None)
        self._progress(len(self._settled), len(self._plans))
        self._history.now_and_then(self._save)

    def _settle_plainly(self, plan: Plan, run: Transcript | None) -> None:
        self._settle(plan, run, list(self._baseline.tests) if not self._first_kill else ())

    def _find(self, stage: str, plans: Sequence[Plan], passed: list[Plan]) -> list[Plan]:
        """Adds to `passed`, and returns the mutants that this stage cannot judge."""
        doubted: list[Plan] = []

        def find(runner: SuiteRunner, plan: Plan) -> None:
            found = self._finder.find(runner, plan, stage)
            if isinstance(found, Transcript):
                self._settle(plan, found, self._finder.row_of(plan))
            else:
                (passed if found is Miss.PASSED else doubted).append(plan)

        debug.log(f"the {stage} stage takes {count(len(plans), 'mutant')}")
        # The mutants that hang lie close together, and would otherwise stop all the workers at once.
        self._workshop.share(find, [plan for start in range(_STRIDE) for plan in plans[start::_STRIDE]])
        return doubted

    def _confirm(self, alone: Sequence[Plan], together: Sequence[Plan]) -> None:
        left: list[Plan] = []
        while batches := [*batches_of(together), *([plan] for plan in alone)]:
            debug.log(f"plain pytest takes {count(len(alone) + len(together), 'mutant')} in {len(batches)} batches")
            self._workshop.share(lambda runner, batch: left.extend(self._confirmer.confirm(runner, batch)), batches)
            alone, together = [], list(left)
            left.clear()

    def _judge(self, plans: Sequence[Plan]) -> None:
        reached = [plan for plan in plans if plan.reach.is_anything]
        passed = [plan for plan in plans if not plan.reach.is_anything]
        if self._is_all_plain:
            doubted = reached
        else:
            can_swap = self._workshop.terms.forks
            doubted = self._find(WARM, [plan for plan in reached if can_swap and not plan.needs_import], passed)
            doubted += [plan for plan in reached if plan.needs_import or not can_swap]
            doubted = self._find(FRESH, doubted, passed)
        # One that only plain pytest killed last time would spoil a batch again.
        suspects = [plan for plan in passed if self._history.killer_of(plan.mutant)]
        self._confirm([*doubted, *suspects], [plan for plan in passed if not self._history.killer_of(plan.mutant)])

    def _unsettled(self) -> list[Plan]:
        """A kill is taken back when its test turns out to be flaky."""
        for name, settled in list(self._settled.items()):
            if not self._checks.flaky.isdisjoint(settled.killers):
                del self._settled[name]
        return [plan for plan in self._plans if plan.mutant.id not in self._settled]

    def run(self) -> None:
        while plans := self._unsettled():
            self._judge(plans)

    def _notes(self, results: Sequence[MutantResult]) -> Iterator[str]:
        yield from self._baseline.notes
        if not self._baseline.reaches_anything and all(each.status is MutantStatus.UNCOVERED for each in results):
            yield "The tests run no function of this code. Check that they do not use another copy of it."
        if stopped := [each for each in results if each.status is MutantStatus.KILLED and each.reason]:
            example = f"{stopped[0].name}: {stopped[0].reason}"
            yield f"{count(len(stopped), 'mutant')} failed on trying to change your other files, such as {example}."
        if self._confirmer.has_narrowed:
            yield "The suite takes over a minute, so survivors were confirmed on the test files that run their modules."
        if not (self._first_kill or self._is_all_plain or self._finder.runs_whole_rows):
            yield "A killed mutant's row has the tests that run its line. --isolation spawn runs all on each mutant."

    def report(self, draft: MatrixReport) -> MatrixReport:
        """With what is settled by now. It also stores that for the next run."""
        is_finished = not self._unsettled()
        self._save(is_finished=is_finished)
        settled = [
            (plan, self._settled[plan.mutant.id].result) for plan in self._plans if plan.mutant.id in self._settled
        ]
        results, tests = with_unseen_lines(settled), self._baseline.tests
        return project_report(
            structs.replace(
                draft,
                tests=tuple(test.name for test in tests.values()),
                not_run=tuple(test.name for test in tests.values() if test.id not in self._baseline.passed),
                flaky=tuple(test.name for test in tests.values() if test.id in self._checks.flaky),
                notes=(*draft.notes, *self._notes(results)),
                reused=self._reused,
                is_unfinished=not is_finished,
            ),
            results,
        )
