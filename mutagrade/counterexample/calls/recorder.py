"""Writes down, as Python text, what the tests do with the reference's functions and objects."""

import functools
import inspect
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from enum import Enum
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import msgspec
from msgspec import structs

from ...sandbox.overlay import Layout
from ...text import clip, printable
from .model import (
    ASSIGNMENTS,
    LONGEST_CALL,
    MOST_STEPS,
    OPERATORS,
    PROGRAM,
    Call,
    Interface,
    Step,
    TestCall,
    method_text,
    script,
    variable,
    variables_in,
    with_variables,
)
from .objects import ObjectWriter, fresh_numbers
from .typed_input import Run, take_runs

_BUILT_IN = (Enum, BaseException, tuple, list, dict, set, frozenset, str, int, float)

Write = Callable[[object], str]


def _argument_texts(write: Write, arguments: Sequence[object], keywords: dict[str, object]) -> list[str]:
    return [*map(write, arguments), *(f"{name}={write(value)}" for name, value in keywords.items())]


class CallRecorder:
    def __init__(self, interface: Interface, folder: str | tuple[str, ...]) -> None:
        """`folder` holds the reference's modules, or lists their files."""
        self._interface, self._folder = interface, folder
        self._owed: dict[str, object] = {}
        self._modules: list[ModuleType] = []
        self._watched: dict[int, tuple[object, object]] = {}  # Each id has its function, and the one that watches it.
        self._is_busy = True  # It is set outside a test, and inside a call.
        # Each id has its number, and the object so that the id lasts.
        self._objects: dict[int, tuple[int, object]] = {}
        self._steps: list[Step] = []
        self._calls: list[TestCall] = []
        self._numbers = fresh_numbers()
        self._has_gap = False  # A step could not be written, so later ones on objects cannot be repeated.

    def start_test(self, test: str, function: object = None) -> None:
        self._objects, self._steps, self._calls = {}, [], []
        self._is_busy = self._has_gap = False

    def end_step(self) -> tuple[TestCall, ...]:
        self._is_busy = True
        return tuple(self._calls)

    # Watching

    def imported(self, modules: Sequence[ModuleType]) -> None:
        self._modules = list(modules)
        for module in modules:
            for name in self._interface.names_in(module.__name__):
                value = vars(module).get(name)
                if name in self._interface.functions and callable(value):
                    setattr(module, name, self._watched_function(name, value))
                elif inspect.isclass(value) and name in self._interface.classes and not issubclass(value, _BUILT_IN):
                    self._watch_class(name, value)
                if name in vars(module):
                    self._owed[name] = vars(module)[name]
                if callable(value):
                    self._watched[id(value)] = (value, vars(module)[name])

    def pass_on(self, modules: Iterable[ModuleType]) -> None:
        """Gives the watched functions to modules that have imported the plain ones already."""
        for scope in map(vars, modules):
            scope.update(
                {key: self._watched[id(value)][1] for key, value in scope.items() if id(value) in self._watched}
            )

    def _listens_to(self, caller: CodeType) -> bool:
        if self._is_busy or len(self._calls) >= MOST_STEPS or caller.co_filename.startswith(self._folder):
            return False
        return threading.current_thread() is threading.main_thread()

    def _watched_function(self, name: str, function: Callable[..., object]) -> Callable[..., object]:
        @functools.wraps(function)
        def watched(*arguments: object, **keywords: object) -> object:
            caller = sys._getframe(1).f_code
            if not self._listens_to(caller):
                return function(*arguments, **keywords)
            return self._record(
                name.partition(".")[0],
                caller,
                lambda write: Step(f"{name}({', '.join(_argument_texts(write, arguments, keywords))})"),
                lambda: function(*arguments, **keywords),
                (*arguments, *keywords.values()),
            )

        return watched

    def _watched_method(self, owner: str, kind: type, name: str, method: Callable[..., Any]) -> Callable[..., object]:
        def step(write: Write, target: object, arguments: Sequence[Any], keywords: dict[str, object]) -> Step:
            if name == "__init__":
                return Step(f"{owner}({', '.join(_argument_texts(write, arguments, keywords))})")
            if name == "__getattribute__":
                return Step(f"{write(target)}.{arguments[0]}", member=arguments[0])
            if name == "__setattr__":
                return Step(f"{write(target)}.{arguments[0]} = {write(arguments[1])}", has_value=False)
            text = method_text(write(target), name, _argument_texts(write, arguments, keywords))
            return Step(text, has_value=name not in ASSIGNMENTS, member=name)

        def is_lookup(arguments: Sequence[Any]) -> bool:
            """Returns whether this only looks up something private, or a method, whose call is recorded anyway."""
            if name != "__getattribute__":
                return False
            found = inspect.getattr_static(kind, arguments[0], None)
            return arguments[0].startswith("_") or isinstance(found, FunctionType | staticmethod | classmethod)

        @functools.wraps(method)
        def watched(target: object, /, *arguments: object, **keywords: object) -> object:
            caller = sys._getframe(1).f_code
            if not self._listens_to(caller) or type(target) is not kind or is_lookup(arguments):
                return method(target, *arguments, **keywords)

            def run() -> object:
                result = method(target, *arguments, **keywords)
                return target if name == "__init__" else result

            result = self._record(owner, caller, lambda write: step(write, target, arguments, keywords), run, arguments)
            return None if name == "__init__" else result

        return watched

    def _watch_class(self, owner: str, kind: Any) -> None:
        if kind.__init__ is object.__init__:
            kind.__init__ = lambda *arguments, **keywords: None
        for name in dir(kind):
            member = inspect.getattr_static(kind, name)
            is_public = not name.startswith("_") or name in (*OPERATORS, "__init__", "__call__")
            if (is_public and isinstance(member, FunctionType)) or name in ("__getattribute__", "__setattr__"):
                setattr(kind, name, self._watched_method(owner, kind, name, member))
            elif is_public and isinstance(member, staticmethod | classmethod) and not kind.__subclasses__():
                setattr(kind, name, staticmethod(self._watched_function(f"{owner}.{name}", getattr(kind, name))))

    # Writing

    def _name_of(self, value: object, caller: CodeType) -> str | None:
        if id(value) in self._objects:
            return variable(self._objects[id(value)][0])
        for name, owed in self._owed.items():
            # A small number may be a constant by chance, so the test has to mention it.
            if owed is value and (callable(value) or name in caller.co_names):
                return name
        return None

    def _is_library(self, name: str) -> bool:
        file = str(getattr(sys.modules.get(name), "__file__", ""))
        is_installed = name.partition(".")[0] in sys.stdlib_module_names or "-packages" in file
        if name in self._interface.helpers:
            return True
        return is_installed and not file.startswith(self._folder) and not name.startswith(("unittest", "_pytest"))

    def _written(
        self, caller: CodeType, describe: Callable[[Write], Step], given: Sequence[object]
    ) -> tuple[list[Step], bool]:
        """Returns the step after those that rebuild its arguments, and whether its text is complete."""
        writer = ObjectWriter(lambda value: self._name_of(value, caller), self._is_library, self._numbers)
        gaps = []
        with suppress(Exception):  # Writing the same argument then leaves a gap.
            writer.prepare(given)

        def write(value: object) -> str:
            try:
                return writer.write(value)
            except Exception:  # This may be Unwritable, or whatever a test's own objects raise.
                gaps.append(value)
                return "..."

        step = describe(write)
        try:
            return writer.steps_for(step), not gaps
        except Exception:
            return [structs.replace(step, text=with_variables(step.text, lambda _: "..."))], False

    def _is_own_object(self, value: object) -> bool:
        module = sys.modules.get(type(value).__module__)
        return module in self._modules and not issubclass(type(value), _BUILT_IN)

    def _reusable(self, step: Step, result: object) -> Step | None:
        """Returns the step with its objects numbered from 0, or None unless they are all of one class."""
        numbers = list(dict.fromkeys(variables_in(step.text)))
        kinds = {type(each) for number, each in self._objects.values() if number in numbers}
        if len(kinds) != 1 or not step.member:
            return None
        text = with_variables(step.text, lambda number: variable(numbers.index(number)))
        return structs.replace(step, text=text, makes=0 if step.makes is not None and type(result) in kinds else None)

    def _record(
        self,
        name: str,
        caller: CodeType,
        describe: Callable[[Write], Step],
        run: Callable[[], object],
        given: Sequence[object],
    ) -> object:
        self._is_busy = True
        raised, result = "", None
        (*setup, step), is_complete = self._written(caller, describe, given)
        try:
            result = run()
            return result
        except BaseException as error:
            raised = type(error).__name__
            raise
        finally:
            if result is not NotImplemented:
                self._add(name, setup, step, result, raised, is_complete)
            self._is_busy = False

    def _add(self, name: str, setup: list[Step], step: Step, result: object, raised: str, is_complete: bool) -> None:
        if self._is_own_object(result) and id(result) not in self._objects:
            step = structs.replace(step, makes=len(self._objects))
            self._objects[id(result)] = (len(self._objects), result)
        own = {each.makes for each in setup}
        uses_objects = any(number not in own for each in (*setup, step) for number in variables_in(each.text))
        can_repeat = is_complete and not (uses_objects and self._has_gap)
        self._has_gap |= not is_complete and (uses_objects or step.makes is not None)
        if step.has_value:
            text = script([*self._steps, *setup, step], self._interface.names)
            has_gap = not can_repeat
            can_repeat &= len(text) <= LONGEST_CALL
            call = Call(name, text if can_repeat else clip(printable(text), LONGEST_CALL))
            reusable = self._reusable(step, result) if can_repeat and not setup else None
            self._calls.append(TestCall(call, raised, can_repeat, reusable, has_gap))
        is_mere_read = step.makes is None and step.text.endswith(f"\0.{step.member}")
        if not (raised or is_mere_read) and len(self._steps) < MOST_STEPS:
            self._steps += [*setup, step]


