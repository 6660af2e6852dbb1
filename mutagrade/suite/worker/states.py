"""Writes the state of any value as text that is the same in every process. It runs none of the value's own code."""

from __future__ import annotations

import gc
import re
from collections import OrderedDict, deque
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import cache, cached_property
from hashlib import blake2b
from itertools import islice
from math import inf
from types import (
    BuiltinMethodType,
    CodeType,
    FrameType,
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    TracebackType,
    WrapperDescriptorType,
)
from typing import Any, NamedTuple

_ATOMS = {type(None), bool, float, complex, str, bytes, range, slice}
_VARYING = re.compile(r"0x[0-9a-fA-F]{6,}|pytest-\d+")
_ADDRESSES = range(1 << 40, 1 << 48, 8)  # Such a number is taken for the `id` of an object.
_MACHINERY = (ModuleType, CodeType, FrameType, TracebackType)
_LIBRARIES = ("_pytest", "pytest", "hypothesis", "logging", "threading", "_thread", "asyncio", "_io", "weakref")
_MOST_DECIMAL_BITS = 10_000
_CHARACTERS_PER_VALUE = 100
_MOST_PRIVATE_VALUES = 500
_WRITTEN_IN_PYTHON = 1 << 9  # This flag of a class is also set on some that are compiled.


class TooLarge(Exception):
    pass


class _Text(str):
    """A piece of the text itself, among the values that wait for their turn."""


def _joined(opening: str, entries: Iterable[tuple[object, ...]], closing: str) -> Iterator[object]:
    yield _Text(opening)
    for position, entry in enumerate(entries):
        yield from (_Text(", "), *entry) if position else entry
    yield _Text(closing)


def _class_attribute(kind: type, name: str) -> object:
    return next((vars(each)[name] for each in kind.__mro__ if name in vars(each)), None)


@cache
def _dict_reader(kind: type) -> Any:
    reader = _class_attribute(kind, "__dict__")
    return reader if isinstance(reader, GetSetDescriptorType | MemberDescriptorType) else None


@cache
def _cached_properties(kind: type) -> set[str]:
    return {name for base in kind.__mro__ for name, each in vars(base).items() if type(each) is cached_property}


@cache
def _slots_of(kind: type) -> dict[str, Any]:
    own = (vars(each) for each in kind.__mro__ if "__slots__" in vars(each))
    return {name: each for members in own for name, each in members.items() if type(each) is MemberDescriptorType}


@cache
def _compiled_base(kind: type) -> Any:
    return next(each for each in kind.__mro__ if not _is_python(each))


def _is_python(kind: type) -> bool:
    compiled = (type(vars(kind).get(name)) for name in ("__new__", "__repr__", "__next__"))
    return bool(kind.__flags__ & _WRITTEN_IN_PYTHON) and {BuiltinMethodType, WrapperDescriptorType}.isdisjoint(compiled)


def attributes_of(value: object) -> dict[str, object]:
    """Returns what is stored on an object, except the values of cached properties, which come and go."""
    kind: type = type(value)
    reader, passing = _dict_reader(kind), _cached_properties(kind)
    stored = dict(reader.__get__(value)) if reader else {}
    for name, slot in _slots_of(kind).items():
        try:
            stored[name] = slot.__get__(value)
        except AttributeError:
            continue
    return {str(name): each for name, each in stored.items() if not str(name).startswith("__") and name not in passing}


def closure_of(function: FunctionType) -> Iterator[object]:
    for cell in function.__closure__ or ():
        yield from gc.get_referents(cell)  # An empty cell has none.


class State(NamedTuple):
    public: str
    private: str  # This is only the start of what private attributes hold.


