"""Finds out whether a probe's cases ever run certain lines of the reference."""

import sys
import threading
from collections.abc import Callable, Collection
from functools import cache
from types import CodeType, FrameType
from typing import Any


def on_reaching(filename: str, lines: Collection[int], reached: Callable[[], None]) -> None:
    """Call `reached` when one of the lines is about to run. Functions without any of them are not slowed down."""

    @cache
    def holds_a_line(code: CodeType) -> bool:
        return any(line in lines for _, _, line in code.co_lines())

    def trace_lines(frame: FrameType, event: str, argument: object) -> Any:
        if event == "line" and frame.f_lineno in lines:
            reached()
        return trace_lines

    def trace_calls(frame: FrameType, event: str, argument: object) -> Any:
        return trace_lines if frame.f_code.co_filename == filename and holds_a_line(frame.f_code) else None

    threading.settrace(trace_calls)
    sys.settrace(trace_calls)
