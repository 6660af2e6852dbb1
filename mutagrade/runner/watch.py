"""Watches a child from outside, and kills it when it passes a limit."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from .. import debug, timeouts
from ..outcomes import StepOutcome
from ..process import disk
from ..process.meter import TICK, Meter, Quota, Stop
from ..process.sandbox import is_running
from ..timeouts import Budget
from .launch import Child
from .protocol import EVENTS_FILE, SCRATCH, Setup
from .transcript import Transcript

SLOW_START = "importing the suite's libraries does not finish"

_MAX_EVENTS = 500_000


class JobBudgets(NamedTuple):
    step: Callable[[Transcript], Budget]  # for the step that follows what the child has written so far
    total: Budget
    answers: int = 0  # how many observations the child owes


def watch(
    child: Child, folder: Path, budgets: JobBudgets, setup: Setup, on_full_disk: Callable[[], None]
) -> Transcript:
    """Follow `child` to its end. Each new event starts a step."""
    transcript = Transcript(_MAX_EVENTS, budgets.answers)
    quota = Quota(setup.limits.memory_mb, setup.limits.disk_mb, setup.limits_table, folder / SCRATCH)
    meter: Meter | None = None
    deadline = time.monotonic() + timeouts.SERVER_START
    with (folder / EVENTS_FILE).open("rb", buffering=0) as file:
        while not child.ended.wait(TICK):
            has_progressed = transcript.read(file)
            if transcript.is_ready and child.pid is not None:
                meter, budget = meter or Meter(child.pid, quota, budgets.total), budgets.step(transcript)
                transcript.stop = transcript.stop or meter.violation(budget, is_new_step=has_progressed)
                transcript.space_used = meter.space_used
                if transcript.stop:
                    debug.log(f"stopping {transcript.open_step or 'a case'}: it may take {budget}")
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
