"""Makes calls of a candidate and reports what they gave. It holds no answer of the reference."""

import importlib
import sys
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...calls.answers import AnswerCodec
from ...calls.compiled import unpack
from ...errors import MutagradeError
from ...outcomes import IMPORT
from ...probe import CpuBudget
from ..protocol import (
    CallsSubject,
    DrawCalls,
    DrawnCalls,
    Job,
    MakeCalls,
    Setup,
    ShrinkCall,
)
from .caller import Caller, with_rules
from .host import AuthorsHost
from .journal import Journal
from .reach_tracer import BranchTracer

if TYPE_CHECKING:
    from .drawing import Drawer
    from .input_file import Entry


class CallsHost(AuthorsHost):
    subject = "inputs.py"

    def __init__(self, setup: Setup, subject: CallsSubject) -> None:
        self._interface, self._path = subject.interface, Path(subject.inputs or "")
        self._entries: dict[str, Entry] = {}
        if subject.inputs:
            from . import drawing, input_file  # noqa: F401 - Hypothesis, only where there are strategies

            try:
                self._entries = input_file.load_inputs(self._path, subject.interface, subject.storage)
            except MutagradeError as error:
                self.refusal = error
        super().__init__(setup, readable=[str(self._path.parent)] if subject.inputs else [])
        reads = [read for entry in self._entries.values() for read in getattr(entry, "reads", None) or ()]
        self._codec = AnswerCodec(dict.fromkeys((*subject.interface.attributes, *reads)))
        CpuBudget(1)  # it measures the machine, once for all children

    def do(self, job: Job, journal: Journal) -> None:
        match job:
            case MakeCalls():
                self._make_calls(job, journal)
            case DrawCalls():
                journal.write(self._draw(job))
            case ShrinkCall():
                journal.write(DrawnCalls(tuple(self._drawer(job.call.name, job).smaller(job.call))))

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
        names: dict[str, Any] = {}
        for unit in self.setup.units:
            module = sys.modules[self.layout.installed_name(unit)]
            names |= {name: getattr(module, name) for name in self._interface.names_in(unit) if hasattr(module, name)}
        for name, entry in self._entries.items():
            if name in names and name in self._interface.functions:
                given: Any = entry
                if given.view or given.accept or given.unchanged or given.in_place:
                    names[name] = with_rules(names[name], given, self._codec)
        return names

    def _reimport(self, modules: Collection[str]) -> None:
        for name in modules:
            sys.modules.pop(name, None)
        for unit in self.setup.units:
            importlib.import_module(self.layout.installed_name(unit))

    def _make_calls(self, job: MakeCalls, journal: Journal) -> None:
        if job.sought_module:
            self.end_on_reaching(job, job.sought_module, job.sought_lines, journal)
        journal.begin(IMPORT)
        if not self.import_units(journal):
            return
        modules = {self.layout.installed_name(source.module) for source in job.sources}
        tracer = BranchTracer(self.layout.folder) if job.finds_branches else None
        first = 0
        for calls in map(unpack, job.calls):
            if first > job.start:
                self._reimport(modules)
            caller = Caller(
                job, self._names(), modules, self._codec, journal, owes_messages=self._interface.owes_messages
            )
            for position in range(max(first, job.start), first + len(calls)):
                if tracer is None:
                    observed = caller.observe(position, calls[position - first])
                else:
                    with tracer:
                        observed = caller.observe(position, calls[position - first])
                    observed.is_new_branch = tracer.found_new
                if not job.sought_module:
                    journal.write(observed)
            first += len(calls)
