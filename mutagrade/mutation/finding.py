"""The fast path. It only ever finds kills, and leaves every other answer to a plain run of the suite."""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum, auto

from ..suite.results import SuiteRun, tests_among
from ..suite.runner import SuiteRunner, Unavailable
from ..suite.worker.protocol import BUILT, FRESH, SWAPPING, Job
from .checks import Check, Checks, Trial
from .history import History
from .plans import Plan

QUICK_SUITE_SECONDS = 1.0  # A matrix runs all of such a suite on each mutant.
_MANY_TESTS = 50
_LONGEST_SELECTION = 10.0  # Tests that take more seconds are left to a plain run, which many mutants share.
_CASES_OF_EACH = 2
_CHILD_SECONDS = 0.05
# True is a run with the mutant. Each version also runs twice in a row, since a test may fail every second time.
_RECHECKS_OF_A_SWAP = (False, True), (True, False, False, True, False, True, False, True)
_RECHECKS_OF_AN_IMPORT = (True,), (True,) * 4


class Miss(Enum):
    PASSED = auto()
    UNCLEAR = auto()


def _sample_of(tests: Sequence[str]) -> Iterator[str]:
    """Yields the first few cases of each test function."""
    seen: Counter[str] = Counter()
    for test in tests:
        function = test.rpartition("#")[0]
        seen[function] += 1
        if seen[function] <= _CASES_OF_EACH:
            yield test


