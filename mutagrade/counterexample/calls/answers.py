"""How calls travel to a child, compiled once by the judge, and how their answers travel back to be compared."""

import ast
import dataclasses
import inspect
import marshal
import re
import reprlib
import sys
import threading
import warnings
from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from itertools import islice
from types import CodeType
from typing import Any, NamedTuple

from msgspec import Struct, structs

from ...probe.codec import Codec, Unencodable, tagged
from ...probe.console import Printed
from ...probe.frames import is_table
from ...suite.worker.states import is_network
from .literals import Unwritable, network_state
from .model import Call, Step, script
from .objects import ObjectWriter
from .tables import Table

MOST_YIELDED = 100
SUBJECT = "\0"
LONGEST_EXPECTED = 20_000  # A case is left out if the reference's answer has more bytes than this.
LONGEST_ANSWER = 4 * LONGEST_EXPECTED
_SHOWN_DIGITS, _MOST_SHOWN_BITS = 20, 400_000  # Finding the digits takes quadratic time.
_IMPORTS = re.compile(r"^(import [\w.]+; )*")
_COMPILING = threading.Lock()  # The warning filters are global.


class Yielded(Struct, frozen=True):
    items: list[Any]  # These are the first MOST_YIELDED items.
    error: str = ""  # An iterator inside an answer raised this after those items.

    def __repr__(self) -> str:
        return f"an iterator over {self.items!r}" + (f" that then raises {self.error}" if self.error else "")


class Array(Struct, frozen=True):
    items: Any

    def __repr__(self) -> str:
        return f"array({self.items!r})"


class Thing(Struct, frozen=True):
    """An object in an answer. Only what the tests read counts, as the rest is the solution's own business."""

    kind: str
    attributes: dict[str, Any]
    fields: list[Any] | None = None  # A dataclass has these if it has no methods, or if it is equated.
    is_equated: bool = False  # The tests use the `==` that was generated for it.
    text: str = ""  # An object of the author's or a library's has this Python, which rebuilds it.
    check: str = ""  # A test may assert this of it, with the object in place of SUBJECT.

    def __hash__(self) -> int:
        return 0

    def __repr__(self) -> str:
        if self.text:
            return self.text
        inner_last = sorted(self.attributes.items(), key=lambda pair: isinstance(pair[1], Thing))
        parts = [f"{name}={value!r}" for name, value in inner_last]
        shown = parts if self.fields is None else map(repr, self.fields)
        return f"{self.kind}({', '.join(shown) or '...'})"


class Mark(Enum):
    """Stands in for an answer."""

    ACCEPTED = "accepted"  # The author's `accept` has passed the answer.
    CHANGED = "changed"  # The call changed an argument that had to stay as it was.
    OVERSIZED = "oversized"
    UNREADABLE = "unreadable"
    SKIPPED = "skipped"  # The call was not made, after too many hangs.


def _table(value: object) -> Table:
    if not is_table(value):
        raise TypeError("a table holds a DataFrame or a Series")
    return Table(value)


def _is_record(kind: type) -> bool:
    has_methods = any(inspect.isfunction(value) and name[0] != "_" for name, value in vars(kind).items())
    return dataclasses.is_dataclass(kind) and not has_methods


def _has_generated_equality(kind: type) -> bool:
    code = getattr(inspect.unwrap(kind.__eq__), "__code__", None)
    return dataclasses.is_dataclass(kind) and code is not None and code.co_filename == "<string>"


class _Shortening(reprlib.Repr):
    def repr_int(self, x: int, level: int) -> str:
        if x.bit_length() > _MOST_SHOWN_BITS:
            return f"<a number of {x.bit_length():,} bits>"
        digits = str(Decimal(x))
        if len(digits) <= 3 * _SHOWN_DIGITS:
            return digits
        return f"{digits[:_SHOWN_DIGITS]}...{digits[-_SHOWN_DIGITS:]} ({len(digits.lstrip('-')):,} digits)"


def text_of(value: object) -> str:
    try:
        return repr(value)
    except ValueError:  # Python refuses to print a very long number.
        return _Shortening().repr(value)


