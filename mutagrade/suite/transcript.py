"""What the processes of one run have reported."""

import marshal
from collections.abc import Sequence
from typing import IO, NamedTuple

from ..outcomes import StepOutcome, StepResult, SuiteRun
from ..process.meter import Stop
from ..text import printable
from .worker.events import COLLECT, EXIT, FINISH, LENGTH_BYTES

Signature = tuple[int, int, int] | None  # of a file; None if there is none


class Test(NamedTuple):
    id: str
    name: str  # pytest's own id
    file: str  # relative to the folder in which pytest starts
    is_function: bool  # and no doctest or the like


class OutsideChange(NamedTuple):
    path: str
    kind: str  # one of those in `worker/guard.py`
    before: Signature


class Transcript:
    """Each event calls the method of its name."""

    def __init__(self) -> None:
        self.pid: int | None = None
        self.open_step = COLLECT
        self.steps: dict[str, StepResult] = {}
        self.names: dict[str, str] = {}  # of the tests that failed
        self.rechecks: list[StepOutcome] = []
        self.has_repeated = False  # all the rechecks ended as they should
        self.refusals: dict[str, str] = {}  # by step: the first thing that it was kept from changing
        self.peak_memory_mb = 0
        # Only a baseline reports the rest.
        self.tests: list[Test] = []
        self.test_files: dict[str, str | None] = {}  # each with the reason why it was skipped
        self.collection_modules: list[str] = []
        self.modules: dict[str, str] = {}  # each with its file
        self.coverage: dict[tuple[int, ...], list[str]] = {}  # the steps that ran just these places
        self.changes: list[OutsideChange] = []
        self.named_paths: dict[str, set[Signature]] = {}  # on command lines, as each was found
        self.commands: set[tuple[str, ...]] = set()  # that name such a path
        self.steps_naming: dict[str, set[str]] = {}
        self.sharing: set[str] = set()  # the steps that use something outside the copy
        self._unread = b""

    def read(self, file: IO[bytes]) -> bool:
        """Whether a step has begun since the last call."""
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

    def started(self, pid: int) -> None:
        self.pid = pid

    def began(self, step: str) -> None:
        self.open_step = step

    def ended(self, step: str, name: str, outcome: str, message: str, cpu: float, wall: float, setup: float) -> None:
        self.steps[step] = StepResult(step, StepOutcome(outcome), printable(message), cpu=cpu, wall=wall, setup=setup)
        if self.steps[step].outcome.is_failure and name:
            self.names[step] = printable(name)

    def rechecked(self, outcome: str) -> None:
        self.rechecks.append(StepOutcome(outcome))

    def repeated(self) -> None:
        self.has_repeated = True

    def refused(self, path: str) -> None:
        self.refusals.setdefault(self.open_step, path)

    def opened(self, file: str, skip_reason: str | None) -> None:
        self.test_files[file] = skip_reason

    def collected(self, tests: Sequence[tuple[str, str, str, bool]], modules: list[str]) -> None:
        self.tests = [Test(test, printable(name), file, is_function) for test, name, file, is_function in tests]
        self.collection_modules = modules

    def imported(self, modules: dict[str, str]) -> None:
        self.modules = modules

    def reached(self, steps: Sequence[str], places: Sequence[int]) -> None:
        if places:
            self.coverage.setdefault(tuple(places), []).extend(steps)

    def shared(self) -> None:
        self.sharing.add(self.open_step)

    def changed(self, path: str, kind: str, before: Signature) -> None:
        self.changes.append(OutsideChange(path, kind, before))
        self.shared()

    def named(self, path: str, found: Signature, command: tuple[str, ...]) -> None:
        self.commands.add(command)
        self.named_paths.setdefault(path, set()).add(found)
        self.steps_naming.setdefault(path, set()).add(self.open_step)

    def add(self, later: "Transcript") -> None:
        """With the tests of a later process."""
        self.steps |= later.steps
        self.names |= later.names

    def note_passes(self, tests: Sequence[str]) -> None:
        self.steps |= {test: StepResult(test, StepOutcome.PASSED) for test in tests}

    def end_with(self, stop: Stop) -> None:
        """A test that has ended keeps its result, since it is then a recheck that was stopped."""
        self.steps.setdefault(self.open_step, stop.as_result(self.open_step))

    @property
    def run(self) -> SuiteRun:
        return SuiteRun(self.steps)

    @property
    def load_failure(self) -> StepResult | None:
        return self.run.load_failure

    @property
    def failures(self) -> list[str]:
        """The tests that failed. If none did, the step around them that did."""
        failed = [step for step, result in self.steps.items() if result.outcome.is_failure]
        if COLLECT in failed:
            return [COLLECT]
        return [step for step in failed if step not in (FINISH, EXIT)] or failed[:1]
