"""The fast path. It only ever finds kills, and leaves every other answer to plain pytest."""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum, auto

from ..suite.baseline import Baseline
from ..suite.runner import SuiteRunner, Unavailable
from ..suite.transcript import Transcript
from ..suite.worker.protocol import FRESH, WARM, Job
from .checks import Check, Checks, Trial, tests_among
from .history import History
from .plans import Plan

MOST_HANGS = 3  # in one row of a matrix
QUICK_SUITE_SECONDS = 1.0  # a matrix runs all of such a suite on each mutant

_MANY_TESTS = 50
_CASES_OF_EACH = 2
_SLOW_TEST_SECONDS = 0.05
# True is a run with the mutant. Each version also runs twice in a row, since a test may fail every second time.
_RECHECKS = {WARM: (False, True), FRESH: (True,)}
_FURTHER_RECHECKS = {WARM: (True, False, False, True, False, True, False, True), FRESH: (True,) * 4}


class Miss(Enum):
    PASSED = auto()
    DOUBT = auto()


def _sample_of(tests: Sequence[str]) -> Iterator[str]:
    """The first few cases of each test function."""
    seen: Counter[str] = Counter()
    for test in tests:
        function = test.rpartition("#")[0]
        seen[function] += 1
        if seen[function] <= _CASES_OF_EACH:
            yield test


class Finder:
    """Tests always run in the suite's order, since a kill that needs another order is not one."""

    def __init__(self, baseline: Baseline, checks: Checks, history: History, *, first_kill: bool) -> None:
        self._baseline, self._checks, self._history, self._first_kill = baseline, checks, history, first_kill
        self._everything = tuple(baseline.tests)
        self._killers_in: dict[tuple[str, str], frozenset[str]] = {}  # by file and function
        self.runs_whole_rows = baseline.seconds_of(baseline.tests) < QUICK_SUITE_SECONDS

    def _users_of(self, plan: Plan) -> tuple[str, ...]:
        """The tests that run its line, and those that may use what an import made with it."""
        reach, tests = plan.reach, self._baseline.tests.values()
        if not reach.on_import:
            return reach.tests
        if reach.files is None:
            return self._everything
        return self._baseline.in_order([*reach.tests, *(test.id for test in tests if test.file in reach.files)])

    def row_of(self, plan: Plan) -> tuple[str, ...]:
        """The tests that a matrix runs."""
        return self._everything if self.runs_whole_rows else self._users_of(plan)

    def _needless_files(self, plan: Plan, tests: Sequence[str]) -> tuple[str, ...]:
        """The test files that have none of these tests, and whose collection the mutant cannot break."""
        if plan.reach.files is None or plan.changes_definition:
            return ()
        needed = plan.reach.files | {self._baseline.tests[test].file for test in tests}
        return tuple(sorted(self._baseline.files - needed))

    def _from_history(self, plan: Plan) -> tuple[str, ...]:
        """The last killer. A new test that comes before it and reaches the line may change what it sees."""
        killer, positions = self._history.killer_of(plan.mutant), self._baseline.positions
        if killer is None or killer not in positions:
            return ()
        new = self._history.new_among(plan.reach.tests)
        return (*(test for test in new if positions[test] < positions[killer]), killer)

    def _selections(self, plan: Plan) -> Iterator[tuple[str, ...]]:
        reaching = plan.reach.tests
        if len(reaching) > _MANY_TESTS:
            nearby = self._killers_in.get((plan.edit.unit.path, plan.edit.function), frozenset())
            yield tuple(test for test in reaching if test in nearby)
            if 2 * len(sample := tuple(_sample_of(reaching))) < len(reaching):
                yield sample
        seconds_of = self._baseline.seconds_of
        quick = tuple(test for test in reaching if seconds_of([test]) < _SLOW_TEST_SECONDS)
        if quick and 3 * (seconds_of(quick) + _SLOW_TEST_SECONDS) < seconds_of(reaching):
            yield quick
        yield reaching
        if len(users := self._users_of(plan)) > len(reaching):
            yield users

    def _trial(self, plan: Plan, stage: str, tests: Sequence[str], *, repeats_history: bool = False) -> Trial:
        left_out = self._checks.unfit[stage] | self._checks.flaky
        job = Job(
            tuple(test for test in tests if test not in left_out) if left_out else tuple(tests),
            skipped_files=self._needless_files(plan, tests) if stage == FRESH else (),
            first_failure=self._first_kill,
        )
        if self._first_kill and repeats_history:
            job = job._replace(rechecks=(False,) * (stage == WARM))
        elif self._first_kill:
            steady = tuple(self._checks.steady.intersection(tests))
            job = job._replace(rechecks=_RECHECKS[stage], further_rechecks=_FURTHER_RECHECKS[stage], steady=steady)
        return Trial(plan, stage, job, repeats_history)

    def _try(
        self, runner: SuiteRunner, plan: Plan, stage: str, tests: Sequence[str], *, repeats_history: bool = False
    ) -> Transcript | Miss:
        while stage not in self._checks.broken_stages:
            trial = self._trial(plan, stage, tests, repeats_history=repeats_history)
            if not trial.job.tests:
                return Miss.PASSED
            run = trial.run(runner)
            if not run.failures:
                return Miss.PASSED
            if (check := self._checks.of(runner, trial, run)) is not Check.RETRY:
                return run if check is Check.KILL else Miss.DOUBT
        return Miss.DOUBT

    def _first_killer(self, runner: SuiteRunner, plan: Plan, stage: str) -> Transcript | Miss:
        found = self._try(runner, plan, stage, self._from_history(plan), repeats_history=True)
        for tests in self._selections(plan):
            if found is not Miss.PASSED:
                break
            found = self._try(runner, plan, stage, tests)
        if isinstance(found, Transcript):
            function = (plan.edit.unit.path, plan.edit.function)
            self._killers_in[function] = self._killers_in.get(function, frozenset()) | tests_among(found.failures)
        return found

    def _all_killers(self, runner: SuiteRunner, plan: Plan, stage: str) -> Transcript | Miss:
        """A hang or a crash ends a process, and the next takes the remaining tests."""
        row = self._try(runner, plan, stage, self.row_of(plan))
        if isinstance(row, Transcript) and not row.load_failure:
            for _ in range(MOST_HANGS - 1):
                left = [test for test in self.row_of(plan) if test not in row.steps]
                rest = self._try(runner, plan, stage, left)
                if rest is Miss.PASSED:
                    row.note_passes(self._trial(plan, stage, left).job.tests or ())
                if not isinstance(rest, Transcript):
                    break
                row.add(rest)
        return row

    def find(self, runner: SuiteRunner, plan: Plan, stage: str) -> Transcript | Miss:
        """The run with a failure that has been checked, if there is one."""
        try:
            return (self._first_killer if self._first_kill else self._all_killers)(runner, plan, stage)
        except Unavailable:
            return Miss.DOUBT
