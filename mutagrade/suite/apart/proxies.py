"""What stands for the solution beside the tests: modules, classes and objects that pass each use on to its child.

An object that is compared with an expected value would get to say whether it is right. So an operation that judges is
passed on only if the reference's objects do it in that test. Otherwise it is done here, on the object's built-in value.
"""

import builtins
import contextlib
import sys
import threading
from abc import ABCMeta
from collections.abc import Callable, Collection, Sequence
from os import fsencode, getcwd  # These are bound now, since a test may patch `os`.
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar

import msgspec

from ...process.outcomes import COLLECT
from ...sandbox.overlay import Layout
from ..results import Account
from .answers import COPIED, AnswerReader
from .messages import AS_A_SCRIPT, LONGEST_RECORD, STAND_IN, Line, Operation, Request, Terms
from .requests import RequestWriter, Unconfirmable, given_in, refill

_ARITHMETIC = "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and or xor".split()  # noqa: SIM905
_COMPARISONS = frozenset(f"__{name}__" for name in ("eq", "ne", "lt", "le", "gt", "ge"))
_GUARDED_SPECIALS = _COMPARISONS | {
    "__contains__",
    *(f"__{side}{name}__" for name in _ARITHMETIC for side in ("", "r")),
}
_OTHER_SPECIALS = """abs bool bytes call complex delitem enter exit float format fspath getitem hash index int invert
iter len neg next pos repr reversed round setitem str trunc floor ceil""".split()  # noqa: SIM905
_SPECIALS = _GUARDED_SPECIALS | {f"__{name}__" for name in (*_OTHER_SPECIALS, *(f"i{each}" for each in _ARITHMETIC))}
_ALWAYS_PASSED_ON = ("__repr__", "__str__")
_GUARDED_METHODS = frozenset(name for kind in (str, frozenset) for name in dir(kind) if name[0] != "_") - {"copy"}
_READABLE_SPECIALS = ("__name__", "__qualname__", "__doc__", "__dict__", "__version__")
_OF_EXCEPTIONS = ("add_note", "with_traceback")
_FROZEN_BASES, _CHANGEABLE_BASES = (int, float, str, bytes, tuple, frozenset), (list, dict, set)
# With an exception from one of these, a solution could have a test skip its input.
_TEST_FRAMEWORKS = ("_pytest", "doctest", "hypothesis", "mutagrade", "pytest", "unittest")
_MOST_REQUESTS, _MOST_BYTES = 10_000, 4 << 20  # A test that needs more on the reference would slow every student's run.
_MARGIN = 10  # A solution may need so many times as much.


def _is_local(name: str) -> bool:
    return name.startswith("__") and name.endswith("__") and name not in _READABLE_SPECIALS


def _class_of_ours(module: str, name: str) -> type | None:
    """Returns the class that the tests know by that name, if it is safe to take the solution's word for it."""
    found = vars(sys.modules[module]).get(name) if module in sys.modules else None
    if not isinstance(found, type) or isinstance(found, Mirror) or found.__module__.startswith(_TEST_FRAMEWORKS):
        return None
    is_plain = found.__module__ in ("builtins", "collections.abc", "numbers") or found in COPIED
    return found if is_plain or issubclass(found, BaseException) else None


def _solid_base(kind: type) -> type:
    """Returns the nearest base from which a proxy's class can derive."""
    if isinstance(kind, Mirror) or issubclass(kind, BaseException):
        return kind
    return next(each for each in kind.__mro__ if each in (*_FROZEN_BASES, *_CHANGEABLE_BASES, object))


def _passing_on(name: str) -> Callable[..., object]:
    def method(self: object, /, *arguments: object, **keywords: object) -> object:
        return Mirror.solution.operate(name, self, *arguments, **keywords)

    return method


def _get_attribute(self: object, name: str) -> object:
    is_local = _is_local(name) or (name in _OF_EXCEPTIONS and issubclass(type(self), BaseException))
    return object.__getattribute__(self, name) if is_local else Mirror.solution.attribute(self, name)


