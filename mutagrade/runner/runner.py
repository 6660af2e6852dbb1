"""Runs one job in one child, and tells the machine's faults from the job's."""

import itertools
import shutil
import threading
from pathlib import Path
from typing import NamedTuple

import msgspec

from .. import debug
from ..errors import HarnessError
from ..text import one_line
from .protocol import ERRORS_FILE, EVENTS_FILE, JOB_FILE, JOB_NAME_LENGTH, SCRATCH, Job, Setup
from .transcript import Stop, Transcript
from .watch import JobBudgets, watch
from .workspace import Workspace

_KILLED = -9
_ATTEMPTS = 3


class _Attempt(NamedTuple):
    transcript: Transcript
    code: int | None  # None if the server died
    logged: str  # the last error of a child that never got ready, or of its server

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
        self._replacing = threading.Lock()
        debug.log(f"server {self._launcher.folder.name}: {setup.subject}, {setup.limits}, sandbox={setup.sandbox}")

    def close(self) -> None:
        self._launcher.dismiss()

    def _attempt(self, job: Job, budgets: JobBudgets) -> _Attempt:
        launcher = self._launcher
        folder = launcher.folder / str(next(self._numbers)).zfill(JOB_NAME_LENGTH)
        try:
            (folder / SCRATCH).mkdir(parents=True)
            (folder / JOB_FILE).write_bytes(msgspec.json.encode(job))
            (folder / EVENTS_FILE).touch()
            child = launcher.launch(folder)
            if self._workspace.is_closed:
                child.kill()
            transcript = watch(child, folder, budgets, self._setup.limits.memory_mb)
            if child.code and not shutil.disk_usage(folder).free:
                raise OSError("the disk is full")
            logged = "" if transcript.is_ready else _last_error(launcher.folder, folder)
        except OSError as error:
            raise HarnessError(f"the runner cannot work in {launcher.folder}: {error}") from error
        finally:
            shutil.rmtree(folder, ignore_errors=True)
        self._workspace.raise_if_closed()
        with self._replacing:
            if child.code is None and self._launcher is launcher:
                self._launcher = self._workspace.open_launcher(self._setup)
        return _Attempt(transcript, child.code, logged)

    def run(self, job: Job, budgets: JobBudgets, label: str) -> tuple[Transcript, Stop]:
        """What the child wrote, and how a step that it left open ended. `label` is for the debug log."""
        with self._workspace.slots:
            for _ in range(_ATTEMPTS):
                self._workspace.raise_if_closed()
                debug.log(f"{label}: starts")
                attempt = self._attempt(job, budgets)
                if not attempt.was_cut_off:
                    break
                debug.log(f"{label}: was killed from outside")
        transcript = attempt.transcript
        stop = transcript.stop or Stop.of_exit(_KILLED if attempt.code is None else attempt.code)
        debug.log(f"{label}: {'finished' if attempt.code == 0 and not transcript.open_step else stop.message}")
        if attempt.code is None or not transcript.is_ready:
            raise HarnessError(f"the runner stopped: {attempt.logged or stop.message}")
        return transcript, stop
