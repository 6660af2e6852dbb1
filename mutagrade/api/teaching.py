"""The instructor's commands."""

import math
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from ..classroom import marking
from ..classroom.bundle import BundleSettings, write_bundle
from ..classroom.grader import ClassGrader, Graded
from ..classroom.platforms import Platform
from ..classroom.register import read_overrides
from ..classroom.results import ClassReport, StudentRow
from ..classroom.results_folder import GRADEBOOK, GRADES, UNMATCHED, ResultsFolder, Terms
from ..classroom.roster import read_roster
from ..classroom.rows import for_student
from ..errors import UsageError
from ..exercise.catalog import StrPath
from ..options import Flag, Options, Progress, Seed, no_progress
from ..process.session import Session
from ..report.pages import class_page, feedback_page
from ..report.spreadsheet import grades_csv, unmatched_csv
from ..solution.checker import ClassChecker, check_ref_deps
from ..solution.own_tests import require_mutants
from .parameters import Course, Encoding, Id, Lend, Lenient, check_encoding, load


def grade(
    exercise: Id,
    submissions: StrPath,
    out: Annotated[StrPath, Flag("DIR", "Where grades.csv, report.html and feedback/ go.")],
    *,
    ref_deps: Lend = None,
    require_sandbox: Annotated[bool, Flag("", "Refuse to run unless every sandbox layer is on.")] = False,
    lenient: Lenient = None,
    platform: Annotated[Platform | None, Flag("", "Whose download this is (default: go by the names).")] = None,
    late_penalty: Annotated[float | None, Flag("0..1", "The share to take off a late score.")] = None,
    overrides: Annotated[
        StrPath | None, Flag("FILE", "A CSV file of scores that you set: student, score, reason.")
    ] = None,
    after_due_date: Annotated[bool, Flag("", "Show the tests that the rubric withholds until then.")] = False,
    gradebook: Annotated[
        StrPath | None, Flag("FILE", "The platform's exported CSV; a filled copy goes to --out.")
    ] = None,
    column: Annotated[str | None, Flag("NAME", "The gradebook's column to fill.")] = None,
    points: Annotated[float | None, Flag("P", "What a full score is worth (default: as in the gradebook).")] = None,
    encoding: Encoding = None,
    progress: Progress | None = None,
    course: Course = None,
    options: Options | None = None,
) -> ClassReport:
    """Grade a whole class from a folder or zip."""
    loaded, options, progress = load(exercise, course=course), options or Options(), progress or no_progress
    layers = marking.active_layers(options, required=require_sandbox)
    check_ref_deps(loaded, ref_deps)
    require_mutants(loaded)
    check_encoding(encoding)
    folder = ResultsFolder(Path(out), Path(submissions))
    export = None if gradebook is None else str(Path(gradebook).absolute())
    terms, warnings = marking.standing_terms(Terms(export, column, points, late_penalty, encoding), folder)
    book, penalty = marking.open_gradebook(terms), terms.late_penalty or 0.0
    given_overrides = read_overrides(Path(overrides), terms.encoding) if overrides else None
    with ExitStack() as stack:
        roster = read_roster(loaded, Path(submissions), Path(out).resolve(), stack, platform, terms.encoding)
        register, standing_overrides, remarks = marking.register_of(roster, book, given_overrides, folder)
        register.require_a_cell()
        seats = marking.seats_of(roster, register)
        stack.enter_context(folder.held([seat.page for seat in seats], fills_gradebook=book is not None))
        hidden = map(Path, filter(None, (submissions, out, terms.gradebook, overrides)))
        session = stack.enter_context(Session(options, hidden))
        grader = ClassGrader(session, loaded, ClassChecker(session, ref_deps, lenient), folder.finished)
        unconfirmed: dict[str, str] = {}

        def grade_one(seat: marking.Seat) -> tuple[StudentRow, Graded]:
            """Each student's page is written as soon as it is known."""
            graded = grader.grade(seat.submission)
            result = grader.report(graded.key)
            row = marking.row_of(seat, result, graded.file, penalty)
            unconfirmed.update({each.name: each.reason for each in result.unconfirmed})
            folder.write_page(
                seat.page, feedback_page(loaded, row, for_student(result, is_after_due_date=after_due_date))
            )
            return row, graded

        rows: list[StudentRow] = []
        all_graded: list[Graded] = []
        progress(0, len(seats))
        for row, graded in session.map(grade_one, seats):
            rows.append(row)
            all_graded.append(graded)
            progress(len(rows), len(seats))
        warnings += [*remarks, *marking.policy_warnings(loaded, roster, penalty, after_due_date)]
        sheets, summary = {GRADES: grades_csv(rows)}, None
        if book:
            sheets[GRADEBOOK], summary, unfilled = register.filled_gradebook(rows)
            sheets[UNMATCHED] = unmatched_csv(summary)
            warnings += unfilled
        warnings += folder.write_sheets(sheets, standing_overrides, terms)
        resumed = grader.was_resumed.computed()
        report = ClassReport(
            loaded.id,
            tuple(rows),
            str(Path(out)),
            layers,
            programs=len(resumed),
            resumed=sum(resumed),
            skipped=tuple(roster.skipped),
            warnings=tuple(warnings),
            platform=roster.platform,
            lenient_changes=sum(each.leniency_helps for each in all_graded),
            gradebook=summary,
            unconfirmed=dict(sorted(unconfirmed.items())),
        )
        report = grader.with_doubts(report, all_graded)
        folder.finish(class_page(loaded, report, lambda: (grader.report(each.key) for each in all_graded)))
    return report


def gradescope(
    exercise: Id,
    out: Annotated[StrPath, Flag("ZIP", "The bundle to upload.")],
    *,
    points: Annotated[float, Flag("P", "What a full score is worth (default 100).")] = 100,
    ref_deps: Lend = None,
    seed: Seed = 0,
    lenient: Lenient = None,
    minutes: Annotated[int, Flag("N", "The time that you allow on Gradescope (default 10).")] = 10,
    course: Course = None,
) -> None:
    """Write an autograder bundle for Gradescope."""
    loaded, file = load(exercise, course=course), Path(out)
    if file.is_dir() or (file.suffix.lower() != ".zip" and file.is_file() and file.stat().st_size):
        raise UsageError(f"{file} exists and is not a .zip file, so it is not overwritten. Choose another path.")
    check_ref_deps(loaded, ref_deps)
    if not (points > 0 and math.isfinite(points)):
        raise UsageError(f"points={points} must be a number above 0.")
    if minutes < 1:
        raise UsageError(f"minutes={minutes} must be at least 1.")
    require_mutants(loaded)
    lent: Any = ref_deps if ref_deps is None or isinstance(ref_deps, str) else list(ref_deps)
    write_bundle(loaded, file, BundleSettings(loaded.id, points, lent, seed, lenient), minutes)
