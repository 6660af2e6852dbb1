"""Writes values as the Python text that makes them."""

import dataclasses
import datetime
import inspect
import math
import sys
from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from pathlib import PurePath
from typing import Any
from uuid import UUID

from ...probe.frames import is_table, parts_of
from ...source.names import with_packages
from ...suite.worker.states import edges_of, is_network, state_of
from .model import LONGEST_CALL
from .tables import as_python

_PLAIN = (type(None), bool, str, bytes, bytearray, range, slice)
_DATES = (datetime.date, datetime.time, datetime.timedelta, datetime.timezone)
_MOST_BITS = 4 * LONGEST_CALL  # Python refuses to print far longer numbers.


class Unwritable(Exception):
    """No short text makes this value."""


class TooLong(Unwritable):
    pass


def network_state(graph: Any) -> list[object]:
    """Returns all that `networkx.utils.graphs_equal` compares."""
    return [graph.is_directed(), dict(graph.graph), dict(graph.nodes(data=True)), _plain_dicts(graph.adj)]


def _plain_dicts(value: object) -> object:
    return {key: _plain_dicts(each) for key, each in value.items()} if isinstance(value, Mapping) else value


def _public_home(value: object, module: str, name: str) -> str:
    """Returns the highest package that offers the value under this name."""
    homes = (each for each in with_packages(module) if each in sys.modules)
    return next((each for each in homes if vars(sys.modules[each]).get(name) is value), module)


