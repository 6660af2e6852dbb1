"""Runs each job in a confined child, and tells the machine's faults from the job's."""

import errno
import itertools
import os
import site
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from .. import debug, timeouts
from ..errors import ExerciseError, HarnessError, temporary_folder_error
from ..files import is_tool_folder
from ..process import disk
from ..process.confinement import available_layers, can_isolate_network
from ..process.forks import NAME_LENGTH
from ..process.launch import Child, Process
from ..process.meter import SLOW_START
from ..process.outcomes import Layer, Stop
from ..process.scratch import IMPORT_HARNESS
from ..process.session import Session
from ..project.model import Project, Suite
from ..project.suites import named_files, places_of_units
from ..source.names import imported_names
from ..source.syntax import try_parse
from ..text import one_line
from ..timeouts import Budget
from .protocol import (
    ERRORS_FILE,
    EVENTS_FILE,
    FINGERPRINT_FILE,
    INSIDE_RUNNER,
    JOB_FILE,
    PIPES,
    SCRATCH,
    SETUP_FILE,
    Setup,
)
from .transcript import COMMON_EVENTS, JobBudgets, Transcript

VARYING_CASES = (
    "the probe's cases() gives another list in each process, so its answers cannot be compared. "
    "Sort its sets, and draw from a seeded generator."
)
_KILLED = -9
_ATTEMPTS = 4
_DISK_HOG_BYTES = 32 << 20  # A child that runs alone and writes this much has filled the disk itself.
# All other variables stay behind, so a candidate never sees the grader's secrets.
_INHERITED = ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SYSTEMROOT", "PYTHONHOME", "OPENBLAS_CORETYPE")
_FIXED = {
    INSIDE_RUNNER: "1",
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "TZ": "UTC",
    "HYPOTHESIS_STORAGE_DIRECTORY": ".hypothesis",
    "MALLOC_ARENA_MAX": "1",  # Each further arena would reserve address space against the memory limit.
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"),
}
_BOOT = f"import gc\ngc.disable()\n{IMPORT_HARNESS}\nfrom {__package__}.server import main\nmain()"


def _variables() -> dict[str, str]:
    variables = {name: os.environ[name] for name in _INHERITED if name in os.environ} | _FIXED
    if extra := os.environ.get("PYTHONPATH"):
        variables["PYTHONPATH"] = os.pathsep.join(str(Path(path).resolve()) for path in extra.split(os.pathsep))
    return variables | {"PYTHONUSERBASE": site.getuserbase()}


def _setup(session: Session, project: Project, suite: Suite, host: str, subject: Struct, folder: Path) -> Setup:
    trees = [try_parse(source.text) for source in (*project.dependency_sources, *project.reference_sources)]
    supplied = [*(source.module for source in project.candidate().sources if not source.is_helper), *project.aliases]
    named = named_files(session, project, suite)
    working_files = list(named.opened)
    if not session.options.sandbox and suite.start.is_dir():
        working_files += [entry for entry in suite.start.iterdir() if not is_tool_folder(entry)]
    return Setup(
        host=host,
        subject=msgspec.Raw(msgspec.json.encode(subject)),
        units=tuple(unit.module for unit in project.units),
        imported=tuple(unit.module for unit in project.units if unit.is_imported),
        called=tuple(unit.module for unit in project.units if not (unit.is_program or unit.is_optional)),
        places={} if suite.is_untrusted else places_of_units(project, suite, named),
        aliases=project.aliases,
        libraries=tuple(dict.fromkeys(name for tree in trees if tree for name in imported_names(tree))),
        supplied=tuple(supplied),
        provided=tuple(sorted({name.partition(".")[0] for name in supplied} - {"mutagrade"})),
        reference_files=project.reference_files,
        hidden_file=str(folder / "hidden.json"),
        readable=tuple(map(str, named.paths)),
        home=str(suite.start),
        working_files=tuple(map(str, working_files)),
        found_files=tuple(map(str, named.found)),
        beside_units=named.beside_units,
        limits=project.limits,
        limits_table=project.limits_table,
        sandbox=session.options.sandbox,
        guarded=session.guarded,
        clearance=0 if suite.is_untrusted else suite.clearance,
        package_folders=project.package_folders,
        debug=debug.is_on(),
    )