class Writer:
    """Writes the values of one call. An object that it has met before stands as its number."""

    def __init__(self, room: int, folders: Iterable[str] = ()) -> None:
        """It raises TooLarge after `room` values. The `folders` differ between processes, and are left out of paths."""
        self.room, self._folders = room, tuple(folders)
        self._met: dict[int, tuple[int, object]] = {}  # Each object is kept, so that its id stays its own.
        self._private: list[object] = []
        self._opens_functions = False

    def steady(self, text: str) -> str:
        for folder in self._folders:
            text = text.replace(folder, "...")
        return _VARYING.sub("...", text)

    def _order_of(self, value: object) -> str:
        if type(value) is str:
            return self.steady(value)
        writer = Writer(self.room, self._folders)
        text = "".join(writer.state(value))
        self.room = writer.room
        return text

    def _contents(self, value: Any, kind: type) -> Iterable[object] | None:
        """A set or a dict is sorted, as `==` ignores its order."""
        if issubclass(kind, OrderedDict):
            return _joined("{", ((key, _Text(": "), each) for key, each in OrderedDict.items(value)), "}")
        if issubclass(kind, dict):
            pairs = sorted(dict.items(value), key=lambda pair: self._order_of(pair[0]))
            return _joined("{", ((key, _Text(": "), each) for key, each in pairs), "}")
        for base, brackets in ((list, "[]"), (tuple, "()"), (deque, "[]"), (set, "{}"), (frozenset, "{}")):
            if issubclass(kind, base):
                items = list(base.__iter__(value))
                ordered = sorted(items, key=self._order_of) if brackets == "{}" else items
                return _joined(brackets[0], zip(ordered), brackets[1])
        return None

    def _compiled_state(self, value: Any, kind: type) -> list[object]:
        """Returns the state that is kept by the nearest class that is not written in Python."""
        base = _compiled_base(kind)
        if base is object:
            return []
        if issubclass(base, BaseException):
            return [*BaseException.args.__get__(value), *filter(None, [value.__cause__ and type(value.__cause__)])]  # type: ignore[attr-defined]
        if base.__name__ == "ndarray":
            return [base.tolist(value)]
        held = [each for each in gc.get_referents(value) if each is not kind] if kind is base else []
        return held or [_Text(self.steady(base.__repr__(value)))]

    def _object(self, value: Any, kind: type) -> Iterator[object]:
        contents = self._contents(value, kind)
        if contents is not None and kind.__module__ == "builtins":
            yield from contents
            return
        stored = sorted(attributes_of(value).items())
        attributes = [each for each in stored if not each[0].startswith("_")]
        self._private += [each for name, each in stored if name.startswith("_")]
        entries = [tuple(contents)] if contents is not None else list(zip(self._compiled_state(value, kind)))
        yield from _joined(
            f"{kind.__name__}(", [*entries, *((_Text(f"{name}="), each) for name, each in attributes)], ")"
        )

    def _pieces(self, value: Any) -> Iterable[object]:
        kind = type(value)
        if issubclass(kind, type):
            return [_Text(type.__getattribute__(value, "__name__"))]
        if issubclass(kind, Enum):
            return [_Text(f"{kind.__name__}.{value._name_}")]
        if issubclass(kind, _MACHINERY) or str(kind.__module__).partition(".")[0] in _LIBRARIES:
            return [_Text(f"<{kind.__name__}>")]
        if kind in (MethodType, BuiltinMethodType):
            return [value.__self__, _Text(f".{getattr(value, '__name__', '')}")]
        if kind.__name__ in ("generator", "coroutine", "async_generator"):
            return [_Text(f"<{kind.__name__} {value.__name__}>")]
        if id(value) in self._met:
            return [_Text(f"<object {self._met[id(value)][0]}>")]
        if kind not in (tuple, frozenset):
            self._met[id(value)] = (len(self._met) + 1, value)
        if kind is FunctionType:
            held = [*attributes_of(value).values(), *(closure_of(value) if self._opens_functions else ())]
            return _joined(f"<function {value.__name__}" + " " * bool(held), zip(held), ">")
        return self._object(value, kind)

    def _write(self, value: object, least_room: float = -inf) -> str:
        pieces, waiting = [], [value]
        while waiting and self.room > least_room:
            each: Any = waiting.pop()
            kind = type(each)
            if kind is _Text:
                pieces.append(each)
                continue
            self.room -= 1
            if self.room < 0:
                raise TooLarge
            if kind is int:
                is_long = each.bit_length() > _MOST_DECIMAL_BITS
                pieces.append("<id>" if each in _ADDRESSES else hex(each) if is_long else repr(each))
            elif kind in _ATOMS:
                pieces.append(self.steady(repr(each)))
                self.room -= len(pieces[-1]) // _CHARACTERS_PER_VALUE
            else:
                waiting += reversed(list(self._pieces(each)))
        return "".join(pieces)

    def forget(self) -> None:
        self._met.clear()

    def state(self, value: object, *, is_given: bool = False, has_private: bool = True) -> State:
        """What a function holds counts only if it `is_given` by the test, which may then look at that."""
        self._private, self._opens_functions = [], is_given
        public, private, least_room = self._write(value), "", self.room - _MOST_PRIVATE_VALUES
        while has_private and self._private and self.room > least_room:
            waiting, self._private = self._private, []
            private += self._write(tuple(waiting), least_room)
        return State(public, private)


def checksum(text: str) -> str:
    return blake2b(text.encode(errors="backslashreplace"), digest_size=8).hexdigest()


def readable(value: Any, state: str) -> str:
    """Returns the value as its repr shows it, or else its `state`. This does run the value's own code."""
    if type(value) is MethodType:
        return f"{readable(value.__self__, type(value.__self__).__name__)}.{value.__name__}"
    if type(value) is FunctionType:
        return "lambda ..." if value.__name__ == "<lambda>" else value.__name__
    try:
        if type(value).__module__.startswith("networkx.") and hasattr(value, "edges"):
            edges = [(*ends, data) if data else tuple(ends) for *ends, data in value.edges(data=True)]
            return f"{type(value).__name__}({edges})"
        text = repr(value)
    except Exception:
        return state
    return state if " at 0x" in text else text


def exposure(value: Any, depth: int = 2) -> str:
    """Returns what an object shows of its private state: its repr, its items and its properties. This runs its code."""
    try:
        kind = type(value)
        if kind in _ATOMS or kind is int or not depth:
            return readable(value, "")
        names = [*attributes_of(value), *(name for name in dir(kind) if type(_class_attribute(kind, name)) is property)]
        parts = [getattr(value, name) for name in sorted(names) if not name.startswith("_")]
        if isinstance(value, Iterable) and not isinstance(value, Iterator):
            parts += islice(value.values() if type(value) is dict else value, _MOST_PRIVATE_VALUES)
        return readable(value, "") + repr([exposure(each, depth - 1) for each in parts])
    except Exception:
        return readable(value, "")
