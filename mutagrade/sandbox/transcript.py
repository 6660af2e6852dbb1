"""The events that a confined child has written, and how it ended."""

import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple, TypeVar, get_args

from msgspec import structs

from .. import debug
from ..process import disk
from ..process.launch import Child
from ..process.meter import Quota, Watch
from ..process.outcomes import StepOutcome, StepResult, Stop
from ..process.session import Session
from ..timeouts import Budget
from .protocol import MAX_REPORT_MB, SCRATCH, Begin, Logged, Ready, Refused, Setup

E = TypeVar("E")

COMMON_EVENTS = Ready | Begin | StepResult | Refused | Logged
_COMMON_TYPES = frozenset(get_args(COMMON_EVENTS))
_MAX_EVENTS = 500_000
_MAX_EVENT_BYTES = 24 << 20
_MAX_TEXT = 10_000  # The child's journal never keeps so much.


class JobBudgets(NamedTuple):
    step: Callable[["Transcript"], Budget]  # It gives the limit for what follows the events so far.
    total: Budget
    answers: int = 0  # The child owes this many events on top of the usual ones.
    until: threading.Event | None = None  # The child is ended once this is set.


def _clipped(result: StepResult) -> StepResult:
    texts = {name: getattr(result, name) for name in ("message", "where", "output", "advice", "excuse")}
    return structs.replace(result, name="", refused="", **{name: text[:_MAX_TEXT] for name, text in texts.items()})


class Transcript(Watch):
    """A candidate can write events too, so their types, number and size are bounded. Each event starts a step."""

    def __init__(
        self, session: Session, setup: Setup, folder: Path, budgets: JobBudgets, decode: Callable[[bytes], object]
    ) -> None:
        limits = setup.limits
        super().__init__(Quota(limits.memory_mb, limits.disk_mb, setup.limits_table, folder / SCRATCH), budgets.total)
        self._session, self._budgets, self._decode = session, budgets, decode
        self.results: list[StepResult] = []
        self.events: list[object] = []  # These are the host's own.
        self.refusal: Refused | None = None
        self.open_step: str | None = None
        self.space_used = 0  # This is in bytes, as measured when the disk was full.
        self._events_left = _MAX_EVENTS + budgets.answers
        self._unread, self._size = b"", 0

    def of_kind(self, kind: type[E]) -> list[E]:
        return [event for event in self.events if isinstance(event, kind)]

    def first(self, kind: type[E]) -> E | None:
        return next((event for event in self.events if isinstance(event, kind)), None)

    def budget(self) -> Budget:
        return self._budgets.step(self)

    def note_full_disk(self, pid: int) -> None:
        self._session.disk_last_full = time.monotonic()
        used = disk.space_used(self._quota.scratch, pid, self._quota.disk_mb << 20)
        self.space_used = max(self.space_used, used, self.meter.space_used if self.meter else 0)

    def look(self, child: Child) -> None:
        if self._budgets.until and self._budgets.until.is_set():
            self.stop = self.stop or Stop(StepOutcome.CRASHED, "was no longer needed")
        if disk.is_full(self._quota.scratch.parent):
            self.note_full_disk(child.pid or 0)
            self.stop = self.stop or Stop(StepOutcome.CRASHED, "filled the disk", is_doubtful=True)

    def read(self, file: IO[bytes]) -> bool:
        has_progressed = False
        while not self.stop and (data := file.read(1 << 20)):
            self._size += len(data)
            *lines, self._unread = (self._unread + data).split(b"\n")
            has_progressed = has_progressed or bool(lines)
            try:
                self._take(lines)
            except (ValueError, RecursionError):
                self.stop = Stop(StepOutcome.CRASHED, "its report was unreadable")
            if self._size >= MAX_REPORT_MB << 20:
                self.stop = Stop(StepOutcome.CRASHED, f"its answers passed the limit of {MAX_REPORT_MB} MB")
                self._unread = b""
        return has_progressed

    def _take(self, lines: list[bytes]) -> None:
        """Raises ValueError for what no honest child writes."""
        self._events_left -= len(lines)
        if self._events_left < 0 or max(map(len, lines), default=0) > _MAX_EVENT_BYTES:
            raise ValueError("too many events, or too long a one")
        for event in map(self._decode, lines):
            if type(event) not in _COMMON_TYPES:
                self.events.append(event)
            elif isinstance(event, Begin):
                self.open_step = event.step
            elif isinstance(event, StepResult):
                self.open_step = None
                self.results.append(_clipped(event))
            elif isinstance(event, Refused):
                self.refusal = event
            elif isinstance(event, Logged):
                debug.log(event.text)
            else:
                self.is_ready = True
