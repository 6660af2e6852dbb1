"""Marks the lines of functions that run. The code stays as it is, so import hooks and decorators see no difference."""

from __future__ import annotations

import mmap
import sys
import threading

from .paths import path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from types import CodeType, FrameType
    from typing import Any

_CO_OPTIMIZED = 1  # set on the code of a function, and not on that of a module or a class
_TOOL = 4  # an id in `sys.monitoring` that no kind of tool has been given


class Tracer:
    """Threads, forks and new processes all set their marks in one mapped file, which has a byte for each line."""

    def __init__(self, files: Mapping[str, tuple[int, int]], marks: str) -> None:
        """`files` has the place of each file's line 0 in `marks`, and the number of its places."""
        with open(marks, "r+b") as file:
            self._marks = mmap.mmap(file.fileno(), 0)
        self._files = files
        self._places: dict[str, tuple[int, int] | None] = {}  # by the name of a file as its code has it
        self._on_call = None if self._monitor() else self._call_tracer()

    def _places_of(self, code: CodeType) -> tuple[int, int] | None:
        if code.co_filename not in self._places:
            self._places[code.co_filename] = self._files.get(path.realpath(code.co_filename))
        return self._places[code.co_filename] if code.co_flags & _CO_OPTIMIZED else None

    def _monitor(self) -> bool:
        """From Python 3.12 on, all other code can run at its full speed."""
        monitoring: Any = getattr(sys, "monitoring", None)
        if monitoring is None or monitoring.get_tool(_TOOL):
            return False
        marks, places = self._marks, self._places

        def on_start(code: CodeType, offset: int) -> object:
            if self._places_of(code):
                monitoring.set_local_events(_TOOL, code, monitoring.events.LINE)
            return monitoring.DISABLE

        def on_line(code: CodeType, line: int) -> None:
            first, size = places[code.co_filename] or (0, 0)
            if 0 < line < size:
                marks[first + line] = 1

        monitoring.use_tool_id(_TOOL, "mutagrade")
        monitoring.register_callback(_TOOL, monitoring.events.PY_START, on_start)
        monitoring.register_callback(_TOOL, monitoring.events.LINE, on_line)
        monitoring.set_events(_TOOL, monitoring.events.PY_START)
        return True

    def _call_tracer(self) -> Any:
        marks = self._marks
        line_tracers: dict[tuple[int, int] | None, Any] = {None: None}
        others: set[object] = set()  # the files of modules that are not traced

        def line_tracer(first: int, size: int) -> Any:
            def on_line(frame: FrameType, event: str, argument: object) -> Any:
                if event == "line" and 0 < (line := frame.f_lineno or 0) < size:
                    marks[first + line] = 1
                return on_line

            return on_line

        def on_call(frame: FrameType, event: str, argument: object) -> Any:
            # Reading a frame's code raises an audit event, which takes longer than all the rest.
            if (file := frame.f_globals.get("__file__")) in others:
                return None
            code = frame.f_code
            if (places := self._places_of(code)) not in line_tracers:
                line_tracers[places] = places and line_tracer(*places)
            if file == code.co_filename and self._places[file] is None:
                others.add(file)
            return line_tracers[places]

        return on_call

    def start(self) -> None:
        """Also to start again, since a debugger or a RecursionError takes the tracer off."""
        if self._on_call:
            threading.settrace(self._on_call)
            sys.settrace(self._on_call)

    def take(self) -> list[int]:
        """The places that were marked since the last call."""
        places, place = [], -1
        while (place := self._marks.find(b"\1", place + 1)) >= 0:
            self._marks[place] = 0
            places.append(place)
        return places
