"""The child's record of its steps, written where the judge reads it."""

import io
import os
import sys
import time
import traceback
from pathlib import Path
from typing import Any

import msgspec

from ...outcomes import StepOutcome, StepResult
from ...text import clip, describe, printable
from ..protocol import Begin, Event, Logged

_KEPT_OUTPUT = 2000
_MESSAGE_LENGTH = 1500


class _CappedBytes(io.RawIOBase):
    """Keeps the start of what is printed and discards the rest."""

    def __init__(self) -> None:
        self.kept = bytearray()

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def write(self, data: Any) -> int:
        self.kept += data[: _KEPT_OUTPUT - len(self.kept)]
        return len(data)


class Journal:
    def __init__(self, descriptor: int, sources: Path, *, debug: bool) -> None:
        self._debug = debug
        self._logged: set[str] = set()
        self._descriptor = descriptor
        self._pid = os.getpid()
        self._sources = f"{sources}{os.sep}"
        self._encode = msgspec.json.Encoder().encode
        self._printed = _CappedBytes()
        self._started = (0.0, 0.0)

    def capture_output(self) -> None:
        self._stream = io.TextIOWrapper(io.BufferedWriter(self._printed), "utf-8", "backslashreplace")
        sys.stdout = sys.stderr = self._stream

    def write(self, event: Event) -> None:
        if os.getpid() != self._pid:
            os._exit(0)  # a fork of the candidate's that fell through into our code
        os.write(self._descriptor, self._encode(event) + b"\n")

    def begin(self, step: str) -> None:
        self.write(Begin(step))
        self._started = (time.process_time(), time.perf_counter())

    def end(
        self, step: str, outcome: StepOutcome, message: str = "", where: str = "", examples: bytes | None = None
    ) -> None:
        cpu, wall = time.process_time() - self._started[0], time.perf_counter() - self._started[1]
        if not self._stream.closed:
            self._stream.flush()
        output = "" if outcome is StepOutcome.PASSED else printable(self._printed.kept.decode(errors="replace"))
        self._printed.kept.clear()
        message = clip(printable(message.replace(self._sources, "")), _MESSAGE_LENGTH)
        self.write(StepResult(step, outcome, message, where, output, cpu, wall, examples))

    def own_line(self, error: BaseException) -> str:
        """The candidate's innermost line in the traceback, as `file.py:12: code`."""
        frames = traceback.walk_tb(error.__traceback__)
        own = [(frame.f_code.co_filename, line) for frame, line in frames]
        own = [place for place in own if place[0].startswith(self._sources)]
        if not own:
            return ""
        filename, line = own[-1]
        code = traceback.FrameSummary(filename, line, "").line or ""
        return printable(f"{Path(filename).name}:{line}: {clip(code, 200)}")

    def fail(self, step: str, error: BaseException) -> None:
        self.end(step, StepOutcome.FAILED, describe(error), self.own_line(error))

    def log_exception(self, who: str, error: BaseException) -> None:
        """For the debug log. An exception that comes again from the same place is logged once."""
        if not self._debug:
            return
        place = f"{who} {type(error)} {traceback.format_tb(error.__traceback__)}"
        if place not in self._logged:
            self._logged.add(place)
            self.write(Logged(f"{who} raised:\n{printable(''.join(traceback.format_exception(error)))}"))
