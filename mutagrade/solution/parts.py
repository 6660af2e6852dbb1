"""Runs a suite on a solution in parts, one for each visibility. No part's child knows a stricter part's tests."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from ..errors import ExerciseError
from ..exercise.cache import cached
from ..exercise.judges import assigned_suite
from ..exercise.model import Exercise, with_regressions
from ..exercise.policy import visibility_of
from ..exercise.withholding import may_withhold, without_tests
from ..once import OncePerKey
from ..process.outcomes import COLLECT, IMPORT, StepOutcome, StepResult
from ..process.session import Session
from ..source.code import Candidate
from ..suite.apart.pairs import SuiteApart
from ..suite.budgets import SuiteBudgets, budgets_after_hangs, guessed_budgets
from ..suite.confined.suite import ConfinedSuite
from ..suite.results import VISIBILITIES, Baseline, Separation, SuiteRun, Test
from ..suite.vetting import explain_load_failure, require_loaded
from .confirmation import falling_short, with_refuted, without_skipped_subtests
from .verdict import without_forgery

_SEALED = "Its details are withheld, as it shares its code with a withheld test."


class Part:
    """A suite whose tests all run in one child, and are then confirmed apart from the solution."""

    def __init__(self, session: Session, exercise: Exercise, suite: ConfinedSuite) -> None:
        self._session, self.exercise, self.suite = session, exercise, suite
        self._apart = SuiteApart(session, exercise.project, with_regressions(exercise), suite)
        self._separations: OncePerKey[None, Separation] = OncePerKey()

    def close(self) -> None:
        self.suite.close()
        self._apart.close()

    def run(self, candidate: Candidate, baseline: Baseline | None, tests: Sequence[Test] | None) -> SuiteRun:
        """Without a baseline the time limits are a guess. If the guess proves too low, the candidate runs again."""
        limits, suite = self.exercise.project.limits, self.suite
        if baseline is None:
            guessed = guessed_budgets(limits.cpu_seconds, limits.slow_tests)
        else:
            guessed = suite.budgets(limits.cpu_seconds, baseline)

        def budgets_after(so_far: SuiteRun) -> SuiteBudgets:
            if not so_far.steps:
                return guessed
            return budgets_after_hangs(suite.budgets(limits.cpu_seconds), suite.baseline.run, so_far)

        # A probe finds the smallest case far sooner than shrinking would.
        run = suite.run_solution(candidate, baseline, tests, budgets_after, shrink=not self.exercise.known.can_triage)
        timed_out = [step for step, result in run.steps.items() if result.outcome is StepOutcome.TIMEOUT]
        if timed_out and not (baseline and baseline.is_complete):
            measured = suite.baseline
            if suite.budgets(limits.cpu_seconds).for_step(timed_out[0]).exceeds(guessed.for_step(timed_out[0])):
                return self.run(candidate, measured, measured.tests if tests is None else tests)
        return without_forgery(run)

    def separation(self, baseline: Baseline) -> Separation:
        def find() -> Separation:
            return self._apart.separation(baseline)

        return self._separations.get(None, lambda: cached(self._session, self.exercise, "apart", Separation, find))

    def confirm(
        self, candidate: Candidate, baseline: Baseline, tests: Sequence[Test], run: SuiteRun
    ) -> tuple[SuiteRun, dict[str, str]]:
        """Returns the run without the passes that do not hold, and the reason for each that cannot be confirmed."""
        if not (earning := [test for test in tests if run.earned(test.id)]):
            return run, {}
        known = self.separation(baseline)

        def run_apart(chosen: Sequence[Test]) -> SuiteRun:
            return without_skipped_subtests(self._apart.run(candidate, baseline, chosen, known), known.run)

        checked = list(filter(known.runs_apart, earning))
        apart = run_apart(checked) if checked else SuiteRun()
        short = falling_short(checked, run, apart, known)
        stopped = (StepOutcome.TIMEOUT, StepOutcome.CRASHED)
        ended = [test for test in baseline.tests if not test.measures and run.outcome(test.id) not in stopped]
        if short and not apart.stop and len(ended) > len(checked):  # A test may need what another has left behind.
            short = falling_short(short, run, run_apart(ended), known)
        obstacles = {test.id: known.obstacles[test.id] for test in earning if test.id in known.obstacles}
        return with_refuted(run, short, apart), obstacles


class _Share(Part):
    """A part that answers for some of the tests. It runs the others of its suite too, if its own need them."""

    def __init__(
        self, session: Session, exercise: Exercise, suite: ConfinedSuite, own: Sequence[Test], sealed: set[str]
    ) -> None:
        """The `sealed` tests are shown sooner than the part's strictest ones, so they show only how they ended."""
        super().__init__(session, exercise, suite)
        self._own, self._sealed, baseline = {test.id for test in own}, sealed, suite.baseline
        alone = suite.run_reference(own) if 0 < len(own) < len(baseline.tests) else baseline.run
        self._needs_others = any(alone.outcome(test) is not baseline.run.outcome(test) for test in self._own)
        self._baseline = baseline if self._needs_others else structs.replace(baseline, tests=tuple(own))

    def _seal(self, run: SuiteRun) -> SuiteRun:
        failed = (result for step, result in run.steps.items() if step in self._sealed and not run.passed(step))
        sealed = {each.step: StepResult(each.step, each.outcome, _SEALED, credit=each.credit) for each in failed}
        return structs.replace(run, steps=run.steps | sealed)

    def run(self, candidate: Candidate, baseline: Baseline | None, tests: Sequence[Test] | None) -> SuiteRun:
        own = [test for test in tests or () if test.id in self._own]
        run = super().run(candidate, self._baseline, self._baseline.tests if self._needs_others and own else own)
        # Only the first part says how the solution loads, since every student sees that.
        told = self._own | ({IMPORT, COLLECT} if self.exercise.project.suite.clearance == 1 else set())
        steps = {step: result for step, result in run.steps.items() if step in told}
        if failure := run.load_failure:
            unrun = {test.id: StepResult(test.id, StepOutcome.NOT_RUN, explain_load_failure(failure)) for test in own}
            steps = unrun | steps
        return self._seal(SuiteRun(steps))

    def confirm(
        self, candidate: Candidate, baseline: Baseline, tests: Sequence[Test], run: SuiteRun
    ) -> tuple[SuiteRun, dict[str, str]]:
        own = [test for test in tests if test.id in self._own]
        confirmed, obstacles = super().confirm(candidate, self._baseline, own, run)
        return self._seal(confirmed), obstacles


