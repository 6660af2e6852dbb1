"""A test's first kill in an ordinary project makes it prove that it passes without the mutant."""

import threading
from collections.abc import Collection, Iterator, Sequence
from functools import partial

from .. import timeouts
from ..grading.project_grade import Steadiness, always_fails, failures_in, never_fails
from ..grading.reach import positions_in
from ..outcomes import SuiteRun
from .once import Once, OncePerKey
from .project_map import ProjectMap
from .project_suite import ProjectSuite

_MOST_ROUNDS = 20
_CHILD_SECONDS = 0.02  # about what a child costs before its first test
_QUICK_TEST_SECONDS = 0.02


class Killers:
    def __init__(self, suite: ProjectSuite, known: ProjectMap, flaky: int) -> None:
        self._suite, self._map = suite, known
        self.flaky, self.need_order = flaky, flaky | known.set_of(known.survey.need_order)
        self._steadiness: OncePerKey[int, Steadiness] = OncePerKey()
        self._passed_alone: set[str] = set()
        self._quick_suspects = [
            position
            for position, test in enumerate(known.tests)
            if test.uses_entropy
            and known.seconds[position] < _QUICK_TEST_SECONDS
            and not self.need_order >> position & 1
        ]
        self._repeats_of_quick_suspects = Once(lambda: list(self._repeated(self._quick_suspects)))
        self._lock = threading.Lock()

    def up_to_last(self, tests: int) -> list[int]:
        """The suite as far as the last of these tests, without the flaky ones."""
        return list(positions_in(((1 << tests.bit_length()) - 1) & ~self.flaky))

    def _run(self, positions: Sequence[int]) -> SuiteRun:
        return self._suite.run(None, self._map.ids(positions), "the code as it is", first_failure=False)

    def _repeated(self, positions: Sequence[int]) -> Iterator[SuiteRun]:
        seconds = _CHILD_SECONDS + sum(self._map.seconds[position] for position in positions)
        rounds = timeouts.rounds_within(timeouts.SEEKING_PROJECT_FLAKES, seconds, _MOST_ROUNDS)
        return (self._run(positions) for _ in range(rounds))

    def _runs_apart(self, position: int) -> list[SuiteRun]:
        """Alone, and many times if it reads a clock or a source of randomness."""
        test = self._map.tests[position]
        runs = [] if test.id in self._passed_alone else [self._run([position])]
        if position in self._quick_suspects:
            return runs + self._repeats_of_quick_suspects.get()
        return runs + list(self._repeated([position])) if test.uses_entropy else runs

    def _measure(self, position: int) -> Steadiness:
        test, bit = self._map.tests[position].id, 1 << position
        if not self.need_order & bit and never_fails(test, self._runs_apart(position)):
            return Steadiness.ALONE
        alone = list(self._repeated([position]))
        is_steady = never_fails(test, alone) or always_fails(test, alone)
        is_steady = is_steady and never_fails(test, list(self._repeated(self.up_to_last(bit))))
        with self._lock:
            self.need_order |= bit
            if not is_steady:
                self.flaky |= bit
        return Steadiness.IN_ORDER if is_steady else Steadiness.FLAKY

    def note_first(self, test: str, run: SuiteRun) -> None:
        """A test that passes as the first on any mutant needs no earlier one."""
        if run.passed(test):
            self._passed_alone.add(test)

    def are_all(self, accepted: Collection[Steadiness], run: SuiteRun) -> bool:
        """Of the tests that failed in `run`."""
        killers = [] if run.load_failure else [self._map.positions[step] for step in failures_in(run)]
        found = [self._steadiness.get(each, partial(self._measure, each)) for each in killers]
        return all(each in accepted for each in found)
