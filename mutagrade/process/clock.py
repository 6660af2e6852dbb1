"""What a child and the processes below it have used so far, sampled from outside."""

import contextlib
import time
from pathlib import Path
from typing import NamedTuple

import psutil

_LONGEST_SAMPLE = 0.2  # A longer gap means that the judge itself did not run.
_FAMILY_REFRESH = 0.5  # Finding a process's children means listing all processes.
_IDLE_WINDOW, _IDLE_SHARE = 0.5, 0.05
_BUSY_STATES = (b"R", b"D")  # These mean runnable, and waiting for the disk.


class Reading(NamedTuple):
    cpu: float = 0.0
    asleep: float = 0.0
    wall: float = 0.0


class Clock:
    """The clock for macOS and Windows, which report every live process as running.

    There a process counts as asleep while it gets almost no CPU time.
    """

    tells_sleep_from_load = False

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.now = Reading()
        self.memory_mb = 0  # This is the size of the largest process.
        self._family: list[psutil.Process] = []
        self._family_expires = 0.0
        self._sampled = time.monotonic()
        self._window_start = self.now

    def _processes(self) -> list[psutil.Process]:
        """Returns the child and the processes below it. In a Windows venv, the child only launches the interpreter."""
        if time.monotonic() >= self._family_expires:
            with contextlib.suppress(psutil.Error, OSError):  # The child may have just ended.
                child = psutil.Process(self.pid)
                self._family = [child, *child.children(recursive=True)]
            self._family_expires = time.monotonic() + _FAMILY_REFRESH
        return self._family

    def _time_asleep(self, processes: list[psutil.Process], cpu: float, wall: float) -> float:
        """Returns the seconds to add to the time that the processes have been asleep."""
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
                cpu += sum(process.cpu_times()[:4])  # This includes the time of its finished children.
                memory = max(memory, process.memory_info().rss)
        cpu, wall = max(cpu, self.now.cpu), self.now.wall + elapsed
        self.now = Reading(cpu, self.now.asleep + self._time_asleep(processes, cpu, wall), wall)
        self.memory_mb = memory >> 20


def _is_busy(pid: int) -> bool:
    with contextlib.suppress(OSError):  # The process may have just ended.
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with contextlib.suppress(OSError):
                after_name = (thread / "stat").read_bytes().rpartition(b") ")[2]
                if after_name.startswith(_BUSY_STATES):
                    return True
    return False


class LinuxClock(Clock):
    tells_sleep_from_load = True

    def __init__(self, pid: int) -> None:
        super().__init__(pid)
        # Most children end so soon that there is no need to look for the processes below them.
        with contextlib.suppress(psutil.Error):
            self._family = [psutil.Process(pid)]
        self._family_expires = self._sampled + 0.2

    def _time_asleep(self, processes: list[psutil.Process], cpu: float, wall: float) -> float:
        if any(_is_busy(process.pid) for process in processes):
            return 0
        # It may be waiting for a new child.
        self._family_expires = min(self._family_expires, self._sampled + 0.05 + self.now.asleep / 10)
        return max((wall - self.now.wall) - (cpu - self.now.cpu), 0)
