"""What a child and the processes below it have used so far, sampled from outside."""

import contextlib
import time
from typing import NamedTuple

import psutil

_LONGEST_SAMPLE = 0.2  # a longer gap means that the judge itself did not run
_FAMILY_REFRESH = 0.5  # finding a process's children means listing all processes
_IDLE_WINDOW, _IDLE_SHARE = 0.5, 0.05


class Reading(NamedTuple):
    cpu: float = 0.0
    asleep: float = 0.0
    wall: float = 0.0


class Clock:
    """For macOS and Windows, which report every live process as running.

    There a process counts as asleep while it gets almost no CPU time.
    """

    tells_sleep_from_load = False

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.now = Reading()
        self.memory_mb = 0  # of the largest process
        self._family: list[psutil.Process] = []
        self._family_expires = 0.0
        self._sampled = time.monotonic()
        self._window_start = self.now

    def _processes(self) -> list[psutil.Process]:
        """The child and those below it. In a Windows venv, the child only launches the interpreter."""
        if time.monotonic() >= self._family_expires:
            with contextlib.suppress(psutil.Error, OSError):  # it has just ended
                child = psutil.Process(self.pid)
                self._family = [child, *child.children(recursive=True)]
            self._family_expires = time.monotonic() + _FAMILY_REFRESH
        return self._family

    def _time_asleep(self, processes: list[psutil.Process], cpu: float, wall: float) -> float:
        """How much longer they have now been asleep."""
        window, worked = wall - self._window_start.wall, cpu - self._window_start.cpu
        if window < _IDLE_WINDOW:
            return 0
        self._window_start = Reading(cpu=cpu, wall=wall)
        return window - worked if worked < _IDLE_SHARE * window else 0

    def sample(self) -> None:
        elapsed = min(time.monotonic() - self._sampled, _LONGEST_SAMPLE)
        self._sampled = time.monotonic()
        processes, cpu, memory = self._processes(), 0.0, 0
        for process in processes:
            with contextlib.suppress(psutil.Error, OSError), process.oneshot():
                cpu += sum(process.cpu_times()[:4])  # with that of its finished children
                memory = max(memory, process.memory_info().rss)
        cpu, wall = max(cpu, self.now.cpu), self.now.wall + elapsed
        self.now = Reading(cpu, self.now.asleep + self._time_asleep(processes, cpu, wall), wall)
        self.memory_mb = memory >> 20
