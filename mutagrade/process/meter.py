"""Holds a running child to its limits on time, memory and files, from outside."""

import sys
import threading
import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

from .. import debug, timeouts
from ..errors import HarnessError
from ..timeouts import Budget
from . import disk
from .confinement import is_running
from .outcomes import StepOutcome, Stop

if TYPE_CHECKING:
    from .clock import Reading
    from .launch import Child

HAS_LINUX_PROC = sys.platform == "linux"
TICK = 0.04  # This many seconds pass between two looks at a child.

SLOW_START = "Python does not finish starting, or importing the suite's libraries"
_MEMORY_ALLOWANCE_MB = 250  # The interpreter and its libraries get this on top of a child's limit.
_FASTEST_MB_A_SECOND = 8000  # No child writes faster, so its folder needs no scan until it could be full.
_SCAN_SHARE = 0.1  # Measuring one scratch folder takes at most this share of the judge's time.


class Quota(NamedTuple):
    memory_mb: int
    disk_mb: int
    table: str  # The user sets both limits in this table of the settings.
    scratch: Path
    usual_bytes: int = 0  # `scratch` holds this much before the child starts.


def advice_to_raise(key: str, table: str) -> str:
    return f"An author can raise `{key}` in {table}."


class Meter:
    def __init__(self, pid: int, quota: Quota, total: Budget) -> None:
        from .clock import Clock, LinuxClock  # psutil is slow to load, and most children end before they need it.

        self._clock, self._quota, self._total = LinuxClock(pid) if HAS_LINUX_PROC else Clock(pid), quota, total
        self._clock.sample()
        self._job_start = self._step_start = self._clock.now
        self._next_scan = time.monotonic() + quota.disk_mb / _FASTEST_MB_A_SECOND - TICK
        self.space_used = 0  # This is in bytes, as last measured.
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
            return Stop(StepOutcome.TIMEOUT, "did not finish in time", is_doubtful=True, is_machine_fault=is_exact)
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
        return Stop(StepOutcome.CRASHED, message, advice=advice_to_raise("disk_mb", quota.table))

    def violation(self, step: Budget, *, is_new_step: bool) -> Stop | None:
        self._clock.sample()
        if is_new_step:
            self._step_start = self._clock.now
        self.peak_memory_mb = max(self.peak_memory_mb, self._clock.memory_mb)
        if self._clock.memory_mb > self._quota.memory_mb + _MEMORY_ALLOWANCE_MB:
            return Stop(
                StepOutcome.CRASHED, "ran out of memory", advice=advice_to_raise("memory_mb", self._quota.table)
            )
        return (
            self._overrun(self._step_start, step) or self._overrun(self._job_start, self._total) or self._over_quota()
        )


class Watch(ABC):
    """Follows a child to its end, reads the events that it appends to a file, and kills it when it passes a limit."""

    def __init__(self, quota: Quota, total: Budget) -> None:
        self._quota, self._total = quota, total
        self.is_ready = False  # The limits apply from then on.
        self.stop: Stop | None = None  # It is set if the judge ended the child, or cannot trust what follows.
        self.meter: Meter | None = None

    @abstractmethod
    def read(self, file: IO[bytes]) -> bool:
        """Takes in the new events, and says whether a step has begun with them."""

    @abstractmethod
    def budget(self) -> Budget:
        """Returns the limit for the step that is under way."""

    @abstractmethod
    def look(self, child: "Child") -> None:
        """Runs at every tick, and may set `stop`."""

    def follow(self, child: "Child", events: Path, until: threading.Event | None = None) -> None:
        deadline = time.monotonic() + timeouts.SERVER_START
        with events.open("rb", buffering=0) as file:
            while not (until or child.ended).wait(TICK):
                is_new_step = self.read(file)
                if self.is_ready and child.pid is not None:
                    self.meter = self.meter or Meter(child.pid, self._quota, self._total)
                    if not self.stop:
                        self._stop_at_violation(self.meter, file, is_new_step=is_new_step)
                elif time.monotonic() > deadline:
                    raise HarnessError(f"{SLOW_START}.")
                self.look(child)
                if self.stop:
                    debug.log(f"stopping a step: it may take {self.budget()}")
                if self.stop or (child.pid is not None and not is_running(child.pid)):
                    child.kill()
                    child.ended.wait(timeouts.PROCESS_EXIT)
                    break
            self.read(file)
        if self.stop and self.stop.is_machine_fault:
            raise HarnessError("the machine is so busy that a test got almost no CPU time. Try again, or lower --jobs.")

    def _stop_at_violation(self, meter: Meter, file: IO[bytes], *, is_new_step: bool) -> None:
        violation = meter.violation(self.budget(), is_new_step=is_new_step)
        if violation and violation.outcome is StepOutcome.CRASHED:
            self.read(file)  # The step that took the memory or space may have begun since the last read.
        self.stop = self.stop or violation  # What was just read may give an earlier reason to stop.
