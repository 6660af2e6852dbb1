"""Small helpers for text that is shown to people."""

import math
import re
from bisect import bisect_left
from collections.abc import Sequence

# This matches control codes, lone surrogates, and the marks that reorder or break a line.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_ALIKE = " (another value that prints alike)"


def printable(text: str) -> str:
    """Escapes every character that could steer a terminal, except newlines and tabs."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def shared_length(one: Sequence[object], other: Sequence[object]) -> int:
    """Returns the length of the start that two texts, or two lists, have in common."""
    lengths = range(1, min(len(one), len(other)) + 1)
    return bisect_left(lengths, True, key=lambda length: one[:length] != other[:length])


def contrasted(expected: str, got: str, length: int) -> tuple[str, str]:
    """Cuts the texts of two different values to `length` around their first difference. Equal texts get a note."""
    if expected == got:
        return clip(expected, length), clip(got, length - len(_ALIKE)) + _ALIKE
    shared = shared_length(expected, got)
    if max(len(expected), len(got)) > length and shared > length // 2:
        start = shared - length // 4
        expected, got = f"...{expected[start:]}", f"...{got[start:]}"
    return clip(expected, length), clip(got, length)


def one_line(text: str, length: int = 200) -> str:
    return clip(printable(" ".join(text.split())), length)


def count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def describe(error: BaseException) -> str:
    """Returns `ValueError: text`, even for an exception whose __str__ is broken."""
    try:
        text = str(error)
    except BaseException:
        text = ""
    return printable(f"{type(error).__name__}: {text[:2000]}" if text else type(error).__name__)


def percent(share: float) -> str:
    """Formats a percentage, rounded down so that nothing short of the whole reads as 100%."""
    return f"{int(share * 100 + 1e-9)}%"


def decimal(share: float) -> str:
    """Formats a share with two decimals, rounded down as in `percent`."""
    return f"{int(share * 100 + 1e-9) / 100:.2f}"


def some(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def share(part: float, whole: float) -> float:
    """Returns the ratio, rounded down to four decimals so that nothing short of the whole reads as 1."""
    return math.floor(part / whole * 10_000 + 1e-9) / 10_000 if whole else 0.0