def _require_own_network(project: Project) -> None:
    if Layer.SECCOMP in available_layers() and not can_isolate_network():
        raise HarnessError(
            f"`loopback` is on in {project.limits_table}, but this system allows no network namespace, so a socket "
            "could reach the real network. Allow user namespaces, run as root, or use --no-sandbox for code you trust."
        )


class _Attempt(NamedTuple):
    transcript: Transcript
    code: int | None  # It is None if the server died.
    logged: str = ""  # This is the last error of a child that never got ready, or of its server.
    met_full_disk: bool = False
    fingerprint: str = ""

    @property
    def was_cut_off(self) -> bool:
        """Returns whether something other than the judge ended the child, such as the out-of-memory killer."""
        return self.code in (None, _KILLED) and not self.transcript.stop


def _last_error(*folders: Path) -> str:
    logs = [folder / ERRORS_FILE for folder in folders]
    logged = "".join(log.read_text(errors="replace") for log in logs if log.exists()).strip()
    debug.log(f"the runner's errors: {logged}")
    return one_line(logged.rpartition("\n")[2])


class Runner:
    """Runs the jobs of one host. Its server starts at once, and warms up in the background."""

    def __init__(
        self, session: Session, project: Project, host: str, subject: Struct, events: Any, suite: Suite | None = None
    ) -> None:
        """`events` is the union of the types that this host writes. `suite` stands in for the project's own."""
        if project.limits.loopback and session.options.sandbox:
            _require_own_network(project)
        self._session, self._folder = session, session.scratch.new_folder()
        self._setup = _setup(session, project, suite or project.suite, host, subject, self._folder)
        self._decode = msgspec.json.Decoder(COMMON_EVENTS | events).decode
        self._numbers = itertools.count()
        self._fingerprint = ""
        self._is_closed = False
        self._replacing = threading.Lock()
        hidden = [str(path.resolve()) for path in (*session.hidden, *project.private, session.scratch.folder)]
        try:
            Path(self._setup.hidden_file).write_bytes(msgspec.json.encode(hidden))
            (self._folder / SETUP_FILE).write_bytes(msgspec.json.encode(self._setup))
            self._server = self._start(self._folder, serves=True) if session.options.forks else None
        except OSError as error:
            raise temporary_folder_error("the runner cannot start in the temporary folder", error) from error
        debug.log(f"server {self._folder.name}: {subject!s:.2000}\n  {project.limits}, sandbox={self._setup.sandbox}")

    def close(self) -> None:
        self._is_closed = True
        if self._server:
            self._server.abort()

    def _start(self, folder: Path, *, serves: bool) -> Process:
        command, variables = (
            [sys.executable, "-P", "-c", _BOOT, str(folder)],
            _variables() | self._session.scratch.variables,
        )
        return self._session.start(lambda: Process(command, folder, variables, folder / ERRORS_FILE, serves=serves))

    def _follow_child(self, server: Process | None, folder: Path, transcript: Transcript) -> Child:
        if server:
            child = server.fork(folder.name)
            transcript.follow(child, folder / EVENTS_FILE)
            return child
        process = self._start(folder, serves=False)
        try:
            transcript.follow(process.main, folder / EVENTS_FILE)
        finally:
            self._session.end(process)
        return process.main

    def _launch(self, server: Process | None, folder: Path, job: Struct, transcript: Transcript) -> _Attempt:
        started = time.monotonic()
        (folder / SCRATCH).mkdir(0o700, parents=True, exist_ok=True)
        (folder / JOB_FILE).write_bytes(msgspec.json.encode(job))
        (folder / EVENTS_FILE).touch()
        child = self._follow_child(server, folder, transcript)
        if disk.is_full(folder) or not disk.takes_a_write(folder):
            transcript.note_full_disk(0)
        logged = "" if transcript.is_ready else _last_error(self._folder, folder)
        fingerprint = (folder / FINGERPRINT_FILE).read_text() if (folder / FINGERPRINT_FILE).exists() else ""
        return _Attempt(transcript, child.code, logged, self._session.disk_last_full >= started, fingerprint)

    def _job_folder(self) -> Path:
        return self._folder / str(next(self._numbers)).zfill(NAME_LENGTH)

    def _wait_for_server(self) -> None:
        """This waits without a core, which another server's job can use meanwhile."""
        if self._server and not self._server.started.wait(timeouts.SERVER_START):
            raise HarnessError(f"{SLOW_START}.")

    def _attempt(self, job: Struct, budgets: JobBudgets, folder: Path) -> _Attempt:
        self._session.raise_if_closed()
        server = self._server
        transcript = Transcript(self._session, self._setup, folder, budgets, self._decode)
        try:
            attempt = self._launch(server, folder, job, transcript)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise HarnessError(f"the runner cannot work in {self._folder}: {error}") from error
            attempt = _Attempt(transcript, 1, met_full_disk=True)
        finally:
            disk.remove_tree(folder)
        self._session.raise_if_closed()
        if self._is_closed:
            raise HarnessError("the run was given up")
        with self._replacing:
            if server and server is self._server and attempt.code is None and not attempt.met_full_disk:
                self._server = self._start(self._folder, serves=True)
        return attempt

    def _undisturbed_attempt(self, job: Struct, budgets: JobBudgets, label: str) -> _Attempt:
        """A run that met a full disk is repeated alone, since another child may have filled it."""
        alone = False
        for _ in range(_ATTEMPTS):
            self._wait_for_server()
            with self._session.cores.turn(alone=alone):
                debug.log(f"{label}: starts")
                attempt = self._attempt(job, budgets, self._job_folder())
            if attempt.met_full_disk and not alone:
                debug.log(f"{label}: met a full disk")
                alone = True
            elif attempt.was_cut_off and not attempt.met_full_disk:
                debug.log(f"{label}: was killed from outside")
            else:
                break
        if attempt.met_full_disk and not (alone and attempt.transcript.space_used >= _DISK_HOG_BYTES):
            raise disk.full_disk_error(self._folder.parent.parent)
        return attempt

    def run(self, job: Struct, budgets: JobBudgets, label: str) -> tuple[Transcript, Stop]:
        """Returns what the child wrote, and how a step that it left open ended. `label` is for the debug log."""
        attempt = self._undisturbed_attempt(job, budgets, label)
        transcript = attempt.transcript
        stop = transcript.stop or Stop.of_exit(_KILLED if attempt.code is None else attempt.code)
        debug.log(f"{label}: {'finished' if attempt.code == 0 else stop.message}")
        if attempt.code is None or not transcript.is_ready:
            raise HarnessError(f"the runner stopped: {attempt.logged or stop.message}")
        if stop.is_doubtful or attempt.was_cut_off or attempt.met_full_disk:
            self._session.was_disturbed = True
        self._fingerprint = self._fingerprint or attempt.fingerprint
        if attempt.fingerprint != self._fingerprint:
            raise ExerciseError(VARYING_CASES)
        return transcript, stop

    def _make_pipes(self, scratch: Path) -> None:
        try:
            scratch.mkdir(0o700, parents=True)
            for name in PIPES:
                os.mkfifo(scratch / name)
            if self._session.guarded:  # The two children are different users, and no third runs meanwhile.
                modes = {self._folder: 0o711, scratch.parent: 0o711, scratch: 0o777}
                for path, mode in (modes | {scratch / name: 0o666 for name in PIPES}).items():
                    path.chmod(mode)
        except OSError as error:
            raise HarnessError(f"the runner cannot work in {self._folder}: {error}") from error

    @contextmanager
    def beside(self, job: Struct, label: str) -> Iterator[tuple[Path, "Future[Transcript]"]]:
        """Runs a job that takes turns with another child, on that child's core and within its time limits.

        Yields the job's scratch folder, which holds the two pipes between them, and what the job will have written.
        """
        folder, is_over, endless = self._job_folder(), threading.Event(), Budget.of(timeouts.PROJECT_SUITE)

        def run() -> Transcript:
            attempt = self._attempt(job, JobBudgets(lambda _: endless, endless, until=is_over), folder)
            if attempt.met_full_disk and attempt.transcript.space_used < _DISK_HOG_BYTES:
                raise disk.full_disk_error(self._folder.parent.parent)
            if attempt.code is None or not (attempt.transcript.is_ready or attempt.transcript.stop):
                raise HarnessError(f"the runner stopped: {attempt.logged or label}")
            self._session.was_disturbed |= attempt.was_cut_off
            return attempt.transcript

        self._wait_for_server()
        self._make_pipes(folder / SCRATCH)
        try:
            yield folder / SCRATCH, self._session.submit(run)
        finally:
            is_over.set()
