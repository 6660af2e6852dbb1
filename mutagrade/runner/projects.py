"""The jobs of an ordinary project: survey its suite, and run some of its tests on a change."""

from ..outcomes import COLLECT, SuiteRun
from ..timeouts import Budget, SuiteBudgets
from .protocol import RunChanged, Survey
from .runner import Runner
from .suites import suite_run
from .transcript import Transcript
from .watch import JobBudgets


def run_job(
    runner: Runner, job: Survey | RunChanged, budgets: SuiteBudgets, total: Budget, label: str, *, alone: bool = False
) -> tuple[SuiteRun, Transcript]:
    """In one child. A hang or a crash ends it."""
    job_budgets = JobBudgets(
        lambda seen: budgets.for_step(seen.open_step or COLLECT), total, alone=alone, yields_core=True
    )
    transcript, stop = runner.run(job, job_budgets, label)
    return suite_run(transcript, stop, budgets, label)[0], transcript
