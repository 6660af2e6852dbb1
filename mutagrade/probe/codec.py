"""Encodes values as JSON, so that a decoded value compares as the original would.

JSON's own types stand for themselves. Any other value is an object with the one key "$", whose
list holds a tag and the value's parts. Decoding builds only the types in `_BUILDERS` and the
registered ones, so nothing that a child writes is ever run.
"""

import dataclasses
import json
import math
import sys
from array import array
from collections import Counter, OrderedDict, UserList, UserString, deque
from collections.abc import Callable, Iterable, Mapping, Set
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from numbers import Integral, Rational
from pathlib import Path, PurePath
from typing import Any
from uuid import UUID

import msgspec
from msgspec import Struct

from . import frames
from .answers import Raised, Returned, Stalled

_TAG = "$"
_LARGEST_PLAIN_INT = 2**63 - 1  # Larger integers are sent as hex, which has no limit on its digits.


class Unencodable(Exception):
    """A value cannot be encoded. That is a limit of the codec, and not a wrong answer."""


class Record(Struct, frozen=True):
    """An instance of a dataclass that the receiver does not have, such as one of the candidate's."""

    kind: str
    fields: dict[str, Any]

    def __hash__(self) -> int:
        return hash((self.kind, *self.fields))

    def __repr__(self) -> str:
        return f"{self.kind}({', '.join(f'{name}={value!r}' for name, value in self.fields.items())})"


class Member(Struct, frozen=True):
    """A member of an enum that the receiver does not have."""

    kind: str
    name: str
    value: Any

    def __hash__(self) -> int:
        return hash((self.kind, self.name))  # A real member's hash ignores its value too.

    def __repr__(self) -> str:
        return f"{self.kind}.{self.name}"


def _field_names(kind: type) -> tuple[str, ...] | None:
    if dataclasses.is_dataclass(kind):
        return tuple(field.name for field in dataclasses.fields(kind))
    if issubclass(kind, Struct):
        return kind.__struct_fields__
    if issubclass(kind, tuple):
        return getattr(kind, "_fields", None)
    attributes = getattr(kind, "__attrs_attrs__", None)
    return None if attributes is None else tuple(attribute.name for attribute in attributes)


def _record_builder(kind: type, names: tuple[str, ...]) -> Callable[..., object]:
    def by_keyword(*fields: object) -> object:
        return kind(**dict(zip(names, fields, strict=True)))

    def field_by_field(*fields: object) -> object:
        # This bypasses __init__, which may lack some of the fields or change them a second time.
        record: object = object.__new__(kind)
        for name, value in zip(names, fields, strict=True):
            object.__setattr__(record, name, value)
        return record

    if not issubclass(kind, Struct | tuple):
        return field_by_field
    takes_fields_in_order = getattr(kind, "__match_args__", None) == names
    return kind if takes_fields_in_order else by_keyword


def _listed(items: object) -> list[Any]:
    """Refuses a range in place of a list, with which a few bytes could fill the memory."""
    if not isinstance(items, list):
        raise TypeError(f"expected a list, not a {type(items).__name__}")
    return items


def _build_array(dtype: str, shape: list[int], content: str | list[Any]) -> Any:
    import numpy

    if isinstance(content, str):
        return numpy.frombuffer(bytearray.fromhex(content), dtype).reshape(shape)  # This refuses object dtypes.
    objects = numpy.empty(len(_listed(content)), object)
    for position, item in enumerate(content):
        objects[position] = item
    return objects.reshape(shape)


def _from_items(kind: Callable[[list[Any]], object]) -> Callable[[list[Any]], object]:
    return lambda items: kind(_listed(items))


def _from_pairs(kind: Callable[[dict[Any, Any]], object]) -> Callable[[list[Any], list[Any]], object]:
    return lambda keys, values: kind(dict(zip(_listed(keys), _listed(values), strict=True)))


