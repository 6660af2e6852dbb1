"""Marks the lines of functions that run. The code stays as it is, so import hooks and decorators see no difference."""

from __future__ import annotations

import mmap
import sys
import threading

from .paths import path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from types import FrameType
    from typing import Any

_CO_OPTIMIZED = 1  # set on the code of a function, and not on that of a module or a class


class Tracer:
    """Threads, forks and new processes all set their marks in one mapped file, which has a byte for each line."""

    def __init__(self, files: Mapping[str, tuple[int, int]], marks: str) -> None:
        """`files` has the place of each file's line 0 in `marks`, and the number of its places."""
        with open(marks, "r+b") as file:
            self._marks = mmap.mmap(file.fileno(), 0)
        line_tracers: dict[str, Any] = {}

        def on_call(frame: FrameType, event: str, argument: object) -> Any:
            code = frame.f_code
            try:
                return line_tracers[code.co_filename] if code.co_flags & _CO_OPTIMIZED else None
            except KeyError:
                places = files.get(path.realpath(code.co_filename))
                line_tracers[code.co_filename] = places and self._line_tracer(*places)
                return line_tracers[code.co_filename]

        self._on_call = on_call

    def _line_tracer(self, first: int, size: int) -> Any:
        marks = self._marks

        def on_line(frame: FrameType, event: str, argument: object) -> Any:
            if event == "line" and 0 < (line := frame.f_lineno or 0) < size:
                marks[first + line] = 1
            return on_line

        return on_line

    def start(self) -> None:
        """Also to start again, since a debugger or a RecursionError takes the tracer off."""
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)

    def take(self) -> list[int]:
        """The places that were marked since the last call."""
        places, place = [], -1
        while (place := self._marks.find(b"\1", place + 1)) >= 0:
            self._marks[place] = 0
            places.append(place)
        return places
