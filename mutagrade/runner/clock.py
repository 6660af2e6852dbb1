"""What a child has used so far, sampled from outside."""

import contextlib
import time

from ..timeouts import Budget

_LONGEST_SAMPLE = 0.2  # a longer gap means that the judge itself did not run


class Clock:
    """A child's CPU seconds and seconds asleep, sampled from outside."""

    def __init__(self, pid: int) -> None:
        import psutil  # most children end before anyone needs it

        self._psutil, self._pid = psutil, pid
        self.now = Budget(0.0, 0.0)
        self.memory_mb = 0
        self._sampled = time.monotonic()

    def sample(self) -> None:
        elapsed, self._sampled = min(time.monotonic() - self._sampled, _LONGEST_SAMPLE), time.monotonic()
        busy = (self._psutil.STATUS_RUNNING, self._psutil.STATUS_DISK_SLEEP)
        with contextlib.suppress(self._psutil.Error):  # it has just ended
            process = self._psutil.Process(self._pid)
            with process.oneshot():
                cpu = sum(process.cpu_times()[:4])  # with that of its finished children
                waits = process.status() not in busy
                has_threads = process.num_threads() > 1
                self.memory_mb = process.memory_info().rss >> 20
            if waits:  # perhaps for a process that it started, whose work then counts as its own
                for started in process.children(recursive=True):
                    cpu += sum(started.cpu_times()[:4])
                    waits = waits and started.status() not in busy
            worked = cpu - self.now.cpu
            # MutantStatus is the main thread's. While another thread makes progress, the process is not asleep.
            slept = max(elapsed - worked, 0) if waits and not (has_threads and worked) else 0
            self.now = Budget(cpu, self.now.asleep + slept)