class AnswerCodec(Codec):
    """A codec for any value. If the answer itself is an iterator, what it raises is passed on unchanged."""

    def __init__(
        self, attributes: Collection[str] = (), equated: Collection[str] = (), helpers: Collection[str] = ()
    ) -> None:
        """`attributes` are those that the tests read, and `equated` the classes that they compare with `==`.

        The classes of the modules in `helpers` are the same for every solution, so all of their state counts.
        """
        super().__init__((Yielded, Array, Thing, Mark, Printed))
        self._encoders[Table] = lambda table: self._pandas(table.value)
        self._builders["table"] = _table
        self._attributes, self._equated = attributes, equated
        self._helpers = helpers
        self.variables: dict[int, str] = {}  # It has the name of each object that the call has made first, by its id.
        self._answer: object = None
        self._open: list[int] = []  # These objects are being read, and may refer to each other.
        self.has_stood_in = False

    def encode(self, value: object) -> bytes:
        self._answer, self.has_stood_in = value, False
        self._open.clear()
        try:
            data = super().encode(value)
        except Unencodable as error:
            if isinstance(error.__cause__, Exception):
                raise error.__cause__ from None
            return super().encode(Mark.UNREADABLE)
        return data if len(data) <= LONGEST_ANSWER else super().encode(Mark.OVERSIZED)

    def _numpy(self, numpy: Any, value: Any) -> object:
        if isinstance(value, numpy.ndarray):
            return self._plain(Array(value.tolist()) if value.ndim else value.item())
        item = value.item()
        return self._plain(float(item) if isinstance(item, numpy.floating) else item)

    def _pandas(self, value: Any) -> object:
        if is_table(value):
            self.has_stood_in = True
            return tagged("table", super()._pandas(value))
        return super()._pandas(value)

    def _uncommon(self, value: Any) -> object:
        """The `==` of these two of pandas' values gives no truth value."""
        if pandas := sys.modules.get("pandas"):
            if value is pandas.NA:
                return None
            if isinstance(value, pandas.Index):
                return self._plain(Array(value.tolist()))
        return super()._uncommon(value)

    def _yielded(self, iterator: Iterator[object]) -> Yielded:
        items: list[object] = []
        try:
            items.extend(islice(iterator, MOST_YIELDED))
        except Exception as error:
            if iterator is self._answer:
                raise
            return Yielded(items, type(error).__name__)
        return Yielded(items)

    def _rebuilt(self, value: object) -> Thing | None:
        """Returns a graph, or an object of a helper's class, as Python that rebuilds it."""
        kind = type(value)
        if not (is_network(value) or kind.__module__ in self._helpers):
            return None
        if not is_network(value) and (name := self.variables.get(id(value))):
            return Thing(kind.__name__, {}, [name], text=name, check=f"{SUBJECT} is {name}")
        writer = ObjectWriter(lambda each: None if each is value else self.variables.get(id(each)))
        try:
            text = script(writer.steps_for(Step(writer.write(value))), self.variables.values())
            text = _IMPORTS.sub("", text)
        except Unwritable:
            text = ""
        if is_network(value):
            check = text and f"networkx.utils.graphs_equal({SUBJECT}, {text})"
            return Thing(kind.__name__, {}, network_state(value), text=text, check=check)
        if not text and " at 0x" not in (shown := repr(value)):
            return Thing(kind.__name__, {}, [shown], text=shown, check=f"repr({SUBJECT}) == {shown!r}")
        return Thing(kind.__name__, {}, [text], text=text) if text else None

    def _object(self, value: Any) -> object:
        if not dataclasses.is_dataclass(value) and (plain := super()._object(value)) is not None:
            return plain
        self.has_stood_in = True
        kind = type(value)
        if isinstance(value, Iterator):
            return self._plain(self._yielded(value))
        rebuilt = self._rebuilt(value)
        if rebuilt and (rebuilt.check or is_network(value)):
            return self._plain(rebuilt)
        if id(value) in self._open:
            return self._plain(Thing(kind.__name__, {}))
        self._open.append(id(value))
        found = {name: getattr(value, name) for name in self._attributes if _has(value, name)}
        attributes = {name: each for name, each in found.items() if not callable(each)}
        fields, is_equated = None, kind.__name__ in self._equated and _has_generated_equality(kind)
        if is_equated or _is_record(kind):
            fields = [getattr(value, field.name) for field in dataclasses.fields(kind) if field.compare]
        thing = Thing(kind.__name__, attributes, fields, is_equated)
        plain = self._plain(structs.replace(rebuilt, attributes=attributes) if rebuilt and fields is None else thing)
        self._open.pop()
        return plain


def _has(value: object, name: str) -> bool:
    """Returns whether the attribute can be read. A property may refuse, as `top` does on an empty stack."""
    try:
        getattr(value, name)
    except Exception:
        return False
    return True


class Compiled(NamedTuple):
    name: str
    setup: CodeType | None
    expression: CodeType


@lru_cache(maxsize=10_000)  # The reference makes each call several times before any candidate does.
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
    """Loads what `pack` made. Use it only in a child, and only on what the judge has packed."""
    return list(map(Compiled._make, marshal.loads(packed)))
