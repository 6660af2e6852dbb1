"""Runs a suite on some version of the code. Its two subclasses differ in trust, and so in how a child is confined."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar, NamedTuple, Self, TypeVar

from ..errors import MutagradeError
from ..once import Once
from ..process.outcomes import StepOutcome
from ..source.code import Mutant
from ..source.outline import Definition
from .coverage import Coverage
from .results import Baseline, SuiteRun
from .worker.protocol import FRESH, PLAIN, Job

T = TypeVar("T")
R = TypeVar("R")


class Unavailable(Exception):
    """A warm process cannot do this run."""


class Patience(NamedTuple):
    """The number of hangs or crashes after which a run is given up. Running out of memory counts as a hang."""

    hangs: float
    crashes: float = 40


ENDLESS = Patience(math.inf, math.inf)
THREE_HANGS = Patience(hangs=3)  # The verdict on a mutant or a reference is clear by then.


RunChild = Callable[[tuple[str, ...] | None, SuiteRun], SuiteRun]


def _run_twice_if_in_doubt(run_child: RunChild, tests: tuple[str, ...] | None, so_far: SuiteRun) -> SuiteRun:
    """Where the clock cannot tell sleep from a busy machine, a timeout decides nothing until it repeats."""
    run = run_child(tests, so_far)
    if run.stop and run.stop.is_doubtful and run.stop.outcome is StepOutcome.TIMEOUT:
        return run_child(tests, so_far)
    return run


def run_to_the_end(
    run_child: RunChild,
    tests: tuple[str, ...] | None,
    patience: Patience,
    *,
    skips_costly: bool = False,
) -> SuiteRun:
    """A hang or a crash costs one test, and a new child takes the rest. With None for `tests`, all of them run.

    `run_child` gets the tests that are left, and the results so far.
    """
    run, hangs, children = SuiteRun(), 0, 0
    while hangs < patience.hangs and children < patience.crashes:
        latest = run_child(tests, run) if hangs else _run_twice_if_in_doubt(run_child, tests, run)
        run = run.followed_by(latest) if children else latest
        hangs, children = hangs + bool(latest.stop and latest.stop.is_costly), children + 1
        collected = [test.id for test in latest.collected if not (skips_costly and test.is_costly)]
        wanted = collected if tests is None else tests
        unrun = set(collected or (wanted if latest.stop else ())) - run.steps.keys()
        left = tuple(test for test in wanted if test in unrun) if unrun else ()
        if not 0 < len(left) < len(wanted):
            break
        tests = left
    return run


class SuiteRunner(ABC):
    starts_slowly: ClassVar[bool]  # A plain run costs far more than its tests do, so mutants should share one.
    is_isolated: bool  # No run can leave anything behind for another.

    def __init__(self) -> None:
        self._baseline, self._coverage = Once(self._measure), Once(self._trace)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def baseline(self) -> Baseline:
        return self._baseline.get()

    @property
    def coverage(self) -> Coverage:
        return self._coverage.get()

    @property
    def fast_stages(self) -> Sequence[str]:
        """Lists the stages that can find a kill sooner than a plain run, the quickest first."""
        return (FRESH,)

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _measure(self) -> Baseline: ...

    @abstractmethod
    def _trace(self) -> Coverage: ...

    @abstractmethod
    def _run_child(self, stage: str, job: Job, mutant: Mutant | None, around: Definition | None) -> SuiteRun: ...

    @abstractmethod
    def share(self, work: Callable[[T], R], items: Iterable[T], stage: str = PLAIN) -> list[R]:
        """Shares the items among the workers, those first that are ready for the `stage`.

        Only `work` may call `run`, `recover` and `may_be_spoiled`.
        """

    def run(self, stage: str, job: Job, mutant: Mutant | None = None, around: Definition | None = None) -> SuiteRun:
        """Without a mutant, it runs the original. A warm run needs the function `around` the mutant's one edit."""

        def run_child(tests: tuple[str, ...] | None, _: SuiteRun) -> SuiteRun:
            return self._run_child(stage, job if tests is job.tests else job._replace(tests=tests), mutant, around)

        if job.first_failure or job.until or (stage == PLAIN and self.starts_slowly):
            return _run_twice_if_in_doubt(run_child, job.tests, SuiteRun())
        return run_to_the_end(run_child, job.tests, THREE_HANGS)

    def recover(self, stage: str, failed: SuiteRun) -> bool:
        """Reacts to a failure on the original. Returns whether that stage will start in another way from now on."""
        return False

    def may_be_spoiled(self, stage: str, job: Job) -> bool:
        """Returns whether these tests use something that an earlier mutant may have changed."""
        return False

    def lasting_failure(self, failed: SuiteRun) -> MutagradeError | None:
        """Returns the error for a plain run that keeps failing on the original, unless its tests can be set aside."""
        return None
