"""Reads which paths are hidden, without leaving a trace of the others in the server's memory.

Most lie where a child cannot read anyway, such as a class and its results. Their names would move every later
address, and with it the grade of code that iterates over ids.
"""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

import msgspec


def _select(list_file: str, reachable: Iterable[str]) -> bytes:
    roots = {Path(path).resolve() for path in reachable if path}
    hidden = msgspec.json.decode(Path(list_file).read_bytes(), type=list[str])
    return msgspec.json.encode([path for path in hidden if roots.intersection([Path(path), *Path(path).parents])])


def _select_in_a_fork(list_file: str, reachable: Iterable[str]) -> bytes:
    reader, writer = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            with os.fdopen(writer, "wb") as pipe:
                pipe.write(_select(list_file, reachable))
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        selected = pipe.read()  # if the fork failed this is no JSON, and the server does not start
    os.waitpid(pid, 0)
    return selected


def hidden_among(list_file: str, reachable: Iterable[str]) -> list[str]:
    """The paths in the file that are one of `reachable` or lie below one."""
    select = _select_in_a_fork if sys.platform == "linux" else _select  # elsewhere, addresses are random anyway
    return msgspec.json.decode(select(list_file, reachable), type=list[str])
