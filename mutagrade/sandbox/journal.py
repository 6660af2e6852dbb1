"""Writes a child's events, with advice on the setting to change where the sandbox or a limit caused a failure."""

import errno
import linecache
import os
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter, process_time  # These are bound now, since a test may patch the clock.

import msgspec
from msgspec import Struct

from ..probe.console import CappedBytes
from ..process.meter import advice_to_raise
from ..process.outcomes import Drawn, StepOutcome, StepResult
from ..source.cells import place_of
from ..text import clip, describe, printable
from .protocol import Begin, Logged, Setup

_NETWORK_MODULES = ("socket", "ssl", "socketserver")
_PROCESS_MODULES = ("subprocess", "multiprocessing", "concurrent")
_PROCESS_CALLS = ("fork", "forkpty", "system", "popen", "posix_spawn", "posix_spawnp")
_NO_UNIX_SOCKETS = (
    "The sandbox allows no Unix sockets, which multiprocessing's Manager and forkserver need. --no-sandbox lifts that."
)
_KEPT_OUTPUT = 2000
_MESSAGE_LENGTH = 1500
_USUAL_LINE = 4096


def _modules_in(error: BaseException) -> list[str]:
    return [str(frame.f_globals.get("__name__")) for frame, _ in traceback.walk_tb(error.__traceback__)]


def _chain(error: BaseException) -> Iterator[BaseException]:
    pending, seen = [error], set()
    while pending:
        each = pending.pop()
        if id(each) not in seen:
            seen.add(id(each))
            yield each
            pending += filter(None, (each.__cause__, each.__context__))


def _refused_call(error: OSError, setup: Setup) -> str:
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    modules = {module.partition(".")[0] for module in _modules_in(error)}
    if {"multiprocessing", "socket"} <= modules or (frames and "AF_UNIX" in frames[-1].f_code.co_names):
        return _NO_UNIX_SOCKETS
    if modules.intersection(_NETWORK_MODULES):
        if setup.limits.loopback:
            return "The sandbox allows TCP and UDP on 127.0.0.1 only. --no-sandbox lifts that."
        return f"The sandbox allows no sockets. `loopback = true` in {setup.limits_table} allows a local server."
    if modules.intersection(_PROCESS_MODULES) or (frames and set(frames[-1].f_code.co_names) & set(_PROCESS_CALLS)):
        return f"The sandbox allows no new processes. `processes = true` in {setup.limits_table} allows them."
    return "The sandbox refuses this call. --no-sandbox lifts that."


def _sandbox_advice(error: OSError, setup: Setup) -> str:
    listing = f"`readable` in {setup.limits_table}"
    if error.errno == errno.EACCES and isinstance(error.filename, str):
        if os.path.realpath(error.filename) in setup.reference_files:
            return "That file is the reference, which tests must not read. Import the unit, or use its __file__."
        return (
            "The sandbox allows writing only in the working folder, and reading only what the tests name "
            f"or {listing} lists. --no-sandbox lifts that."
        )
    if error.errno in (errno.EPERM, errno.ENETUNREACH) or type(error).__name__ == "gaierror":
        return _refused_call(error, setup)
    if error.errno == errno.ENOENT and isinstance(error.filename, str) and not Path(error.filename).is_absolute():
        return f"The working folder holds copies of the files that the tests name, and of those that {listing} lists."
    return ""


def advice_for(error: BaseException, setup: Setup) -> str:
    """Returns the advice for an exception, or "" if nothing points to the sandbox or a limit."""
    for each in _chain(error):
        if isinstance(each, MemoryError):
            return advice_to_raise("memory_mb", setup.limits_table)
        if setup.sandbox and isinstance(each, EOFError) and "multiprocessing.managers" in _modules_in(each):
            return _NO_UNIX_SOCKETS  # The manager's process was refused its socket.
        if not isinstance(each, OSError):
            continue
        if each.errno == errno.EFBIG:
            return advice_to_raise("disk_mb", setup.limits_table)
        if each.errno == errno.EMFILE:
            return "Under grading, a process may have 1,024 files open at once."
        if setup.sandbox and (advice := _sandbox_advice(each, setup)):
            return advice
    return ""


class Journal:
    def __init__(self, descriptor: int, sources: Path, setup: Setup) -> None:
        self._setup = setup
        self._logged: set[str] = set()
        self._descriptor = descriptor
        self._pid = os.getpid()
        self._sources = f"{sources}{os.sep}"
        self._encode_into = msgspec.json.Encoder().encode_into
        self._line = bytearray(_USUAL_LINE)  # It is reused, so that the length of a timing moves no later address.
        self._printed = CappedBytes(_KEPT_OUTPUT)
        self._started = (0.0, 0.0)

    def capture_output(self) -> None:
        sys.stdout = sys.stderr = self._printed.stream

    def write(self, event: Struct) -> None:
        if os.getpid() != self._pid:
            os._exit(0)  # The candidate has forked, and the fork has returned into our code.
        self._encode_into(event, self._line)
        self._line.append(ord("\n"))
        os.write(self._descriptor, self._line)

    def begin(self, step: str, spent: tuple[float, float] = (0, 0)) -> None:
        """`spent` is the CPU and wall time that the server has put into the step already."""
        self.write(Begin(step))
        self._started = (process_time() - spent[0], perf_counter() - spent[1])

    def printed(self) -> str:
        """Returns the start of what the open step has printed."""
        return printable(self._printed.text())

    def end(
        self,
        step: str,
        outcome: StepOutcome,
        message: str = "",
        error: BaseException | None = None,
        *,
        excuse: str = "",
        setup: float = 0.0,
        examples: bytes | None = None,
        observed: bytes = b"",
        credit: float | None = None,
        skipped_subtests: int = 0,
        draws: Drawn | None = None,
    ) -> None:
        cpu, wall = process_time() - self._started[0], perf_counter() - self._started[1]
        output = printable(self._printed.take())
        result = StepResult(
            step=step,
            outcome=outcome,
            message=clip(printable(message.replace(self._sources, "")), _MESSAGE_LENGTH),
            where=self.own_line(error) if error is not None else "",
            output="" if outcome is StepOutcome.PASSED else output,
            advice=advice_for(error, self._setup) if error is not None else "",
            excuse=clip(printable(excuse), _MESSAGE_LENGTH),
            cpu=cpu,
            wall=wall,
            setup=setup,
            examples=examples,
            observed=observed,
            credit=credit,
            skipped_subtests=skipped_subtests,
            draws=draws or Drawn(),
        )
        self.write(result)

    def own_line(self, error: BaseException) -> str:
        """Returns the candidate's innermost line in the traceback, as `file.py:12: code`."""
        frames = traceback.walk_tb(error.__traceback__)
        own = [(frame.f_code.co_filename, line) for frame, line in frames]
        own = [place for place in own if place[0].startswith(self._sources)]
        if not own:
            return ""
        filename, line = own[-1]
        code = traceback.FrameSummary(filename, line, "").line or ""
        place = place_of("".join(linecache.getlines(filename)), filename, line)
        return printable(f"{place}: {clip(code, 200)}")

    def fail(self, step: str, error: BaseException) -> None:
        self.end(step, StepOutcome.FAILED, describe(error), error)

    def log_exception(self, who: str, error: BaseException) -> None:
        """Writes an exception to the debug log. One that comes again from the same place is logged once."""
        if not self._setup.debug:
            return
        place = f"{who} {type(error)} {traceback.format_tb(error.__traceback__)}"
        if place not in self._logged:
            self._logged.add(place)
            self.write(Logged(f"{who} raised:\n{printable(''.join(traceback.format_exception(error)))}"))