class Finder:
    """Looks for a mutant's killers. Tests keep the suite's order, since a kill that needs another order is not one."""

    def __init__(self, suite: SuiteRunner, checks: Checks, history: History, *, first_kill: bool) -> None:
        self._suite, self._checks, self._history, self._first_kill = suite, checks, history, first_kill
        self._baseline = suite.baseline
        self._everything = tuple(self._baseline.by_id)
        self._claiming = [test for test in self._baseline.tests if test.header.catches]
        self._randomised = {test.id for test in self._baseline.tests if self._baseline.depends_on_seed(test)}
        self._killers_in: dict[tuple[str, str], frozenset[str]] = {}  # The keys are a file and a function.
        self.runs_whole_rows = self._baseline.seconds_of(self._everything) < QUICK_SUITE_SECONDS

    def end_round(self) -> None:
        self._killers_in.clear()

    def _users_of(self, plan: Plan) -> tuple[str, ...]:
        """Returns the tests that run its line, and those that may use what an import made with it."""
        reach, tests = plan.reach, self._baseline.tests
        if not reach.on_import:
            return reach.tests
        if reach.files is None:
            return self._everything
        return self._baseline.in_order([*reach.tests, *(test.id for test in tests if test.file in reach.files)])

    def row_of(self, plan: Plan) -> tuple[str, ...]:
        """Returns the tests that a matrix runs."""
        return self._everything if self.runs_whole_rows else self._users_of(plan)

    def _needless_files(self, plan: Plan, tests: Sequence[str]) -> tuple[str, ...]:
        """Returns the test files that have none of these tests, and whose collection the mutant cannot break."""
        if plan.reach.files is None or plan.changes_definition:
            return ()
        needed = plan.reach.files | {self._baseline.by_id[test].file for test in tests}
        return tuple(sorted(self._baseline.files - needed))

    def _from_history(self, plan: Plan) -> tuple[str, ...]:
        """Returns the last killer, after any new test that reaches the line and may change what it sees."""
        killer, positions = self._history.killer_of(plan.mutant), self._baseline.positions
        if killer not in positions:
            return ()
        new = self._history.new_among(plan.reach.tests)
        return (*(test for test in new if positions[test] < positions[killer]), killer)

    def _is_worth_trying(self, tests: Sequence[str]) -> bool:
        """Where a plain run starts quickly, a selection must be far quicker than it, since a survivor pays for both."""
        seconds = self._baseline.seconds_of(tests) + _CHILD_SECONDS
        return self._suite.starts_slowly or 1.5 * seconds < self._baseline.seconds_of(self._everything)

    def _likely_killers(self, plan: Plan) -> Iterator[tuple[str, ...]]:
        reaching, baseline = plan.reach.tests, self._baseline
        nearby = self._killers_in.get((plan.edit.unit.path, plan.edit.function), frozenset())
        if len(reaching) > _MANY_TESTS:
            # A kill by a randomised test has to be repeated under other seeds, so the quick tests go before those.
            yield tuple(test for test in reaching if test in nearby and test not in self._randomised)
            if 2 * len(sample := tuple(_sample_of(reaching))) < len(reaching):
                yield baseline.quick_among(sample)
        yield baseline.quick_among(reaching)
        yield tuple(test for test in reaching if test in nearby)
        yield baseline.without_the_slowest(reaching)
        yield reaching
        if len(users := self._users_of(plan)) > len(reaching):
            if plan.mutant.origin == "generated":
                yield self._suite.coverage.reach_of_file(plan.edit.unit).tests if self._suite.starts_slowly else ()
            if plan.mutant.origin == "named" or self._baseline.seconds_of(users) < _LONGEST_SELECTION:
                yield users

    def _selections(self, plan: Plan) -> Iterator[tuple[str, ...]]:
        if plan.mutant.designated:
            yield tuple(test.id for test in self._baseline.tests if test.answers_to(plan.mutant.designated))
        yield tuple(test.id for test in self._claiming if plan.mutant.id in test.header.catches)
        yield from filter(self._is_worth_trying, self._likely_killers(plan))

    def _trial(self, plan: Plan, stage: str, tests: Sequence[str], *, repeats_history: bool) -> Trial:
        left_out = self._checks.unfit[stage] | self._checks.ignored
        job = Job(
            tuple(test for test in tests if test not in left_out) if left_out else tuple(tests),
            skipped_files=self._needless_files(plan, tests) if stage == FRESH else (),
            first_failure=self._first_kill,
            shares_process=self._first_kill and stage in SWAPPING,
        )
        if self._first_kill and repeats_history:
            job = job._replace(rechecks=(False,) * (stage in SWAPPING))
        elif self._first_kill:
            steady = tuple(self._checks.steady.intersection(tests))
            rechecks, further = _RECHECKS_OF_A_SWAP if stage in SWAPPING else _RECHECKS_OF_AN_IMPORT
            job = job._replace(rechecks=rechecks, further_rechecks=further, steady=steady)
        return Trial(plan, stage, job, repeats_history)

    def _try(self, plan: Plan, stage: str, tests: Sequence[str], *, repeats_history: bool = False) -> SuiteRun | Miss:
        while tests and stage not in self._checks.broken_stages:
            trial = self._trial(plan, stage, tests, repeats_history=repeats_history)
            if not (trial.job.tests and (run := trial.run(self._suite)).failures):
                return Miss.PASSED
            if run.load_failure and plan.mutant.origin == "named":  # The tests of other files may still kill it.
                break
            if (check := self._checks.of(trial, run)) is not Check.RETRY:
                return run if check is Check.KILL else Miss.UNCLEAR
        return Miss.UNCLEAR if tests else Miss.PASSED

    def _first_killer(self, plan: Plan, stage: str) -> SuiteRun | Miss:
        found = self._try(plan, stage, self._from_history(plan), repeats_history=True)
        tried: set[str] = set()
        for tests in self._selections(plan) if found is Miss.PASSED else ():
            found = self._try(plan, stage, [test for test in tests if test not in tried])
            if found is not Miss.PASSED:
                break
            tried.update(tests)
        heirs = plan.heirs(self._suite.coverage) if found is Miss.PASSED and self._suite.starts_slowly else ()
        if not tried.issuperset(heirs):  # The tried ones run again, since they make what the others use.
            found = self._try(plan, stage, heirs)
        if isinstance(found, SuiteRun):
            function = (plan.edit.unit.path, plan.edit.function)
            self._killers_in[function] = self._killers_in.get(function, frozenset()) | tests_among(found.failures)
        return found

    def find(self, plan: Plan, stage: str) -> SuiteRun | Miss:
        """Returns a run only if it has a failure that has been checked."""
        try:
            found = self._first_killer(plan, stage) if self._first_kill else self._try(plan, stage, self.row_of(plan))
        except Unavailable:
            return Miss.UNCLEAR
        # A test that fails among shared fixtures may work where it builds its own.
        is_partial = stage == BUILT and not self._checks.unfit[stage].isdisjoint(plan.reach.tests)
        return Miss.UNCLEAR if is_partial and (found is Miss.PASSED or not self._first_kill) else found
