"""The events that a child has written, and how it ended."""

from itertools import groupby
from operator import methodcaller
from typing import IO, TypeVar

import msgspec
from msgspec import structs

from .. import debug
from ..outcomes import StepOutcome, StepResult
from ..process.meter import Stop
from .protocol import MAX_REPORT_MB, Begin, Event, Explained, Logged, Observed, Ready

E = TypeVar("E")

_decode = msgspec.json.Decoder(Event).decode
_decode_answer = msgspec.json.Decoder(Observed).decode
_OBSERVED = b'{"type":"Observed"'
_MAX_EVENT_BYTES = 24 << 20
_MAX_TEXT = 10_000  # more than the child's journal ever keeps


def _clipped(result: StepResult) -> StepResult:
    texts = {name: getattr(result, name) for name in ("message", "where", "output", "advice", "excuse")}
    return structs.replace(result, **{name: text[:_MAX_TEXT] for name, text in texts.items()})


class Transcript:
    """A candidate can write events too, so their number and size are bounded."""

    def __init__(self, max_events: int, max_answers: int) -> None:
        self._events_left, self._max_answers = max_events, max_answers
        self.space_used = 0  # in bytes, when that was last measured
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
                for is_answer, run in groupby(lines, methodcaller("startswith", _OBSERVED)):
                    if is_answer:
                        self._take_answers(list(run))
                    else:
                        for line in run:
                            self._take(line)
            except (ValueError, RecursionError):
                self.stop = Stop(StepOutcome.CRASHED, "its report was unreadable")
            if self._size >= MAX_REPORT_MB << 20:
                self.stop = Stop(StepOutcome.CRASHED, f"its answers passed the limit of {MAX_REPORT_MB} MB")
                self._unread = b""
        return has_progressed

    def _take_answers(self, lines: list[bytes]) -> None:
        room = self._max_answers - len(self.observed)
        self.observed.extend(map(_decode_answer, lines[:room]))
        if len(lines) > room:
            raise ValueError("too many answers")

    def _take(self, line: bytes) -> None:
        """Raises ValueError for what no honest child writes."""
        self._events_left -= 1
        if self._events_left < 0 or len(line) > _MAX_EVENT_BYTES:
            raise ValueError("too many events, or too long a one")
        match event := _decode(line):
            case Ready():
                self.is_ready = True
            case Logged():
                debug.log(event.text)
            case Begin():
                self.open_step = event.step
            case StepResult():
                self.open_step = None
                self.events.append(_clipped(event))
            case Explained():
                self.open_step = None
                self.events.append(event)
            case _:
                self.events.append(event)
