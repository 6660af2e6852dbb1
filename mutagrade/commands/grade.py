"""`grade`: a row per student, from the download to the gradebook."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from ..engine.checker import ClassChecker, check_ref_deps
from ..engine.class_grader import ClassGrader, Graded
from ..engine.derived_probe import DerivedProbe
from ..engine.learner_tests import require_mutants
from ..engine.results_folder import FEEDBACK, ResultsFolder, page_names
from ..engine.session import Session
from ..errors import UsageError
from ..exercise.model import Exercise
from ..gradebook.export import Gradebook
from ..gradebook.overrides import Override, read_overrides
from ..gradebook.people import Person
from ..gradebook.register import Register
from ..grading.readiness import RefDeps
from ..grading.results import CheckResult, ClassReport, StudentRow
from ..grading.rows import doubts_of, student_row, with_late_penalty, with_override
from ..grading.visibility import for_student
from ..options import Options
from ..outcomes import Layer
from ..process.sandbox import available_layers, can_isolate_network
from ..report.pages import class_page, feedback_page
from ..report.spreadsheet import grades_csv
from ..submission.handed_in import Submission
from ..submission.platforms import Platform
from ..submission.roster import Roster, read_roster
from ..text import count

Progress = Callable[[int, int], None]


class Marking(NamedTuple):
    """How the class is graded, and where its scores go."""

    ref_deps: RefDeps
    lenient: bool | None
    platform: Platform | None
    late_penalty: float
    overrides: Path | None
    after_due_date: bool
    gradebook: Path | None
    column: str | None
    points: float | None


class _Seat(NamedTuple):
    submission: Submission
    page: str
    override: Override | None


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


def _network_warnings(exercise: Exercise, options: Options, *, required: bool) -> list[str]:
    wants_sockets = any(each.project.limits.loopback for each in (*exercise.assignment.dependencies, exercise))
    if not (wants_sockets and options.sandbox) or can_isolate_network():
        return []
    warning = "`loopback` is on, and this system allows no network namespace, so submissions can reach the network."
    if required:
        raise UsageError(f"--require-sandbox: {warning} Allow user namespaces, or grade as root.")
    return [warning]


def _open_gradebook(marking: Marking) -> Gradebook | None:
    if marking.gradebook is None:
        if marking.column is not None or marking.points is not None:
            raise UsageError("--column and --points are for filling a gradebook. Add --gradebook FILE.")
        return None
    if not marking.column:
        raise UsageError("--gradebook needs the column to fill. Add --column NAME.")
    return Gradebook(marking.gradebook, marking.column, marking.points)


def _add_remembered(register: Register, overrides: Sequence[Override]) -> Iterator[str]:
    """Yields warnings. A student may have left the class since."""
    if overrides:
        kept = count(len(overrides), "override")
        yield f"{kept} from an earlier run still stand. To drop them, give --overrides a file with only the header."
    for override in overrides:
        try:
            register.add(override)
        except UsageError as error:
            yield f"An earlier override was not applied: {error}"


def _marking_warnings(exercise: Exercise, roster: Roster, marking: Marking) -> Iterator[str]:
    if marking.late_penalty and roster.platform != "canvas":
        yield "Only Canvas's downloads mark late work. For the others, set late scores with --overrides."
    due = [group.name for group in exercise.assignment.rubric if group.visibility not in ("visible", "hidden")]
    if due and not marking.after_due_date:
        yield f"The feedback pages withhold the tests of {', '.join(due)}. Grade with --after-due-date to show them."


def _seats(roster: Roster, register: Register) -> list[_Seat]:
    """With an empty submission for each student who has only an override."""
    absent = register.students[len(roster.submissions) :]
    everyone = [*roster.submissions, *(Submission(person.label, (), id=person.id) for person in absent)]
    pages = list(page_names(submission.student for submission in everyone))
    return [_Seat(each, pages[at], register.overrides.get(at)) for at, each in enumerate(everyone)]


def _row(seat: _Seat, graded: Graded, grader: ClassGrader, penalty: float) -> StudentRow:
    submission, page, override = seat
    row = student_row(
        submission.student,
        grader.report(graded.key),
        late=submission.late,
        file=graded.file,
        feedback=f"{FEEDBACK}/{page}",
        platform_id=submission.id,
    )
    return with_override(row, override.score, override.reason) if override else with_late_penalty(row, penalty)


def _with_doubts(
    report: ClassReport, graded: Sequence[Graded], grader: ClassGrader, probe: DerivedProbe
) -> ClassReport:
    passing = (pair for pair in zip(report.students, graded, strict=True) if pair[0].result is CheckResult.PASS)
    doubts = doubts_of((row.student, grader.report(each.key)) for row, each in passing)
    return structs.replace(report, doubts=doubts, starting_inputs=probe.starting_inputs()) if doubts else report


def _register(
    roster: Roster, gradebook: Gradebook | None, given: list[Override] | None, folder: ResultsFolder
) -> tuple[Register, list[Override], list[str]]:
    """With the overrides that stand, and warnings."""
    people = [Person(each.student, each.names, each.id, each.platform) for each in roster.submissions]
    register = Register(people, gradebook)
    if given is None:
        earlier = folder.earlier_overrides()
        return register, earlier, list(_add_remembered(register, earlier))
    for override in given:
        register.add(override)
    return register, given, []


def _grade_everyone(
    session: Session,
    grader: ClassGrader,
    seats: Sequence[_Seat],
    marking: Marking,
    folder: ResultsFolder,
    progress: Progress,
) -> tuple[tuple[StudentRow, ...], list[Graded]]:
    """Each student's page is written as soon as it is known."""

    def grade_one(seat: _Seat) -> tuple[StudentRow, Graded]:
        graded = grader.grade(seat.submission)
        row = _row(seat, graded, grader, marking.late_penalty)
        shown = for_student(grader.report(graded.key), is_after_due_date=marking.after_due_date)
        folder.write_page(seat.page, feedback_page(grader.exercise, row, shown))
        return row, graded

    results: list[tuple[StudentRow, Graded]] = []
    progress(0, len(seats))
    for result in session.map(grade_one, seats):
        results.append(result)
        progress(len(results), len(seats))
    return tuple(row for row, _ in results), [graded for _, graded in results]


