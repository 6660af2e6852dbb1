"""Every time limit of the harness, in seconds, and how a limit follows from the reference's timings.

A limit counts CPU time, and separately time spent asleep. Time spent waiting for a core counts as
neither, so load does not change an outcome, short of the far longer `backstop`.
"""

from collections.abc import Mapping, Sequence
from heapq import nlargest
from typing import NamedTuple, Self

from .outcomes import COLLECT, IMPORT, StepOutcome, SuiteRun

# What an exercise gets unless its settings say otherwise.
TEST = 2.0
REFERENCE_TEST = 120.0
COURSE_TEST = 10.0  # `ol` allows a whole suite two minutes, and a learner's loops may be far slower than numpy
SHORTEST_COURSE_TEST = 1.0
PROJECT_TEST = 600.0  # for a test of an ordinary project, on the code as it is

# The least time for a test, by candidate. A right solution is someone else's algorithm, on sizes that a user chose.
MUTANT_TEST = 1.5  # one token can turn off a cache or make a loop quadratic, and still be right
NAMED_MUTANT_TEST = 1.0  # where an author has lowered that limit, since a named mutant is another algorithm too
KNOWN_WRONG_TEST = 0.4  # for a written test on a submission that it is meant to catch, and for a guessed call
RIGHT_SOLUTION_TEST = 10.0
USER_TEST_ON_REFERENCE = 20.0  # a longer one would take hours over all the mutants
LEARNER_SUITE = 30.0  # for all of a student's tests on the reference, where they are graded
MUTANT_ASLEEP = 2.0  # in an ordinary project, where a mutant may add a second to a sleep
PROJECT_SUITE = 86_400.0
EXITING = 5.0  # for an interpreter to go once pytest has returned, which a leftover thread prevents
LOADING = 5.0  # importing the candidate, and again collecting the tests
SUITE_SPARE = 300.0  # for a whole suite, on top of the sum of its tests' limits

PROBE_BASE = 40.0  # for all of a probe's cases together
PROBE_PER_CASE = 0.005  # on top of that
PREPARING_PROBE = 300.0  # for a probe to list its cases, and again to explain all of the reference's answers
EXPLAINING = 20.0  # for a probe to explain one answer, and again to describe its findings
PROBE_JOB_SPARE = 300.0  # for a whole job of a probe's, on top of the limit for one of its steps

RECORDED_TEST = 3.0  # for a test on the reference, while its calls are recorded
HURRIED_CALL = 0.1  # for a call, once the verdict is a fail; and for the reference on a guessed one
SLOW_CALL = 0.02  # a solution that takes longer over a call, and does answer, is never hurried for a witness
GUESSES = 1.0  # for the reference on all the guessed calls of one function
CALL_SPARE = 1.0  # for a child to stop a call itself, before it is stopped from outside

SEEKING_FLAKES = 4.0  # for all the repeats of the tests that may be flaky
REPEATING_A_KILL = 2.0  # the same for a test's first kill in an ordinary project

# Once a solution has hung or crashed this many times, its verdict is a fail. Its other tests then get at least
# so many seconds, and so many times what they take on the reference.
_AFTER_HANGS = {1: (0.5, 10), 3: (0.2, 10), 6: (0.05, 4)}

SERVER_START = 300.0  # importing the suite's libraries
PROCESS_EXIT = 5.0  # for a process to go, once it is told to
LEAVING = 3.0  # for the tests that are running at Ctrl-C to tear their fixtures down
REMOVING_FILES = 120.0
COMPILING_SOURCE, COMPILING_SUBMISSION = 2, 10  # a trial compilation of one file, and of all
GENERATING_MUTANTS = 1800.0
ASKING_GIT = 60.0
ASKING_PYTHON = 300.0
GRADESCOPE_SPARE = 30  # of the time that the instructor allows, for the container to start

# A step may take this many times what it takes on the reference.
MARGIN = 10
# A shared fixture is paid for by whichever test runs first, so any test may take this many times
# what the slowest test takes on the reference.
_SLOWEST_TEST_MARGIN = 3
# The reference's timings raise a limit only if they exceed it by this factor, so that noise changes nothing.
_NOISE = 1.5
_ALLOWANCES_IN_A_TOTAL = 10
_FEWEST_ROUNDS = 3
_FIXTURE_SCOPES = 4  # that are wider than one test


class Budget(NamedTuple):
    cpu: float
    asleep: float

    @classmethod
    def of(cls, seconds: float) -> Self:
        return cls(seconds, seconds)

    def exceeds(self, other: "Budget") -> bool:
        return self.cpu > other.cpu or self.asleep > other.asleep

    def __str__(self) -> str:
        return f"{self.cpu:.3g} s of CPU, {self.asleep:.3g} s asleep"


class SuiteBudgets(NamedTuple):
    by_step: Mapping[str, Budget]
    default: Budget
    by_name: Mapping[str, Budget] = {}  # by function or class, for use before the tests' ids are known

    def for_step(self, step: str) -> Budget:
        if step in self.by_step:
            return self.by_step[step]
        names = step.rpartition("#")[0].split("::")
        return next((self.by_name[name] for name in names if name in self.by_name), self.default)

    @property
    def total(self) -> Budget:
        return Budget.of(
            SUITE_SPARE
            + self.default.cpu
            + sum(budget.cpu for budget in (*self.by_step.values(), *self.by_name.values()))
        )


def at_least(floor: float, *needs: float) -> float:
    """`floor`, unless the reference shows that clearly more is needed."""
    return max(needs) if max(needs) > _NOISE * floor else floor


def rounds_within(total: float, seconds_each: float, most: int) -> int:
    """How often to repeat tests that may be flaky."""
    return min(max(int(total / seconds_each), _FEWEST_ROUNDS), most)


