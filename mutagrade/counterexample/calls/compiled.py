"""Calls compiled once by the judge, so that a candidate's process only has to run them."""

import ast
import marshal
import threading
import warnings
from collections.abc import Iterable
from functools import lru_cache
from types import CodeType
from typing import NamedTuple

from .model import Call

_COMPILING = threading.Lock()  # the warning filters are global


class Compiled(NamedTuple):
    name: str
    setup: CodeType | None
    expression: CodeType


@lru_cache(maxsize=10_000)  # the reference makes each call several times before any candidate does
def _compile(text: str) -> tuple[CodeType | None, CodeType]:
    if ";" not in text:
        return None, compile(text, "<call>", "eval")
    *setup, last = ast.parse(text).body
    assert isinstance(last, ast.Expr)
    return (
        compile(ast.Module(setup, []), "<call>", "exec"),
        compile(ast.Expression(last.value), "<call>", "eval"),
    )


def pack(calls: Iterable[Call]) -> bytes:
    with _COMPILING, warnings.catch_warnings(action="ignore"):
        return marshal.dumps([(call.name, *_compile(call.text)) for call in calls])


def unpack(packed: bytes) -> list[Compiled]:
    """Only in a child, and only for what the judge has packed."""
    return list(map(Compiled._make, marshal.loads(packed)))
