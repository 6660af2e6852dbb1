"""Holds a running child to its limits on time, memory and files, from outside."""

import signal
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .. import timeouts
from ..outcomes import StepOutcome, StepResult
from ..timeouts import Budget
from . import disk

if TYPE_CHECKING:
    from .clock import Clock, Reading

HAS_LINUX_PROC = sys.platform == "linux"
TICK = 0.04  # seconds between two looks at a child

_MEMORY_ALLOWANCE_MB = 250  # the interpreter and its libraries, on top of a child's limit
_FASTEST_MB_A_SECOND = 8000  # no child fills its folder sooner, so no scan is needed until then
_SCAN_SHARE = 0.1  # of the judge's time, at most, goes on measuring one scratch folder


class Stop(NamedTuple):
    """How a child's open step ended."""

    outcome: StepOutcome
    message: str
    is_costly: bool = True  # it used up a limit on time or memory
    is_doubtful: bool = False  # the state of the machine may have brought it about
    is_machines: bool = False  # it surely did, so there is no result
    advice: str = ""

    @classmethod
    def of_exit(cls, code: int) -> "Stop":
        """The stop of a child that exited by itself."""
        if code >= 0:
            return cls(StepOutcome.CRASHED, f"the process exited early, with code {code}", is_costly=False)
        names = {each.value: each.name for each in signal.Signals}
        name = names.get(-code, f"signal {-code}")
        return cls(StepOutcome.CRASHED, f"the process was killed by {name}", is_costly=False)

    def as_result(self, step: str) -> StepResult:
        return StepResult(step, self.outcome, self.message, advice=self.advice)


class Quota(NamedTuple):
    memory_mb: int
    disk_mb: int
    table: str  # where the user sets those two
    scratch: Path
    usual_bytes: int = 0  # what `scratch` holds before the child starts


def lift(key: str, table: str) -> str:
    return f"An author can raise `{key}` in {table}."


def _clock_for(pid: int) -> "Clock":
    """Imported only now: psutil is slow to load, and most children end before they need a clock."""
    from .clock import Clock
    from .clock_linux import LinuxClock

    return LinuxClock(pid) if HAS_LINUX_PROC else Clock(pid)


class Meter:
    def __init__(self, pid: int, quota: Quota, total: Budget) -> None:
        self._clock, self._quota, self._total = _clock_for(pid), quota, total
        self._clock.sample()
        self._job_start = self._step_start = self._clock.now
        self._next_scan = time.monotonic() + quota.disk_mb / _FASTEST_MB_A_SECOND - TICK
        self.space_used = 0  # in bytes, when that was last measured
        self.peak_memory_mb = 0

    @property
    def asleep_in_step(self) -> float:
        return self._clock.now.asleep - self._step_start.asleep

    def _overrun(self, since: "Reading", budget: Budget) -> Stop | None:
        now, is_exact = self._clock.now, self._clock.tells_sleep_from_load
        if now.cpu - since.cpu > budget.cpu:
            return Stop(StepOutcome.TIMEOUT, "ran past its CPU time limit: an endless loop, or far too slow")
        if now.asleep - since.asleep > budget.asleep:
            return Stop(StepOutcome.TIMEOUT, "slept or waited past its time limit", is_doubtful=not is_exact)
        if now.wall - since.wall > timeouts.backstop(budget, is_exact):
            return Stop(StepOutcome.TIMEOUT, "did not finish in time", is_doubtful=True, is_machines=is_exact)
        return None

    def _over_quota(self) -> Stop | None:
        if time.monotonic() < self._next_scan:
            return None
        quota, start = self._quota, time.monotonic()
        most = quota.usual_bytes + (quota.disk_mb << 20)
        self.space_used = disk.space_used(quota.scratch, self._clock.pid, most)
        time_to_fill = ((most - self.space_used) >> 20) / _FASTEST_MB_A_SECOND
        self._next_scan = start + max((time.monotonic() - start) / _SCAN_SHARE, time_to_fill)
        if self.space_used < most:
            return None
        message = f"wrote more than {quota.disk_mb} MB of files"
        return Stop(StepOutcome.CRASHED, message, advice=lift("disk_mb", quota.table))

    def violation(self, step: Budget, *, is_new_step: bool) -> Stop | None:
        self._clock.sample()
        if is_new_step:
            self._step_start = self._clock.now
        self.peak_memory_mb = max(self.peak_memory_mb, self._clock.memory_mb)
        if self._clock.memory_mb > self._quota.memory_mb + _MEMORY_ALLOWANCE_MB:
            return Stop(StepOutcome.CRASHED, "ran out of memory", advice=lift("memory_mb", self._quota.table))
        return (
            self._overrun(self._step_start, step) or self._overrun(self._job_start, self._total) or self._over_quota()
        )
