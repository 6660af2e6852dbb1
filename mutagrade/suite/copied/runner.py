"""Runs tests in one private copy, on the project as it is or with edits."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ... import debug, timeouts
from ...process import disk
from ...process.forks import NAME_LENGTH
from ...process.launch import Child, Process
from ...process.outcomes import StepOutcome, StepResult, Stop
from ...source.code import Edit, edited
from ...source.outline import Definition
from ..runner import Unavailable
from ..worker.events import COLLECT, EXIT
from ..worker.protocol import FRESH, PLAIN, WARM, Change, Job
from .station import Station, Terms, write_marshalled
from .transcript import Transcript


class CopyRunner:
    def __init__(self, terms: Terms, folder: Path) -> None:
        self._terms = terms
        self.station = Station(terms, folder)
        self._server: Process | None = None
        self._server_kind = ("", False)  # It has the server's stage, and `waits_in_session` as it was then.

    def dismiss(self) -> None:
        if self._server:
            self._server.dismiss()

    def stop_server(self) -> None:
        """The server first gets the time to end its session. The next run starts another."""
        if self._server:
            self._server.dismiss()
            self._server.main.ended.wait(timeouts.LEAVING)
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

    def _followed(self, stage: str, child: Child) -> Transcript:
        """Adds a result for the step that the process left open."""
        transcript, code = Transcript.of(child, self._terms, self.station), child.code
        stop = transcript.stop
        if disk.is_full(self.station.desk) and not stop:
            raise disk.full_disk_error(self._terms.session.scratch.folder.parent)
        if code is None:
            self.stop_server()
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
        if server:
            disk.write_anew(self.station.events, b"")
            return self._followed(stage, server.fork("0" * NAME_LENGTH))
        process = self.station.start(stage, traced, serves=False)
        try:
            return self._followed(stage, process.main)
        finally:
            self._terms.session.end(process)

    def run(
        self,
        stage: str,
        job: Job,
        edits: Sequence[Edit] = (),
        around: Definition | None = None,
        traced: Mapping[str, tuple[int, int]] = {},
    ) -> Transcript:
        """`traced` is as in the settings of `suite.worker`."""
        change, terms = self._change(edits[0], around) if edits and around else None, self._terms
        if not (terms.outside and terms.outside.is_shared_by(job.tests if stage != PLAIN else None)):
            return self._run(stage, job, edits, change, traced)
        with terms.outside_lock, terms.outside.put_back_afterwards():
            return self._run(stage, job, edits, change, traced)
