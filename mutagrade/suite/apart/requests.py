"""How a test's arguments travel to the solution. It gets copies of values, and may call functions, but no more."""

import io
import pickle
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodType, MethodWrapperType, ModuleType
from typing import Any

from . import messages
from .answers import is_array
from .messages import CHANGEABLE, Request

# A copy of an object from one of these serves as well as the object.
_VALUE_LIBRARIES = frozenset(("networkx", "numpy", "pandas", "builtins", "array", "collections", "operator", "re"))
_VALUE_LIBRARIES |= {"datetime", "decimal", "fractions", "pathlib", "uuid", "zoneinfo"}
_FUNCTIONS = (FunctionType, BuiltinFunctionType, MethodType, MethodWrapperType, partial)


class Unconfirmable(BaseException):
    """The test cannot run apart from the solution. This is no Exception, so that the test does not catch it."""


def given_in(arguments: Iterable[object]) -> list[object]:
    """Returns the containers that the solution may change, and the bare objects, which only identity tells apart."""
    found: dict[int, object] = {}
    seen, pending = set(), list(arguments)
    while pending:
        value: Any = pending.pop()
        kind = type(value)
        if kind in (int, str, float) or id(value) in seen:
            continue
        seen.add(id(value))
        if kind in CHANGEABLE or kind is object or is_array(value):
            found[id(value)] = value
        if kind in (list, tuple, deque):
            pending += value
        elif kind in CHANGEABLE and isinstance(value, dict):
            pending += value.values()
    return list(found.values())


def refill(given: Any, contents: list[Any]) -> None:
    """Makes a test's container hold what the solution has left in its copy."""
    if is_array(given):
        if given.flags.writeable:
            given[...] = contents[0]
    elif isinstance(given, dict):
        given.clear()
        for key, value in zip(contents[: len(contents) // 2], contents[len(contents) // 2 :], strict=True):
            given[key] = value
    elif isinstance(given, set | deque):
        given.clear()
        (given.update if isinstance(given, set) else given.extend)(contents)
    else:
        del given[:]
        given.extend(contents)


def _is_importable(value: Any) -> bool:
    """Returns whether the function or class is one of a library's, which the solution's child has too."""
    module = str(getattr(value, "__module__", ""))
    top = module.partition(".")[0]
    is_bound = not isinstance(getattr(value, "__self__", None), ModuleType | type | None)
    is_library = top in sys.stdlib_module_names or top in _VALUE_LIBRARIES or module == messages.__name__
    return is_library and not is_bound and "<" not in getattr(value, "__qualname__", "<")


class RequestWriter(pickle.Pickler):
    def __init__(self, handle_of: Callable[[object], int | None]) -> None:
        """`handle_of` gives the handle of what stands for one of the solution's objects."""
        self._file = io.BytesIO()
        super().__init__(self._file, pickle.HIGHEST_PROTOCOL)
        self._handle_of = handle_of
        self.functions: list[Any] = []  # A function's handle is its position.
        self._positions: dict[int, int] = {}

    def _function(self, function: Any) -> tuple[object, ...]:
        if id(function) not in self._positions:
            self._positions[id(function)] = len(self.functions)
            self.functions.append(function)
        name = getattr(function, "__name__", "function")
        return messages.tests_function, (self._positions[id(function)], name, function.__doc__)

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if (handle := self._handle_of(value)) is not None:
            return messages.solutions_object, (handle,)
        if kind in _FUNCTIONS or kind.__name__ == "cython_function_or_method":
            return NotImplemented if _is_importable(value) else self._function(value)
        if kind.__module__ in ("builtins", "itertools") and isinstance(value, Iterator):
            return messages.tests_iterator, (value.__next__,)
        is_value = kind.__module__.partition(".")[0] in _VALUE_LIBRARIES and "random" not in kind.__module__
        if _is_importable(value) if isinstance(value, type) else is_value:
            return NotImplemented
        name = f"the class {value.__name__}" if isinstance(value, type) else f"of the class {kind.__name__}"
        raise Unconfirmable(f"it passes a live object, {name}")

    def written(self, request: Request) -> bytes:
        self._file.seek(0)
        self._file.truncate()
        self.clear_memo()
        try:
            self.dump(tuple(request))
        except Exception as error:
            raise Unconfirmable("it passes a live object") from error
        return self._file.getvalue()
