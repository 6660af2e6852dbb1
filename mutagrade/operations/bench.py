"""A suite with its baseline: what the reference does decides which tests count and how long they may take."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec import structs

from ..exercise.headers import HeaderIndex
from ..exercise.model import Candidate, Exercise, Mutant, Regression, Suite
from ..grading.verdict import Test
from ..runner.protocol import COLLECT, IMPORT, End, Outcome, Row
from ..runner.watch import Budget
from .session import Session

MARGIN = 10  # a test may take this many times what it takes on the reference
LOADING_SECONDS = 5.0
# The least CPU time for a test. A generated mutant differs from the reference by one token, so it
# can be held close; a right solution is someone else's algorithm, on sizes that a user chose.
MUTANT_SECONDS = {"generated": 0.4, "named": 1.0}
RIGHT_SOLUTION_SECONDS = 10.0
_USER_TEST_SECONDS = 20.0  # on the reference; a longer test would take hours over all the mutants


def raised(floor: float, *needs: float) -> float:
    """`floor`, unless the reference shows that clearly more is needed. Noise in its timings changes nothing."""
    return max(needs) if max(needs) > 1.5 * floor else floor


class Bench:
    def __init__(
        self, session: Session, exercise: Exercise, suite: Suite, regressions: Sequence[Regression] = ()
    ) -> None:
        self._session, self._exercise, self._regressions = session, exercise, regressions
        self._runner = session.runner(exercise, suite)
        is_own = set(exercise.suite.paths) <= set(suite.paths) and bool(exercise.suite.paths)
        self._replays = exercise.replay_examples and is_own
        self._reference_seconds = exercise.limits.reference_seconds if is_own else _USER_TEST_SECONDS
        self._lock = threading.RLock()
        self._tests: list[Test] | None = None
        self._reference = Row()
        self._is_measured = False
        self._examples: dict[str, bytes] = {}

    def close(self) -> None:
        self._runner.close()

    def run_reference(self, tests: Sequence[str] | None, *, record: bool = False) -> Row:
        job = self._session.job(self._exercise, self._exercise.candidate())
        job = structs.replace(job, tests=None if tests is None else tuple(tests), record=record)
        seconds = max(self._reference_seconds, LOADING_SECONDS)
        return self._runner.test(job, lambda step: Budget(seconds, seconds))

    def _collect(self) -> list[Test]:
        with self._lock:
            if self._tests is None:
                self._reference = self.run_reference(())
                self._tests = list(self._describe(self._reference))
            return self._tests

    @property
    def tests(self) -> list[Test]:
        """The tests as the reference collects them. A candidate has no say in this list."""
        return self._collect()

    def _describe(self, row: Row) -> Iterator[Test]:
        headers = HeaderIndex()
        kept = []
        for test_id in row.tests:
            file, _, name = test_id.partition("::")
            test = Test(test_id, name, headers.lookup(file, name), randomised=test_id in row.randomised)
            own = any(Path(file).is_relative_to(path) for path in self._exercise.suite.paths)
            owners = [] if own else [each for each in self._regressions if Path(file).is_relative_to(each.path)]
            if not owners:
                kept.append(test)
            elif any(test.answers_to(smoke.rpartition(".py::")[2]) for smoke in owners[0].names):
                kept.append(structs.replace(test, name=f"{owners[0].exercise}::{name}"))
        uses = Counter(test.name for test in kept)
        places = Counter((test.name, Path(test.id.partition("::")[0]).name) for test in kept)
        for test in kept:
            path = Path(test.id.partition("::")[0])
            where = path.name if places[test.name, path.name] == 1 else f"{path.parent.name}/{path.name}"
            weight = next((weight for name, weight in self._exercise.weights.items() if test.answers_to(name)), 1.0)
            yield structs.replace(
                test, name=test.name if uses[test.name] == 1 else f"{where}::{test.name}", weight=weight
            )

    def setback(self) -> End | None:
        """Why the reference does not import, or the suite does not load on it."""
        with self._lock:
            self._collect()
            return self._reference.setback()

    def baseline(self) -> Row:
        """The reference's results for every test."""
        with self._lock:
            if not self._is_measured:
                chosen = [test.id for test in self.tests] if self._regressions else None
                self._reference = self.run_reference(chosen, record=self._replays)
                self._tests = self._tests or list(self._describe(self._reference))
                self._examples = {step: end.examples for step, end in self._reference.steps.items() if end.examples}
                self._is_measured = True
            return self._reference

    def second_opinion(self, tests: Sequence[Test]) -> Row:
        """The reference's results for `tests` at least. `check` needs none for the tests that a solution passed."""
        with self._lock:
            missing = [] if self._is_measured else [test.id for test in tests if test.id not in self._reference.steps]
            workers = self._session.options.workers
            for row in self._session.map(
                self.run_reference, filter(None, (missing[n::workers] for n in range(workers)))
            ):
                self._reference.steps |= row.steps
            # A test that fails here may only have missed an earlier one, and must not be excused for that.
            is_settled = all(self._reference.outcome(test) is Outcome.PASSED for test in missing)
            return self._reference if is_settled else self.baseline()

    def passing(self) -> list[Test]:
        reference = self.baseline()
        return [test for test in self.tests if reference.outcome(test.id) is Outcome.PASSED]

    def _budget(self, least: float) -> Callable[[str], Budget]:
        measured, limits = dict(self._reference.steps), self._exercise.limits
        slow = {
            test.id: seconds
            for test in self.tests
            for name, seconds in limits.slow_tests.items()
            if test.answers_to(name)
        }
        slow |= dict.fromkeys((IMPORT, COLLECT), LOADING_SECONDS)
        # A shared fixture is paid for by whichever test runs first, so any test may cost what the dearest did.
        passed = [end for end in measured.values() if end.outcome is Outcome.PASSED]
        dearest = Budget(*(3 * max((getattr(end, kind) for end in passed), default=0) for kind in ("cpu", "wall")))

        def budget(step: str) -> Budget:
            end, floor = measured.get(step), max(least, slow.get(step, 0))
            cpu, wall = (end.cpu, end.wall) if end else (0, 0)
            return Budget(
                raised(floor, MARGIN * cpu, dearest.cpu), raised(floor, MARGIN * (wall - cpu), dearest.asleep)
            )

        return budget

    def run(
        self,
        candidate: Candidate,
        tests: Sequence[Test],
        least_seconds: float,
        *,
        first_failure: bool = False,
        shrink: bool = False,
        seed: int | None = None,
    ) -> Row:
        job = self._session.job(self._exercise, candidate)
        job = structs.replace(job, tests=tuple(test.id for test in tests), first_failure=first_failure, shrink=shrink)
        job = structs.replace(job, examples=self._examples) if seed is None else structs.replace(job, seed=seed)
        was_measured, budget = self._is_measured, self._budget(least_seconds)
        row = self._runner.test(job, budget)
        timed_out = [step for step, end in row.steps.items() if end.outcome is Outcome.TIMEOUT]
        if timed_out and not was_measured:
            self.baseline()
            fair = self._budget(least_seconds)
            # The limits were a guess. If the reference needs nearly as long, the candidate gets another go.
            if any(new > old for step in timed_out for new, old in zip(fair(step), budget(step), strict=True)):
                return self._runner.test(job, fair)
        return row

    def run_mutant(
        self, mutant: Mutant, tests: Sequence[Test], *, first_failure: bool = False, seed: int | None = None
    ) -> Row:
        if mutant.defect:
            return Row()
        candidate = self._exercise.candidate(mutant.id, mutant.sources)
        return self.run(candidate, tests, MUTANT_SECONDS[mutant.origin], first_failure=first_failure, seed=seed)

    def cheapest_first(self, tests: Sequence[Test]) -> list[Test]:
        reference = self.baseline()
        # In coarse steps, so that noise in the timings rarely changes which test makes the first kill.
        return sorted(tests, key=lambda test: (test.randomised, reference.steps[test.id].cpu > 0.05))
