"""One student's whole grade, for a class or for Gradescope: the solution, and the tests where those count."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..exercise.code import Source
from ..exercise.model import Exercise
from ..grading.learner_tests import blended
from ..grading.readiness import without_tests
from ..grading.results import CheckReport, CheckResult, LearnerTestsGrade
from ..submission.handed_in import Submission
from ..submission.own_tests import own_tests
from ..submission.work import Unusable
from .checker import Checker, Plan


class Prepared(NamedTuple):
    """All that grading needs of a submission. Equal values get equal grades."""

    solution: Plan | CheckReport
    tests: tuple[Source, ...] | None  # None where they do not count


def prepare(checker: Checker, exercise: Exercise, submission: Submission) -> tuple[Prepared, str]:
    """With the name of the file that is graded."""
    try:
        with submission.open(exercise) as work:
            tests = own_tests(exercise, work) if exercise.assignment.learner_tests_weight else None
            prepared = Prepared(checker.plan(exercise, work, {}), tests)
            return prepared, str(work.locate(exercise.project.units[0]) or "")
    except Unusable as error:
        return Prepared(without_tests(exercise.id, CheckResult.NOT_STARTED, str(error)), None), ""


def full_report(
    checker: Checker,
    exercise: Exercise,
    prepared: Prepared,
    grade_tests: Callable[[Sequence[Source]], LearnerTestsGrade],
) -> CheckReport:
    solution, tests = prepared
    # The tests go first: under a separate user, the course's own become readable once they have run.
    tests_grade = None if tests is None else grade_tests(tests)
    report = checker.run(exercise, solution) if isinstance(solution, Plan) else solution
    return blended(report, tests_grade) if tests_grade else report
