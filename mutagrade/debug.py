"""A log on stderr of what ran, with which limits, and why it ended. MUTAGRADE_DEBUG=1 turns it on."""

import os
import sys
import time

from .text import printable

_START = time.monotonic()


def is_on() -> bool:
    return os.environ.get("MUTAGRADE_DEBUG", "") not in ("", "0")


def log(message: str) -> None:
    if is_on() and sys.stderr:
        sys.stderr.write(f"debug {time.monotonic() - _START:6.2f}s  {printable(message)}\n")
