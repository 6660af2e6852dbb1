"""Confirms a candidate without a child for the tests, if it answers just as an earlier one did.

The tests see nothing of a candidate but its answers, so equal answers give equal results. A request is sent only
once the last has been answered, since it may hold what that answer should have been.
"""

import hashlib
import os
import select
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import structs

from ... import timeouts
from ...sandbox.protocol import PIPES
from ..results import SuiteRun
from .messages import LONGEST_RECORD, framed, unframed

_MOST_KEPT_BYTES = 32 << 20
_BYTES_PER_ENTRY = 200
_WAKE_MILLISECONDS = 50


def _after(state: bytes, request: bytes, answer: bytes) -> bytes:
    return hashlib.sha256(state + framed(request) + answer).digest()


def _start(tests: Sequence[str]) -> bytes:
    return _after(b"", "\0".join(tests).encode(errors="backslashreplace"), b"")


class _Asker:
    """The tests' end of the pipes. It never blocks, whatever the other end does."""

    def __init__(self, folder: Path, has_ended: Callable[[], bool]) -> None:
        self._out, self._in = (os.open(folder / name, os.O_RDWR | os.O_NONBLOCK) for name in PIPES)
        self._has_ended, self._deadline = has_ended, time.monotonic() + timeouts.REPLAY
        self._poll = select.poll()
        self._poll.register(self._in, select.POLLIN)

    def close(self) -> None:
        os.close(self._out)
        os.close(self._in)

    def ask(self, request: bytes) -> bytes:
        """Returns nothing unless a whole answer comes in time."""
        received = b""
        try:
            os.write(self._out, framed(request))
            while time.monotonic() < self._deadline and len(received) <= LONGEST_RECORD and not self._has_ended():
                if self._poll.poll(_WAKE_MILLISECONDS):
                    received += os.read(self._in, LONGEST_RECORD)
                    if answer := unframed(received):
                        return answer
        except BlockingIOError:
            pass
        return b""


class Replays:
    def __init__(self) -> None:
        # Each key stands for all that has been said so far. It leads to the next request, or to the results.
        self._next: dict[bytes, bytes | SuiteRun] = {}
        self._kept_bytes = 0

    def knows(self, tests: Sequence[str]) -> bool:
        return _start(tests) in self._next

    def keep(self, tests: Sequence[str], run: SuiteRun) -> None:
        """`run` must come from one pair of children."""
        records = [run.account(step).exchanges for step, result in run.steps.items() if result.observed]
        if run.stop or run.load_failure or None in records or self._kept_bytes > _MOST_KEPT_BYTES:
            return
        state = _start(tests)
        for request, answer in (exchange for record in records for exchange in record or ()):
            self._kept_bytes += 0 if state in self._next else len(request) + _BYTES_PER_ENTRY
            self._next.setdefault(state, request)
            state = _after(state, request, answer)
        if state not in self._next:
            self._kept_bytes += sum(len(result.observed) + _BYTES_PER_ENTRY for result in run.steps.values())
            self._next[state] = structs.replace(run, collected=())

    def replay(self, tests: Sequence[str], folder: Path, has_ended: Callable[[], bool]) -> SuiteRun | None:
        """Returns None as soon as the candidate that listens in `folder` gives an answer that is new."""
        state, asker = _start(tests), _Asker(folder, has_ended)
        try:
            while isinstance(entry := self._next.get(state), bytes):
                state = _after(state, entry, asker.ask(entry))
            return entry
        finally:
            asker.close()
