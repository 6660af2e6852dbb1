"""Watches a child from outside, and kills it when one step takes too long.

Time is CPU time, plus time spent asleep. Time spent waiting for a core never counts, so load
cannot change an outcome.
"""

import contextlib
import signal
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple

import msgspec

from .launch import Child
from .protocol import MAX_FILE_BYTES, Event, Outcome, Ready

_TICK = 0.04
_START_SECONDS = 300  # for the libraries to import
_MEMORY_ALLOWANCE_MB = 250  # the interpreter and its libraries, on top of a candidate's limit
_decode = msgspec.json.Decoder(Event).decode


class Budget(NamedTuple):
    cpu: float
    asleep: float


StepBudget = Callable[[list[Event]], Budget]  # for the step that follows these events


class Stop(NamedTuple):
    """How a child's open step ended."""

    outcome: Outcome
    message: str
    is_costly: bool = True


class Transcript:
    def __init__(self) -> None:
        self.events: list[Event] = []
        self.stop: Stop | None = None  # set if the judge ended the child, or cannot trust what follows
        self._unread = b""
        self._size = 0

    def read(self, file: IO[bytes]) -> bool:
        """Take in what is new; say whether there was a whole event."""
        known = len(self.events)
        while not self.stop and (data := file.read(1 << 20)):
            self._size += len(data)
            *lines, self._unread = (self._unread + data).split(b"\n")
            try:
                if self._size >= MAX_FILE_BYTES:
                    raise ValueError
                self.events.extend(map(_decode, lines))
            except (ValueError, RecursionError):
                self.stop = Stop(Outcome.CRASHED, "its report was unreadable")
        return len(self.events) > known

    @property
    def is_ready(self) -> bool:
        return bool(self.events) and isinstance(self.events[0], Ready)


def ending(code: int) -> Stop:
    """The stop of a child that exited by itself in the middle of a step."""
    if code >= 0:
        return Stop(Outcome.CRASHED, f"the process exited early, with code {code}", is_costly=False)
    name = signal.Signals(-code).name if -code in signal.Signals.__members__.values() else f"signal {-code}"
    return Stop(Outcome.CRASHED, f"the process was killed by {name}", is_costly=False)


class _Clock:
    """A child's CPU seconds and seconds asleep, sampled from outside."""

    def __init__(self, pid: int) -> None:
        import psutil  # most children end before anyone needs it

        self._psutil, self._pid = psutil, pid
        self.now = Budget(0.0, 0.0)
        self.memory_mb = 0
        self._sampled = time.monotonic()

    def sample(self) -> None:
        elapsed, self._sampled = min(time.monotonic() - self._sampled, 5 * _TICK), time.monotonic()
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
            # Status is the main thread's. While another thread makes progress, the process is not asleep.
            slept = max(elapsed - worked, 0) if waits and not (has_threads and worked) else 0
            self.now = Budget(cpu, self.now.asleep + slept)

    def overrun(self, since: Budget, budget: Budget) -> Stop | None:
        if self.now.cpu - since.cpu > budget.cpu:
            return Stop(Outcome.TIMEOUT, "ran past its CPU time limit: an endless loop, or far too slow")
        if self.now.asleep - since.asleep > budget.asleep:
            return Stop(Outcome.TIMEOUT, "slept or waited past its time limit")
        return None


def watch(child: Child, events: Path, step_budget: StepBudget, total: Budget, memory_mb: int) -> Transcript:
    """Follow `child` to its end. Each new event starts a step, whose budget `step_budget` gives."""
    transcript = Transcript()
    clock: _Clock | None = None
    deadline = time.monotonic() + _START_SECONDS
    step_start = start = Budget(0.0, 0.0)
    with events.open("rb", buffering=0) as file:
        while not child.ended.wait(_TICK):
            was_ready, progressed = transcript.is_ready, transcript.read(file)
            if child.pid is not None and transcript.is_ready and not transcript.stop:
                clock = clock or _Clock(child.pid)
                clock.sample()
                start = start if was_ready else clock.now
                step_start = clock.now if progressed else step_start
                transcript.stop = clock.overrun(step_start, step_budget(transcript.events)) or clock.overrun(
                    start, total
                )
                if clock.memory_mb > memory_mb + _MEMORY_ALLOWANCE_MB:
                    transcript.stop = Stop(Outcome.CRASHED, "ran out of memory")
            if not transcript.is_ready and time.monotonic() > deadline:
                transcript.stop = Stop(Outcome.TIMEOUT, "importing the suite's libraries does not finish")
                child.kill()
                break  # a server that is stuck cannot answer; it is killed when the command ends
            if transcript.stop:
                child.kill()
                child.ended.wait()
        transcript.read(file)
    return transcript