def grade(
    exercise: Exercise,
    submissions: Path,
    out: Path,
    marking: Marking,
    *,
    require_sandbox: bool,
    options: Options,
    progress: Progress,
) -> ClassReport:
    layers = active_layers(options, required=require_sandbox)
    check_ref_deps(exercise, marking.ref_deps)
    require_mutants(exercise)
    if not 0 <= marking.late_penalty <= 1:
        raise UsageError(f"--late-penalty {marking.late_penalty:g} must be a share from 0 to 1, such as 0.2.")
    warnings = _network_warnings(exercise, options, required=require_sandbox)
    gradebook = _open_gradebook(marking)
    overrides = read_overrides(marking.overrides) if marking.overrides else None
    with contextlib.ExitStack() as stack:
        roster = read_roster(exercise, submissions, out.resolve(), stack, marking.platform)
        folder = ResultsFolder(out, submissions, fills_gradebook=gradebook is not None)
        register, overrides, remarks = _register(roster, gradebook, overrides, folder)
        seats = _seats(roster, register)
        stack.enter_context(folder.held([seat.page for seat in seats]))

        sheets = filter(None, (marking.gradebook, marking.overrides))
        session = stack.enter_context(Session(options, hidden=[submissions, out, *sheets]))
        checker = ClassChecker(session, marking.ref_deps, marking.lenient)
        grader = ClassGrader(session, exercise, checker, folder.finished)
        rows, graded = _grade_everyone(session, grader, seats, marking, folder, progress)

        filled, summary, further = register.filled_gradebook(rows) if gradebook else (None, None, [])
        warnings += [
            *remarks,
            *_marking_warnings(exercise, roster, marking),
            *further,
            *folder.write_sheets(grades_csv(rows), filled, overrides, marking.late_penalty),
        ]
        resumed = grader.was_resumed.computed()
        report = ClassReport(
            exercise.id,
            rows,
            str(out),
            layers,
            programs=len(resumed),
            resumed=sum(resumed),
            skipped=tuple(roster.skipped),
            warnings=tuple(warnings),
            platform=roster.platform,
            lenient_changes=sum(each.leniency_helps for each in graded),
            gradebook=summary,
        )
        if not exercise.known.probe:
            report = _with_doubts(report, graded, grader, DerivedProbe(session, exercise))
        folder.finish(class_page(exercise, report, lambda: (grader.report(each.key) for each in graded)))
    return report