_BUILDERS: dict[str, Callable[..., object]] = {
    "int": lambda digits: int(digits, 16),
    # Every NaN decodes to one object, so that containers which hold it compare equal.
    "float": {"nan": math.nan, "inf": math.inf, "-inf": -math.inf}.__getitem__,
    "str": lambda digits: bytes.fromhex(digits).decode(errors="surrogatepass"),
    "bytes": bytes.fromhex,
    "bytearray": bytearray.fromhex,
    "complex": complex,
    "fraction": lambda numerator, denominator: Fraction(numerator, denominator),
    "decimal": Decimal,
    "tuple": _from_items(tuple),
    "set": _from_items(set),
    "frozenset": _from_items(frozenset),
    "deque": _from_items(deque),
    "range": range,
    "array": lambda typecode, items: array(typecode, _listed(items)),
    "dict": _from_pairs(dict),
    "ordered dict": _from_pairs(OrderedDict),
    "counter": _from_pairs(Counter),
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "timedelta": timedelta,
    "uuid": UUID,
    "path": Path,
    "numpy array": _build_array,
    "numpy scalar": lambda scalar: scalar[()],
    "record": Record,
    "member": Member,
    **frames.BUILDERS,
}


def tagged(tag: str, *parts: object) -> dict[str, list[object]]:
    return {_TAG: [tag, *parts]}


