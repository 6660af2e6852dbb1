"""Opens one student's upload for grading, in a class or on Gradescope."""

from ..exercise.model import Exercise
from ..grading.readiness import without_tests
from ..grading.results import CheckResult
from ..submission.handed_in import Submission
from ..submission.work import Unusable
from .checker import Checker, Prepared


def prepare(checker: Checker, exercise: Exercise, submission: Submission) -> tuple[Prepared, str]:
    """With the name of the file that is graded."""
    try:
        with submission.open(exercise) as work:
            return checker.prepare(exercise, work, {}), str(work.locate(exercise.project.units[0]) or "")
    except Unusable as error:
        return Prepared(without_tests(exercise.id, CheckResult.NOT_STARTED, str(error))), ""
