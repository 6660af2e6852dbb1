"""Runs one job in one child, and tells the machine's faults from the job's."""

import errno
import itertools
import threading
import time
from pathlib import Path
from typing import NamedTuple

import msgspec

from .. import debug
from ..errors import ExerciseError, HarnessError
from ..process import disk
from ..process.meter import Stop
from ..text import one_line
from .launch import Launcher
from .protocol import (
    ERRORS_FILE,
    EVENTS_FILE,
    FINGERPRINT_FILE,
    JOB_FILE,
    JOB_NAME_LENGTH,
    SCRATCH,
    Job,
    Setup,
)
from .transcript import Transcript
from .watch import SLOW_START, JobBudgets, watch
from .workspace import Workspace

_KILLED = -9
_ATTEMPTS = 4
_DISK_HOG_BYTES = 32 << 20  # a child that runs alone and writes this much has filled the disk itself
VARYING_CASES = (
    "the probe's cases() gives another list in each process, so its answers cannot be compared. "
    "Sort its sets, and draw from a seeded generator."
)


class _Attempt(NamedTuple):
    transcript: Transcript
    code: int | None  # None if the server died
    logged: str = ""  # the last error of a child that never got ready, or of its server
    met_full_disk: bool = False
    fingerprint: str = ""

    @property
    def was_cut_off(self) -> bool:
        """By something other than the judge, such as the system's out-of-memory killer."""
        return self.code in (None, _KILLED) and not self.transcript.stop


def _last_error(*folders: Path) -> str:
    logs = [folder / ERRORS_FILE for folder in folders]
    logged = "".join(log.read_text(errors="replace") for log in logs if log.exists()).strip()
    debug.log(f"the runner's errors: {logged}")
    return one_line(logged.rpartition("\n")[2])


class Runner:
    """Runs the jobs of one suite or one probe. Its server starts at once, and warms up in the background."""

    def __init__(self, workspace: Workspace, setup: Setup) -> None:
        self._workspace, self._setup = workspace, setup
        self._launcher = workspace.open_launcher(setup)
        self._numbers = itertools.count()
        self._fingerprint = ""
        self._is_closed = False
        self._replacing = threading.Lock()
        debug.log(
            f"server {self._launcher.folder.name}: {setup.subject!s:.2000}\n  {setup.limits}, sandbox={setup.sandbox}"
        )

    def close(self) -> None:
        self._is_closed = True
        self._launcher.dismiss()

    def _launch_and_watch(self, launcher: Launcher, folder: Path, job: Job, budgets: JobBudgets) -> _Attempt:
        workspace, started = self._workspace, time.monotonic()
        (folder / SCRATCH).mkdir(parents=True)
        (folder / JOB_FILE).write_bytes(msgspec.json.encode(job))
        (folder / EVENTS_FILE).touch()
        child = launcher.launch(folder)
        if workspace.is_closed:
            child.kill()
        transcript = watch(child, folder, budgets, self._setup, workspace.note_full_disk)
        if disk.is_full(folder) or not disk.takes_a_write(folder):
            workspace.note_full_disk()
            transcript.space_used = max(transcript.space_used, disk.space_used(folder / SCRATCH, 0, _DISK_HOG_BYTES))
        logged = "" if transcript.is_ready else _last_error(launcher.folder, folder)
        fingerprint = (folder / FINGERPRINT_FILE).read_text() if (folder / FINGERPRINT_FILE).exists() else ""
        return _Attempt(transcript, child.code, logged, workspace.disk_last_full >= started, fingerprint)

    def _attempt(self, job: Job, budgets: JobBudgets) -> _Attempt:
        self._workspace.raise_if_closed()
        launcher = self._launcher
        folder = launcher.folder / str(next(self._numbers)).zfill(JOB_NAME_LENGTH)
        try:
            attempt = self._launch_and_watch(launcher, folder, job, budgets)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise HarnessError(f"the runner cannot work in {launcher.folder}: {error}") from error
            attempt = _Attempt(Transcript(0, 0), 1, met_full_disk=True)
        finally:
            disk.remove_tree(folder)
        self._workspace.raise_if_closed()
        if self._is_closed:
            raise HarnessError("the run was given up")
        with self._replacing:
            if attempt.code is None and self._launcher is launcher and not attempt.met_full_disk:
                self._launcher = self._workspace.open_launcher(self._setup)
        return attempt

    def _undisturbed_attempt(self, job: Job, budgets: JobBudgets, label: str) -> _Attempt:
        """A run that met a full disk is repeated alone, since another child may have filled it."""
        alone = False
        for _ in range(_ATTEMPTS):
            if not self._launcher.wait_until_warm():  # without a slot, which another server's job can use
                raise HarnessError(f"the runner stopped: {SLOW_START}")
            with self._workspace.slot(alone=alone):
                debug.log(f"{label}: starts")
                attempt = self._attempt(job, budgets)
            if attempt.met_full_disk and not alone:
                debug.log(f"{label}: met a full disk")
                alone = True
            elif attempt.was_cut_off and not attempt.met_full_disk:
                debug.log(f"{label}: was killed from outside")
            else:
                break
        if attempt.met_full_disk and not (alone and attempt.transcript.space_used >= _DISK_HOG_BYTES):
            raise HarnessError(
                f"the disk that holds {self._workspace.folder.parent} is full. "
                "Free some space, or set TMPDIR to another folder."
            )
        return attempt

    def run(self, job: Job, budgets: JobBudgets, label: str) -> tuple[Transcript, Stop]:
        """What the child wrote, and how a step that it left open ended. `label` is for the debug log."""
        attempt = self._undisturbed_attempt(job, budgets, label)
        transcript = attempt.transcript
        stop = transcript.stop or Stop.of_exit(_KILLED if attempt.code is None else attempt.code)
        debug.log(f"{label}: {'finished' if attempt.code == 0 and not transcript.open_step else stop.message}")
        if attempt.code is None or not transcript.is_ready:
            raise HarnessError(f"the runner stopped: {attempt.logged or stop.message}")
        if stop.is_machines:
            raise HarnessError("the machine is so busy that a test got almost no CPU time. Try again, or lower --jobs.")
        if stop.is_doubtful or attempt.was_cut_off or attempt.met_full_disk:
            self._workspace.doubts += 1
        self._fingerprint = self._fingerprint or attempt.fingerprint
        if attempt.fingerprint != self._fingerprint:
            raise ExerciseError(VARYING_CASES)
        return transcript, stop
