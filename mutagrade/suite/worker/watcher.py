"""Notes what a test gets from each call that it makes of the code under test, so that two versions can be compared."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable
from contextlib import suppress
from opcode import opname
from types import CodeType, FrameType, FunctionType
from typing import Any

from .paths import path
from .properties import without_local_constants
from .protocol import TOO_MUCH
from .states import ROOM, State, TooLarge, Writer, checksum, exposure, readable, state_of

# These say why a test's calls may not be all that it got from the code.
OUTSIDE = "uses code that works on files or sockets"
ELSEWHERE = "starts a thread or a process"
UNTRACED = "takes off the tracer"

_COST_OF_A_CALL = 40  # This is charged as it begins, and again as it ends.
_LONGEST_TEXT = 100_000
_FUNCTION, _VARARGS, _VARKEYWORDS, _RESUMABLE = 0x1, 0x4, 0x8, 0x20 | 0x80 | 0x200  # These are flags of code.
_PICKLING = ("__getstate__", "__setstate__", "__reduce__", "__reduce_ex__")
_ENDINGS = ("RETURN_", "YIELD_", "RESUME")
_REPORTERS = {"warnings": "_showwarnmsg", "_py_warnings": "_showwarnmsg", "logging": "_log"}
_STARTING = ("_thread.start", "subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.fork", "os.spawn")
_CHANGING = ("os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.chmod", "os.symlink", "socket.", "sqlite3.")
_FREQUENT_EVENTS = frozenset(("builtins.id", "object.__getattr__"))  # The watcher itself raises these.
_NO_STATE = State("", "")
_WRITES = 0x3  # This is O_WRONLY | O_RDWR.


def _parameters(code: CodeType) -> tuple[str, ...]:
    extra = bool(code.co_flags & _VARARGS) + bool(code.co_flags & _VARKEYWORDS)
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + extra]


def _shown(value: object, writer: Writer) -> str:
    return writer.steady(readable(value, state_of(value).public))[:_LONGEST_TEXT]


def _wrapped_name(frame: FrameType) -> str | None:
    """Returns the name of the function that a decorator's wrapper stands for."""
    code = frame.f_code
    if not code.co_flags & _VARARGS:
        return None
    held = [frame.f_locals.get(name) for name in (*_parameters(code), *code.co_freevars)]
    names = (getattr(each, "__name__", None) for each in held if callable(each) and not isinstance(each, type))
    return next(filter(None, names), None)


def _call_text(frame: FrameType, writer: Writer) -> str:
    code, values = frame.f_code, frame.f_locals
    names = [name for name in _parameters(code) if name in values]
    positional, functions = (
        names[: code.co_argcount],
        [each for each in gc.get_referrers(code) if type(each) is FunctionType],
    )
    for default in reversed(functions[0].__defaults__ or () if functions else ()):
        if not positional or values[positional[-1]] is not default:
            break
        positional.pop()
    texts = [_shown(values[name], writer) for name in positional]
    names_given = {each.__name__ for each in functions} - {code.co_name}  # A decorator may have renamed the function.
    name = names_given.pop() if len(names_given) == 1 else code.co_name
    if wrapped := _wrapped_name(frame):
        name, texts = wrapped, []
    elif names[:1] in (["self"], ["cls"]):
        target = values[names[0]]
        owner = target.__name__ if isinstance(target, type) else texts[0]
        name, texts = type(target).__name__ if name == "__init__" else f"{owner}.{name}", texts[1:]
    named = {each: values[each] for each in names[code.co_argcount : code.co_argcount + code.co_kwonlyargcount]}
    named = {key: each for key, each in named.items() if each is not None and not key.startswith("_")}
    rest = [values[each] for each in names[code.co_argcount + code.co_kwonlyargcount :]]
    texts += [_shown(each, writer) for each in (rest[0] if code.co_flags & _VARARGS else ())]
    named.update(rest[-1] if code.co_flags & _VARKEYWORDS else {})
    return f"{name}({', '.join([*texts, *(f'{key}={_shown(each, writer)}' for key, each in named.items())])})"


def _is_plumbing(frame: FrameType, name: str) -> bool:
    """Returns whether this call only hands private state to `copy` or `pickle`, so that no test gets its answer."""
    owner = type(frame.f_locals.get("self")).__name__ if name == "__init__" else ""
    return name in _PICKLING or (owner.startswith("_") and owner not in (frame.f_back or frame).f_code.co_names)


