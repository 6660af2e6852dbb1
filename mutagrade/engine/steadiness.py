"""Looks for flaky tests, by running the same tests on the same code again."""

from collections.abc import Sequence

from .. import timeouts
from ..grading.baseline import Test
from ..grading.flakiness import varying
from ..outcomes import SuiteRun
from .session import Session
from .suite_runner import SuiteRunner

_MOST_ROUNDS = 60
_CHILD_SECONDS = 0.05  # about what a child costs before its first test


def flaky_on_reference(session: Session, suite: SuiteRunner, reference: SuiteRun, tests: Sequence[Test]) -> set[str]:
    """The names of the flaky ones among those of `tests` that read a clock or a source of randomness."""
    steps = reference.steps
    # A test that hangs is no less broken for hanging every time, and is too costly to repeat.
    suspects = [test for test in tests if test.uses_entropy and test.id in steps and steps[test.id].wall]
    if not suspects:
        return set()
    seconds = _CHILD_SECONDS + sum(steps[test.id].wall for test in suspects)
    most = _MOST_ROUNDS if session.options.forks else _MOST_ROUNDS // 4  # without a fork, each starts an interpreter
    rounds = timeouts.rounds_within(timeouts.SEEKING_FLAKES, seconds, most)
    runs = []
    flaky: set[str] = set()
    for run in session.map(suite.run_reference, [suspects] * rounds):
        runs.append(run)
        flaky = varying(suspects, runs)
        if len(flaky) == len(suspects):
            break
    return flaky
