"""Hosts a solution that answers the tests from afar. Its server never reads them, and its child cannot."""

import functools
import importlib
import io
import os
import pickle
import random
import sys
import threading
from collections.abc import Callable, Iterator
from operator import is_
from pathlib import Path
from typing import Any, Self

from msgspec import structs

from ...probe.codec import Unencodable
from ...probe.console import CappedBytes
from ...process.seeding import seed_everything
from ...project.model import Suite
from ...project.suites import import_folders
from ...sandbox.host import Host
from ...sandbox.journal import Journal
from ...sandbox.overlay import Layout
from ...sandbox.protocol import CandidateJob, Setup
from . import messages
from .answers import AnswerWriter, BaseValue, is_array
from .messages import CHANGEABLE, Line, Opened, Operation, Request, Serve

_MOST_PRINTED = 1 << 20  # No request passes on more bytes than this.


class _Iterator:
    def __init__(self, advance: Callable[[], object]) -> None:
        self._advance = advance

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> object:
        return self._advance()


def _contents(given: Any) -> list[Any]:
    """Returns what a test's container holds. A dict gives its keys, and then its values."""
    if is_array(given):
        return [given.copy()]
    return [*given, *given.values()] if isinstance(given, dict) else list(given) if type(given) in CHANGEABLE else []


def _changes(given: list[object], before: list[list[Any]]) -> Iterator[tuple[int, list[object]]]:
    for position, (each, earlier) in enumerate(zip(given, before, strict=True)):
        now = _contents(each)
        is_same = now[0].tobytes() == earlier[0].tobytes() if is_array(each) else all(map(is_, now, earlier))
        if len(now) != len(earlier) or not is_same:
            yield position, now


def _describe(kind: type) -> tuple[str, str, tuple[type, ...], dict[str, bool]]:
    """Returns the class's module, name and bases, and whether each of its own special methods can be called."""
    specials = {name: value is not None for name, value in vars(kind).items() if name.startswith("__")}
    return str(kind.__module__), kind.__qualname__, kind.__bases__, specials


def _recipe(error: BaseException) -> tuple[object, object]:
    """Returns the arguments that make the exception again, and its attributes. An OSError's `args` lack its file."""
    return error.__reduce__()[1] if isinstance(error, OSError) else error.args, dict(vars(error))


def _special(name: str, target: object, /, *arguments: object, **keywords: object) -> object:
    if name == "__call__":
        return target(*arguments, **keywords)  # type: ignore[operator]
    if (method := next((vars(kind)[name] for kind in type(target).__mro__ if name in vars(kind)), None)) is None:
        raise TypeError(f"{type(target).__name__!r} object has no {name}")
    bound = method.__get__(target, type(target)) if hasattr(method, "__get__") else method
    return bound(*arguments, **keywords)


def _state_of_chance() -> list[object]:
    numpy = sys.modules.get("numpy.random")
    return [random.getstate(), *([repr(numpy.get_state())] if numpy else [])]


