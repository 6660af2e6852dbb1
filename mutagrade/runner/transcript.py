"""The events that a child has written, and how it ended."""

import signal
from typing import IO, NamedTuple, TypeVar

import msgspec

from .. import debug
from ..outcomes import StepOutcome, StepResult
from .protocol import MAX_FILE_BYTES, Begin, Event, Logged, Observed, Ready

E = TypeVar("E")

_decode = msgspec.json.Decoder(Event).decode


class Stop(NamedTuple):
    """How a child's open step ended."""

    outcome: StepOutcome
    message: str
    is_costly: bool = True  # it used up a limit on time or memory

    @classmethod
    def of_exit(cls, code: int) -> "Stop":
        """The stop of a child that exited by itself."""
        if code >= 0:
            return cls(StepOutcome.CRASHED, f"the process exited early, with code {code}", is_costly=False)
        names = {each.value: each.name for each in signal.Signals}
        name = names.get(-code, f"signal {-code}")
        return cls(StepOutcome.CRASHED, f"the process was killed by {name}", is_costly=False)

    def as_result(self, step: str) -> StepResult:
        return StepResult(step, self.outcome, self.message)


class Transcript:
    def __init__(self) -> None:
        self.events: list[Event] = []
        self.observed: list[Observed] = []
        self.open_step: str | None = None
        self.is_ready = False
        self.stop: Stop | None = None  # set if the judge ended the child, or cannot trust what follows
        self._unread = b""
        self._size = 0

    def of_kind(self, kind: type[E]) -> list[E]:
        return [event for event in self.events if isinstance(event, kind)]

    def first(self, kind: type[E]) -> E | None:
        return next(iter(self.of_kind(kind)), None)

    def read(self, file: IO[bytes]) -> bool:
        """Take in what is new, and say whether there was a whole event."""
        has_progressed = False
        while not self.stop and (data := file.read(1 << 20)):
            self._size += len(data)
            *lines, self._unread = (self._unread + data).split(b"\n")
            has_progressed = has_progressed or bool(lines)
            try:
                if self._size >= MAX_FILE_BYTES:
                    raise ValueError
                for line in lines:
                    self._take(_decode(line))
            except (ValueError, RecursionError):
                self.stop = Stop(StepOutcome.CRASHED, "its report was unreadable")
        return has_progressed

    def _take(self, event: Event) -> None:
        match event:
            case Observed():
                self.observed.append(event)
            case Ready():
                self.is_ready = True
            case Logged():
                debug.log(event.text)
            case Begin():
                self.open_step = event.step
            case StepResult():
                self.open_step = None
                self.events.append(event)
            case _:
                self.events.append(event)
