"""A solution's verdict: every test that the reference passes must report a pass, and the probe must agree."""

import math
from collections.abc import Iterable, Sequence

from msgspec import Struct

from ..exercise.headers import Header, without_parameters
from ..runner.protocol import CANARY, COLLECT, IMPORT, End, Outcome, Row
from .results import GradedTest, Result, Verdict


class Test(Struct, frozen=True):
    """A test as the reference collected it."""

    id: str
    name: str
    header: Header
    weight: float = 1.0
    randomised: bool = False

    @property
    def function(self) -> str:
        return without_parameters(self.name)

    def answers_to(self, name: str) -> bool:
        """By its own name, or by that of its function or class, whatever its parameters."""
        return name in (self.name, self.function, self.header.name, *self.function.split("::"))


def by_function(tests: Iterable[Test]) -> dict[str, list[Test]]:
    """Each test function, with the tests that its parameters make of it."""
    functions: dict[str, list[Test]] = {}
    for test in tests:
        functions.setdefault(test.function, []).append(test)
    return functions


def explain_setback(step: End, who: str = "the solution") -> str:
    what = f"{who} does not import" if step.step == IMPORT else "the tests cannot run"
    return f"{what}: {step.message}" + (f" ({step.where})" if step.where else "")


def grade_test(test: Test, row: Row, reference: Row) -> GradedTest:
    """`reference` must hold the result of `test` unless the candidate passed it."""
    end = row.steps.get(test.id)
    if row.outcome(test.id) is not Outcome.PASSED and reference.outcome(test.id) is not Outcome.PASSED:
        message = "not counted: the reference does not pass it"
        return GradedTest(test.name, Outcome.NOT_RUN, message, test.header.why, weight=test.weight, counted=False)
    if end is None:
        setback = row.setback()
        message = explain_setback(setback) if setback else "the run ended before this test"
        return GradedTest(test.name, Outcome.NOT_RUN, message, test.header.why, weight=test.weight)
    return GradedTest(test.name, end.outcome, end.message, test.header.why, end.where, end.output, test.weight)


def share(part: float, whole: float) -> float:
    """Rounded down, so that nothing short of the whole ever reads as 1."""
    return math.floor(part / whole * 10_000 + 1e-9) / 10_000 if whole else 0.0


def decide(tests: Sequence[GradedTest], *, probe_objects: bool) -> Verdict:
    """The score is the weighted share of tests passed.

    If only the probe objects, it counts as one more failed test, so worse code never scores higher.
    """
    counted = [test for test in tests if test.counted]
    passed = [test for test in counted if test.outcome is Outcome.PASSED]
    if len(passed) < len(counted):
        return Verdict(Result.FAIL, share(sum(test.weight for test in passed), sum(test.weight for test in counted)))
    if probe_objects or not counted:
        weights = [test.weight for test in counted]
        return Verdict(Result.FAIL, share(sum(weights), sum(weights) + min(weights)) if weights else 0.0)
    return Verdict(Result.PASS, 1.0)


def without_forgery(row: Row) -> Row:
    """If even the test that cannot pass was reported as passed, no report of a pass is worth anything."""
    if row.outcome(CANARY) is not Outcome.PASSED:
        return row
    forged = End(COLLECT, Outcome.FAILED, "the solution changes how pytest reports results")
    return Row({COLLECT: forged})
