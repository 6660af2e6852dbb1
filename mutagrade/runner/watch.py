"""Watches a child from outside, and kills it when it passes a limit."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from .. import debug, timeouts
from ..outcomes import StepOutcome
from ..timeouts import Budget
from .clock import Clock
from .launch import Child
from .protocol import EVENTS_FILE
from .sandbox import is_running
from .transcript import Stop, Transcript

_TICK = 0.04
_MEMORY_ALLOWANCE_MB = 250  # the interpreter and its libraries, on top of a candidate's limit


class JobBudgets(NamedTuple):
    step: Callable[[Transcript], Budget]  # for the step that follows what the child has written so far
    total: Budget


def _overrun(now: Budget, since: Budget, budget: Budget) -> Stop | None:
    if now.cpu - since.cpu > budget.cpu:
        return Stop(StepOutcome.TIMEOUT, "ran past its CPU time limit: an endless loop, or far too slow")
    if now.asleep - since.asleep > budget.asleep:
        return Stop(StepOutcome.TIMEOUT, "slept or waited past its time limit")
    return None


class _Meter:
    """Holds a running child to its limits."""

    def __init__(self, pid: int, budgets: JobBudgets, memory_mb: int) -> None:
        self._clock, self._budgets, self._memory_mb = Clock(pid), budgets, memory_mb
        self._clock.sample()
        self._job_start = self._step_start = self._clock.now

    def violation(self, transcript: Transcript, has_progressed: bool) -> Stop | None:
        clock = self._clock
        clock.sample()
        if has_progressed:
            self._step_start = clock.now
        if clock.memory_mb > self._memory_mb + _MEMORY_ALLOWANCE_MB:
            return Stop(StepOutcome.CRASHED, "ran out of memory")
        for since, budget in (
            (self._step_start, self._budgets.step(transcript)),
            (self._job_start, self._budgets.total),
        ):
            if stop := _overrun(clock.now, since, budget):
                debug.log(f"stopping {transcript.open_step or 'a case'}: it may take {budget}")
                return stop
        return None


def watch(child: Child, folder: Path, budgets: JobBudgets, memory_mb: int) -> Transcript:
    """Follow `child` to its end. Each new event starts a step."""
    transcript = Transcript()
    meter: _Meter | None = None
    deadline = time.monotonic() + timeouts.SERVER_START
    with (folder / EVENTS_FILE).open("rb", buffering=0) as file:
        while not child.ended.wait(_TICK):
            has_progressed = transcript.read(file)
            if transcript.is_ready and child.pid is not None:
                meter = meter or _Meter(child.pid, budgets, memory_mb)
                transcript.stop = transcript.stop or meter.violation(transcript, has_progressed)
            elif time.monotonic() > deadline:
                transcript.stop = Stop(StepOutcome.TIMEOUT, "importing the suite's libraries does not finish")
            if transcript.stop or (child.pid is not None and not is_running(child.pid)):
                child.kill()
                child.ended.wait(timeouts.PROCESS_EXIT)
                break
        transcript.read(file)
    return transcript
