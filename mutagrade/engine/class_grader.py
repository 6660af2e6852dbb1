"""Grades each submission of a class. Reports wait on disk, so memory stays flat and a killed run can go on."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from ..digests import digest
from ..errors import ExerciseError, HarnessError, UsageError
from ..exercise.model import Exercise
from ..grading.readiness import without_tests
from ..grading.results import CheckReport, CheckResult
from ..grading.rows import could_leniency_help, solution_standing
from ..store import Store
from ..submission.handed_in import Submission
from ..text import describe
from .checker import ClassChecker, Plan, Prepared
from .once import OncePerKey
from .session import Session
from .uploads import prepare


class Graded(NamedTuple):
    key: str  # of the report
    file: str
    leniency_helps: bool = False


class ClassGrader:
    def __init__(self, session: Session, exercise: Exercise, checker: ClassChecker, finished: Store) -> None:
        self._session, self.exercise, self._checker, self._finished = session, exercise, checker, finished
        self._lenient_checker = None if checker.is_lenient(exercise) else checker.leniently()
        self.was_resumed: OncePerKey[str, bool] = OncePerKey()  # for each distinct program

    def _run_or_resume(self, checker: ClassChecker, prepared: Prepared, key: str) -> bool:
        if self._finished.get(key, CheckReport):
            return True
        self._finished.put(key, checker.report(self.exercise, prepared))
        return False

    def _graded(self, checker: ClassChecker, submission: Submission) -> Graded:
        prepared, file = prepare(checker, self.exercise, submission)
        key = self._session.cache.key(self.exercise, prepared)  # equal programs have equal keys
        run: Callable[[], bool] = partial(self._run_or_resume, checker, prepared, key)
        if isinstance(prepared.solution, Plan) and checker is self._checker:
            self.was_resumed.get(key, run)
        else:
            run()
        return Graded(key, file)

    def _leniency_helps(self, submission: Submission, strict: CheckReport) -> bool:
        if self._lenient_checker is None or not could_leniency_help(strict):
            return False
        with suppress(HarnessError):  # it is only a remark, and must not cost the row
            lenient = self.report(self._graded(self._lenient_checker, submission).key)
            return solution_standing(lenient) != solution_standing(strict)
        return False

    def grade(self, submission: Submission) -> Graded:
        try:
            graded = self._graded(self._checker, submission)
            return graded._replace(leniency_helps=self._leniency_helps(submission, self.report(graded.key)))
        except (ExerciseError, UsageError):
            raise  # these would be the same for everyone
        except Exception as error:  # no one student's files stop the class
            self._session.raise_if_closed()
            cause = str(error) if isinstance(error, HarnessError) else describe(error)
        report = without_tests(self.exercise.id, CheckResult.ERROR, f"not graded: {cause}")
        self._finished.put(digest(report), report)
        return Graded(digest(report), "")

    def report(self, key: str) -> CheckReport:
        report = self._finished.get(key, CheckReport)
        if report is None:
            raise HarnessError(f"{self._finished.folder} changed during the run. Run the same command again.")
        return report
