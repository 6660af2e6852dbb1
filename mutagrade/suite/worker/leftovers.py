"""Checks whether tests have left a process as they found it, so that it can go on to another mutant.

Among leftovers, a test can fail on a mutant that it passes in a new process, while the original passes in both.
"""

from __future__ import annotations

import atexit
import gc
import logging
import os
import sys
from collections.abc import Callable, Collection, Iterable
from functools import partial
from itertools import compress, count, filterfalse
from operator import is_, is_not
from types import CodeType, FrameType, ModuleType

from ...process.forks import children
from .states import compiled_base

_MOST_OBJECTS = 50_000  # Comparing more would take as long as a fork.
_TOOLS = ("pytest", "hypothesis", "xdist", "execnet", "coverage")  # Their state changes in every test.
# A compiled class from one of these shows all that it holds to the garbage collector.
_TRANSPARENT = ("builtins", "collections", "functools", "operator", "types", "typing", "weakref")
_IMMUTABLE = ("datetime", "decimal", "re", "struct")
_SHOWN_BY_REPR = ("thread", "itertools", "array")


def _library_of(module: object) -> str:
    return str(module).partition(".")[0].lstrip("_")


def _is_tool(module: object) -> bool:
    return _library_of(module).partition("_")[0] in _TOOLS


def _is_standard(name: str) -> bool:
    """A module of the project may have the name of a standard one."""
    module = sys.modules[name]
    file = vars(module).get("__file__") if type(module) is ModuleType else None
    is_beside_os = not file or str(file).startswith(os.path.dirname(os.__file__))
    return name.partition(".")[0] in sys.stdlib_module_names and is_beside_os


def _logging_state() -> list[object]:
    """pytest takes its own handlers off after each test, and a logger's cache of levels is no state."""
    loggers = [logging.root, *logging.root.manager.loggerDict.values()]
    settings = ("level", "propagate", "disabled", "handlers", "filters")
    return [repr([vars(each).get(name) for name in settings]) for each in loggers]


class Leftovers:
    """Knows the objects that the project's modules, its libraries and the tests' parameters hold, however deep."""

    def __init__(self, of_pytest: Collection[str], parameters: Iterable[object]) -> None:
        """The modules in `of_pytest` were there before anything of the project."""
        self._of_pytest = of_pytest
        self._modules, self._module_count = self._watched_modules(), len(sys.modules)
        self._holders: list[object] = []
        self._counters: list[Callable[[], str]] = []  # Each gives a repr that alone shows some state, as of a lock.
        others = [each for name, each in sys.modules.items() if type(each) is ModuleType and name not in self._modules]
        self._seen = {id(each) for module in others for each in (vars(module), *vars(module).values())}
        namespaces = gc.get_referents(*(sys.modules[name] for name in self._modules))
        self._is_complete = self._gather([*namespaces, *parameters])
        self._held, self._usual_surroundings = gc.get_referents(*self._holders), self._surroundings()

    def _watched_modules(self) -> set[str]:
        new = (name for name in list(sys.modules) if name not in self._of_pytest and not _is_tool(name))
        return set(filterfalse(_is_standard, new))

    def _is_left_out(self, value: object) -> bool:
        kind = type(value)
        if issubclass(kind, type):
            return vars(value).get("__module__") not in self._modules
        is_machinery = issubclass(kind, ModuleType | CodeType | FrameType | logging.Logger)
        return is_machinery or _is_tool(kind.__module__) or kind.__name__ == "_abc_data"

    def _gather(self, waiting: list[object]) -> bool:
        """Returns False if there is too much to compare, or an object whose state cannot be seen."""
        while waiting and len(self._holders) < _MOST_OBJECTS:
            each = waiting.pop()
            kind: type = type(each)
            if kind in (str, int) or id(each) in self._seen or self._is_left_out(each):
                continue
            base = compiled_base(kind)
            if base is bytearray or _library_of(base.__module__) in _SHOWN_BY_REPR:
                self._counters.append(partial(base.__repr__, each))
            elif _library_of(base.__module__) not in (*_TRANSPARENT, *_IMMUTABLE):
                return False
            self._seen.add(id(each))
            self._holders.append(each)
            waiting += gc.get_referents(each)
        return not waiting

    def _surroundings(self) -> object:
        counters = [show() for show in self._counters]
        of_process = (dict(vars(os.environ)["_data"]), os.getcwd(), len(sys._current_frames()))
        return counters, of_process, list(sys.path), len(sys.meta_path), atexit._ncallbacks(), _logging_state()

    def _is_new_and_empty(self, value: object) -> bool:
        """Python and unittest put empty lists and dicts on functions and classes as they use them."""
        return type(value) in (list, dict) and not value and id(value) not in self._seen

    def _hold_the_same(self) -> bool:
        before, now = self._held, gc.get_referents(*self._holders)
        self._held = now
        if len(now) == len(before):
            if all(map(is_, before, now)):  # This is the usual case, and finding the positions takes far longer.
                return True
            differing = list(compress(count(), map(is_not, before, now)))
            before, now = [before[at] for at in differing], [now[at] for at in differing]
        self._holders += filter(self._is_new_and_empty, now)  # A later job may fill them.
        before, now = (list(filterfalse(self._is_new_and_empty, each)) for each in (before, now))
        return len(before) == len(now) and not any(map(is_not, before, now))

    def are_none(self) -> bool:
        """A module that a test has imported is left over too, since it may hold the mutant."""
        has_imported = len(sys.modules) != self._module_count
        if not self._is_complete or (has_imported and self._watched_modules() != self._modules):
            return False
        self._module_count = len(sys.modules)
        return not children() and self._surroundings() == self._usual_surroundings and self._hold_the_same()
