"""Runs solutions against an exercise's tests and probe, side by side."""

from collections.abc import Sequence, Sized

from ..errors import ExerciseError, UsageError
from ..exercise.model import Candidate, Exercise
from ..exercise.suites import with_regressions
from ..grading.results import CheckReport, GradedTest, Result
from ..grading.verdict import Test, decide, explain_setback, grade_test, without_forgery
from ..runner.protocol import Outcome, Row
from ..text import count
from .bench import Bench
from .examiner import Examination, Examiner
from .session import Session


def require_working(exercise: Exercise, bench: Bench) -> None:
    """A suite that does not load on the reference is the exercise's fault, never a candidate's."""
    if setback := bench.setback():
        fix = " Install it beside mutagrade." if "ModuleNotFoundError" in setback.message else ""
        raise ExerciseError(f"{exercise.id}: {explain_setback(setback, 'the reference')}.{fix}")
    require_tests(exercise, bench.tests)


def require_tests(exercise: Exercise, tests: Sized) -> None:
    if not tests:
        raise ExerciseError(f"{exercise.id} has no tests, so there is nothing to grade by.")


class Grader:
    def __init__(self, session: Session, exercise: Exercise, *, many: bool) -> None:
        require_tests(exercise, exercise.suite.paths)
        self._session, self._exercise = session, exercise
        self._bench = Bench(session, exercise, with_regressions(exercise), exercise.regressions)
        self._examiner = Examiner(session, exercise) if exercise.probe else None
        if many:
            session.both(self._bench.baseline, self._examiner.baseline if self._examiner else list)
            require_working(exercise, self._bench)

    def close(self) -> None:
        self._bench.close()
        if self._examiner:
            self._examiner.close()

    def _select(self, kind: str | None) -> list[Test]:
        require_working(self._exercise, self._bench)
        tests = self._bench.tests
        wanted = {word.strip() for word in (kind or "").split(",")}
        kinds = {word for test in tests for word in test.header.kind}
        if kind is not None and not wanted <= kinds:
            known = ", ".join(sorted(kinds)) or "none"
            raise UsageError(
                f"no test of {self._exercise.id} has the kind {min(wanted - kinds)!r}. Its kinds: {known}."
            )
        return [test for test in tests if kind is None or wanted.intersection(test.header.kind)]

    def _test(self, candidate: Candidate, kind: str | None) -> tuple[Row, list[GradedTest]]:
        tests = self._select(kind)
        # Where there is a probe, it finds the smallest case, and far sooner than shrinking would.
        row = self._bench.run(candidate, tests, self._exercise.limits.cpu_seconds, shrink=self._examiner is None)
        row = without_forgery(row)
        unpassed = [test for test in tests if row.outcome(test.id) is not Outcome.PASSED]
        reference = self._bench.second_opinion(unpassed)
        for test in unpassed:  # an accident of the reference's must not excuse a test
            if test.id not in reference.steps or reference.outcome(test.id) in (Outcome.TIMEOUT, Outcome.CRASHED):
                raise ExerciseError(
                    f"the reference of {self._exercise.id} does not finish {test.name}. Run `mutagrade verify`."
                )
        graded = [grade_test(test, row, reference) for test in tests]
        if not any(test.counted for test in graded):
            raise ExerciseError(
                f"the reference of {self._exercise.id} passes none of its tests. Run `mutagrade verify`."
            )
        return row, graded

    def grade(self, candidate: Candidate, kind: str | None = None) -> CheckReport:
        examiner = None if kind else self._examiner
        tested, examined = self._session.both(
            lambda: self._test(candidate, kind),
            lambda: examiner.examine(candidate) if examiner else Examination((), 0),
        )
        row, tests = tested
        verdict = decide(tests, probe_objects=bool(examined.findings or examined.setback))
        setback = row.setback() or examined.setback
        has_passed = verdict.result is Result.PASS
        notes = list(examined.notes if has_passed else ())
        if excused := [test.name for test in tests if not test.counted]:
            notes.append(
                f"{count(len(excused), 'test')} not counted, as the reference does not pass: {', '.join(excused)}"
            )
        return CheckReport(
            id=self._exercise.id,
            verdict=verdict,
            message=explain_setback(setback) if setback and not has_passed else "",
            tests=tuple(tests),
            findings=examined.findings,
            coverage=examiner.coverage() if examiner and has_passed else "",
            notes=tuple(notes),
            resembles=() if has_passed or kind or setback or self._examiner else self._lookalikes(tests),
        )

    def _lookalikes(self, tests: Sequence[GradedTest]) -> tuple[str, ...]:
        """The named mutants that fail exactly the tests that the solution fails."""
        failed = sorted(test.name for test in tests if test.outcome.is_failure)
        key = self._session.key(self._exercise, "failures of mutants")
        by_mutant = self._session.once(key, lambda: self._session.cached(key, dict[str, list[str]], self._failures))
        alike = [mutant for mutant in self._exercise.mutants if failed and by_mutant.get(mutant.id) == failed]
        return tuple(f"{mutant.name} ({mutant.id})" if mutant.name != mutant.id else mutant.id for mutant in alike)

    def _failures(self) -> dict[str, list[str]]:
        tests = self._bench.passing()
        mutants = self._exercise.mutants
        rows = self._session.map(lambda mutant: self._bench.run_mutant(mutant, tests), mutants)
        return {
            mutant.id: sorted(test.name for test in tests if row.outcome(test.id).is_failure)
            for mutant, row in zip(mutants, rows, strict=True)
        }
