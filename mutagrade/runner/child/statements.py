"""Reports on the top-level statements of a candidate whose text has been through `top_level.guarded`."""

import builtins
from collections.abc import Iterator
from contextlib import contextmanager

from ...exercise.top_level import GUARD
from ...text import describe, one_line
from ..protocol import Statement
from .journal import Journal


def _cause(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return "exits"
    return "reads input" if isinstance(error, EOFError) else f"raises {one_line(describe(error))}"


def report_statements(journal: Journal) -> None:
    @contextmanager
    def guard(module: str, position: int) -> Iterator[None]:
        journal.write(Statement(module, position))
        try:
            yield
        except BaseException as error:
            journal.write(Statement(module, position, _cause(error)))

    setattr(builtins, GUARD, guard)
