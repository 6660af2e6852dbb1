"""`grade`: a row per student. Reports wait on disk, so memory stays flat and a killed run can go on."""

import contextlib
import re
import shutil
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from ..errors import ExerciseError, HarnessError, UsageError
from ..exercise.model import Exercise
from ..files import write_atomically
from ..grading.findings import FINISHES, by_mistake
from ..grading.results import CheckReport, ClassReport, Result, StudentRow, Verdict
from ..report.pages import class_page, feedback_page
from ..report.spreadsheet import HEADER, grades_csv
from ..runner.protocol import Layer, Outcome
from ..runner.sandbox import available_layers
from ..submission.roster import Submission, read_roster
from ..submission.work import Unusable
from ..text import describe, one_line, printable
from .cache import Store, digest
from .check import Checker, Plan, RefDeps, check_ref_deps
from .options import Options
from .session import Session

Progress = Callable[[int, int], None]

_PROGRESS, _FEEDBACK, _PAGE_LIST = ".progress", "feedback", ".pages"
_RESERVED_ON_WINDOWS = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)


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


def _page_names(students: list[str]) -> Iterator[str]:
    """File names that are safe and distinct on every system, whatever the students are called."""
    used: Counter[str] = Counter()
    for student in students:
        name = re.sub(r"[^\w-]+", "_", unicodedata.normalize("NFKC", student)).strip("_-")[:50] or "student"
        name += "_" * bool(_RESERVED_ON_WINDOWS.fullmatch(name))
        used[name.casefold()] += 1
        yield f"{name}.html" if used[name.casefold()] == 1 else f"{name}.{used[name.casefold()]}.html"


def _note(report: CheckReport) -> str:
    """The cause in one line. It holds no timing and no output, so a regrade repeats it."""
    if report.message:
        return one_line(re.sub(r" at 0x[0-9a-f]+", "", report.message), 300)
    groups = by_mistake([finding for finding in report.findings if finding.clause != FINISHES])
    mistakes = list(dict.fromkeys(group[0].name or f"breaks {group[0].clause}" for group in groups))
    failed = sum(test.counted and test.outcome is not Outcome.PASSED for test in report.tests)
    if report.findings and not failed:
        mistakes.append("only the probe objects")
    return one_line("; ".join(mistakes), 300) or (
        f"does not pass {failed} of {len(report.tests)} tests" if failed else ""
    )


def _claim_folder(out: Path, submissions: Path) -> None:
    """Only what an earlier `grade` wrote is ever replaced."""
    if out.exists() and not out.is_dir():
        raise UsageError(f"--out {out} is a file. Give a folder.")
    if submissions.resolve().is_relative_to(out.resolve() / _FEEDBACK) or submissions.resolve() == out.resolve():
        raise UsageError(f"--out {out} would write among the submissions. Give another folder.")
    if (out / _PAGE_LIST).exists():
        return
    sheet = out / "grades.csv"
    if sheet.is_file() and sheet.read_bytes().startswith(",".join(HEADER).encode()):
        return
    if foreign := [name for name in ("grades.csv", "report.html", _FEEDBACK) if (out / name).exists()]:
        raise UsageError(
            f"{out / foreign[0]} was not written by mutagrade, and is never overwritten. Choose another --out."
        )


class _ClassGrader:
    def __init__(self, session: Session, exercise: Exercise, ref_deps: RefDeps, out: Path) -> None:
        self._session, self._exercise, self._out = session, exercise, out
        self._checker = Checker(session, ref_deps, many=True)
        self.finished = Store(out / _PROGRESS, optional=False)
        self.programs: set[str] = set()
        self.resumed: set[str] = set()

    def _run(self, plan: Plan) -> None:
        self.programs.add(plan.key)
        if self.finished.get(plan.key, CheckReport):
            self.resumed.add(plan.key)
        else:
            self.finished.put(plan.key, self._checker.run(self._exercise, plan))

    def _check(self, submission: Submission) -> tuple[str, str]:
        """The key of the student's report, and the file that was graded."""
        exercise, file = self._exercise, ""
        try:
            with submission.open(exercise) as work:
                plan = self._checker.plan(exercise, work)
                file = str(work.locate(exercise.units[0]) or "")
            if isinstance(plan, Plan):
                self._session.once(plan.key, lambda: self._run(plan))
                return plan.key, file
            report = plan
        except Unusable as error:
            report = CheckReport(exercise.id, Verdict(Result.NOT_STARTED), printable(str(error)))
        except (ExerciseError, UsageError):
            raise  # these would be the same for everyone
        except Exception as error:  # no one student's files stop the class
            self._session.raise_if_closed()
            report = CheckReport(exercise.id, Verdict(Result.ERROR), f"not graded: {describe(error)}")
        self.finished.put(key := digest(report), report)
        return key, file

    def report(self, key: str) -> CheckReport:
        report = self.finished.get(key, CheckReport)
        if report is None:
            raise HarnessError(f"{self.finished.folder} changed during the run. Run one `grade` per --out at a time.")
        return report

    def grade(self, task: tuple[Submission, str]) -> tuple[StudentRow, str]:
        submission, page = task
        key, file = self._check(submission)
        report = self.report(key)
        row = StudentRow(
            student=submission.student,
            result=report.verdict.result,
            score=None if report.verdict.result is Result.ERROR else report.verdict.score,
            pitfalls=tuple(report.pitfalls),
            note=_note(report),
            assisted=report.verdict.assisted,
            late=submission.late,
            file=one_line(file, 300),
            feedback=f"{_FEEDBACK}/{page}",
        )
        write_atomically(self._out / row.feedback, feedback_page(self._exercise, row, report))
        return row, key


def grade_class(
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
    _claim_folder(out, submissions)
    with contextlib.ExitStack() as stack:
        roster = read_roster(exercise, submissions, out.resolve(), stack)
        pages = list(_page_names([submission.student for submission in roster.submissions]))
        listed = (out / _PAGE_LIST).read_text(encoding="utf-8").split() if (out / _PAGE_LIST).exists() else []
        write_atomically(out / _PAGE_LIST, "\n".join(sorted({*listed, *pages})))

        session = stack.enter_context(Session(options, hidden=[submissions, out]))
        grader = _ClassGrader(session, exercise, ref_deps, out)
        graded: list[tuple[StudentRow, str]] = []
        progress(0, len(pages))
        for result in session.map(grader.grade, zip(roster.submissions, pages, strict=True)):
            graded.append(result)
            progress(len(graded), len(pages))

    rows = tuple(row for row, _ in graded)
    report = ClassReport(
        exercise.id, rows, str(out), layers, len(grader.programs), len(grader.resumed), tuple(roster.skipped)
    )
    write_atomically(out / "grades.csv", grades_csv(rows))
    write_atomically(
        out / "report.html", class_page(exercise, report, lambda: (grader.report(key) for _, key in graded))
    )
    for page in set(listed) - set(pages):  # of students who have left the class
        (out / _FEEDBACK / Path(page).name).unlink(missing_ok=True)
    for partial in (*out.glob(".*.partial"), *out.glob(f"{_FEEDBACK}/.*.partial")):  # of a killed run
        partial.unlink(missing_ok=True)
    shutil.rmtree(grader.finished.folder, ignore_errors=True)
    return report
