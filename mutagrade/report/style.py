"""Lines for a terminal. Every piece of text passes through `printable` here, before any colour is added."""

import io
import re
import shutil
import textwrap
from collections.abc import Iterable, Sequence
from typing import Literal

import click

from ..text import printable

Tone = Literal["good", "bad", "warn", "dim", "bold", "plain"]

_COLOURS = {"good": "green", "bad": "red", "warn": "yellow"}


def width() -> int:
    return max(40, min(shutil.get_terminal_size((80, 24)).columns, 120))


def paint(text: str, tone: Tone = "plain") -> str:
    """Returns `text` as one coloured line. The colour is stripped later if the output is not a terminal."""
    text = printable(text).replace("\n", "\\n")
    if tone == "plain":
        return text
    return click.style(
        text, fg=_COLOURS.get(tone), bold=tone in ("good", "bad", "bold") or None, dim=tone == "dim" or None
    )


def wrapped(text: str, indent: int = 0, label: str = "", tone: Tone = "plain") -> list[str]:
    """Returns lines that show `label` and then `text`, wrapped with a hanging indent."""
    room = max(20, width() - indent - len(label))
    lines = [
        line
        for paragraph in printable(text).split("\n")
        for line in textwrap.wrap(paragraph, room, break_on_hyphens=False, break_long_words=False)
    ]
    starts = [paint(label, "dim") if label else "", *[" " * len(label)] * len(lines)]
    return [" " * indent + start + paint(line, tone) for start, line in zip(starts, lines, strict=False)]


def verbatim(text: str, indent: int = 0) -> list[str]:
    return [" " * indent + paint(line) for line in text.rstrip("\n").split("\n")]


def table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """Lays out cells that come from `paint`. Only the last column wraps."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=None, pad_edge=False, header_style="bold")
    for column in columns:
        grid.add_column(column, no_wrap=column != columns[-1], overflow="fold")
    for row in rows:
        grid.add_row(*map(Text.from_ansi, row))
    rendered = io.StringIO()
    Console(file=rendered, width=width(), force_terminal=True, color_system="standard").print(grid)
    return [re.sub(r" +(\x1b\[0m)?$", r"\1", line) for line in rendered.getvalue().splitlines()]
