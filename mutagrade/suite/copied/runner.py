"""Runs tests in one private copy, and reads what its processes report."""

import marshal
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Self

from msgspec import structs

from ... import debug, timeouts
from ...process import disk
from ...process.forks import NAME_LENGTH
from ...process.launch import Child, Process
from ...process.meter import Quota, Watch
from ...process.outcomes import Drawn, StepOutcome, StepResult, Stop
from ...project.model import LIMITS_TABLE
from ...source.code import Edit
from ...source.outline import Definition
from ...source.syntax import span_of_lines
from ...text import printable
from ...timeouts import Budget
from ..budgets import SuiteBudgets
from ..results import SuiteRun, Test
from ..runner import Unavailable
from ..worker.events import COLLECT, EXIT, FINISH, LENGTH_BYTES
from ..worker.guard import REPLACES, WRITES
from ..worker.paths import is_within, signature
from ..worker.protocol import BUILT, FRESH, PLAIN, SWAPPING, Change, Job, TracedFile
from .outside import Changes, OutsideChange, Signature, contents_of
from .station import Station, Terms, write_marshalled

_STEP_NAMES = {FINISH: "the end of the session", EXIT: "the interpreter's exit"}


class Transcript(Watch):
    """What a test process has reported. Each event calls the method of its name."""

    def __init__(self, terms: Terms, station: Station, budgets: SuiteBudgets, spare: float) -> None:
        """Each step gets `spare` seconds more than `budgets` give it."""
        copy, disk_mb = station.copy, terms.project.limits.disk_mb
        quota = Quota(terms.memory_mb, disk_mb, LIMITS_TABLE, copy.folder, copy.usual_bytes)
        super().__init__(quota, Budget.of(timeouts.PROJECT_SUITE))
        self._terms, self._budgets, self._spare, self.is_ready = terms, budgets, spare, True
        self._has_lent_core = False
        self._cut_short: Stop | None = None
        self.open_step = COLLECT
        self.steps: dict[str, StepResult] = {}
        self.rechecks: list[StepOutcome] = []
        self.has_repeated = False  # All the rechecks ended as they should.
        self.refusals: dict[str, str] = {}  # It has the first thing that each step was kept from changing.
        # Only a baseline reports the rest.
        self.tests: list[Test] = []
        self.test_files: dict[str, str | None] = {}  # A file that was skipped has the reason as its value.
        self.collection_modules: list[str] = []
        self.modules: dict[str, str] = {}  # It has the file of each module.
        self.coverage: dict[tuple[int, ...], list[str]] = {}  # Each group of places has the steps that ran just those.
        self.session_fixtures: list[tuple[str, str]] = []
        self.has_varying_fixture = False
        self.changes: list[OutsideChange] = []
        self.named_paths: dict[str, set[Signature]] = {}  # Each path on a command line has the states it was found in.
        self.commands: set[tuple[str, ...]] = set()  # These commands name such a path.
        self.steps_naming: dict[str, set[str]] = {}
        self.sharing: set[str] = set()  # These steps use something outside the copy.
        self._unread, self._launched = b"", time.monotonic()
        self.seconds_to_collect = 0.0  # Unlike the step's own time, this includes the start of Python and pytest.

    @classmethod
    def of(
        cls,
        child: Child,
        terms: Terms,
        station: Station,
        until: threading.Event | None = None,
        budgets: SuiteBudgets | None = None,
        spare: float = 0,
    ) -> Self:
        """Follows the child to its end, or `until` that event."""
        transcript = cls(terms, station, budgets or terms.budgets, spare)
        try:
            transcript.follow(child, station.events, until)
        finally:
            transcript._lend_core(False)
        if terms.is_interrupted.is_set():
            raise KeyboardInterrupt
        return transcript

    def budget(self) -> Budget:
        usual = self._budgets.for_step(self.open_step)
        usual = usual._replace(cpu=usual.cpu + self._spare)
        return usual._replace(asleep=timeouts.EXITING if self._terms.exits else 0) if self.open_step == EXIT else usual

    def _lend_core(self, is_lent: bool) -> None:
        if is_lent != self._has_lent_core:
            self._terms.session.cores.add(1 if is_lent else -1)
            self._has_lent_core = is_lent

    def look(self, child: Child) -> None:
        """Lends out the core of a test that sleeps longer than on the original, as it will probably time out."""
        self._lend_core(bool(self.meter and self.meter.asleep_in_step > self.budget().asleep / timeouts.MARGIN))
        if self._terms.is_interrupted.is_set():
            child.interrupt()
            self.stop = Stop(StepOutcome.CRASHED, "was interrupted")

    def read(self, file: IO[bytes]) -> bool:
        data, start, has_begun = self._unread + file.read(), 0, False
        while start + LENGTH_BYTES <= len(data):
            end = start + LENGTH_BYTES + int.from_bytes(data[start : start + LENGTH_BYTES], "big")
            if end > len(data):
                break
            kind, fields = marshal.loads(data[start + LENGTH_BYTES : end])
            getattr(self, kind)(*fields)
            start, has_begun = end, has_begun or kind == "began"
        self._unread = data[start:]
        return has_begun

    def began(self, step: str) -> None:
        self.open_step = step

    def ended(
        self,
        step: str,
        name: str,
        outcome: str,
        message: str,
        cpu: float,
        wall: float,
        setup: float,
        drawn: tuple[bool, int],
        seen: bytes,
    ) -> None:
        if step == COLLECT:
            self.seconds_to_collect = time.monotonic() - self._launched
        name = printable(name or _STEP_NAMES.get(step, "")) if StepOutcome(outcome).is_failure else ""
        self.steps[step] = StepResult(
            step,
            StepOutcome(outcome),
            printable(message),
            cpu=cpu,
            wall=wall,
            setup=setup,
            name=name,
            draws=Drawn(*drawn),
            observed=seen,
        )

    def rechecked(self, outcome: str) -> None:
        self.rechecks.append(StepOutcome(outcome))

    def repeated(self) -> None:
        self.has_repeated = True

    def refused(self, path: str) -> None:
        self.refusals.setdefault(self.open_step, path)

    def opened(self, file: str, skip_reason: str | None) -> None:
        self.test_files[file] = skip_reason

    def collected(self, tests: Sequence[tuple[str, str, str, bool]], modules: list[str]) -> None:
        self.tests = [
            Test(test, printable(name), file=file, is_function=is_function) for test, name, file, is_function in tests
        ]
        self.collection_modules = modules

    def imported(self, modules: dict[str, str]) -> None:
        self.modules = modules

    def reached(self, steps: Sequence[str], places: Sequence[int]) -> None:
        if places:
            self.coverage.setdefault(tuple(places), []).extend(steps)

    def built(self, name: str, test: str, has_parameter: bool) -> None:
        self.session_fixtures.append((name, test))
        self.has_varying_fixture |= has_parameter

    def shared(self) -> None:
        self.sharing.add(self.open_step)

    def changed(self, path: str, kind: str, before: Signature) -> None:
        self.changes.append(OutsideChange(path, kind, before))
        self.shared()

    def named(self, path: str, found: Signature, command: tuple[str, ...]) -> None:
        self.commands.add(command)
        self.named_paths.setdefault(path, set()).add(found)
        self.steps_naming.setdefault(path, set()).add(self.open_step)

    def end_with(self, stop: Stop) -> None:
        """A test that has ended keeps its result, since it is then a recheck that was stopped."""
        step, self._cut_short = self.open_step, stop
        self.steps.setdefault(step, structs.replace(stop.as_result(step), name=_STEP_NAMES.get(step, "")))

    @property
    def run(self) -> SuiteRun:
        refused = {
            step: structs.replace(self.steps[step], refused=path)
            for step, path in self.refusals.items()
            if step in self.steps
        }
        return SuiteRun(
            self.steps | refused, tuple(self.tests), self._cut_short, tuple(self.rechecks), self.has_repeated
        )

    def changes_outside(self, tree: Path) -> Changes:
        """A path on a command line counts as changed if it was ever found to differ from what it is now."""
        changes, sharing = list(self.changes), set(self.sharing)
        for path, found in self.named_paths.items():
            now = signature(path)
            if found != {now} and not is_within(path, [str(tree)]):
                is_same_file = all(each and now and each[0] == now[0] for each in found)
                changes.append(OutsideChange(path, WRITES if is_same_file else REPLACES, now if is_same_file else None))
                sharing |= self.steps_naming[path]
        return Changes(
            changes, set(self.named_paths), self.commands, sharing, contents_of({each.path for each in changes})
        )