class _Answerer:
    def __init__(self, line: Line, layout: Layout) -> None:
        self._line, self._writer = line, AnswerWriter()
        self._printed = (CappedBytes(_MOST_PRINTED), CappedBytes(_MOST_PRINTED))
        sys.stdout, sys.stderr = (each.stream for each in self._printed)
        self._home = self._folder = str(Path.cwd())
        self._chance = _state_of_chance()
        self._calling = threading.RLock()  # The solution may call a test's function from several threads.
        self._operations: dict[str, Callable[..., object]] = {
            Operation.IMPORT: lambda name: importlib.import_module(layout.installed_name(name)),
            Operation.NAMES: lambda module, names: [name for name in names if hasattr(module, name)],
            Operation.GET: getattr,
            Operation.SPECIAL: _special,
            Operation.VALUE: BaseValue,
            Operation.DESCRIBE: _describe,
            Operation.RECIPE: _recipe,
            Operation.SEED: self._seed,
            Operation.USED_CHANCE: lambda: _state_of_chance()[: len(self._chance)] != self._chance,
        }
        stand_ins = {
            messages.solutions_object.__name__: self._writer.objects.__getitem__,
            messages.tests_function.__name__: functools.cache(self._function),
            messages.tests_iterator.__name__: _Iterator,
        }

        class Unpickler(pickle.Unpickler):
            def find_class(self, module: str, name: str) -> Any:
                is_stand_in = module == messages.__name__ and name in stand_ins
                return stand_ins[name] if is_stand_in else super().find_class(module, name)

        self._unpickler = Unpickler

    def _seed(self, seed: int) -> None:
        seed_everything(seed)
        self._chance = _state_of_chance()

    def _function(self, handle: int, name: str, docstring: str | None) -> Callable[..., object]:
        def call(*arguments: object, **keywords: object) -> object:
            with self._calling:
                self._send("call", (handle, arguments, keywords), [])
                return self.serve()

        call.__name__, call.__qualname__, call.__doc__ = name, name, docstring
        self._writer.functions[id(call)] = handle
        return call

    def _send(self, kind: str, value: object, changes: list[tuple[int, list[object]]]) -> None:
        printed = [each.take() for each in self._printed]
        try:
            data = self._writer.encode([kind, value, changes, *printed])
        except Unencodable as error:
            data = self._writer.encode(["raised", TypeError(f"the answer is {error}"), [], *printed])
        self._line.send(data)

    def _answer(self, request: Request) -> None:
        outer, before = self._writer.given, list(map(_contents, request.given))
        self._writer.given = {id(each): position for position, each in enumerate(request.given)}
        try:
            sys.setrecursionlimit(max(request.recursion_limit, sys.getrecursionlimit()))
            if (folder := request.folder or self._home) != self._folder:
                os.chdir(folder)
                self._folder = folder
            kind, value = "returned", self._operations[request.operation](*request.arguments, **request.keywords)
        except BaseException as error:
            kind, value = "raised", error
        self._send(kind, value, list(_changes(request.given, before)))
        self._writer.given = outer

    def serve(self) -> object:
        """Answers requests, until one brings the result of a test's function."""
        while True:
            request = Request(*self._unpickler(io.BytesIO(self._line.receive())).load())
            if request.operation == Operation.RETURN:
                return request.arguments[0]
            if request.operation == Operation.RAISE:
                raise request.arguments[0]  # type: ignore[misc]
            self._answer(request)


def _report_opened_files(journal: Journal, readable: tuple[str, ...]) -> None:
    work, seen = Path.cwd(), set()
    folders = (work, *map(Path, readable))

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("open", "sqlite3.connect") and isinstance(arguments[0], str | os.PathLike):
            path = Path(os.path.realpath(arguments[0]))
            if path not in seen and any(map(path.is_relative_to, folders)) and path.is_file():
                seen.add(path)
                journal.write(Opened(str(path.relative_to(work) if path.is_relative_to(work) else path)))

    sys.addaudithook(hook)


class SolutionHost(Host):
    subject_type, job_type = Suite, Serve

    def __init__(self, setup: Setup, suite: Suite) -> None:
        self._suite, folders = suite, import_folders(suite)
        setup = structs.replace(setup, readable=(), clearance=0)
        super().__init__(setup, readable=(), listable=[suite.root, *folders], folders=folders, is_blind=True)

    def enter(self, job: CandidateJob, scratch: Path) -> None:
        assert isinstance(job, Serve)
        super().enter(job, scratch)
        self._scratch = scratch
        os.environ.update(self._suite.variables(job.seed, scratch))
        for folder, _, names in os.walk(".") if job.copies is not None else ():
            for file in (Path(folder, name) for name in names):
                if not file.is_symlink() and str(file) not in (job.copies or ()):
                    file.unlink()

    def run(self, job: Serve, journal: Journal) -> None:
        if job.copies is None:
            _report_opened_files(journal, job.readable)
        _Answerer(Line(self._scratch, is_asking=False), self.layout).serve()