def reference_budgets(seconds: float) -> SuiteBudgets:
    return SuiteBudgets({}, Budget.of(max(seconds, LOADING)))


def guessed_budgets(floor: float, slow_tests: Mapping[str, float]) -> SuiteBudgets:
    """For a solution that starts before the reference has run."""
    loading = Budget.of(max(LOADING, floor))
    by_name = {name: Budget.of(max(floor, seconds)) for name, seconds in slow_tests.items()}
    return SuiteBudgets({IMPORT: loading, COLLECT: loading}, Budget.of(floor), by_name)


def candidate_budgets(reference: SuiteRun, floors: Mapping[str, float]) -> SuiteBudgets:
    """`floors` has the least time for each test. `reference` need not have run them all."""
    passed = [result for step, result in reference.steps.items() if reference.passed(step)]
    any_test_cpu = _SLOWEST_TEST_MARGIN * max((result.cpu for result in passed), default=0)
    any_test_asleep = _SLOWEST_TEST_MARGIN * max((result.wall for result in passed), default=0)
    loading = max(LOADING, min(floors.values(), default=0))

    by_step = {}
    for step, floor in {IMPORT: loading, COLLECT: loading, **floors}.items():
        usual = reference.steps.get(step)
        cpu, asleep = (usual.cpu, usual.wall - usual.cpu) if usual else (0, 0)
        by_step[step] = Budget(
            at_least(floor, MARGIN * cpu, any_test_cpu), at_least(floor, MARGIN * asleep, any_test_asleep)
        )
    return SuiteBudgets(by_step, by_step[COLLECT])


def project_budgets(baseline: SuiteRun, floors: Mapping[str, float]) -> SuiteBudgets:
    """`floors` has the least time for each test. The other steps get at least the time for loading."""
    # A test that runs without the others pays for the shared fixtures that they would have made.
    shared = sum(nlargest(_FIXTURE_SCOPES, (result.setup for result in baseline.steps.values())))
    spare = _SLOWEST_TEST_MARGIN * shared
    by_step = {}
    for step, usual in baseline.steps.items():
        floor, margin = (floors[step], MARGIN) if step in floors else (LOADING, _SLOWEST_TEST_MARGIN)
        cpu, asleep = margin * usual.cpu + spare, margin * (usual.wall - usual.cpu) + spare
        # The time that a test waits may be the CPU time of a process that it has started.
        by_step[step] = Budget(max(floor, cpu + asleep - spare), max(floor, MUTANT_ASLEEP, asleep))
    return SuiteBudgets(by_step, Budget.of(max(LOADING, spare, *floors.values())))


def budgets_after_hangs(usual: SuiteBudgets, reference: SuiteRun, so_far: SuiteRun) -> SuiteBudgets:
    """Shorter limits for a solution that has failed already, so that every test can still get its turn."""
    stopped = (StepOutcome.TIMEOUT, StepOutcome.CRASHED)
    hangs = sum(so_far.outcome(step) in stopped and not reference.excuse(step) for step in so_far.steps)
    reached = [number for number in _AFTER_HANGS if hangs >= number]
    if not reached:
        return usual
    floor, margin = _AFTER_HANGS[max(reached)]
    # After a hang, a new process sets the shared fixtures up again.
    fixtures = _SLOWEST_TEST_MARGIN * sum(
        result.setup for result in reference.steps.values() if result.setup > floor / 4
    )
    by_step = dict(usual.by_step)
    for step, result in reference.steps.items():
        if step in by_step and step not in (IMPORT, COLLECT):
            cpu, asleep = (max(floor, margin * taken) + fixtures for taken in (result.cpu, result.wall - result.cpu))
            by_step[step] = Budget(min(cpu, by_step[step].cpu), min(asleep, by_step[step].asleep))
    return SuiteBudgets(by_step, usual.default)


def backstop(budget: Budget, clock_is_exact: bool) -> float:
    """The wall-clock time after which a step ends, whatever the process seems to be doing."""
    longest = max(budget)
    return 30 + 20 * longest if clock_is_exact else 5 + 4 * longest


class ProbeBudgets(NamedTuple):
    """`allowances` are the probe's own limits, and `usual` the reference's timings, both by case and sparse."""

    floor: float
    allowances: Mapping[int, float]
    usual: Mapping[int, float]
    usual_import: float = 0.0

    @property
    def for_import(self) -> Budget:
        return Budget.of(at_least(max(self.floor, LOADING), MARGIN * self.usual_import))

    def for_case(self, position: int) -> Budget:
        floor = max(self.floor, self.allowances.get(position, 0))
        return Budget.of(at_least(floor, MARGIN * self.usual.get(position, 0)))

    def among(self, positions: Sequence[int]) -> Self:
        """For a job that has only these cases, and numbers them from 0."""

        def renumbered(seconds: Mapping[int, float]) -> dict[int, float]:
            return {new: seconds[old] for new, old in enumerate(positions) if old in seconds}

        return self._replace(allowances=renumbered(self.allowances), usual=renumbered(self.usual))

    def total(self, cases: int) -> Budget:
        # Only the largest allowances: a probe may give every one of thousands of cases a generous one.
        allowed = sum(sorted(self.allowances.values())[-_ALLOWANCES_IN_A_TOTAL:])
        needed = MARGIN * (self.usual_import + sum(self.usual.values()))
        return Budget.of(PROBE_BASE + self.floor + allowed + needed + PROBE_PER_CASE * cases)

    @property
    def is_long(self) -> bool:
        """Whether the reference's timings add much to the total."""
        return MARGIN * sum(self.usual.values()) > PROBE_BASE
