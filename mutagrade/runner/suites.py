"""A candidate against a suite. A hang or crash costs one test, and a new child takes the rest."""

import math
from collections.abc import Callable
from typing import NamedTuple

from msgspec import structs

from .. import debug
from ..calls.model import TestCall
from ..outcomes import COLLECT, IMPORT, StepOutcome, StepResult, SuiteRun
from ..process.meter import Stop
from ..timeouts import Budget, SuiteBudgets
from .protocol import Collected, Reached, Recorded, RunTests, Statement
from .runner import Runner
from .transcript import Transcript
from .watch import JobBudgets

_MOST_CRASHES = 40
_MOST_RECORDINGS = 3


class Patience(NamedTuple):
    """When to give up on a candidate that keeps hanging or crashing. Running out of memory counts as a hang."""

    hangs: float
    crashes: float = _MOST_CRASHES


ENDLESS = Patience(math.inf, math.inf)


def _step_by_step(budgets: SuiteBudgets) -> JobBudgets:
    return JobBudgets(lambda seen: budgets.for_step(seen.open_step or COLLECT), budgets.total)


def _in_one_child(runner: Runner, job: RunTests, budgets: SuiteBudgets, label: str) -> tuple[SuiteRun, bool]:
    return suite_run(*runner.run(job, _step_by_step(budgets), label), budgets, label)


def suite_run(transcript: Transcript, stop: Stop, budgets: SuiteBudgets, label: str) -> tuple[SuiteRun, bool]:
    """The results, and whether the child ended by using up its time or memory."""
    results = transcript.of_kind(StepResult)
    was_costly = bool(results) and results[-1].outcome is StepOutcome.CRASHED
    if transcript.open_step is not None:
        results.append(stop.as_result(transcript.open_step))
        was_costly = stop.is_costly

    steps: dict[str, StepResult] = {}
    for result in results:
        if result.step not in steps or not steps[result.step].outcome.is_failure:
            steps[result.step] = result
        if debug.is_on():
            limit = budgets.for_step(result.step)
            debug.log(f"{label}: {result.step} {result.outcome} in {result.cpu:.3f} s (limit {limit}) {result.message}")
    collected = transcript.first(Collected)
    return SuiteRun(steps, collected.tests if collected else ()), was_costly


def run_tests(
    runner: Runner, job: RunTests, budgets_after: Callable[[SuiteRun], SuiteBudgets], label: str, patience: Patience
) -> SuiteRun:
    """`budgets_after` gives the limits for the next child, from the results so far."""
    run, hangs, children = SuiteRun(), 0, 0
    while hangs < patience.hangs and children < patience.crashes:
        latest, was_costly = _in_one_child(runner, job, budgets_after(run), label)
        run = run.followed_by(latest)
        hangs, children = hangs + was_costly, children + 1
        present = [test.id for test in latest.collected if not (job.skips_costly and test.is_costly)]
        wanted = present if job.tests is None else job.tests
        unrun = set(present) - run.steps.keys()
        left = tuple(test for test in wanted if test in unrun)
        has_failed = any(run.outcome(test).is_failure for test in wanted)
        if not left or len(left) == len(wanted) or (job.first_failure and has_failed):
            break
        job = structs.replace(job, tests=left)
    return run


def failing_statements(runner: Runner, job: RunTests, limit: Budget) -> tuple[dict[str, dict[int, str]], bool]:
    """The cause for each, by module and position, and whether the import used up a limit."""
    transcript, stop = runner.run(job, JobBudgets(lambda _: limit, limit), "the solution, statement by statement")
    statements = transcript.of_kind(Statement)
    was_stopped = bool(statements) and transcript.open_step == IMPORT
    if was_stopped:
        statements[-1].cause = "does not end" if stop.is_costly else "ends the process"
    failures: dict[str, dict[int, str]] = {}
    for each in (each for each in statements if each.cause):
        failures.setdefault(each.module, {})[each.position] = each.cause
    return failures, was_stopped and stop.is_costly


def trace_tests(runner: Runner, job: RunTests, budgets: SuiteBudgets) -> Reached | None:
    """None if the run did not come to its end."""
    transcript, _ = runner.run(job, _step_by_step(budgets), "the reference, with its statements marked")
    return transcript.first(Reached)


def record_calls(runner: Runner, job: RunTests, budgets: SuiteBudgets) -> dict[str, tuple[TestCall, ...]]:
    """What each test does with the reference. A test that is too slow while it is recorded is left out."""
    recorded: dict[str, tuple[TestCall, ...]] = {}
    for _ in range(_MOST_RECORDINGS):
        transcript, _ = runner.run(job, _step_by_step(budgets), "the reference, with its calls recorded")
        recorded |= {event.test: event.calls for event in transcript.of_kind(Recorded)}
        collected = transcript.first(Collected)
        if collected is None or transcript.open_step is None:
            break
        recorded[transcript.open_step] = ()
        job = structs.replace(job, tests=tuple(test.id for test in collected.tests if test.id not in recorded))
    return recorded
