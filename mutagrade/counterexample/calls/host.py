"""The child that draws calls from the author's strategies, or loads a candidate and has it make them."""

import importlib
import sys
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...errors import MutagradeError
from ...probe import CpuBudget
from ...probe.console import Printed, run_program
from ...sandbox.journal import Journal
from ...sandbox.overlay import compile_ahead
from ...sandbox.protocol import Setup
from ...suite.confined.tracing import start_tracer
from ..host import AuthorsHost
from ..messages import CallsSubject, DrawCalls, DrawnCalls, MakeCalls, Observed, ShrinkCall
from .answers import AnswerCodec, unpack
from .caller import Caller, Timer, with_rules
from .model import PROGRAM

if TYPE_CHECKING:
    from .drawing import Drawer, Entry


def _is_silent(entry: "Entry") -> bool:
    return not getattr(entry, "prints", True) or getattr(entry, "accept", None) is not None


class CallsHost(AuthorsHost):
    subject = "inputs.py"
    subject_type, job_type = CallsSubject, MakeCalls | DrawCalls | ShrinkCall

    def __init__(self, setup: Setup, subject: CallsSubject) -> None:
        self._interface, self._path = subject.interface, Path(subject.inputs or "")
        self._entries: dict[str, Entry] = {}
        if subject.inputs:
            from .drawing import load_inputs  # Hypothesis is slow to load, and only strategies need it.

            try:
                self._entries = load_inputs(self._path, subject.interface, subject.storage)
            except MutagradeError as error:
                self.refusal = error
        super().__init__(setup, readable=[str(self._path.parent)] if subject.inputs else [])
        reads = [read for entry in self._entries.values() for read in entry.reads or ()]
        self._attributes = dict.fromkeys((*subject.interface.attributes, *reads))
        self._codec = AnswerCodec(self._attributes, (), subject.interface.helpers)
        for text in subject.shared_code:
            compile_ahead(text)
        CpuBudget(1)  # This measures the machine, once for all children.

    def do(self, job: MakeCalls | DrawCalls | ShrinkCall, journal: Journal) -> None:
        match job:
            case MakeCalls():
                self.observe_all(job, journal, lambda: self._answers(job, journal))
            case DrawCalls():
                journal.write(self._draw(job))
            case ShrinkCall():
                journal.write(DrawnCalls(tuple(self._drawer(job.call.name, job).smaller(job.call))))

    def _drawer(self, name: str, job: DrawCalls | ShrinkCall) -> "Drawer":
        from .drawing import Drawer

        return Drawer(self._path, name, self._entries[name], self._interface, job.usage)

    def _draw(self, job: DrawCalls) -> DrawnCalls:
        from .drawing import rule_of

        constants = self._codec.decode(job.constants)
        names = list(self._entries)[job.share :: job.shares]
        drawers = [self._drawer(name, job) for name in names]
        calls = tuple(call for drawer in drawers for call in drawer.calls(job.seed, constants))
        large = tuple(call for drawer in drawers for call in drawer.large())
        return DrawnCalls(calls, {name: rule_of(entry) for name, entry in self._entries.items()}, large)

    def _run_program(self, typed: Sequence[str] = (), arguments: Sequence[str] = ()) -> Printed:
        """Each run imports its helpers afresh, as it would in a process of its own."""
        names = [self.layout.installed_name(source.module) for source in self.layout.sources]
        loaded = {name: sys.modules.pop(name) for name in names if name in sys.modules}
        try:
            return run_program(self.layout.installed_name(self._interface.program), typed, arguments)
        finally:
            for name in (*names, "fileinput"):  # That one keeps its open file.
                sys.modules.pop(name, None)
            sys.modules.update(loaded)

    def _names(self) -> dict[str, Any]:
        names: dict[str, Any] = {PROGRAM: self._run_program} if self._interface.program else {}
        for unit in self.setup.called:
            module = sys.modules[self.layout.installed_name(unit)]
            names |= {name: getattr(module, name) for name in self._interface.names_in(unit) if hasattr(module, name)}
        for name, home in self._interface.homes.items():
            if home not in self.setup.units:
                names[name] = getattr(importlib.import_module(self.layout.installed_name(home)), name, None)
        for name, entry in self._entries.items():
            if name in names and name in self._interface.functions:
                given: Any = entry
                if given.view or given.accept or given.unchanged or given.in_place:
                    names[name] = with_rules(names[name], given, self._codec)
        return names

    def _reimport(self, modules: Collection[str]) -> None:
        for name in modules:
            sys.modules.pop(name, None)
        for unit in self.setup.called:
            importlib.import_module(self.layout.installed_name(unit))

    def _answers(self, job: MakeCalls, journal: Journal) -> Iterator[Observed]:
        modules = {self.layout.installed_name(source.module) for source in job.sources}
        tracer = start_tracer(self.layout, [source.module for source in job.sources]) if job.traces else None
        if job.equated:
            self._codec = AnswerCodec(self._attributes, job.equated, self._interface.helpers)
        silent = {name for name, entry in self._entries.items() if _is_silent(entry)}
        first, kind = 0, Timer if job.pace.clock else Caller
        for calls in map(unpack, job.calls):
            if first > job.start:
                self._reimport(modules)
            is_own = self._interface.is_of_project
            caller = kind(job, self._names(), modules, self._codec, journal, owes_messages=is_own, silent=silent)
            for position in range(max(first, job.start), first + len(calls)):
                observed = caller.observe(position, calls[position - first])
                if tracer:
                    observed.lines = tuple(tracer.take())
                    tracer.start()
                yield observed
            first += len(calls)