class CallObserver(CallRecorder):
    """Records the calls of each test of a confined suite."""

    def __init__(self, layout: Layout, interface: bytes) -> None:
        super().__init__(msgspec.json.decode(interface, type=Interface), layout.folder)
        self._packages = [layout.installed_name(source.module) for source in layout.sources if source.is_package]
        self._scratch = Path(layout.folder).parent

    def imported(self, modules: Sequence[ModuleType]) -> None:
        super().imported(modules)
        self.pass_on(sys.modules[name] for name in self._packages if name in sys.modules)

    def _as_call(self, run: Run) -> TestCall:
        """A run cannot be repeated if it was given a temporary file."""
        given = [f"{name}={value!r}" for name, value in (("typed", run.typed), ("arguments", run.arguments)) if value]
        text = f"{PROGRAM}({', '.join(given)})"
        can_repeat = len(text) <= LONGEST_CALL and repr(str(self._scratch))[1:-1] not in text
        return TestCall(Call(PROGRAM, clip(text, LONGEST_CALL)), run.raised, can_repeat, has_gap=not can_repeat)

    def end_step(self) -> tuple[TestCall, ...]:
        runs = take_runs(self._scratch) if self._interface.program else ()
        return (*super().end_step(), *map(self._as_call, runs))[:MOST_STEPS]