class Writer:
    """`known` gives the text for a value that has a name, and None for any other.

    `is_library` says whether a module may be imported. `imports` gathers those that the texts need.
    """

    def __init__(
        self,
        known: Callable[[object], str | None] = lambda value: None,
        is_library: Callable[[str], bool] = lambda module: True,
    ) -> None:
        self._known, self._is_library = known, is_library
        self.longest = self._room = LONGEST_CALL
        self.imports: set[str] = set()

    def write(self, value: object) -> str:
        """Returns the Python text that makes the value, or raises Unwritable."""
        self._room = self.longest
        try:
            text = self._write(value)
        except RecursionError:
            raise Unwritable("a value that holds itself") from None
        if len(text) > self.longest:
            raise TooLong
        return text

    def _write(self, value: Any) -> str:
        self._room -= 1
        if self._room < 0:
            raise TooLong
        return self._known(value) or self._scalar(value) or self._container(value) or self._object(value)

    def _items(self, values: Iterable[object]) -> str:
        return ", ".join(map(self._write, values))

    def _pairs(self, mapping: Mapping[Any, Any]) -> str:
        return "{" + ", ".join(f"{self._write(key)}: {self._write(item)}" for key, item in mapping.items()) + "}"

    def _from(self, module: str, text: str) -> str:
        if module == "builtins":
            return text
        if not self._is_library(module):
            raise Unwritable(f"{text} from {module}")
        self.imports.add(module)
        return f"{module}.{text}"

    def _scalar(self, value: Any) -> str | None:
        kind = type(value)
        if kind in _PLAIN or (kind is int and value.bit_length() < _MOST_BITS):
            return repr(value)
        if kind is float:
            return repr(value) if math.isfinite(value) else f"float('{value}')"
        if kind is complex:
            return f"complex({self._items((value.real, value.imag))})"
        if kind in (Decimal, Fraction, UUID):
            return self._from(kind.__module__, repr(value))
        if isinstance(value, PurePath):
            return self._from("pathlib", f"Path({str(value)!r})")
        if kind.__module__ == "datetime" and isinstance(value, _DATES):
            zone = getattr(value, "tzinfo", None)
            self.imports.update(["datetime"] if zone is None else ["datetime", type(zone).__module__])
            return repr(value)
        return None

    def _container(self, value: Any) -> str | None:
        kind = type(value)
        if kind is list:
            return f"[{self._items(value)}]"
        if kind is tuple:
            return f"({self._items(value)},)" if len(value) == 1 else f"({self._items(value)})"
        if kind is dict:
            return self._pairs(value)
        if kind in (set, frozenset):
            members = "{" + ", ".join(sorted(map(self._write, value))) + "}" if value else ""
            return members if members and kind is set else f"{kind.__name__}({members})"
        if kind in (OrderedDict, Counter):
            return self._from("collections", f"{kind.__name__}({self._pairs(value)})")
        if kind is deque:
            limit = "" if value.maxlen is None else f", {value.maxlen}"
            return self._from("collections", f"deque([{self._items(value)}]{limit})")
        if kind.__module__ == "numpy" and hasattr(value, "dtype"):
            return self._numpy(value)
        return self._pandas(value) if kind.__module__.partition(".")[0] == "pandas" else None

    def _pandas(self, value: Any) -> str | None:
        if is_table(value):
            if value.size > self.longest:
                raise TooLong
            if value.ndim == 2 and not value.columns.is_unique:
                raise Unwritable("a DataFrame with two columns of one name")
            return self._from("pandas", as_python(value, self._write))
        match parts_of(value):
            case ("missing", is_na):
                return self._from("pandas", "NA" if is_na else "NaT")
            case ("timestamp" | "duration" | "period", *_):
                return self._from("pandas", repr(value))
            case ("interval", *parts):
                return self._from("pandas", f"Interval({self._items(parts)})")
        return None

    def _numpy(self, value: Any) -> str:
        if value.size > self.longest:
            raise TooLong
        if type(value).__name__ != "ndarray":
            return self._from("numpy", f"{type(value).__name__}({self._write(value.item())})")
        if not value.size:
            return self._from("numpy", f"zeros({value.shape}, {str(value.dtype)!r})")
        dtype = "" if str(value.dtype) in ("float64", "int64", "bool") else f", {str(value.dtype)!r}"
        return self._from("numpy", f"array({self._write(value.tolist())}{dtype})")

    def _object(self, value: Any) -> str:
        kind = type(value)
        if isinstance(value, Enum):
            return f"{self._write(kind)}.{value.name}" if value.name in kind.__members__ else self._by_repr(value)
        if isinstance(value, tuple) and hasattr(kind, "_fields"):
            return f"{self._write(kind)}({self._items(value)})"
        if dataclasses.is_dataclass(kind):
            given = [field.name for field in dataclasses.fields(kind) if field.init]
            parts = [f"{name}={self._write(getattr(value, name))}" for name in given]
            return f"{self._write(kind)}({', '.join(parts)})"
        if is_network(value):
            return self._network(value)
        if inspect.isclass(value) or inspect.isroutine(value):
            return self._by_name(value)
        return self._by_repr(value)

    def _network(self, graph: Any) -> str:
        """Writes a networkx graph in the shortest form that rebuilds it, with its nodes in the same order."""
        neighbours = {node: list(graph.adj[node]) for node in graph}
        for form in (edges_of(graph), neighbours, _plain_dicts(graph.adj)):
            with suppress(Exception):
                twin = type(graph)(form, **graph.graph)
                if list(twin) == list(graph) and network_state(twin) == network_state(graph):
                    named = [f"{name}={self._write(each)}" for name, each in graph.graph.items()]
                    return f"{self._write(type(graph))}({', '.join([self._write(form)] * bool(form) + named)})"
        raise Unwritable("a networkx graph with data on its nodes, or with nodes that cannot be written")

    def _by_name(self, value: Any) -> str:
        owner = getattr(value, "__objclass__", value)  # This finds the class of a method such as str.upper.
        module = str(getattr(owner, "__module__", None))
        module = module.removeprefix("_") if module.removeprefix("_") in sys.stdlib_module_names else module
        name, found = value.__qualname__, sys.modules.get(module)
        for part in name.split("."):
            found = getattr(found, part, None)
        if found is not value:
            raise Unwritable(f"{name}, which cannot be imported")
        return self._from(_public_home(value, module, name), name)

    def _by_repr(self, value: object) -> str:
        """Writes an object by its repr, which must be a call that makes one with the same repr or the same state."""
        kind = type(value)
        try:
            text = repr(value)
            is_call = text.startswith((f"{kind.__name__}(", f"{kind.__name__}."))
            twin = eval(text, {kind.__name__: kind}) if is_call else None
            is_faithful = is_call and (repr(twin) == text or state_of(twin) == state_of(value))  # A set may reorder.
        except Exception:
            is_faithful = False
        if not is_faithful or text.count(f"{kind.__name__}(") > 1:
            raise Unwritable(f"a {kind.__name__}, whose repr does not make one")
        return self._write(kind) + text.removeprefix(kind.__name__)