def _set_attribute(self: object, name: str, value: object) -> None:
    if _is_local(name):
        object.__setattr__(self, name, value)
    else:
        Mirror.solution.operate("__setattr__", self, name, value)


class Mirror(type):
    """The class of the classes that stand for the solution's. They have its bases, so that `except` works."""

    solution: ClassVar["Solution"]

    def __new__(cls, *_: object, **__: object) -> Any:
        raise cls.solution.give_up("it derives a class from one of the solution's")

    def __getattr__(cls, name: str) -> object:
        if _is_local(name):
            raise AttributeError(name)
        return Mirror.solution.ask(Operation.GET, cls, name)

    def __bool__(cls) -> bool:
        return True

    __call__, __iter__, __len__, __getitem__, __contains__, __setattr__ = map(  # type: ignore[assignment, misc]
        _passing_on, ("__call__", "__iter__", "__len__", "__getitem__", "__contains__", "__setattr__")
    )


class Solution:
    """The solution as the tests' child reaches it. It is also the observer of that child's run."""

    def __init__(self, layout: Layout, terms: bytes) -> None:
        self._terms = msgspec.json.decode(terms, type=Terms)
        self._line = Line(Path(self._terms.folder), is_asking=True)
        self._first_files, self._exchanges = self._shared_files(), list[tuple[bytes, bytes]]()
        self._asking, self._named_like_a_member = threading.RLock(), list[str]()
        self._proxies: dict[int, Any] = {}  # The keys are handles.
        self._handles: dict[int, int] = {}  # The keys are the ids of proxies.
        self._writer = RequestWriter(lambda value: self._handles.get(id(value)))
        self._given: list[object] = []
        functions = self._writer.functions.__getitem__
        given = lambda position: self._given[position]  # noqa: E731
        self._reader = AnswerReader(
            {"given": given, "function": functions, "class": self._class, "object": self._object}
        )
        self._begin(COLLECT)
        Mirror.solution = self
        setattr(builtins, STAND_IN, self._stand_in)

    # Observing

    def _begin(self, step: str) -> None:
        operations = self._terms.operations
        self._allowed = None if operations is None else operations.get(step, ())
        self._obstacle, self._has_refused, self._done = "", False, set[str]()
        self._requests = self._bytes = 0

    def _shared_files(self) -> object:
        folder = Path(self._terms.folder)
        return folder.stat().st_mtime_ns, set(folder.iterdir())

    def _take_exchanges(self) -> tuple[tuple[bytes, bytes], ...] | None:
        """Returns None if they are too long to keep, or if files may have carried something too."""
        exchanges, self._exchanges = self._exchanges, []
        said = b"".join(map(b"".join, exchanges))
        has_files = fsencode(self._terms.folder) in said or self._shared_files() != self._first_files
        return None if self._allowed is None or has_files or len(said) > LONGEST_RECORD else tuple(exchanges)

    def imported(self, units: Sequence[ModuleType]) -> None:
        """A package may pass on a function that has the name of its module, so the solution must be asked."""
        for name in self._named_like_a_member:
            package, _, last = name.rpartition(".")
            if "__getattr__" in vars(sys.modules[package]):
                vars(sys.modules[package]).pop(last, None)

    def start_test(self, test: str, function: object) -> None:
        self._begin(test)
        self.ask(Operation.SEED, self._terms.seed)

    def end_step(self) -> Account:
        self._requests = self._bytes = 0
        used_chance = self._allowed is None and bool(self.ask(Operation.USED_CHANCE))
        return Account(
            self._obstacle, tuple(sorted(self._done)), self._has_refused, used_chance, self._take_exchanges()
        )

    def give_up(self, obstacle: str) -> Unconfirmable:
        self._obstacle = self._obstacle or obstacle
        return Unconfirmable(obstacle)

    # Asking

    def _written(self, operation: Operation, *arguments: object, **keywords: object) -> tuple[bytes, list[object]]:
        given, folder = given_in((*arguments, *keywords.values())), getcwd()  # noqa: PTH109
        folder = folder if folder.startswith(self._terms.folder) else ""
        request = Request(operation.value, arguments, keywords, given, sys.getrecursionlimit(), folder)
        return self._writer.written(request), given

    def _call_back(self, handle: int, arguments: Sequence[object], keywords: dict[str, object]) -> bytes:
        try:
            return self._written(Operation.RETURN, self._writer.functions[handle](*arguments, **keywords))[0]
        except Exception as error:
            return self._written(Operation.RAISE, error)[0]

    def _exchange(self, data: bytes, given: list[object]) -> tuple[str, Any]:
        """Once a request is under way, it is seen through, so that the next test finds the solution listening."""
        stopped: BaseException | None = None
        while True:
            self._line.send(data)
            answer = self._line.receive()
            if self._bytes <= LONGEST_RECORD:
                self._exchanges.append((data, answer))
            self._requests, self._bytes, self._given = self._requests + 1, self._bytes + len(data) + len(answer), given
            kind, value, changes, printed, complained = self._reader.decode(answer)
            for stream, text in ((sys.stdout, printed), (sys.stderr, complained)):
                if text:
                    stream.write(text)
            if kind != "call":
                for position, contents in changes:
                    refill(given[position], contents)
                return ("raised", stopped) if stopped else (kind, value)
            try:
                self._refuse_too_much()
                data = self._call_back(*value)
            except BaseException as error:
                stopped, data = error, self._written(Operation.RAISE, KeyboardInterrupt())[0]

    def _refuse_too_much(self) -> None:
        margin = 1 if self._allowed is None else _MARGIN
        if self._requests > margin * _MOST_REQUESTS or self._bytes > margin * _MOST_BYTES:
            raise Unconfirmable("it makes too many calls, or passes too much data")

    def ask(self, operation: Operation, /, *arguments: object, **keywords: object) -> Any:
        with self._asking:
            outer = self._given
            try:
                self._refuse_too_much()
                kind, value = self._exchange(*self._written(operation, *arguments, **keywords))
                if kind == "raised":
                    raise value
            except Unconfirmable as error:
                raise self.give_up(str(error)) from None
            finally:
                self._given = outer
            return value

    # Guarding

    def _may_do(self, name: str) -> bool:
        if self._allowed is None:
            self._done.add(name)
        return self._allowed is None or name in self._allowed

    def _of_value(self, proxy: object, name: str) -> Any:
        """Returns that method of the object's built-in value, or None."""
        value = self.ask(Operation.VALUE, proxy)
        is_plain = value is not NotImplemented and id(value) not in self._handles
        return getattr(value, name, None) if is_plain else None

    def attribute(self, proxy: object, name: str) -> object:
        if name not in _GUARDED_METHODS or self._may_do(name):
            return self.ask(Operation.GET, proxy, name)
        found = self._of_value(proxy, name) or self.ask(Operation.GET, proxy, name)
        if callable(found) and id(found) in self._handles:
            self._has_refused = True
            raise AttributeError(f"the reference's answer is a plain value, and a {type(proxy).__name__} is not")
        return found

    def _compare(self, name: str, proxy: object, other: object) -> object:
        try:
            self._written(Operation.SPECIAL, other)
        except Unconfirmable:  # It may be `pytest.approx`, which then does the comparing itself.
            return NotImplemented
        answer = self.ask(Operation.SPECIAL, name, proxy, other)
        if name in ("__eq__", "__ne__") and answer is (name == "__eq__"):
            with contextlib.suppress(Exception):
                if self.ask(Operation.SPECIAL, name, proxy, object()) is answer:  # It is equal to everything.
                    self._has_refused = True
                    return not answer
        return answer

    def operate(self, name: str, proxy: Any, /, *arguments: object, **keywords: object) -> object:
        is_judging = name in _GUARDED_SPECIALS and id(arguments[0]) not in self._handles
        if is_judging and not isinstance(proxy, Mirror) and not self._may_do(name):
            if method := self._of_value(proxy, name):
                return method(*arguments)
            self._has_refused = True
            return any(each == arguments[0] for each in proxy) if name == "__contains__" else NotImplemented
        if name in _COMPARISONS:
            return self._compare(name, proxy, arguments[0])
        if name == "__exit__":  # A traceback would lead to the tests' frames.
            arguments = (*arguments[:2], None)
        return self.ask(Operation.SPECIAL, name, proxy, *arguments, **keywords)

    # Building proxies

    def _keep(self, handle: int, proxy: object) -> Any:
        self._proxies[handle], self._handles[id(proxy)] = proxy, handle
        return proxy

    def _about(self, operation: Operation, handle: int) -> Any:
        """Asks about an object that has no proxy yet."""
        placeholder = type("Placeholder", (), {})()
        self._handles[id(placeholder)] = handle
        try:
            return self.ask(operation, placeholder)
        finally:
            del self._handles[id(placeholder)]

    def _class(self, handle: int) -> Any:
        if handle not in self._proxies:
            module, name, bases, specials = self._about(Operation.DESCRIBE, handle)
            if ours := _class_of_ours(module, name):
                self._proxies[handle] = ours
            else:
                self._keep(handle, self._mirror(module, name, bases, specials))
        return self._proxies[handle]

    def _mirror(self, module: str, name: str, bases: Sequence[type], specials: dict[str, bool]) -> type:
        inherited = {each for base in bases if base is not object for each in dir(base)} - set(dir(object))
        ordered = {each for base in bases for each in _COMPARISONS if getattr(base, each) is not getattr(object, each)}
        names = dict.fromkeys((*inherited, *ordered, *_ALWAYS_PASSED_ON, "__hash__"), True) | specials
        namespace = {each: _passing_on(each) if can else None for each, can in names.items() if each in _SPECIALS}
        namespace |= {"__getattribute__": _get_attribute, "__setattr__": _set_attribute}
        namespace |= {"__delattr__": _passing_on("__delattr__")}
        solid = tuple(dict.fromkeys(kind for base in bases if (kind := _solid_base(base)) is not object))
        about = {"__module__": module, "__qualname__": name}
        mirror: type = type.__new__(Mirror, name.rpartition(".")[2], solid, namespace | about)
        for base in bases:
            if isinstance(base, ABCMeta):
                base.register(mirror)
        return mirror

    def _exception(self, handle: int, kind: Any) -> BaseException:
        """Returns a copy of an exception whose class the tests have too."""
        arguments, attributes = self._about(Operation.RECIPE, handle)
        try:
            error: BaseException = kind(*arguments)
        except Exception:
            error = kind.__new__(kind)
            error.args = arguments
        vars(error).update({name: value for name, value in attributes.items() if not name.startswith("_")})
        return error

    def _object(self, handle: int, class_handle: int) -> Any:
        if handle in self._proxies:
            return self._proxies[handle]
        kind = self._class(class_handle)
        if not isinstance(kind, Mirror):
            if issubclass(kind, BaseException):
                return self._exception(handle, kind)
            kind = self._mirror(kind.__module__, kind.__name__, (), dict.fromkeys(vars(kind), True))
        base: Any = next(each for each in kind.__mro__ if not isinstance(each, Mirror))
        if base in _FROZEN_BASES:
            return self._keep(handle, base.__new__(kind, self._about(Operation.VALUE, handle)))
        proxy = self._keep(handle, base.__new__(kind))
        if base in _CHANGEABLE_BASES:  # Compiled code reads these directly.
            base.__init__(proxy, self.ask(Operation.VALUE, proxy))
        return proxy

    def _stand_in(self, scope: dict[str, Any], module: str, names: Collection[str]) -> None:
        """`names` are the reference's. `import *` takes no others, or a solution could replace `range` in the tests."""
        if scope["__name__"] == "__main__":
            raise self.give_up(AS_A_SCRIPT)
        remote = self.ask(Operation.IMPORT, module)
        if "." in module and module.rpartition(".")[2] in names:
            self._named_like_a_member.append(scope["__name__"])

        def pass_on(name: str) -> object:
            if name == "__all__":
                return [name for name in self.ask(Operation.NAMES, remote, tuple(names)) if name in names]
            if _is_local(name):
                raise AttributeError(name)
            return self.ask(Operation.GET, remote, name)

        scope["__getattr__"] = pass_on
        scope.pop("__file__", None)  # A test that reads the solution's text must not pass on this one's.
