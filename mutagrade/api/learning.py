"""The learner's commands."""

from pathlib import Path
from typing import Annotated, Unpack

from msgspec import structs

from ..exercise.catalog import Catalog, Listing, StrPath
from ..options import Flag, Options
from ..process.session import Session
from ..project.suites import test_files
from ..report.formats import CheckFiles
from ..solution import progress
from ..solution.checker import Checker, check_path
from ..solution.results import CheckReport, CheckResult, DiffReport, Standing, StartReport
from ..solution.tests_grade import shortfall
from ..suite.headers import Header, catalogue
from .parameters import Course, Id, Lend, Lenient, load
from .report_files import ReportFiles, with_file_keywords


def list_exercises(*, course: Course = None) -> list[Listing]:
    """List the bundled exercises, or a course's modules, including those that cannot be used."""
    return [listing for listing, _ in Catalog(course).entries()]


def list_tests(exercise: Id, *, course: Course = None) -> list[Header]:
    """List each course test's name, kind, reason and claims."""
    return catalogue(test_files(load(exercise, course=course).project.suite))


def status(
    path: StrPath = ".", *, ref_deps: Lend = None, course: Course = None, options: Options | None = None
) -> list[Standing]:
    """Show where the learner whose folder that is stands in every exercise."""
    with Session(options) as session:
        return progress.standings(Checker(session, ref_deps), Catalog(course), Path(path))


def start(exercise: Id, path: StrPath = ".", *, course: Course = None) -> StartReport:
    """Write the stubs into the learner's folder. An existing file is left as it is."""
    return progress.write_stubs(load(exercise, course=course), Path(path))


@with_file_keywords
def check(
    exercise: Id,
    path: StrPath = ".",
    *,
    kind: Annotated[str | None, Flag("K", "Run only tests of this kind; the verdict is then partial.")] = None,
    ref_deps: Lend = None,
    lenient: Lenient = None,
    course: Course = None,
    options: Options | None = None,
    **files: Unpack[CheckFiles],
) -> CheckReport:
    """Grade a solution: a file, a zip or a learner's folder."""
    written, loaded = ReportFiles(CheckFiles, files), load(exercise, course=course)
    written.refuse_foreign()
    report = check_path(loaded, Path(path), kind, ref_deps, options, lenient)
    if (weight := loaded.assignment.learner_tests_weight) and report.tests and not report.learner_tests:
        note = f"Your own tests will count for {weight:.0%} of the grade. `mutagrade mutate` shows what they miss."
        report = structs.replace(report, notes=(*report.notes, note))
    written.write(report)
    return report


def diff(
    exercise: Id,
    path: StrPath = ".",
    *,
    spoil: Annotated[bool, Flag("", "Show the reference although the solution does not pass.")] = False,
    ref_deps: Lend = None,
    course: Course = None,
    options: Options | None = None,
) -> DiffReport:
    """Compare a solution with the reference, which is withheld until the solution passes."""
    loaded = load(exercise, course=course)
    if not spoil:
        report = check_path(loaded, Path(path), None, ref_deps, options)
        if report.verdict.result is not CheckResult.PASS:
            cause = (
                report.message or shortfall(report.learner_tests).removesuffix(".") or "the solution does not pass yet"
            )
            message = f"{cause}. The diff shows the reference: pass first, or add --spoil."
            return DiffReport(loaded.id, None, report.verdict.result, message)
    return progress.diff_with_reference(loaded, Path(path))
