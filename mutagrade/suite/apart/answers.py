"""How the solution's answers travel to the tests: plain values as copies, and all other objects as handles."""

import sys
from array import array
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any
from uuid import UUID

from ...probe.codec import Codec, tagged

# Only these very classes are copied. A subclass may compare in a way of its own.
COPIED = frozenset(
    (
        *(bytes, bytearray, complex, Fraction, Decimal, set, frozenset, deque, range, array, OrderedDict, Counter),
        *(datetime, date, time, timedelta, UUID, type(Path())),
    )
)


def is_array(value: object) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and type(value) is numpy.ndarray


class BaseValue:
    """Asks the writer for the built-in value of an object that it would send as a handle."""

    def __init__(self, of: object) -> None:
        self.of = of


class AnswerWriter(Codec):
    def __init__(self) -> None:
        super().__init__()
        self.objects: list[object] = []  # An object's handle is its position.
        self._handles: dict[int, int] = {}
        self.given: dict[int, int] = {}  # It has the position of each object that the open request gave, by its id.
        self.functions: dict[int, int] = {}  # It has the handle of each function of the tests, by its stand-in's id.

    def _handle(self, value: object) -> int:
        if id(value) not in self._handles:
            self._handles[id(value)] = len(self.objects)
            self.objects.append(value)
        return self._handles[id(value)]

    def _base_value(self, value: Any) -> object:
        numpy = sys.modules.get("numpy")
        if numpy and isinstance(value, numpy.ndarray):
            return self._numpy(numpy, numpy.asarray(value))
        for encode in (self._scalar, self._container):
            if (plain := encode(value)) is not None:
                return plain
        return self._plain(NotImplemented)

    def _plain(self, value: Any) -> object:
        kind, numpy = type(value), sys.modules.get("numpy")
        if id(value) in self.given:
            return tagged("given", self.given[id(value)])
        if kind in self._encoders:
            return self._encoders[kind](value)
        if kind in COPIED or is_array(value):
            return self._uncommon(value)
        if kind.__module__.partition(".")[0] == "pandas" and (copied := self._pandas(value)):
            return copied
        if numpy and issubclass(kind, numpy.generic):
            return tagged("numpy scalar", self._uncommon(numpy.asarray(value)))
        if kind is defaultdict:
            return tagged("default dict", self._plain(value.default_factory), self._dict(value))
        if kind is BaseValue:
            return self._base_value(value.of)
        if value is NotImplemented:
            return tagged("not implemented")
        if id(value) in self.functions:
            return tagged("function", self.functions[id(value)])
        if issubclass(kind, type):
            return tagged("class", self._handle(value))
        return tagged("object", self._handle(value), self._handle(kind))


class AnswerReader(Codec):
    """It builds plain values and what `builders` make of handles. Nothing that the solution writes is run."""

    def __init__(self, builders: Mapping[str, Callable[..., object]]) -> None:
        super().__init__()
        self._builders |= {"default dict": defaultdict, "not implemented": lambda: NotImplemented, **builders}