class Codec:
    """Encodes and decodes values. `record_types` keep their types, and a subclass of a built-in becomes its base."""

    def __init__(self, record_types: Iterable[type] = ()) -> None:
        self._builders = dict(_BUILDERS)
        self._encoders: dict[type, Callable[[Any], object]] = {
            type(None): lambda value: value,
            bool: lambda value: value,
            int: self._int,
            float: self._float,
            str: self._str,
            list: self._items,
            tuple: lambda value: tagged("tuple", self._items(value)),
            dict: self._dict,
        }
        for number, kind in enumerate((Returned, Raised, Stalled, *record_types)):
            self._register(kind, f"{kind.__name__} {number}")
        self._decoder = json.JSONDecoder(object_hook=self._build)

    def encode(self, value: object) -> bytes:
        """Returns the value as JSON, or raises Unencodable."""
        try:
            return msgspec.json.encode(self._plain(value))
        except RecursionError:
            raise Unencodable("a value that holds itself or is nested too deeply") from None
        except (Unencodable, MemoryError):
            raise
        except Exception as error:
            raise Unencodable(f"a value that cannot be read ({Raised.of(error)})") from error

    def decode(self, data: bytes) -> Any:
        """Raises ValueError for data that stands for no value."""
        try:
            return self._decoder.decode(data.decode())
        except MemoryError:
            raise
        except Exception as error:  # A builder may raise anything on parts of the wrong type.
            raise ValueError(f"not an encoded value: {error}") from error

    def _register(self, kind: type, tag: str) -> None:
        if issubclass(kind, Enum):
            self._encoders[kind] = lambda member: tagged(tag, self._plain(member.value))
            self._builders[tag] = kind
            return
        names = _field_names(kind)
        if names is None:
            raise TypeError(f"record_types: {kind.__name__} is not a dataclass, a named tuple or an enum")

        def encode_record(record: object) -> object:
            parts: list[object] = [tag]
            for name in names:
                field = getattr(record, name)
                parts.append(None if field is None else self._plain(field))  # Testing for None here saves a call.
            return {_TAG: parts}

        self._encoders[kind] = encode_record
        self._builders[tag] = _record_builder(kind, names)

    def _build(self, mapping: dict[str, Any]) -> object:
        if _TAG not in mapping:
            return mapping
        tag, *parts = mapping[_TAG]
        return self._builders[tag](*parts)

    def _plain(self, value: object) -> object:
        return self._encoders.get(type(value), self._uncommon)(value)

    def _int(self, value: int) -> object:
        return value if abs(value) <= _LARGEST_PLAIN_INT else tagged("int", hex(value))

    def _float(self, value: float) -> object:
        return value if math.isfinite(value) else tagged("float", repr(value))

    def _str(self, value: str) -> object:
        try:
            value.encode()
        except UnicodeEncodeError:  # The text has a lone surrogate.
            return tagged("str", value.encode(errors="surrogatepass").hex())
        return value

    def _items(self, values: Iterable[Any]) -> list[Any]:
        # Answers are mostly small integers, so handling them inline saves many calls.
        return [
            value if type(value) is int and -_LARGEST_PLAIN_INT <= value <= _LARGEST_PLAIN_INT else self._plain(value)
            for value in values
        ]

    def _dict(self, value: dict[Any, Any]) -> object:
        if all(type(key) is str and key.isascii() and key != _TAG for key in value):
            return {key: self._plain(item) for key, item in value.items()}
        return self._mapping("dict", value)

    def _mapping(self, tag: str, value: Mapping[Any, Any]) -> object:
        return tagged(tag, self._items(value.keys()), self._items(value.values()))

    def _uncommon(self, value: Any) -> object:
        numpy = sys.modules.get("numpy")
        if numpy and isinstance(value, numpy.ndarray | numpy.generic):
            return self._numpy(numpy, value)
        for encode in (self._pandas, self._scalar, self._container, self._object):
            if (plain := encode(value)) is not None:
                return plain
        raise Unencodable(f"a value of type {type(value).__name__}")

    def _pandas(self, value: Any) -> object:
        parts = frames.parts_of(value)
        return parts and tagged(parts[0], *self._items(parts[1:]))

    def _numpy(self, numpy: Any, value: Any) -> object:
        if isinstance(value, numpy.generic):
            # A narrow float equals Python's 0.1 only while it stays narrow. Other numbers lose nothing.
            is_narrow = value.dtype.kind in "fc" and not isinstance(value, float | complex)
            if value.dtype.kind in "mM" or (is_narrow and not numpy.isnan(value)):
                return tagged("numpy scalar", self._numpy(numpy, numpy.asarray(value)))
            if is_narrow:  # It is a NaN, and item() would leave a long double as it is.
                return self._plain(complex(value) if value.dtype.kind == "c" else float(value))
            return self._plain(value.item())
        if value.dtype.kind in "biufcmMSU" and not isinstance(value, numpy.ma.MaskedArray):
            return tagged("numpy array", value.dtype.str, value.shape, value.tobytes().hex())
        return tagged("numpy array", "O", value.shape, self._items(value.ravel().tolist()))

    def _scalar(self, value: Any) -> object:
        match value:
            case Integral():
                return self._int(int(value))
            case float():
                return self._float(float.__float__(value))
            case str():
                return self._str(str.__str__(value))
            case UserString():
                return self._plain(value.data)
            case bytearray():
                return tagged("bytearray", value.hex())
            case bytes() | memoryview():
                return tagged("bytes", value.hex())
            case complex():
                return tagged("complex", self._float(value.real), self._float(value.imag))
            case Rational():
                return tagged("fraction", self._plain(value.numerator), self._plain(value.denominator))
            case Decimal():
                return tagged("decimal", Decimal.__str__(value))
        return None

    def _container(self, value: Any) -> object:
        match value:
            case list() | UserList():
                return self._items(value)
            case tuple():
                return tagged("tuple", self._items(value))
            case frozenset():
                return tagged("frozenset", self._items(value))
            case Set():
                return tagged("set", self._items(set(value)))  # A dict's items() may hold what a set cannot.
            case deque():
                return tagged("deque", self._items(value))
            case range():
                return tagged("range", *self._items((value.start, value.stop, value.step)))
            case array():
                return tagged("array", value.typecode, self._items(value))
            case OrderedDict():
                return self._mapping("ordered dict", value)
            case Counter():
                return self._mapping("counter", value)
            case Mapping():
                return self._dict(dict(value.items()))
        return None

    def _object(self, value: Any) -> object:
        match value:
            case datetime():
                return tagged("datetime", value.isoformat())
            case date():
                return tagged("date", value.isoformat())
            case time():
                return tagged("time", value.isoformat())
            case timedelta():
                return tagged("timedelta", value.days, value.seconds, value.microseconds)
            case UUID():
                return tagged("uuid", value.hex)
            case PurePath():
                return tagged("path", self._str(str(value)))
            case Enum():
                return tagged("member", type(value).__name__, value.name, self._plain(value.value))
        if (names := _field_names(type(value))) is None:
            return None
        return tagged("record", type(value).__name__, self._dict({name: getattr(value, name) for name in names}))
