"""Runs tests in one private copy, on the project as it is or with edits."""

import contextlib
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from .. import debug, timeouts
from ..errors import HarnessError
from ..outcomes import StepOutcome, StepResult
from ..process import disk
from ..process.meter import TICK, Meter, Quota, Stop
from ..project.limits import LIMITS_TABLE
from ..source.code import Edit, edited
from ..source.outline import Definition
from ..timeouts import Budget
from .launch import Pytest, write_marshalled
from .station import Station
from .terms import Terms
from .transcript import Transcript
from .worker.events import COLLECT, EXIT
from .worker.protocol import FRESH, PLAIN, WARM, Change, Job


class Unavailable(Exception):
    """A warm process cannot do this run."""


class _Ending(NamedTuple):
    transcript: Transcript
    stop: Stop | None  # why the judge ended it
    code: int | None  # None if its server has gone


class SuiteRunner:
    def __init__(self, terms: Terms, folder: Path) -> None:
        self._terms = terms
        self.station = Station(terms, folder)
        self.seems_stuck = False  # its test has slept for longer than it does on the original
        self._server: Pytest | None = None
        self._waits_in_session = False  # as the terms were when the server started

    def close(self) -> None:
        """Ends the server, if there is one. The next run starts another."""
        if self._server:
            self._server.close()
            self._server = None

    def _budget(self, step: str) -> Budget:
        if step == EXIT:
            return Budget(self._terms.budgets.for_step(step).cpu, timeouts.EXITING if self._terms.exits else 0)
        return self._terms.budgets.for_step(step)

    def _interrupt(self, process: Pytest, pid: int | None) -> None:
        if pid is not None:
            process.interrupt(pid)
            if process.wait(timeouts.LEAVING) is None:
                process.kill(pid)

    def _watch(self, process: Pytest) -> _Ending:
        terms, copy, transcript = self._terms, self.station.copy, Transcript()
        quota = Quota(terms.memory_mb, terms.project.limits.disk_mb, LIMITS_TABLE, copy.folder, copy.usual_bytes)
        meter, stop, code = None, None, None
        deadline = time.monotonic() + timeouts.SERVER_START
        with self.station.events.open("rb", buffering=0) as file:
            with contextlib.suppress(EOFError):
                while (code := process.wait(TICK)) is None and not terms.is_interrupted.is_set():
                    is_new_step = transcript.read(file)
                    if transcript.pid is not None:
                        meter = meter or Meter(transcript.pid, quota, Budget.of(timeouts.PROJECT_SUITE))
                        budget = self._budget(transcript.open_step)
                        stop = stop or meter.violation(budget, is_new_step=is_new_step)
                        self.seems_stuck = meter.asleep_in_step > budget.asleep / timeouts.MARGIN
                    elif time.monotonic() > deadline:
                        raise HarnessError(f"{terms.interpreter.executable} hangs as it starts.")
                    if stop:
                        process.kill(transcript.pid)
                if code is None:
                    transcript.read(file)
                    self._interrupt(process, transcript.pid)
            transcript.read(file)
        self.seems_stuck = False
        if terms.is_interrupted.is_set():
            raise KeyboardInterrupt
        if stop and stop.is_machines:
            raise HarnessError("the machine is so busy that a test got almost no CPU time. Try again, or lower --jobs.")
        transcript.peak_memory_mb = meter.peak_memory_mb if meter else 0
        return _Ending(transcript, stop, code)

    def _server_at(self, stage: str) -> Pytest | None:
        """None if no server can stop at that stage."""
        terms = self._terms
        if self._server and self._server.stage == stage and self._waits_in_session == terms.waits_in_session:
            return self._server
        self.close()
        self.station.copy.reset()
        while stage != PLAIN and terms.forks and stage not in terms.unavailable:
            has_libraries, waits_in_session = bool(terms.libraries), terms.waits_in_session
            self._server = self.station.start(stage, {}, serves=True)
            if self._watch(self._server).code == 0:
                self.station.copy.keep_changes()
                self._waits_in_session = waits_in_session
                break
            debug.log(f"no {stage} server starts: {self.station.last_error()}")
            self.close()
            self.station.copy.reset()
            if stage == FRESH and waits_in_session:  # a conftest may import the project
                terms.waits_in_session = False
            elif stage == FRESH and has_libraries:  # one of them may import the project
                terms.libraries = []
            else:
                terms.unavailable.add(stage)
        return self._server

    def _concluded(self, stage: str, ending: _Ending) -> Transcript:
        """With a result for the step that the process left open."""
        transcript, stop, code = ending
        if disk.is_full(self.station.desk) and not stop:
            place = self.station.copy.folder.parent.parent
            raise HarnessError(
                f"the disk that holds {place} is full. Free some space, or set TMPDIR to another folder."
            )
        if stage == WARM and (code is None or COLLECT not in transcript.steps):
            raise Unavailable
        if COLLECT not in transcript.steps and not stop:
            cause = self.station.last_error() or Stop.of_exit(code or 0).message
            transcript.steps[COLLECT] = StepResult(COLLECT, StepOutcome.FAILED, cause)
        elif transcript.open_step != EXIT or (stage == PLAIN and self._terms.exits and (stop or code)):
            transcript.end_with(stop or Stop.of_exit(1 if code is None else code))
        return transcript

    def _change(self, edit: Edit, around: Definition) -> Change:
        text = edited([edit])
        last = around.last + text.count("\n") - edit.unit.reference.count("\n")
        source = "\n" * (around.first - 1) + "\n".join(text.split("\n", last)[around.first - 1 : last])
        file, original = self.station.file_of(edit.unit.reference_path), self.station.copy.original_of(edit)
        return Change(file, str(original), around.owner, around.name, (around.first, around.last), source)

    def _run(
        self, stage: str, job: Job, edits: Sequence[Edit], change: Change | None, traced: Mapping[str, tuple[int, int]]
    ) -> Transcript:
        server = self._server_at(stage)
        if server is None and stage == WARM:
            raise Unavailable
        if server:
            self.station.copy.undo(but_for=edits)
        self.station.copy.apply(edits)
        write_marshalled(self.station.job, (tuple(job), change and tuple(change)))
        if server is None:
            with contextlib.closing(self.station.start(stage, traced, serves=False)) as process:
                return self._concluded(stage, self._watch(process))
        disk.write_anew(self.station.events, b"")
        server.request()
        ending = self._watch(server)
        if ending.code is None:
            self.close()
        return self._concluded(stage, ending)

    def run(
        self,
        stage: str,
        job: Job,
        edits: Sequence[Edit] = (),
        around: Definition | None = None,
        traced: Mapping[str, tuple[int, int]] = {},
    ) -> Transcript:
        """A warm run takes one edit, and needs the function `around` it. `traced` is as in the worker's settings."""
        change, terms = self._change(edits[0], around) if edits and around else None, self._terms
        if not (terms.outside and terms.outside.is_shared_by(job.tests if stage != PLAIN else None)):
            return self._run(stage, job, edits, change, traced)
        with terms.outside_lock, terms.outside.put_back_afterwards():
            return self._run(stage, job, edits, change, traced)