def _shares(session: Session, exercise: Exercise, whole: ConfinedSuite, levels: dict[Test, int]) -> Iterator[Part]:
    """A test that the reference passes only beside the code of a stricter one joins that one's part."""
    left, usual = list(levels), whole.baseline.run
    for level in sorted({0, *levels.values()}):
        known, suite = exercise, whole
        if withheld := [test for test in levels if levels[test] > level]:
            kept = [test for test in levels if levels[test] <= level]
            known = without_tests(session, exercise, withheld, kept, clearance=level + 1)
            suite = assigned_suite(session, known)
        run = suite.baseline.run
        if run.load_failure or any(test.id in run.steps for test in withheld):
            cause = explain_load_failure(run.load_failure, "the reference") if run.load_failure else "one stays"
            raise ExerciseError(
                f"{exercise.id}: the withheld tests cannot be taken out of the suite ({cause}). "
                "Move them to a file of their own, which no other test imports."
            )
        own = [test for test in left if levels[test] <= level and run.outcome(test.id) is usual.outcome(test.id)]
        left = [test for test in left if test not in own]
        yield _Share(session, known, suite, own, {test.id for test in own if levels[test] < level})


def parts_of(session: Session, exercise: Exercise, whole: ConfinedSuite) -> list[Part]:
    """The first part's suite holds only visible tests. `whole` is the last part's."""
    if may_withhold(session, exercise):
        require_loaded(exercise.id, whole.baseline)
        rubric = exercise.assignment.rubric
        levels = {test: VISIBILITIES.index(visibility_of(test, rubric)) for test in whole.baseline.tests}
        if any(levels.values()):
            return list(_shares(session, exercise, whole, levels))
    return [Part(session, exercise, whole)]
