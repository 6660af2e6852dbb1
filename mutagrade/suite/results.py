"""The tests of a suite, what one run of them gave, and the baseline: their run on the original code."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal, get_args

import msgspec
from msgspec import Struct, field, structs

from ..groups import grouped
from ..process.outcomes import COLLECT, IMPORT, StepOutcome, StepResult, Stop
from ..source.code import Mutant
from .headers import Header, without_parameters
from .worker.events import EXIT, FINISH

QUICK_TEST_SECONDS = 0.05
Visibility = Literal["visible", "after_due_date", "after_published", "hidden"]  # Each is stricter than the last.
VISIBILITIES: tuple[Visibility, ...] = get_args(Visibility)


class Test(Struct, frozen=True, omit_defaults=True):
    """A test as the original code collects it. A candidate has no say in which tests there are."""

    __test__ = False  # pytest must not collect this class.

    id: str  # It has the file, the function and the position of its parameters: `test_a.py::test_b#0`.
    name: str = ""
    header: Header = Header("")
    file: str = ""
    weight: float = 1.0
    dependency: str | None = None  # The test belongs to this earlier exercise.
    is_function: bool = True  # A doctest, for example, is not.
    randomised: bool = False  # A seed decides what it tries.
    is_costly: bool = False  # It draws Hypothesis examples or is listed as slow, and has no mark.
    uses_entropy: bool = False  # It reads a clock, or randomness that no seed controls.
    measures: bool = False  # It times, traces or reads the code under test.
    patches: bool = False  # It puts a mock in the place of something.
    points: float | None = None  # This and the next two come from gradescope-utils' decorators.
    visibility: Visibility = "visible"
    failure_text: str = ""  # A student sees this in place of a failure's details.
    is_marked: bool = False  # It has a skip, skipif or xfail mark.
    starts_processes: bool = False  # The suite's code or settings show that it may start processes.
    is_deselected: bool = False  # The suite's own pytest settings leave it out.

    @property
    def function_id(self) -> str:
        return self.id.rpartition("#")[0]

    @property
    def function(self) -> str:
        return without_parameters(self.name)

    def answers_to(self, name: str | None) -> bool:
        return bool(name) and name in (self.name, self.function, self.header.name, *self.function.split("::"))

    def claims(self, mutant: Mutant) -> bool:
        return self.answers_to(mutant.designated) or mutant.id in self.header.catches


def strictest(visibilities: Iterable[Visibility]) -> Visibility:
    return max(visibilities, key=VISIBILITIES.index)


def by_function(tests: Iterable[Test]) -> dict[str, list[Test]]:
    """Groups the tests that parameters make of one function."""
    return grouped(tests, lambda test: test.function)


def tests_among(steps: Iterable[str]) -> set[str]:
    return set(steps) - {IMPORT, COLLECT, FINISH, EXIT}


class Account(Struct, frozen=True):
    """What the tests' child saw in one step that ran apart from the candidate."""

    obstacle: str = ""  # This says why the step cannot run apart from the solution.
    operations: tuple[str, ...] = ()  # The solution's objects did these guarded operations.
    has_refused: bool = False  # An object of the solution's was kept from judging itself.
    used_chance: bool = False  # The solution drew from the seeded generators, which it shares with the tests otherwise.
    exchanges: tuple[tuple[bytes, bytes], ...] | None = None  # These requests and answers are all that the step saw.


