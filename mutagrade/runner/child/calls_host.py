"""Makes calls of a candidate and reports what they gave. It holds no answer of the reference."""

import copy
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

import msgspec

from ... import timeouts
from ...calls.answers import MOST_YIELDED, AnswerCodec, Mark
from ...calls.compiled import Compiled, unpack
from ...errors import MutagradeError
from ...outcomes import IMPORT, StepOutcome
from ...probe import CpuBudget, OverBudget, Raised, Stalled
from ...text import clip, describe, printable
from ..protocol import (
    REACH,
    CallsSubject,
    Detail,
    DrawCalls,
    DrawnCalls,
    Job,
    MakeCalls,
    Observed,
    Refused,
    Setup,
    ShrinkCall,
)
from .host import Host
from .journal import Journal
from .reach_tracer import BranchTracer, on_reaching

if TYPE_CHECKING:
    from ...inputs import Calls
    from .drawing import Drawer
    from .input_file import Entry

_WORTH_TIMING = 0.005
_SHOWN_LENGTH = 400


class _Judged:
    """An answer with what the author's rules make of it."""

    def __init__(self, answer: object, compared: object, remark: str = "") -> None:
        self.answer, self.compared, self.remark = answer, compared, remark


def _with_rules(function: Callable[..., object], entry: "Calls", codec: AnswerCodec) -> Callable[..., object]:
    def call(*arguments: object, **keywords: object) -> _Judged:
        given = (*arguments, *keywords.values())
        before = copy.deepcopy(given)
        answer = function(*arguments, **keywords)
        if isinstance(answer, Iterator):
            answer = list(islice(answer, MOST_YIELDED))
        now = given[0] if len(given) == 1 else given
        if entry.unchanged and codec.encode(given) != codec.encode(before):
            return _Judged(now, Mark.CHANGED)
        try:
            if entry.accept:
                return _Judged(answer, Mark.ACCEPTED if entry.accept(copy.deepcopy(answer), *before) else answer)
            compared = entry.view(answer) if entry.view else answer
        except Exception as error:  # a wrong answer can have any shape
            return _Judged(answer, Mark.UNREADABLE, f" (judging it raised {describe(error)})")
        return _Judged(answer, [compared, given], f", leaving {now!r}") if entry.in_place else _Judged(answer, compared)

    return call


class _Caller:
    def __init__(self, job: MakeCalls, names: dict[str, Any], codec: AnswerCodec, journal: Journal) -> None:
        self._job, self._names, self._codec, self._journal = job, names, codec, journal
        self._stalls: Counter[str] = Counter()
        self._spent: defaultdict[str, float] = defaultdict(float)
        self._owed = {value for value in names.values() if isinstance(value, type)}
        self.own_modules: set[str] = set()

    def _error_classes(self, error: BaseException) -> tuple[str, ...]:
        """Without the candidate's private classes, which no other solution could raise."""
        kinds = [kind for kind in type(error).__mro__ if issubclass(kind, BaseException)]
        return tuple(kind.__name__ for kind in kinds if kind in self._owed or kind.__module__ not in self.own_modules)

    def _shown(self, value: object, data: bytes) -> str:
        remark = ""
        if isinstance(value, _Judged):
            remark, data = value.remark, self._codec.encode(value.answer)
            value = value.answer
        try:
            text = repr(self._codec.decode(data) if self._codec.has_stood_in else value)
        except Exception:
            text = f"a {type(value).__name__} that cannot be shown"
        return clip(printable(text + remark), _SHOWN_LENGTH)

    def _answer(self, call: Compiled, seconds: float) -> tuple[bytes, Detail | None]:
        scope, describes, is_early = dict(self._names), self._job.describes, True
        try:
            with CpuBudget(seconds):
                if call.setup:
                    exec(call.setup, scope)
                is_early = False
                value = eval(call.expression, scope)
                data = self._codec.encode(value.compared if type(value) is _Judged else value)
                return data, Detail(self._shown(value, data)) if describes else None
        except (OverBudget, MemoryError) as error:
            self._stalls[call.name] += 1
            shown = f"no answer within {seconds:g} s" if isinstance(error, OverBudget) else "ran out of memory"
            return self._codec.encode(Stalled("time")), Detail(shown, is_early=is_early)
        except BaseException as error:
            data = self._codec.encode(Raised(self._error_classes(error)))
            if not describes:
                return data, None
            raised = Raised.of(error)
            return data, Detail(printable(str(raised)), self._journal.own_line(error), is_early, not raised.on_purpose)

    def observe(self, position: int, call: Compiled) -> Observed:
        job = self._job
        has_time = job.seconds_per_name is None or self._spent[call.name] < job.seconds_per_name
        if self._stalls[call.name] >= job.patience or not has_time:
            return Observed(msgspec.Raw(self._codec.encode(Mark.SKIPPED)))
        floor = min(job.seconds, timeouts.HURRIED_CALL) if self._stalls and job.hurries else job.seconds
        start = perf_counter()
        data, detail = self._answer(call, max(floor, job.allowances.get(position, 0)))
        seconds = perf_counter() - start
        self._spent[call.name] += seconds
        return Observed(msgspec.Raw(data), seconds=seconds if seconds > _WORTH_TIMING else 0.0, detail=detail)


