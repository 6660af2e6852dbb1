"""Watches a child from outside, and kills it when it passes a limit."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .. import debug, timeouts
from ..outcomes import StepOutcome
from ..timeouts import Budget
from . import disk
from .advice import lift
from .launch import Child
from .protocol import EVENTS_FILE, SCRATCH, Setup
from .sandbox import is_running
from .transcript import Stop, Transcript

if TYPE_CHECKING:
    from .clock import Clock, Reading

HAS_LINUX_PROC = sys.platform == "linux"

SLOW_START = "importing the suite's libraries does not finish"

_TICK = 0.04
_MEMORY_ALLOWANCE_MB = 250  # the interpreter and its libraries, on top of a candidate's limit
_MAX_EVENTS = 500_000
_SCAN_SHARE = 0.1  # of the judge's time, at most, goes on measuring one scratch folder


class JobBudgets(NamedTuple):
    step: Callable[[Transcript], Budget]  # for the step that follows what the child has written so far
    total: Budget
    answers: int = 0  # how many observations the child owes
    alone: bool = False  # no other child may run meanwhile
    yields_core: bool = False  # once it sleeps, another child may start


def _clock_for(pid: int) -> "Clock":
    """Imported only now: psutil is slow to load, and most children end before they need a clock."""
    from .clock import Clock
    from .clock_linux import LinuxClock

    return LinuxClock(pid) if HAS_LINUX_PROC else Clock(pid)


class _Meter:
    """Holds a running child to its limits."""

    def __init__(self, pid: int, scratch: Path, budgets: JobBudgets, setup: Setup) -> None:
        self._clock, self._scratch, self._budgets, self._limits = _clock_for(pid), scratch, budgets, setup.limits
        self._settings = setup.limits_table
        self._clock.sample()
        self._job_start = self._step_start = self._clock.now
        self._next_scan = 0.0

    @property
    def has_slept(self) -> bool:
        return self._clock.now.asleep - self._step_start.asleep > timeouts.YIELDING_CORE

    def _overrun(self, since: "Reading", budget: Budget) -> Stop | None:
        now, is_exact = self._clock.now, self._clock.tells_sleep_from_load
        if now.cpu - since.cpu > budget.cpu:
            return Stop(StepOutcome.TIMEOUT, "ran past its CPU time limit: an endless loop, or far too slow")
        if now.asleep - since.asleep > budget.asleep:
            return Stop(StepOutcome.TIMEOUT, "slept or waited past its time limit", is_doubtful=not is_exact)
        if now.wall - since.wall > timeouts.backstop(budget, is_exact):
            return Stop(StepOutcome.TIMEOUT, "did not finish in time", is_doubtful=True, is_machines=is_exact)
        return None

    def _over_quota(self, transcript: Transcript) -> Stop | None:
        if time.monotonic() < self._next_scan:
            return None
        quota, start = self._limits.disk_mb << 20, time.monotonic()
        transcript.space_used = disk.space_used(self._scratch, self._clock.pid, quota)
        self._next_scan = start + (time.monotonic() - start) / _SCAN_SHARE
        if transcript.space_used < quota:
            return None
        return Stop(
            StepOutcome.CRASHED,
            f"wrote more than {self._limits.disk_mb} MB of files",
            advice=lift("disk_mb", self._settings),
        )

    def violation(self, transcript: Transcript, has_progressed: bool) -> Stop | None:
        self._clock.sample()
        if has_progressed:
            self._step_start = self._clock.now
        if self._clock.memory_mb > self._limits.memory_mb + _MEMORY_ALLOWANCE_MB:
            return Stop(StepOutcome.CRASHED, "ran out of memory", advice=lift("memory_mb", self._settings))
        step_budget = self._budgets.step(transcript)
        for since, budget in ((self._step_start, step_budget), (self._job_start, self._budgets.total)):
            if stop := self._overrun(since, budget):
                debug.log(f"stopping {transcript.open_step or 'a case'}: it may take {budget}")
                return stop
        return self._over_quota(transcript)


def watch(
    child: Child,
    folder: Path,
    budgets: JobBudgets,
    setup: Setup,
    on_full_disk: Callable[[], None],
    on_sleep: Callable[[], None],
) -> Transcript:
    """Follow `child` to its end. Each new event starts a step."""
    transcript = Transcript(_MAX_EVENTS, budgets.answers)
    meter: _Meter | None = None
    deadline = time.monotonic() + timeouts.SERVER_START
    with (folder / EVENTS_FILE).open("rb", buffering=0) as file:
        while not child.ended.wait(_TICK):
            has_progressed = transcript.read(file)
            if transcript.is_ready and child.pid is not None:
                meter = meter or _Meter(child.pid, folder / SCRATCH, budgets, setup)
                transcript.stop = transcript.stop or meter.violation(transcript, has_progressed)
                if budgets.yields_core and not budgets.alone and meter.has_slept:
                    on_sleep()
            elif time.monotonic() > deadline:
                transcript.stop = Stop(StepOutcome.TIMEOUT, SLOW_START)
            if disk.is_full(folder):
                on_full_disk()
                transcript.space_used = disk.space_used(folder / SCRATCH, child.pid or 0, setup.limits.disk_mb << 20)
                transcript.stop = transcript.stop or Stop(StepOutcome.CRASHED, "filled the disk", is_doubtful=True)
            if transcript.stop or (child.pid is not None and not is_running(child.pid)):
                child.kill()
                child.ended.wait(timeouts.PROCESS_EXIT)
                break
        transcript.read(file)
    return transcript
