"""Grades each submission of a class. Reports are kept on disk, so memory stays flat and a killed run can resume."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from msgspec import structs

from ..errors import ExerciseError, HarnessError, UsageError
from ..exercise.cache import result_key
from ..exercise.judges import call_search
from ..exercise.model import Exercise
from ..once import OncePerKey
from ..process.session import Session
from ..solution.checker import ClassChecker, Prepared, Runnable, prepare
from ..solution.files.handed_in import Submission
from ..solution.readiness import untested_report
from ..solution.results import CheckReport, CheckResult
from ..store import Store, digest
from ..text import describe
from .results import ClassReport
from .rows import could_leniency_help, doubts_of, solution_standing


class Graded(NamedTuple):
    key: str  # The report is stored under this key.
    file: str
    leniency_helps: bool = False


class ClassGrader:
    def __init__(self, session: Session, exercise: Exercise, checker: ClassChecker, finished: Store) -> None:
        self._session, self.exercise, self._checker, self._finished = session, exercise, checker, finished
        self._lenient_checker = None if checker.is_lenient(exercise) else checker.leniently()
        self.was_resumed: OncePerKey[str, bool] = OncePerKey()  # This has one entry for each distinct program.

    def _run_or_resume(self, checker: ClassChecker, prepared: Prepared, key: str) -> bool:
        if self._finished.get(key, CheckReport):
            return True
        self._finished.put(key, checker.report(self.exercise, prepared))
        return False

    def _graded(self, checker: ClassChecker, submission: Submission) -> Graded:
        prepared, file = prepare(checker, self.exercise, submission)
        key = result_key(self._session, self.exercise, prepared)  # Equal programs have equal keys.
        run: Callable[[], bool] = partial(self._run_or_resume, checker, prepared, key)
        if isinstance(prepared.solution, Runnable) and checker is self._checker:
            self.was_resumed.get(key, run)
        else:
            run()
        return Graded(key, file)

    def _leniency_helps(self, submission: Submission, strict: CheckReport) -> bool:
        if self._lenient_checker is None or not could_leniency_help(strict):
            return False
        with suppress(HarnessError):  # This is only a remark, so its failure must not cost the student's row.
            lenient = self.report(self._graded(self._lenient_checker, submission).key)
            return solution_standing(lenient) != solution_standing(strict)
        return False

    def grade(self, submission: Submission) -> Graded:
        try:
            graded = self._graded(self._checker, submission)
            return graded._replace(leniency_helps=self._leniency_helps(submission, self.report(graded.key)))
        except (ExerciseError, UsageError):
            raise  # These would be the same for every student.
        except Exception as error:  # One student's files must not stop the class.
            self._session.raise_if_closed()
            cause = str(error) if isinstance(error, HarnessError) else describe(error)
        report = untested_report(self.exercise.id, CheckResult.ERROR, f"not graded: {cause}")
        self._finished.put(digest(report), report)
        return Graded(digest(report), "")

    def report(self, key: str) -> CheckReport:
        report = self._finished.get(key, CheckReport)
        if report is None:
            raise HarnessError(f"{self._finished.folder} changed during the run. Run the same command again.")
        return report

    def with_doubts(self, report: ClassReport, graded: Sequence[Graded]) -> ClassReport:
        passing = (pair for pair in zip(report.students, graded, strict=True) if pair[0].result is CheckResult.PASS)
        doubts = (
            ()
            if self.exercise.known.probe
            else doubts_of((row.student, self.report(each.key)) for row, each in passing)
        )
        if not doubts:
            return report
        return structs.replace(
            report, doubts=doubts, starting_inputs=call_search(self._session, self.exercise).starting_inputs()
        )
