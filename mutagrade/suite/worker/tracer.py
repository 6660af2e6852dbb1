"""Marks the lines that functions and scripts run. The code stays as it is, so import hooks see no difference."""

from __future__ import annotations

import sys
import threading

from .paths import path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from mmap import mmap
    from types import CodeType, FrameType
    from typing import Any

    from .protocol import TracedFile

_CO_OPTIMIZED = 1  # This flag is set on the code of a function, and not on that of a module or a class.
_MANY_CALLS = 500
_MANY_LINES = 20_000
_TOOL = 4  # No kind of tool has been given this id in `sys.monitoring`.


def _does_work(code: CodeType, is_script: bool) -> bool:
    return bool(code.co_flags & _CO_OPTIMIZED) or (is_script and code.co_name == "<module>")


class Tracer:
    """Sets a byte for each line that runs. If the bytes lie in a mapped file, forks and new processes share them."""

    def __init__(self, files: Mapping[str, TracedFile], marks: mmap | bytearray) -> None:
        self._files, self._marks = files, marks
        self._places: dict[str, TracedFile | None] = {}  # The keys are file names as code objects have them.
        self._seen: set[int] = set()  # Earlier steps have marked these places.
        # A function is known by the place where it starts. One that a step calls very often may be left untraced.
        self._calls: dict[int, int] = {}
        self._spared: set[int] = set()
        self._lines_run = 0
        self._on_call = None if self._monitor() else self._call_tracer()

    def _places_of(self, code: CodeType) -> TracedFile | None:
        if code.co_filename not in self._places:
            self._places[code.co_filename] = self._files.get(path.realpath(code.co_filename))
        return self._places[code.co_filename]

    def _monitor(self) -> bool:
        """Returns whether `sys.monitoring` (Python 3.12 on) took the job, which lets other code run at full speed."""
        monitoring: Any = getattr(sys, "monitoring", None)
        if monitoring is None or monitoring.get_tool(_TOOL):
            return False
        marks, places = self._marks, self._places

        def on_start(code: CodeType, offset: int) -> object:
            if (traced := self._places_of(code)) and _does_work(code, traced[2]):
                monitoring.set_local_events(_TOOL, code, monitoring.events.LINE)
            return monitoring.DISABLE

        def on_line(code: CodeType, line: int) -> object:
            """In a step that runs very many lines, each reports only once more."""
            first, size, _ = places[code.co_filename] or (0, 0, False)
            if 0 < line < size:
                marks[first + line] = 1
            self._lines_run += 1
            return monitoring.DISABLE if self._lines_run > _MANY_LINES else None

        monitoring.use_tool_id(_TOOL, "mutagrade")
        monitoring.register_callback(_TOOL, monitoring.events.PY_START, on_start)
        monitoring.register_callback(_TOOL, monitoring.events.LINE, on_line)
        monitoring.set_events(_TOOL, monitoring.events.PY_START)
        return True

    def _has_nothing_new(self, code: CodeType, first: int, size: int) -> bool:
        """Returns whether each line of the code has run by now, in any step, so that none can seem uncovered."""
        lines = {line for _, _, line in code.co_lines() if line and line < size and line != code.co_firstlineno}
        return not code.co_name.startswith("<") and all(
            self._marks[first + n] or first + n in self._seen for n in lines
        )

    def _call_tracer(self) -> Any:
        marks, calls, spared = self._marks, self._calls, self._spared
        tracers: dict[str, tuple[int, int, bool, Any]] = {}  # Each file also has the tracer of its lines.
        others: set[object] = set()  # These are the files of modules that are not traced.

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
            if spared and file in tracers and tracers[file][0] + (frame.f_lineno or 0) in spared:
                return None
            code = frame.f_code
            if code.co_filename not in tracers:
                if (places := self._places_of(code)) is None:
                    others.update([file] if file == code.co_filename else [])
                    return None
                tracers[code.co_filename] = (*places, line_tracer(*places[:2]))
            first, size, is_script, on_line = tracers[code.co_filename]
            if not _does_work(code, is_script):
                return None
            function = first + (frame.f_lineno or 0)  # A generator counts separately at each line where it resumes.
            calls[function] = number = calls.get(function, 0) + 1
            if number % _MANY_CALLS == 0 and self._has_nothing_new(code, first, size):
                spared.add(function)
            return on_line

        return on_call

    def start(self) -> None:
        """Starts or restarts tracing, since a debugger or a RecursionError takes the tracer off."""
        if self._on_call:
            threading.settrace(self._on_call)
            sys.settrace(self._on_call)

    def take(self) -> list[int]:
        """Returns and clears the places that were marked since the last call."""
        places, place = [], -1
        while (place := self._marks.find(b"\1", place + 1)) >= 0:
            self._marks[place] = 0
            places.append(place)
        self._seen.update(places)
        self._calls.clear()
        self._spared.clear()
        if self._lines_run > _MANY_LINES:
            vars(sys)["monitoring"].restart_events()
        self._lines_run = 0
        return places
