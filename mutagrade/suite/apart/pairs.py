"""Runs tests in one child and a candidate in another, and finds out on the reference which tests allow that."""

import contextlib
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import structs

from ... import timeouts
from ...errors import HarnessError
from ...process.session import Session
from ...project.model import Project, Suite
from ...project.suites import import_folders, named_files, suites_copy_of
from ...sandbox.runner import Runner
from ...source.code import Candidate, Source
from ...source.names import bound_names
from ...source.syntax import parse
from ...timeouts import Budget
from ..budgets import SuiteBudgets
from ..confined.suite import ConfinedSuite
from ..results import Baseline, Separation, SuiteRun, Test
from ..runner import THREE_HANGS, Patience, run_to_the_end
from .messages import AS_A_SCRIPT, STAND_IN, Opened, Serve, Terms
from .replay import Replays

_ONE_HANG = Patience(hangs=1, crashes=3)
_FAILS_APART = "it fails when the code is kept out of its reach"


def _obstacle(test: Test, run: SuiteRun) -> str:
    account = run.account(test.id)
    if test.measures:
        return "it measures the code as it runs"
    if account.obstacle:
        return account.obstacle
    if test.patches:
        return "it patches what the code may use"
    if account.used_chance:
        return "it shares a seeded generator with the code"
    return "" if run.passed(test.id) else _FAILS_APART


def _stand_in(source: Source) -> Source:
    names = [name for name in bound_names(parse(source.text).body) if not name.startswith("_")]
    return structs.replace(source, text=f"{STAND_IN}(globals(), {source.module!r}, {names!r})\n")


class SuiteApart:
    def __init__(self, session: Session, project: Project, suite: Suite, tests: ConfinedSuite) -> None:
        """`tests` runs `suite`. The server for the candidates starts at once."""
        self._session, self._project, self._suite, self._tests = session, project, suite, tests
        self._runner = Runner(session, project, f"{__package__}.host:SolutionHost", suite, Opened, suite)
        self._replays = Replays()
        sources = project.candidate().sources
        copies = {source: file for source in sources if source.is_helper and (file := suites_copy_of(suite, source))}
        self._helper_files = tuple(map(str, copies.values()))
        # Outside the solution's package, a helper that the suite has too is the suite's own.
        packages = {source.module.partition(".")[0] for source in sources if not source.is_helper}
        remote = [source for source in sources if source not in copies or source.module.partition(".")[0] in packages]
        self._stand_ins = Candidate("the tests, apart", tuple(map(_stand_in, remote)))

    def close(self) -> None:
        self._runner.close()

    def _job(self, candidate: Candidate, files: Sequence[str]) -> Serve:
        copies = tuple(file for file in files if not Path(file).is_absolute())
        readable = (*self._helper_files, *(file for file in files if file not in copies))
        return Serve(candidate.sources, self._session.options.seed, copies, readable=readable)

    def _undisturbed(self, attempt: Callable[[], SuiteRun]) -> SuiteRun:
        """A pair that breaks down is repeated alone, since another child may have filled the disk."""
        with contextlib.suppress(HarnessError), self._session.cores.turn():
            started, run = time.monotonic(), attempt()
            if self._session.disk_last_full < started:
                return run
        with self._session.cores.turn(alone=True):
            return attempt()

    def _replayed(self, job: Serve, tests: Sequence[str]) -> SuiteRun | None:
        """This takes no core, since the child mostly waits for the judge. If it goes wrong, a pair decides."""
        if self._replays.knows(tests):
            with (
                contextlib.suppress(HarnessError, OSError),
                self._runner.beside(job, "the candidate, alone") as (folder, ended),
            ):
                return self._replays.replay(tests, folder, ended.done)
        return None

    def _run(
        self, job: Serve, baseline: Baseline, tests: Sequence[Test], known: Separation | None, opened: set[str]
    ) -> SuiteRun:
        """Without `known`, the job is the reference's. What it reports is added to `opened`."""
        limits, steps = self._project.limits, known.run.steps if known else {}
        least = max(timeouts.TEST_APART, 3 * limits.cpu_seconds, *(3 * each for each in limits.slow_tests.values()))
        by_step = {step: Budget.of(max(least, 2 * timeouts.MARGIN * result.wall)) for step, result in steps.items()}
        budgets = SuiteBudgets(by_step, Budget.of(least))

        def attempt(left: tuple[str, ...] | None) -> SuiteRun:
            with self._runner.beside(job, "the candidate, apart") as (folder, ended):
                terms = Terms(str(folder), job.seed, known.operations if known else None)
                run = self._tests.run_apart(self._stand_ins, baseline, left, budgets, terms, folder)
            opened.update(each.path for each in ended.result().of_kind(Opened))
            return run

        def run_pair(left: tuple[str, ...] | None, _: SuiteRun) -> SuiteRun:
            if known and left and (replayed := self._replayed(job, left)):
                return replayed
            run = self._undisturbed(lambda: attempt(left))
            self._replays.keep(left or (), run)
            return run

        return run_to_the_end(run_pair, tuple(test.id for test in tests), _ONE_HANG if known else THREE_HANGS)

    def separation(self, baseline: Baseline) -> Separation:
        """The candidates get to read only those files of the suite that the reference needs."""
        if sys.platform == "win32":
            return Separation(dict.fromkeys(baseline.by_id, "Windows cannot run the code apart from it"))
        if all(unit.is_program or unit.is_optional for unit in self._project.units):
            return Separation(dict.fromkeys(baseline.by_id, AS_A_SCRIPT))
        reference, tests = self._project.candidate(), [test for test in baseline.tests if not test.measures]
        run, opened = self._run(self._job(reference, ()), baseline, tests, None, set()), set[str]()
        if any(_obstacle(test, run) == _FAILS_APART and not run.excuse(test.id) for test in tests):
            named = named_files(self._session, self._project, self._suite).paths
            readable = (*self._suite.inputs, *import_folders(self._suite), *(str(path.resolve()) for path in named))
            self._run(structs.replace(self._job(reference, readable), copies=None), baseline, tests, None, opened)
        if opened:
            run = self._run(self._job(reference, sorted(opened)), baseline, tests, None, set())
        obstacles = {test.id: obstacle for test in baseline.tests if (obstacle := _obstacle(test, run))}
        return Separation(obstacles, structs.replace(run, collected=(), stop=None), tuple(sorted(opened)))

    def run(self, candidate: Candidate, baseline: Baseline, tests: Sequence[Test], known: Separation) -> SuiteRun:
        run = self._run(self._job(candidate, known.files), baseline, tests, known, set())
        if run.stop and run.stop.is_costly:  # The tests' child waited, so load may have had a part in that.
            self._session.was_disturbed = True
        return run
