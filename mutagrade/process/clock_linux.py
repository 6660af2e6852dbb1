"""The clock on Linux, whose kernel says which threads are waiting for a core."""

import contextlib
from pathlib import Path

import psutil

from .clock import Clock

_BUSY_STATES = (b"R", b"D")  # runnable, or waiting for the disk


def _is_busy(pid: int) -> bool:
    with contextlib.suppress(OSError):  # it has just ended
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
        # Most children end before their first half second, and never need their family looked for.
        with contextlib.suppress(psutil.Error):
            self._family = [psutil.Process(pid)]
        self._family_expires = self._sampled + 0.2

    def _time_asleep(self, processes: list[psutil.Process], cpu: float, wall: float) -> float:
        if any(_is_busy(process.pid) for process in processes):
            return 0
        # It may be waiting for a new child.
        self._family_expires = min(self._family_expires, self._sampled + 0.05 + self.now.asleep / 10)
        return max((wall - self.now.wall) - (cpu - self.now.cpu), 0)
