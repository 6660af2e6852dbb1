"""Makes the calls of a candidate, each within its time and under the author's rules. It holds no expected answer."""

import copy
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Iterator
from contextlib import nullcontext, suppress
from itertools import islice
from time import perf_counter, process_time
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from ... import timeouts
from ...probe import CpuBudget, OverBudget, Raised, Stalled
from ...probe.console import Printed, captured
from ...sandbox.journal import Journal
from ...text import clip, describe, printable
from ..messages import Detail, MakeCalls, Observed
from .answers import MOST_YIELDED, AnswerCodec, Compiled, Mark, text_of
from .equality import is_same
from .literals import Unwritable, Writer

if TYPE_CHECKING:
    from ...inputs import Calls


_CLOCK_STAYS_FRESH = 0.001
_NOT_CAPTURED = nullcontext(lambda: "")
_SHOWN_LENGTH, _SHOWN_BESIDE_VIEW = 400, 100


class _Judged(NamedTuple):
    """An answer with what the author's rules make of it."""

    answer: object
    compared: object
    remark: str = ""
    views: tuple[object, ...] = ()  # It holds what `view` made of the answer, if there is a view.
    arguments: tuple[object, ...] = ()  # These are the arguments afterwards, if they are compared too.


def _lone(arguments: tuple[object, ...]) -> object:
    return arguments[0] if len(arguments) == 1 else arguments


def with_rules(function: Callable[..., object], entry: "Calls", codec: AnswerCodec) -> Callable[..., object]:
    def call(*arguments: object, **keywords: object) -> _Judged:
        given = (*arguments, *keywords.values())
        before = copy.deepcopy(given)
        answer = function(*arguments, **keywords)
        if isinstance(answer, Iterator):
            answer = list(islice(answer, MOST_YIELDED))
        if entry.unchanged:
            old, new = codec.encode(before), codec.encode(given)
            if old != new and not is_same(codec.decode(old), codec.decode(new), tolerance=0):
                return _Judged(_lone(given), Mark.CHANGED)
        try:
            if entry.accept:
                return _Judged(answer, Mark.ACCEPTED if entry.accept(copy.deepcopy(answer), *before) else answer)
            compared = entry.view(answer) if entry.view else answer
        except Exception as error:  # A wrong answer can have any shape.
            return _Judged(answer, Mark.UNREADABLE, f" (judging it raised {describe(error)})")
        judged = _Judged(answer, compared, views=(compared,) if entry.view else ())
        return judged._replace(compared=[compared, given], arguments=given) if entry.in_place else judged

    return call


def _lasting_message(error: BaseException) -> str:
    """Returns the exception's message, or "" if it is Python's own wording, is too long or holds an address."""
    raised = Raised.of(error)
    return raised.message if raised.on_purpose and raised.message and raised.message == str(error) else ""