class CallsHost(Host):
    def __init__(self, setup: Setup, subject: CallsSubject) -> None:
        self._interface, self._path = subject.interface, Path(subject.inputs or "")
        self._refusal: MutagradeError | None = None
        self._entries: dict[str, Entry] = {}
        if subject.inputs:
            from . import drawing, input_file  # noqa: F401 - Hypothesis, only where there are strategies

            try:
                self._entries = input_file.load_inputs(self._path, subject.interface, subject.storage)
            except MutagradeError as error:
                self._refusal = error
        super().__init__(setup, readable=[str(self._path.parent)] if subject.inputs else [])
        reads = [read for entry in self._entries.values() for read in getattr(entry, "reads", None) or ()]
        self._codec = AnswerCodec(dict.fromkeys((*subject.interface.attributes, *reads)))
        CpuBudget(1)  # it measures the machine, once for all children

    def run(self, job: Job, journal: Journal) -> None:
        try:
            if self._refusal:
                raise self._refusal
            match job:
                case MakeCalls():
                    self._make_calls(job, journal)
                case DrawCalls():
                    journal.write(self._draw(job))
                case ShrinkCall():
                    journal.write(DrawnCalls(tuple(self._drawer(job.call.name, job).smaller(job.call))))
        except MutagradeError as error:
            journal.log_exception("inputs.py", error)
            journal.write(Refused(str(error)))

    def _drawer(self, name: str, job: DrawCalls | ShrinkCall) -> "Drawer":
        from .drawing import Drawer

        return Drawer(self._path, name, self._entries[name], self._interface, job.usage)

    def _draw(self, job: DrawCalls) -> DrawnCalls:
        from .input_file import rule_of

        constants = self._codec.decode(job.constants)
        names = list(self._entries)[job.share :: job.shares]
        calls = [call for name in names for call in self._drawer(name, job).calls(job.seed, constants)]
        return DrawnCalls(tuple(calls), {name: rule_of(entry) for name, entry in self._entries.items()})

    def _names(self) -> dict[str, Any]:
        modules = [sys.modules[self.layout.installed_name(unit)] for unit in self.setup.units]
        owed = self._interface.names
        names = {name: getattr(module, name) for module in modules for name in owed if hasattr(module, name)}
        for name, entry in self._entries.items():
            if name in names and name in self._interface.functions:
                given: Any = entry
                if given.view or given.accept or given.unchanged or given.in_place:
                    names[name] = _with_rules(names[name], given, self._codec)
        return names

    def _watch_lines(self, job: MakeCalls, journal: Journal) -> None:
        def reached() -> None:
            journal.end(REACH, StepOutcome.PASSED)
            os._exit(0)

        source = next(source for source in job.sources if source.module == job.sought_module)
        on_reaching(str(self.layout.path_of(source)), set(job.sought_lines), reached)

    def _make_calls(self, job: MakeCalls, journal: Journal) -> None:
        calls = unpack(job.calls)
        if job.sought_module:
            self._watch_lines(job, journal)
        journal.begin(IMPORT)
        if not self.import_units(journal):
            return
        caller = _Caller(job, self._names(), self._codec, journal)
        caller.own_modules = {self.layout.installed_name(source.module) for source in job.sources}
        tracer = BranchTracer(self.layout.folder) if job.finds_branches else None
        for position, call in enumerate(calls[job.start :], job.start):
            if tracer is None:
                observed = caller.observe(position, call)
            else:
                with tracer:
                    observed = caller.observe(position, call)
                observed.is_new_branch = tracer.found_new
            if not job.sought_module:
                journal.write(observed)
