"""`grade`: a row per student. Reports wait on disk, so memory stays flat and a killed run can go on."""

import contextlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec import structs

from ..engine.checker import ClassChecker, Plan, check_ref_deps
from ..engine.derived_probe import DerivedProbe
from ..engine.digests import digest
from ..engine.once import OncePerKey
from ..engine.results_folder import FEEDBACK, ResultsFolder, page_names
from ..engine.session import Session
from ..errors import ExerciseError, HarnessError, UsageError
from ..exercise.model import Exercise
from ..grading.readiness import RefDeps, without_tests
from ..grading.results import CheckReport, CheckResult, ClassReport, StudentRow
from ..grading.rows import doubts_of, student_row
from ..options import Options
from ..outcomes import Layer
from ..report.pages import class_page, feedback_page
from ..report.spreadsheet import grades_csv
from ..runner.sandbox import available_layers, can_isolate_network
from ..submission.roster import Submission, read_roster
from ..submission.work import Unusable
from ..text import describe

Progress = Callable[[int, int], None]


def active_layers(options: Options, *, required: bool) -> tuple[str, ...]:
    layers = [layer for layer in available_layers() if options.sandbox or layer is Layer.RLIMITS]
    if required and (missing := [layer for layer in Layer if layer not in layers]):
        fix = (
            "It needs Linux 5.13 or newer with Landlock on, and libseccomp."
            if options.sandbox
            else "Drop --no-sandbox."
        )
        raise UsageError(f"--require-sandbox: {', '.join(missing)} would be off. {fix}")
    return tuple(map(str, layers))


def _network_warnings(exercise: Exercise, options: Options, *, required: bool) -> tuple[str, ...]:
    wants_sockets = any(each.project.limits.loopback for each in (*exercise.assignment.dependencies, exercise))
    if not (wants_sockets and options.sandbox) or can_isolate_network():
        return ()
    warning = "`loopback` is on, and this system allows no network namespace, so submissions can reach the network."
    if required:
        raise UsageError(f"--require-sandbox: {warning} Allow user namespaces, or grade as root.")
    return (warning,)


class _ClassGrader:
    def __init__(self, session: Session, exercise: Exercise, ref_deps: RefDeps, out: ResultsFolder) -> None:
        self._session, self._exercise, self._out = session, exercise, out
        self._checker = ClassChecker(session, ref_deps)
        self.was_resumed: OncePerKey[str, bool] = OncePerKey()  # for each distinct program

    def _run_or_resume(self, plan: Plan, key: str) -> bool:
        if self._out.finished.get(key, CheckReport):
            return True
        self._out.finished.put(key, self._checker.run(self._exercise, plan))
        return False

    def _check(self, submission: Submission) -> tuple[str, str]:
        """The key of the student's report, and the file that was graded."""
        exercise, file = self._exercise, ""
        try:
            with submission.open(exercise) as work:
                planned = self._checker.plan(exercise, work, {})
                file = str(work.locate(exercise.project.units[0]) or "")
            if isinstance(planned, Plan):
                key = self._session.cache.key(exercise, planned)  # equal programs have equal keys
                self.was_resumed.get(key, partial(self._run_or_resume, planned, key))
                return key, file
            report = planned
        except Unusable as error:
            report = without_tests(exercise.id, CheckResult.NOT_STARTED, str(error))
        except (ExerciseError, UsageError):
            raise  # these would be the same for everyone
        except HarnessError as error:
            self._session.raise_if_closed()
            report = without_tests(exercise.id, CheckResult.ERROR, f"not graded: {error}")
        except Exception as error:  # no one student's files stop the class
            self._session.raise_if_closed()
            report = without_tests(exercise.id, CheckResult.ERROR, f"not graded: {describe(error)}")
        key = digest(report)
        self._out.finished.put(key, report)
        return key, file

    def report(self, key: str) -> CheckReport:
        report = self._out.finished.get(key, CheckReport)
        if report is None:
            raise HarnessError(f"{self._out.finished.folder} changed during the run. Run the same command again.")
        return report

    def grade(self, task: tuple[Submission, str]) -> tuple[StudentRow, str]:
        submission, page = task
        key, file = self._check(submission)
        report = self.report(key)
        row = student_row(submission.student, report, late=submission.late, file=file, feedback=f"{FEEDBACK}/{page}")
        self._out.write_page(page, feedback_page(self._exercise, row, report))
        return row, key


def grade(
    exercise: Exercise,
    submissions: Path,
    out: Path,
    *,
    ref_deps: RefDeps,
    require_sandbox: bool,
    options: Options,
    progress: Progress,
) -> ClassReport:
    layers = active_layers(options, required=require_sandbox)
    check_ref_deps(exercise, ref_deps)
    warnings = _network_warnings(exercise, options, required=require_sandbox)
    with contextlib.ExitStack() as stack:
        roster = read_roster(exercise, submissions, out.resolve(), stack)
        pages = list(page_names(submission.student for submission in roster.submissions))
        folder = stack.enter_context(ResultsFolder(out, submissions, pages))

        session = stack.enter_context(Session(options, hidden=[submissions, out]))
        grader = _ClassGrader(session, exercise, ref_deps, folder)
        graded: list[tuple[StudentRow, str]] = []
        progress(0, len(pages))
        for result in session.map(grader.grade, zip(roster.submissions, pages, strict=True)):
            graded.append(result)
            progress(len(graded), len(pages))

        rows, resumed = tuple(row for row, _ in graded), grader.was_resumed.computed()
        report = ClassReport(
            exercise.id, rows, str(out), layers, len(resumed), sum(resumed), tuple(roster.skipped), warnings
        )
        passing = ((row.student, grader.report(key)) for row, key in graded if row.result is CheckResult.PASS)
        if not exercise.known.probe and (doubts := doubts_of(passing)):
            report = structs.replace(
                report, doubts=doubts, starting_inputs=DerivedProbe(session, exercise).starting_inputs()
            )
        folder.finish(grades_csv(rows), class_page(exercise, report, lambda: (grader.report(key) for _, key in graded)))
    return report
