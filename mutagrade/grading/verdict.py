"""A solution's verdict: every test that the reference passes must report a pass, and the probe must agree."""

import math
from collections.abc import Collection, Sequence

from msgspec import Struct

from ..exercise.headers import Header
from ..runner.protocol import IMPORT, End, Outcome, Row
from .results import Finding, GradedTest, Result, Verdict


class Test(Struct, frozen=True):
    """A test as the reference collected it."""

    id: str
    name: str
    header: Header
    weight: float = 1.0
    randomised: bool = False

    def answers_to(self, name: str) -> bool:
        """By its own name, or by that of its function or class, whatever its parameters."""
        function = self.name.partition("[")[0]
        return name in (self.name, function, self.header.name, *function.split("::"))


def explain_setback(step: End) -> str:
    what = "the solution does not import" if step.step == IMPORT else "the tests cannot load"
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


def decide(tests: Sequence[GradedTest], findings: Sequence[Finding], clauses: Collection[str]) -> Verdict:
    """The score is the weighted share of tests passed.

    If the tests take nothing off but the probe objects, it is the share of clauses kept.
    """
    counted = [test for test in tests if test.counted]
    passed = [test for test in counted if test.outcome is Outcome.PASSED]
    if counted and len(passed) == len(counted) and not findings:
        return Verdict(Result.PASS, 1.0)
    score = share(math.fsum(test.weight for test in passed), math.fsum(test.weight for test in counted))
    if score == 1 and findings:
        broken = {finding.clause for finding in findings}
        score = share(len(set(clauses) - broken), len(clauses)) if broken.issubset(clauses) else 0.0
    return Verdict(Result.FAIL, score)
