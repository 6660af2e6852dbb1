"""The last word on a mutant: it is written to the copy's disk, and the project's plain pytest runs."""

from collections.abc import Callable, Sequence

from .. import debug
from ..outcomes import StepOutcome
from ..source.statements import places_in
from ..suite.baseline import Baseline
from ..suite.refusals import spoiled
from ..suite.runner import SuiteRunner
from ..suite.transcript import Transcript
from ..suite.worker.protocol import PLAIN, Job
from .checks import Check, Checks, RedOnOriginal, Trial
from .plans import Plan

LONG_SUITE_SECONDS = 60.0

Settle = Callable[[Plan, Transcript | None], None]  # takes the run that killed it, or None if it passed


class Confirmer:
    def __init__(self, baseline: Baseline, checks: Checks, settle: Settle, *, first_kill: bool) -> None:
        self._baseline, self._checks = baseline, checks
        self._settle, self._first_kill = settle, first_kill
        self._expected = set(baseline.passed)  # to pass in a run that confirms several mutants
        self._controlled: set[tuple[str, ...]] = set()
        self._is_long = baseline.least_seconds > LONG_SUITE_SECONDS  # a plain run may show that later
        self._may_narrow = True
        self.has_narrowed = False

    def _skipped_files(self, plans: Sequence[Plan]) -> tuple[str, ...]:
        """In a long suite, the test files that run nothing of the mutants' modules."""
        if not (self._is_long and self._may_narrow):
            return ()
        units = {plan.edit.unit.path: plan.edit.unit for plan in plans}.values()
        reaches = [self._baseline.reach(unit, range(places_in(unit))) for unit in units]
        reaching = {self._baseline.tests[test].file for reach in reaches for test in reach.tests}
        skipped = tuple(sorted(self._baseline.files - reaching)) if reaching else ()
        self.has_narrowed |= bool(skipped)
        return skipped

    def _job(self, plans: Sequence[Plan]) -> Job:
        return Job(skipped_files=self._skipped_files(plans), flaky=tuple(sorted(self._checks.flaky)))

    def _run(self, runner: SuiteRunner, plans: Sequence[Plan], job: Job) -> Transcript:
        run = runner.run(PLAIN, job, [plan.edit for plan in plans])
        self._is_long |= sum(result.wall for result in run.steps.values()) > LONG_SUITE_SECONDS
        debug.log(f"plain pytest on {len(plans)} mutants: {run.failures or 'passed'}")
        return run

    def _trouble(self, job: Job, run: Transcript) -> str | None:
        """The step that failed, or a test that was left out: a mutant that skips a test would hide the others."""
        if run.failures:
            return run.failures[0]
        skipped = set(job.skipped_files)
        for test in self._baseline.tests.values():
            is_owed = test.id in self._expected and test.id not in job.flaky and test.file not in skipped
            if is_owed and not (test.id in run.steps and run.steps[test.id].outcome is StepOutcome.PASSED):
                return test.id
            if test.id == job.until:
                break
        return None

    def _is_sound(self, runner: SuiteRunner, job: Job) -> bool:
        """Whether the original passes that job. If not, something has been put right, and the next job may do."""
        if job.skipped_files not in self._controlled:
            control = self._checks.passes_on_original(runner, PLAIN, job)
            if isinstance(control, Check):
                return control is not Check.RETRY
            self._expected = self._expected - {test for test in control.steps if not control.run.passed(test)}
            if not job.skipped_files:
                self._expected = self._expected & control.steps.keys()
            self._controlled.add(job.skipped_files)
        return True

    def _alone(self, runner: SuiteRunner, plan: Plan) -> None:
        while True:
            trial = Trial(plan, PLAIN, self._job([plan])._replace(first_failure=self._first_kill))
            run = self._run(runner, [plan], trial.job)
            check = self._checks.of(runner, trial, run) if run.failures else Check.DOUBT
            if check is not Check.RETRY:
                self._settle(plan, run if check is Check.KILL else None)
                return

    def _suspect(self, runner: SuiteRunner, plans: Sequence[Plan], job: Job, trouble: str) -> Plan:
        """Halves the batch, on as few tests as show the trouble. Its answer is then tried alone."""
        if test := self._baseline.tests.get(trouble):
            job = job._replace(until=trouble)
            only_its_file = job._replace(skipped_files=tuple(sorted(self._baseline.files - {test.file})))
            is_worth_it = len(plans) > 2 and only_its_file.skipped_files != job.skipped_files
            if is_worth_it and self._shows(runner, plans, only_its_file):
                job = job if self._shows(runner, [], only_its_file) else only_its_file
        while len(plans) > 1:
            first, second = plans[: len(plans) // 2], plans[len(plans) // 2 :]
            plans = first if self._shows(runner, first, job) else second
        return plans[0]

    def _shows(self, runner: SuiteRunner, plans: Sequence[Plan], job: Job) -> bool:
        return self._trouble(job, self._run(runner, plans, job)) is not None

    def _confirm(self, runner: SuiteRunner, plans: Sequence[Plan]) -> list[Plan]:
        if len(plans) == 1:
            self._alone(runner, plans[0])
            return []
        job = self._job(plans)
        run = self._run(runner, plans, job)
        if self._trouble(job, run) and not self._is_sound(runner, job):
            return list(plans)
        if trouble := self._trouble(job, run):
            suspect = self._suspect(runner, plans, job, trouble)
            self._alone(runner, suspect)
            return [plan for plan in plans if plan is not suspect]
        for plan in plans:
            self._settle(plan, None)
        return []

    def confirm(self, runner: SuiteRunner, plans: Sequence[Plan]) -> list[Plan]:
        """Settles all of one batch, or one mutant that disturbs it. Returns those that are left."""
        is_narrowed = bool(self._skipped_files(plans))
        try:
            return self._confirm(runner, plans)
        except RedOnOriginal as red:
            if not is_narrowed:
                raise spoiled(red.run, runner.station) from None
            self._may_narrow = False  # a test needs one in another file
            return list(plans)
