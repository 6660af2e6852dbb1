"""Finds out which lines and branches of the reference a probe's cases run."""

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


class BranchTracer:
    """A `with` block after which `found_new` says whether the code in `folder` took a turn that it had not before."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._turns: set[tuple[CodeType, int, int]] = set()
        self._known = 0

    def _trace_calls(self, frame: FrameType, event: str, argument: object) -> Any:
        code, previous = frame.f_code, -1

        def trace_steps(frame: FrameType, event: str, argument: object) -> Any:
            nonlocal previous
            self._turns.add((code, previous, frame.f_lasti))
            previous = frame.f_lasti
            return trace_steps

        return trace_steps if code.co_filename.startswith(self._folder) else None

    def __enter__(self) -> None:
        self._known = len(self._turns)
        sys.settrace(self._trace_calls)

    def __exit__(self, *_: object) -> None:
        sys.settrace(None)

    @property
    def found_new(self) -> bool:
        return len(self._turns) > self._known