class SuiteRun(Struct, frozen=True):
    """The results on one version of the code: the import, the collection, and each test that got to run."""

    steps: dict[str, StepResult] = field(default_factory=dict)
    collected: tuple[Test, ...] = ()
    stop: Stop | None = None  # It is set if the process ended in the middle of a step.
    rechecks: tuple[StepOutcome, ...] = ()  # The failed test ran again in the same process, as its job asked.
    has_repeated: bool = False  # All of those runs ended as they should.

    def outcome(self, step: str) -> StepOutcome:
        return self.steps[step].outcome if step in self.steps else StepOutcome.NOT_RUN

    def passed(self, step: str) -> bool:
        return self.outcome(step) is StepOutcome.PASSED

    def earned(self, step: str) -> float:
        return self.steps[step].earned if step in self.steps else 0.0

    def account(self, step: str) -> Account:
        observed = self.steps[step].observed if step in self.steps else b""
        return msgspec.json.decode(observed, type=Account) if observed else Account()

    def excuse(self, step: str) -> str:
        return self.steps[step].excuse if step in self.steps else ""

    @property
    def load_failure(self) -> StepResult | None:
        for step in (IMPORT, COLLECT):
            if step in self.steps and not self.passed(step):
                return self.steps[step]
        return None

    @property
    def failures(self) -> list[str]:
        """Returns the step that failed to load, or else the tests that failed, or else a later step that did."""
        if failure := self.load_failure:
            return [failure.step]
        failed = [step for step, result in self.steps.items() if result.outcome.is_failure]
        return [step for step in failed if step not in (FINISH, EXIT)] or failed[:1]

    def followed_by(self, later: "SuiteRun") -> "SuiteRun":
        """Joins two runs. A failure is never taken back."""
        failures = {step: result for step, result in self.steps.items() if result.outcome.is_failure}
        steps = self.steps | later.steps | failures
        return structs.replace(later, steps=steps, collected=self.collected or later.collected)


class Baseline(Struct, frozen=True, dict=True):
    tests: tuple[Test, ...]
    run: SuiteRun
    is_complete: bool = True  # Every test has run, in order.
    notes: tuple[str, ...] = ()
    slowdown: float = 1.0  # A tracer may have made the run so many times as long.

    @cached_property
    def passing(self) -> list[Test]:
        return [test for test in self.tests if self.run.passed(test.id) and not self.run.excuse(test.id)]

    def depends_on_seed(self, test: Test) -> bool:
        return test.randomised or (test.id in self.run.steps and self.run.steps[test.id].draws.depends_on_seed)

    @cached_property
    def by_id(self) -> dict[str, Test]:
        return {test.id: test for test in self.tests}

    @cached_property
    def positions(self) -> dict[str, int]:
        return {test.id: position for position, test in enumerate(self.tests)}

    @cached_property
    def files(self) -> set[str]:
        return {test.file for test in self.tests}

    @cached_property
    def _slow(self) -> set[str]:
        return {step for step, result in self.run.steps.items() if result.wall >= QUICK_TEST_SECONDS}

    def seconds_of(self, tests: Iterable[str]) -> float:
        return sum(self.run.steps[test].wall for test in tests if test in self.run.steps)

    def quick_among(self, tests: Iterable[str]) -> tuple[str, ...]:
        return tuple(test for test in tests if test not in self._slow)

    def without_the_slowest(self, tests: Sequence[str]) -> tuple[str, ...]:
        """Leaves out each slow test that takes over a tenth of the time of them all."""
        most = max(self.seconds_of(tests) / 10, QUICK_TEST_SECONDS)
        return tuple(test for test in tests if self.seconds_of([test]) <= most)

    def in_order(self, tests: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(self.positions.keys() & set(tests), key=self.positions.__getitem__))


NO_BASELINE = Baseline((), SuiteRun())  # This stands in where no test has run.


class Separation(Struct, frozen=True):
    """How the reference fares apart from the tests. The keys are the ids of steps."""

    obstacles: dict[str, str] = field(default_factory=dict)  # It says why a pass of each of these cannot be confirmed.
    run: SuiteRun = SuiteRun()
    files: tuple[str, ...] = ()  # The reference opens these files of the suite.

    @property
    def operations(self) -> dict[str, tuple[str, ...]]:
        return {step: self.run.account(step).operations for step in self.run.steps}

    def runs_apart(self, test: Test) -> bool:
        return self.run.passed(test.id) and not self.run.account(test.id).obstacle
