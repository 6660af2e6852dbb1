"""Runs a program on typed lines, and captures what code prints."""

import builtins
import io
import operator
import os
import re
import runpy
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from functools import partial
from typing import Any

from msgspec import Struct

_MOST_BYTES = 100_000
_PROMPT_END = re.compile(rb"[:?>=$] *")


class Printed(Struct, frozen=True):
    """What a function printed with what it returned, or what a program printed with how it ended."""

    text: str  # No line ends in a space, and no blank line comes last, as nobody could see those.
    answer: Any = None
    has_failed: bool = False  # The program exited with an error.

    def has_lines(self, text: str, is_same: Callable[[str, str], bool] = operator.eq) -> bool:
        """Returns whether each line of `text` was printed, in that order, whatever was printed besides."""
        printed = iter(self.text.splitlines())
        return all(any(is_same(line, each) for each in printed) for line in text.splitlines())

    def __repr__(self) -> str:
        ending = ", and exits with an error" if self.has_failed else ""
        ending += "" if self.answer is None else f", and returns {self.answer!r}"
        return f"prints {repr(self.text) if self.text else 'nothing'}{ending}"


class CappedBytes(io.RawIOBase):
    """Keeps the start of what is written to `stream`, and discards the rest."""

    def __init__(self, most: int) -> None:
        self._kept, self._most = bytearray(), most
        self.stream = io.TextIOWrapper(io.BufferedWriter(self), "utf-8", "backslashreplace", newline="\n")

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return 1

    def write(self, data: Any) -> int:
        self._kept += data[: self._most - len(self._kept)]
        return len(data)

    def text(self) -> str:
        with suppress(ValueError):  # The code may have closed or detached the stream.
            self.stream.flush()
        return self._kept.decode(errors="replace")

    def drop_prompt(self) -> None:
        """Forgets an unfinished last line if it ends as a prompt does."""
        with suppress(ValueError):
            self.stream.flush()
        if _PROMPT_END.fullmatch(self._kept, max(len(self._kept.rstrip(b" ")) - 1, 0)):
            del self._kept[self._kept.rfind(b"\n") + 1 :]

    def take(self) -> str:
        text = self.text()
        self._kept.clear()
        return text


@contextmanager
def captured(into: CappedBytes | None = None) -> Iterator[Callable[[], str]]:
    """Yields a function that returns what has been printed, without the white space that ends a line or the text."""
    output = into or CappedBytes(_MOST_BYTES)

    def printed() -> str:
        return "\n".join(line.rstrip() for line in output.text().rstrip().split("\n"))

    with redirect_stdout(output.stream):
        yield printed


def _silent_input(output: CappedBytes, prompt: object = "") -> str:
    """Each solution words its prompts in its own way, so they are no part of the output."""
    if not prompt:
        output.drop_prompt()
    if not (line := sys.stdin.readline()):
        raise EOFError("it asks for more input than was typed")
    return line.removesuffix("\n")


@contextmanager
def _console(output: CappedBytes, typed: Sequence[str], arguments: Sequence[str]) -> Iterator[None]:
    """The descriptor holds the input too, since some programs read `open(0)`."""
    usual, descriptor = (sys.stdin, sys.argv, builtins.input), os.dup(0)
    with tempfile.TemporaryFile() as file:
        file.write("".join(f"{line}\n" for line in typed).encode(errors="replace"))
        file.seek(0)
        os.dup2(file.fileno(), 0)
    try:
        sys.stdin = open(0, encoding="utf-8", closefd=False)  # noqa: SIM115 - The program may close it.
        sys.argv, builtins.input = ["", *arguments], partial(_silent_input, output)
        yield
    finally:
        sys.stdin, sys.argv, builtins.input = usual
        os.dup2(descriptor, 0)
        os.close(descriptor)


def run_program(module: str, typed: Sequence[str] = (), arguments: Sequence[str] = ()) -> Printed:
    """Runs the module as a script in this process. Any exception but SystemExit is passed on."""
    threads, has_failed = set(threading.enumerate()), False
    output = CappedBytes(_MOST_BYTES)
    with captured(output) as printed, _console(output, typed, arguments):
        try:
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        except SystemExit as ending:
            has_failed = ending.code not in (None, 0)
        for thread in set(threading.enumerate()) - threads:
            thread.join(0 if thread.daemon else None)
        return Printed(printed(), has_failed=has_failed)
