"""Whether a failure is a kill: the same tests must pass on the original, and fail again on the mutant."""

import time
from collections.abc import Collection
from enum import Enum, auto
from typing import NamedTuple

from .. import debug, timeouts
from ..outcomes import StepOutcome
from ..suite.baseline import Baseline
from ..suite.runner import SuiteRunner
from ..suite.terms import Terms
from ..suite.transcript import Transcript
from ..suite.worker.events import COLLECT, EXIT, FINISH
from ..suite.worker.protocol import FRESH, PLAIN, WARM, Job
from .plans import Plan

_MOST_ROUNDS = 5
_PLAIN_ATTEMPTS = 4  # on the original, before a failure there counts as lasting


class Check(Enum):
    KILL = auto()
    RETRY = auto()  # a test has been set aside, so the mutant should meet the others
    DOUBT = auto()  # this stage cannot tell


class RedOnOriginal(Exception):
    """Plain pytest passed the baseline, and now keeps failing without any mutant."""

    def __init__(self, run: Transcript) -> None:
        self.run = run


class Trial(NamedTuple):
    plan: Plan
    stage: str
    job: Job
    repeats_history: bool = False  # the same test has killed it in an earlier run

    def run(self, runner: SuiteRunner, job: Job | None = None) -> Transcript:
        around = self.plan.around if self.stage == WARM else None
        return runner.run(self.stage, job or self.job, self.plan.mutant.edits, around)


def tests_among(steps: Collection[str]) -> set[str]:
    return set(steps) - {COLLECT, FINISH, EXIT}


def _rounds(total: float, seconds_each: float) -> int:
    return min(max(int(total / max(seconds_each, 1e-6)), 1), _MOST_ROUNDS)


class Checks:
    def __init__(self, baseline: Baseline, terms: Terms, flaky: Collection[str] = ()) -> None:
        self._baseline, self._terms = baseline, terms
        self.flaky = frozenset(flaky)  # they pass and fail on the original, so they kill nothing
        self.unfit = dict.fromkeys((WARM, FRESH), frozenset[str]())  # they need more than that stage gives them
        self.broken_stages: set[str] = set()
        self.steady: set[str] = set()  # the killers that have been repeated enough
        self._passed: set[tuple[str, int]] = set()  # on the original: a stage, and the hash of a job

    def passes_on_original(self, runner: SuiteRunner, stage: str, job: Job) -> Transcript | Check:
        """The run if it passes, or else what follows from its failure."""
        control = runner.run(stage, job)
        if not control.failures:
            return control
        failed = set(control.failures)
        debug.log(f"{stage}: {control.failures} fails on the original")
        runner.close()  # the forks of one server share its locks and its open files
        if stage == FRESH and self._terms.waits_in_session and self._terms.forks:  # and what its session has set up
            self._terms.waits_in_session = False
            return Check.RETRY
        for _ in range(_PLAIN_ATTEMPTS if stage == PLAIN else 1):
            if varying := failed.difference(runner.run(stage, job).failures):
                if stage == WARM or not tests_among(varying):
                    return Check.DOUBT
                self.flaky |= tests_among(varying)
                return Check.RETRY
        if stage == PLAIN:
            raise RedOnOriginal(control)
        if tests_among(failed):
            self.unfit[stage] |= tests_among(failed)
            return Check.RETRY
        if stage == FRESH and self._terms.libraries:  # the project may need to come before one of them
            self._terms.libraries = []
            runner.close()
            return Check.RETRY
        self.broken_stages.add(stage)
        return Check.DOUBT

    def _control(self, runner: SuiteRunner, trial: Trial, job: Job, run: Transcript) -> Check | None:
        """None if the original passes. That is known already only where no mutant can have left anything behind."""
        assert self._terms.outside is not None
        is_unspoiled = not self._terms.outside.is_shared_by(job.tests if trial.stage != PLAIN else None)
        if trial.stage == WARM:
            is_unspoiled &= run.rechecks[:1] == [StepOutcome.PASSED]
            if is_unspoiled and run.has_repeated and not trial.repeats_history:  # its own process has shown it
                return None
        if job.tests and job.until in job.tests:
            job = job._replace(tests=job.tests[: job.tests.index(job.until) + 1])
        if is_unspoiled and (trial.stage, hash(job)) in self._passed:
            return None
        control = self.passes_on_original(runner, trial.stage, job)
        if isinstance(control, Check):
            return control
        if job.until and job.until not in control.steps and trial.stage != PLAIN:
            return Check.DOUBT
        self._passed.add((trial.stage, hash(job)))
        return None

    def _repeats(self, runner: SuiteRunner, trial: Trial, job: Job, killers: list[str]) -> Check:
        """In new processes, taking turns with the original."""
        started = time.monotonic()
        is_repeated = set(killers) <= set(trial.run(runner, job).failures)
        rounds = _rounds(timeouts.REPEATING_A_KILL, 2 * (time.monotonic() - started))
        if is_repeated and self.steady.issuperset(killers):
            return Check.KILL
        # A failure that does not repeat may be the mutant's doing. The test is flaky only if the original shows it.
        for _ in range(rounds - 1 if is_repeated else _MOST_ROUNDS):
            if isinstance(control := self.passes_on_original(runner, trial.stage, job), Check):
                return control
            is_repeated = is_repeated and set(killers) <= set(trial.run(runner, job).failures)
        return Check.KILL if is_repeated else Check.DOUBT

    def of(self, runner: SuiteRunner, trial: Trial, run: Transcript) -> Check:
        """`run` is that of the trial, and has a failure."""
        killers = run.failures
        if trial.stage != PLAIN and killers != [COLLECT] and not tests_among(killers):
            return Check.DOUBT
        job = trial.job._replace(rechecks=(), further_rechecks=(), steady=())
        if killers == [COLLECT]:
            job = job._replace(tests=(), until=next(iter(self._baseline.tests)) if trial.stage == PLAIN else None)
        elif tests_among(killers) and (job.first_failure or run.open_step == killers[-1]):
            job = job._replace(until=killers[-1])
        if check := self._control(runner, trial, job, run):
            return check
        is_costly = any(run.steps[step].outcome is not StepOutcome.FAILED for step in killers)
        if is_costly or killers == [COLLECT] or trial.repeats_history:
            return Check.KILL
        has_repeated = run.has_repeated and bool(trial.job.rechecks)
        if not has_repeated and (job.first_failure or not self.steady.issuperset(killers)):
            check = self._repeats(runner, trial, job, killers)
            if check is not Check.KILL:
                return check
        self.steady.update(killers)
        return Check.KILL
