"""Candidate by suite, or candidate by probe, to data. A hang or crash costs one step; a new child does the rest."""

import itertools
import shutil
import tempfile
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec
from msgspec import structs

from ..errors import HarnessError
from ..text import one_line
from .launch import ForkLauncher, Launcher, SpawnLauncher
from .protocol import (
    COLLECT,
    ERRORS_FILE,
    EVENTS_FILE,
    IMPORT,
    JOB_FILE,
    SCRATCH,
    SETUP_FILE,
    Begin,
    Collected,
    End,
    Event,
    Job,
    Observations,
    Observed,
    Outcome,
    Row,
    Setup,
)
from .watch import Budget, StepBudget, Stop, Transcript, ending, watch

MAX_HANGS = 3  # hangs and exhausted memory; the third ends a run
MAX_CRASHES = 40
MAX_PROBE_STOPS = 2
_SPARE_SECONDS = 300.0
_KILLED = -9


class Workspace:
    """The temporary folder of one command, and its share of the cores."""

    def __init__(self, jobs: int, fork: bool) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="mutagrade-")).resolve()
        self.slots = threading.BoundedSemaphore(jobs)
        self.is_closed = False
        self._launcher_type = ForkLauncher if fork else SpawnLauncher
        self._launchers: list[Launcher] = []
        self._lock = threading.Lock()

    def open_launcher(self, setup: Setup) -> tuple[Launcher, Path]:
        with self._lock:
            self.raise_if_closed()
            folder = self.folder / str(len(self._launchers))
            folder.mkdir(parents=True)
            setup = structs.replace(setup, hidden=(*setup.hidden, str(self.folder)))
            (folder / SETUP_FILE).write_bytes(msgspec.json.encode(setup))
            self._launchers.append(self._launcher_type(folder))
            return self._launchers[-1], folder

    def raise_if_closed(self) -> None:
        if self.is_closed:
            raise HarnessError("the run was interrupted")

    def close(self) -> None:
        with self._lock:
            self.is_closed = True
        for launcher in self._launchers:
            launcher.close()
        shutil.rmtree(self.folder, ignore_errors=True)


def _open_step(events: Sequence[Event]) -> str | None:
    last = next((event for event in reversed(events) if isinstance(event, Begin | End)), None)
    return last.step if isinstance(last, Begin) else None


class Runner:
    """Runs jobs for one suite or one probe. Its server starts at once, and warms up in the background."""

    def __init__(self, workspace: Workspace, setup: Setup) -> None:
        self._workspace, self._setup = workspace, setup
        self._server = workspace.open_launcher(setup)
        self._numbers = itertools.count()
        self._replacing = threading.Lock()

    def close(self) -> None:
        self._server[0].close()

    def _attempt(self, job: Job, step_budget: StepBudget, total: float) -> tuple[Transcript, int | None, str]:
        """What the child wrote, its exit code (None if the server died), and the last error that either logged."""
        launcher, home = server = self._server
        folder = home / str(next(self._numbers))
        try:
            (folder / SCRATCH).mkdir(parents=True)
            (folder / JOB_FILE).write_bytes(msgspec.json.encode(job))
            (folder / EVENTS_FILE).touch()
            child = launcher.launch(folder)
            if self._workspace.is_closed:
                child.kill()
            transcript = watch(child, folder / EVENTS_FILE, step_budget, Budget(total, total), self._setup.memory_mb)
            if child.code and not shutil.disk_usage(folder).free:
                raise OSError("the disk is full")
            logs = [] if transcript.is_ready else [place / ERRORS_FILE for place in (home, folder)]
            logged = "".join(log.read_text(errors="replace") for log in logs if log.exists())
        except OSError as error:
            raise HarnessError(f"the runner cannot work in {home}: {error}") from error
        finally:
            shutil.rmtree(folder, ignore_errors=True)
        self._workspace.raise_if_closed()
        with self._replacing:
            if child.code is None and self._server is server:
                self._server = self._workspace.open_launcher(self._setup)
        return transcript, child.code, one_line(logged.strip().rpartition("\n")[2])

    def _run(self, job: Job, step_budget: StepBudget, total: float) -> tuple[list[Event], Stop]:
        with self._workspace.slots:
            self._workspace.raise_if_closed()
            transcript, code, logged = self._attempt(job, step_budget, total)
            # A kill that the judge did not order may be the machine's doing, such as its out-of-memory killer.
            if code in (None, _KILLED) and not transcript.stop:
                transcript, code, logged = self._attempt(job, step_budget, total)
        if code is None or not transcript.is_ready:
            raise HarnessError(f"the runner stopped: {logged or (transcript.stop or ending(code or _KILLED)).message}")
        return transcript.events, transcript.stop or ending(code)

    def test(self, job: Job, budget: Callable[[str], Budget]) -> Row:
        """Run the job's tests. `budget` gives the limits of each step."""
        row, hangs = Row(), 0
        total = _SPARE_SECONDS + sum(budget(test).cpu for test in job.tests or [COLLECT])
        for _ in range(MAX_CRASHES):
            events, stop = self._run(job, lambda events: budget(_open_step(events) or COLLECT), total)
            ends = [event for event in events if isinstance(event, End)]
            if (step := _open_step(events)) is not None:
                ends.append(End(step, stop.outcome, stop.message))
                hangs += stop.is_costly
            elif ends and ends[-1].outcome is Outcome.CRASHED:
                hangs += 1
            for end in ends:
                if not row.outcome(end.step).is_failure:  # a failure is never taken back
                    row.steps[end.step] = end
            if collected := next((event for event in events if isinstance(event, Collected)), None):
                row.tests, row.randomised = collected.tests, collected.randomised

            wanted = row.tests if job.tests is None else job.tests
            left = tuple(test for test in wanted if test not in row.steps and test in row.tests)
            has_failed = any(row.outcome(test).is_failure for test in wanted)
            if not left or len(left) == len(wanted) or hangs >= MAX_HANGS or (job.first_failure and has_failed):
                break
            job = structs.replace(job, tests=left)
        return row

    def observe(self, job: Job, budget: Callable[[int | None], Budget], total: float) -> Observations:
        """Observe the candidate on the job's cases. `budget` takes a case's position, or None for the import."""
        seen: list[Observed] = []

        def step_budget(events: list[Event]) -> Budget:
            done = len(events) - 3  # Ready, and the import's Begin and End
            return budget(job.cases[min(len(seen) + done, len(job.cases) - 1)] if done >= 0 else None)

        for _ in range(MAX_PROBE_STOPS):
            if len(seen) >= len(job.cases):
                break
            events, stop = self._run(structs.replace(job, cases=job.cases[len(seen) :]), step_budget, total)
            imported = next((event for event in events if isinstance(event, End)), End(IMPORT, *stop[:2]))
            if imported.outcome is not Outcome.PASSED:
                return Observations({}, imported)
            seen += [event for event in events if isinstance(event, Observed)]
            seen.append(Observed(stopped=stop.message))  # stands for the case that was under way, if any
        return Observations(dict(zip(job.cases, seen, strict=False)), None)