class _Call:
    """One call from a test, and the local trace function of its frame. All of a generator is one call."""

    def __init__(self, watcher: Watcher, frame: FrameType, writer: Writer, *, is_described: bool) -> None:
        code, values = frame.f_code, frame.f_locals
        self._watcher, self.writer, self.is_described = watcher, writer, is_described
        self._code = code  # Reading a frame's code raises an audit event, which is slow.
        self._is_resumable = bool(code.co_flags & _RESUMABLE)
        self._given = {name: values[name] for name in _parameters(code) if name in values}
        self._is_answer = not _is_plumbing(frame, code.co_name)
        self._error: BaseException | None = None
        self._before = self._states_of(self._changeable(frame) if not self._is_resumable else self._given)
        given = "".join(text for name in self._given for text in self._before[name])
        self.name, self.given, self.size = code.co_name, checksum(given), len(given)
        self.private = ""  # This is the private state of what the call returns or changes.
        self.exposed: dict[str, list[str]] = {}
        self.states: dict[str, list[str]] = {}  # The keys are verbs, such as "returns" or "prints".
        self.texts: dict[str, list[str]] = {}
        if is_described:
            caller = frame.f_back or frame
            self.texts = {"call": [_call_text(frame, writer)]}
            self.place = f"{path.basename(caller.f_code.co_filename)}:{caller.f_lineno}"

    def _states_of(self, values: dict[str, object]) -> dict[str, State]:
        """A method's effect on its own private state is no answer, until a later call shows it."""
        self.writer.forget()
        return {
            name: self.writer.state(each, is_given=True, has_private=name != "self") for name, each in values.items()
        }

    def note(self, verb: str, value: object, state: State | None = None, *, is_public: bool = True) -> None:
        state = state or self.writer.state(value)
        self.private += state.private
        if is_public:
            self.states.setdefault(verb, []).append(state.public)
        if self.is_described:
            self.texts.setdefault(verb, []).append(_shown(value, self.writer))
            self.exposed.setdefault(verb, []).append(self.writer.steady(exposure(value)) if state.private else "")

    def _changeable(self, frame: FrameType) -> dict[str, object]:
        """Returns the arguments, and the public globals that the function names."""
        known = frame.f_globals
        named = (name for name in self._code.co_names if name in known and name[0] != "_")
        public = {name: known[name] for name in named if not callable(known[name])}
        return {} if self._is_resumable else {**self._given, **public}

    def _end(self, frame: FrameType, value: object) -> None:
        ending = opname[self._code.co_code[frame.f_lasti]].removeprefix("INSTRUMENTED_")
        if isinstance(self._error, GeneratorExit):
            return
        if self._error is not None and not ending.startswith(_ENDINGS):
            self.note("raises", self._error)
        elif self._is_resumable and not ending.startswith("RETURN_"):
            self.note("yields", value)
        elif value is not None or not self._is_resumable:
            self.note("returns", value)
        values = self._changeable(frame)
        for name, state in self._states_of(values).items():
            if state != (before := self._before.get(name, _NO_STATE)):
                self.note(f"leaves {name} as", values[name], state, is_public=state.public != before.public)

    def __call__(self, frame: FrameType, event: str, argument: Any) -> _Call:
        if event == "exception":
            self._error = argument[1] if isinstance(argument[1], BaseException) else argument[0]()
        elif event == "return":
            with self._watcher.reading(self.writer):
                if self._is_answer:
                    self._end(frame, argument)
            self._watcher.leave()
            self._error = None
            self._given = {}  # A test may check that its objects are freed.
            self.writer.forget()
        return self


class _Reading:
    """Charges what is read to the test's room. Nothing that goes wrong here may reach the test."""

    def __init__(self, watcher: Watcher, writer: Writer) -> None:
        self._watcher, self._writer = watcher, writer

    def __enter__(self) -> None:
        self._writer.room = self._watcher.room - _COST_OF_A_CALL

    def __exit__(self, kind: object, error: object, traceback: object) -> bool:
        self._watcher.room = self._writer.room
        if isinstance(error, Exception) or self._writer.room < 0:
            is_unreadable = error is not None and not isinstance(error, TooLarge)
            self._watcher.give_up("handles values that cannot be read" if is_unreadable else TOO_MUCH)
        return isinstance(error, Exception)