class CopyRunner:
    def __init__(self, terms: Terms, folder: Path) -> None:
        self._terms = terms
        self.station = Station(terms, folder)
        self._server: Process | None = None
        self._server_kind = ("", False)  # It has the server's stage, and `waits_in_session` as it was then.

    @property
    def stage(self) -> str:
        """Returns the stage at which the server waits, or PLAIN if there is none."""
        return self._server_kind[0] if self._server else PLAIN

    def dismiss(self) -> None:
        if self._server:
            self._server.dismiss()

    def stop_server(self) -> None:
        """The server first gets the time to end its session. The next run starts another."""
        if self._server:
            self._server.dismiss()
            self._server.main.ended.wait(timeouts.TEARDOWN)
            self._terms.session.end(self._server)
            self._server = None

    def _server_at(self, stage: str) -> Process | None:
        """Returns None if no server can stop at that stage."""
        terms = self._terms
        if self._server and self._server_kind == (stage, terms.waits_in_session):
            return self._server
        self.stop_server()
        self.station.copy.reset()
        while stage != PLAIN and terms.session.options.forks and stage not in terms.unavailable:
            self._server_kind, libraries = (stage, terms.waits_in_session), terms.libraries
            server = self._server = self.station.start(stage, {}, serves=True)
            Transcript.of(server.main, terms, self.station, until=server.started)
            if server.is_serving:
                self.station.copy.keep_changes()
                break
            debug.log(f"no {stage} server starts: {self.station.last_error()}")
            self.stop_server()
            self.station.copy.reset()
            # Another worker may have changed the terms already.
            is_outdated = (self._server_kind[1], libraries) != (terms.waits_in_session, terms.libraries)
            if stage != FRESH or not (is_outdated or terms.fork_earlier(may_drop_libraries=True)):
                terms.unavailable.add(stage)
        return self._server

    def _followed(self, stage: str, job: Job, child: Child, *, is_woken: bool = False) -> Transcript:
        """Adds a result for the step that the process left open."""
        spare, budgets = timeouts.WATCHED_TEST if job.watches else 0, self._terms.hurried if is_woken else None
        transcript, code = Transcript.of(child, self._terms, self.station, budgets=budgets, spare=spare), child.code
        stop = transcript.stop
        if disk.is_full(self.station.exchange_folder) and not stop:
            raise disk.full_disk_error(self._terms.session.scratch.folder.parent)
        if code is None:
            self.stop_server()
        if stage in SWAPPING and (code is None or COLLECT not in transcript.steps):
            raise Unavailable
        if COLLECT not in transcript.steps and not stop:
            cause = self.station.last_error() or Stop.of_exit(code or 0).message
            transcript.steps[COLLECT] = StepResult(COLLECT, StepOutcome.FAILED, cause)
        elif transcript.open_step != EXIT or (stage == PLAIN and self._terms.exits and (stop or code)):
            transcript.end_with(stop or Stop.of_exit(1 if code is None else code))
        return transcript

    def _change(self, edit: Edit, around: Definition) -> Change:
        start, end = span_of_lines(edit.unit.reference, around.first, around.last)
        text, places = edit.unit.reference, self.station.copy.places_of(edit.unit.reference_path)
        source = "\n" * (around.first - 1) + text[start : edit.start] + edit.replacement + text[edit.end : end]
        return Change(
            str(places.copy), str(places.original), around.owner, around.name, (around.first, around.last), source
        )

    def _run(
        self, stage: str, job: Job, edits: Sequence[Edit], change: Change | None, traced: Mapping[str, TracedFile]
    ) -> Transcript:
        server = self._server_at(stage)
        if server is None and stage in SWAPPING:
            raise Unavailable
        if server:
            self.station.copy.undo(but_for=edits)
        self.station.copy.apply(edits)
        write_marshalled(self.station.job, (tuple(job), change and tuple(change)))
        if server:
            disk.write_anew(self.station.events, b"")
            woken = server.wake() if job.shares_process else None
            debug.log(f"{stage}: {'the last child goes on' if woken else 'a new child starts'}")
            transcript = self._followed(stage, job, woken or server.fork("0" * NAME_LENGTH), is_woken=bool(woken))
            if woken and transcript.run.failures and not transcript.has_repeated:  # An earlier mutant may be to blame.
                return self._run(stage, job._replace(shares_process=False), edits, change, traced)
            return transcript
        process = self.station.start(stage, traced, serves=False)
        try:
            return self._followed(stage, job, process.main)
        finally:
            self._terms.session.end(process)

    def run(
        self,
        stage: str,
        job: Job,
        edits: Sequence[Edit] = (),
        around: Definition | None = None,
        traced: Mapping[str, TracedFile] = {},
    ) -> Transcript:
        """Runs a job on the copy with these edits applied."""
        change, terms = self._change(edits[0], around) if edits and around else None, self._terms
        if not (terms.outside and terms.outside.is_shared_by(job.tests if stage != PLAIN else None)):
            return self._run(stage, job, edits, change, traced)
        if stage == BUILT:
            self._server_at(stage)  # What its fixtures make outside the copy must outlast this job.
        with terms.outside_lock, terms.outside.put_back_afterwards():
            return self._run(stage, job._replace(shares_process=False), edits, change, traced)
