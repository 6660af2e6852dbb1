"""Where the sandbox or a limit caused an exception: what stopped the code, and the setting that lifts it."""

import errno
import os
import traceback
from collections.abc import Iterator
from pathlib import Path

from ..process.meter import lift
from .protocol import Setup

_NETWORK_MODULES = ("socket", "ssl", "socketserver")
_PROCESS_MODULES = ("subprocess", "multiprocessing", "concurrent")
_PROCESS_CALLS = ("fork", "forkpty", "system", "popen", "posix_spawn", "posix_spawnp")
_NO_UNIX_SOCKETS = (
    "The sandbox allows no Unix sockets, which multiprocessing's Manager and forkserver need. --no-sandbox lifts that."
)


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
    """Empty if nothing points to the harness."""
    for each in _chain(error):
        if isinstance(each, MemoryError):
            return lift("memory_mb", setup.limits_table)
        if setup.sandbox and isinstance(each, EOFError) and "multiprocessing.managers" in _modules_in(each):
            return _NO_UNIX_SOCKETS  # the manager's process was refused its socket
        if not isinstance(each, OSError):
            continue
        if each.errno == errno.EFBIG:
            return lift("disk_mb", setup.limits_table)
        if each.errno == errno.EMFILE:
            return "Under grading, a process may have 1,024 files open at once."
        if setup.sandbox and (advice := _sandbox_advice(each, setup)):
            return advice
    return ""