class Watcher:
    def __init__(
        self, is_watched: Callable[[str], bool], folders: tuple[str, ...], described: tuple[str, int] | None
    ) -> None:
        """`is_watched` tells the files under test. `described` has the test and position of a call to show."""
        self._is_watched, self._folders, self._described = is_watched, folders, described
        self._files: dict[object, bool] = {}
        self._calls: list[_Call] = []
        self._open: _Call | None = None
        self._streams: list[Any] = []  # Their `write` is wrapped.
        self._heard: tuple[object, object] = (None, None)
        self._test, self._obstacle, self.room, self._importing = "", "", ROOM, 0
        sys.addaudithook(self._audit)

    def start_test(self, test: str, function: object) -> None:
        without_local_constants()
        given = getattr(getattr(function, "hypothesis", None), "_given_kwargs", {})
        self._strategies = ", ".join(f"{name}={strategy!r}" for name, strategy in given.items())
        self._calls, self._open = [], None
        self._test, self._obstacle, self.room, self._importing = test, "", ROOM, 0
        sys.settrace(self._trace)

    def end_step(self) -> dict[str, object] | None:
        """Returns the fields of a `mutation.gaps.Seen`."""
        if not self._test:
            return None
        if sys.gettrace() != self._trace:
            self._obstacle = self._obstacle or UNTRACED
        sys.settrace(None)
        self._test, self._open, self._heard = "", None, (None, None)
        while self._streams:
            vars(self._streams.pop()).pop("write", None)
        calls = [
            (each.name, each.given, checksum(repr(sorted(each.states.items()))), checksum(each.private), each.size)
            for each in self._calls
        ]
        described = [
            {"place": each.place, "texts": each.texts, "states": each.states, "exposed": each.exposed}
            for each in self._calls
            if each.is_described
        ]
        return {
            "calls": calls,
            "obstacle": self._obstacle,
            "described": next(iter(described), None),
            "strategies": self._strategies,
        }

    def reading(self, writer: Writer) -> _Reading:
        return _Reading(self, writer)

    def give_up(self, obstacle: str) -> None:
        """The call under way is dropped, as only a part of its answer is known."""
        self._calls = [each for each in self._calls if each is not self._open]
        self._obstacle = obstacle
        sys.settrace(None)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _FREQUENT_EVENTS or not self._test or self._obstacle:
            return
        if event.startswith(_STARTING):
            self._obstacle = ELSEWHERE
        changes = event.startswith(_CHANGING) or (event == "open" and arguments[2] & _WRITES)
        if changes and self._open and not self._importing:
            self._obstacle = OUTSIDE

    def _listen_to(self, stream: Any) -> None:
        """A stream is wrapped once for a test, as a test may make thousands of calls."""

        def write(text: str) -> object:
            if self._open and isinstance(text, str):
                self._open.states.setdefault("prints", [""])[0] += Writer(0, self._folders).steady(text)
            return usual(text)

        with suppress(AttributeError, TypeError):
            usual = stream.write
            if "write" not in vars(stream):
                vars(stream)["write"] = write
                self._streams.append(stream)

    def leave(self) -> None:
        self._open = None

    def _note_report(self, frame: FrameType, call: _Call) -> None:
        values = frame.f_locals
        with self.reading(call.writer):
            if frame.f_code.co_name == "_log":
                call.note("logs", (values["level"], values["msg"], values["args"]))
            else:
                warning = values["msg"]
                call.note("warns", (warning.message, f"{path.basename(warning.filename)}:{warning.lineno}"))

    def _end_import(self, frame: FrameType, event: str, argument: object) -> object:
        self._importing -= event == "return"
        return self._end_import

    def _trace(self, frame: FrameType, event: str, argument: object) -> Any:
        module = frame.f_globals.get("__name__")
        if module == "importlib._bootstrap" and frame.f_code.co_name == "_find_and_load":
            self._importing += 1
            frame.f_trace_lines = False
            return self._end_import
        if self._importing:
            return None
        if self._open:
            if module in _REPORTERS and frame.f_code.co_name == _REPORTERS[module]:
                self._note_report(frame, self._open)
            frame.f_trace = None  # The code under test may resume a generator that the test has begun.
            return None
        file = frame.f_globals.get("__file__")
        if file not in self._files:
            self._files[file] = isinstance(file, str) and self._is_watched(path.realpath(file))
        if not self._files[file] or not (code := frame.f_code).co_flags & _FUNCTION or code.co_name == "__del__":
            return None
        if isinstance(frame.f_trace, _Call):
            self._open = frame.f_trace
        else:
            writer = Writer(0, self._folders)
            with self.reading(writer):
                self._open = _Call(self, frame, writer, is_described=self._described == (self._test, len(self._calls)))
                self._calls.append(self._open)
        if self._open and self.room >= 0:
            frame.f_trace_lines = False
            if sys.stdout is not self._heard[0] or sys.stderr is not self._heard[1]:
                self._heard = (sys.stdout, sys.stderr)
                for stream in self._heard:
                    self._listen_to(stream)
        return self._open