class Caller:
    def __init__(
        self,
        job: MakeCalls,
        names: dict[str, Any],
        modules: Collection[str],
        codec: AnswerCodec,
        journal: Journal,
        *,
        owes_messages: bool,
        silent: Collection[str],
    ) -> None:
        """`names` are the candidate's own, from its `modules`. What the `silent` ones print never counts."""
        self._silent = silent
        self._job, self._names, self._codec, self._journal = job, names, codec, journal
        self._owes_messages = owes_messages
        self._stalls: Counter[str] = Counter()
        self._spent: defaultdict[str, float] = defaultdict(float)
        self._owed = {value for value in names.values() if isinstance(value, type)}
        self._modules = modules
        self._seconds = job.pace.seconds
        self._budget = CpuBudget(job.pace.seconds)
        self._clock, self._clock_read_at = process_time(), perf_counter()
        self._given_up: set[str] = set()
        self._errors: dict[type, bytes] = {}
        self._constants = {id(each): codec.encode(each) for each in (None, True, False)}

    def _error_classes(self, error: BaseException) -> tuple[str, ...]:
        """Names the exception's classes, except the candidate's private ones, which no other solution could raise."""
        kinds = [kind for kind in type(error).__mro__ if issubclass(kind, BaseException)]
        return tuple(kind.__name__ for kind in kinds if kind in self._owed or kind.__module__ not in self._modules)

    def _importable_classes(self, error: BaseException) -> tuple[str, ...]:
        """Names the exception's public classes as a project's test can, such as `json.JSONDecodeError`."""
        names = []
        for kind in type(error).__mro__:
            if issubclass(kind, BaseException) and not kind.__name__.startswith("_"):
                with suppress(Unwritable):
                    names.append(kind.__name__ if kind in self._owed else Writer().write(kind))
        return tuple(names)

    def _encoded_error(self, error: BaseException) -> bytes:
        if self._owes_messages:
            return self._codec.encode(Raised(self._importable_classes(error), _lasting_message(error)))
        if type(error) not in self._errors:
            self._errors[type(error)] = self._codec.encode(Raised(self._error_classes(error)))
        return self._errors[type(error)]

    def _text(self, value: object, data: bytes) -> str:
        """`data` must be what was last encoded."""
        try:
            return text_of(self._codec.decode(data) if self._codec.has_stood_in else value)
        except Exception:
            return f"a {type(value).__name__} that cannot be shown"

    def _judged_text(self, judged: _Judged) -> str:
        def text(value: object) -> str:
            return self._text(value, self._codec.encode(value))

        shown = text(judged.answer)
        if judged.views and (self._codec.has_stood_in or len(shown) > _SHOWN_BESIDE_VIEW):
            shown = f"{clip(shown, _SHOWN_BESIDE_VIEW)}, compared as {text(judged.views[0])}"
        return shown + judged.remark + (f", leaving {text(_lone(judged.arguments))}" if judged.arguments else "")

    def _shown(self, value: object, data: bytes) -> str:
        text = self._judged_text(value) if type(value) is _Judged else self._text(value, data)
        return clip(printable(text), _SHOWN_LENGTH)

    def _stall(self, name: str) -> bytes:
        self._stalls[name] += 1
        if self._stalls[name] >= self._job.pace.patience:
            self._given_up.add(name)
        if self._job.pace.hurries:
            self._seconds = min(self._seconds, timeouts.HURRIED_CALL)
            self._budget = CpuBudget(self._seconds)
        return self._codec.encode(Stalled("time"))

    def _prints(self, name: str) -> bool:
        return (self._job.printers is None or name in self._job.printers) and name not in self._silent

    def _encoded(self, value: object) -> bytes:
        if not self._job.describes and (data := self._constants.get(id(value))):
            return data
        return self._codec.encode(value.compared if type(value) is _Judged else value)

    def _answer(self, call: Compiled, allowance: float) -> tuple[bytes, Detail | None]:
        describes, is_early, value = self._job.describes, True, None
        try:
            with CpuBudget(allowance) if allowance > self._seconds else self._budget:
                scope = self._names
                if call.setup:
                    exec(call.setup, scope := dict(scope))
                is_early = False
                made = scope.keys() - self._names.keys() if call.setup else ()
                self._codec.variables = {id(scope[name]): name for name in made}
                with captured() if self._prints(call.name) else _NOT_CAPTURED as printed:
                    value = eval(call.expression, scope)
                    data = self._encoded(value)
                if text := printed():
                    data = self._codec.encode(value := Printed(text, self._codec.decode(data)))
                return data, Detail(self._shown(value, data)) if describes else None
        except (OverBudget, MemoryError) as error:
            shown = f"no answer within {max(allowance, self._seconds):.2g} s"
            return self._stall(call.name), Detail("ran out of memory" if type(error) is MemoryError else shown)
        except BaseException as error:
            if not describes:
                return self._encoded_error(error), None
            raised = Raised.of(error)
            detail = Detail(
                printable(str(raised)),
                self._journal.own_line(error),
                is_early,
                not raised.on_purpose,
                isinstance(value, Iterator),
            )
            return self._encoded_error(error), detail

    def observe(self, position: int, call: Compiled) -> Observed:
        if call.name in self._given_up:
            return Observed(msgspec.Raw(self._codec.encode(Mark.SKIPPED)))
        started_at = perf_counter()
        if started_at - self._clock_read_at > _CLOCK_STAYS_FRESH:  # Reading the CPU clock takes longer than most calls.
            self._clock, self._clock_read_at = process_time(), started_at
        data, detail = self._answer(call, self._job.allowances.get(position, 0))
        return self._observed(call, data, detail, perf_counter() - started_at)

    def _observed(self, call: Compiled, data: bytes, detail: Detail | None, wall: float) -> Observed:
        # CPU time is used, so that load makes no call look slow.
        seconds = process_time() - self._clock if wall > timeouts.WORTH_TIMING else 0.0
        if self._job.pace.seconds_per_name is not None:
            self._spent[call.name] += wall
            if self._spent[call.name] > self._job.pace.seconds_per_name:
                self._given_up.add(call.name)
        return Observed(msgspec.Raw(data), seconds=seconds if seconds > timeouts.WORTH_TIMING else 0.0, detail=detail)


class Timer(Caller):
    """Gives the time of every call, and drops its answer, which can take longer to encode than to compute."""

    def _encoded(self, value: object) -> bytes:
        if isinstance(value, Iterator):
            deque(value, maxlen=0)  # A generator does its work only now.
        return self._constants[id(None)]

    def _observed(self, call: Compiled, data: bytes, detail: Detail | None, wall: float) -> Observed:
        seconds = wall if self._job.pace.clock == "wall" else min(wall, process_time() - self._clock)
        return Observed(msgspec.Raw(data), seconds=seconds)
