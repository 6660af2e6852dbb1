"""What `grade` needs besides each verdict: who has a row, what stands in it, and what to warn the instructor of."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import UsageError
from ..exercise.model import Exercise
from ..options import Options
from ..process.confinement import available_layers, can_isolate_network
from ..process.outcomes import Layer
from ..solution.files.handed_in import Submission
from ..solution.results import CheckReport
from ..text import count
from .gradebook import Gradebook
from .people import Person
from .register import Override, Register
from .results import StudentRow
from .results_folder import FEEDBACK, ResultsFolder, page_names
from .roster import Roster
from .rows import student_row, with_late_penalty, with_override


class Seat(NamedTuple):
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


def network_warnings(exercise: Exercise, options: Options, *, required: bool) -> list[str]:
    wants_sockets = any(each.project.limits.loopback for each in (*exercise.assignment.dependencies, exercise))
    if not (wants_sockets and options.sandbox) or can_isolate_network():
        return []
    warning = "`loopback` is on, and this system allows no network namespace, so submissions can reach the network."
    if required:
        raise UsageError(f"--require-sandbox: {warning} Allow user namespaces, or grade as root.")
    return [warning]


def open_gradebook(path: Path | None, column: str | None, points: float | None) -> Gradebook | None:
    if path is None:
        if column is not None or points is not None:
            raise UsageError("--column and --points are for filling a gradebook. Add --gradebook FILE.")
        return None
    if not column:
        raise UsageError("--gradebook needs the column to fill. Add --column NAME.")
    return Gradebook(path, column, points)


def _add_remembered(register: Register, overrides: Sequence[Override]) -> Iterator[str]:
    """Applies the overrides of an earlier run and yields warnings, as a student may have left the class since."""
    if overrides:
        kept = count(len(overrides), "override")
        yield f"{kept} from an earlier run still stand. To drop them, give --overrides a file with only the header."
    for override in overrides:
        try:
            register.add(override)
        except UsageError as error:
            yield f"An earlier override was not applied: {error}"


def policy_warnings(exercise: Exercise, roster: Roster, late_penalty: float, is_after_due_date: bool) -> Iterator[str]:
    if late_penalty and roster.platform != "canvas":
        yield "Only Canvas's downloads mark late work. For the others, set late scores with --overrides."
    due = [group.name for group in exercise.assignment.rubric if group.visibility not in ("visible", "hidden")]
    if due and not is_after_due_date:
        yield f"The feedback pages withhold the tests of {', '.join(due)}. Grade with --after-due-date to show them."


def seats_of(roster: Roster, register: Register) -> list[Seat]:
    """Returns a seat for each student. One who has only an override gets an empty submission."""
    absent = register.students[len(roster.submissions) :]
    everyone = [*roster.submissions, *(Submission(person.label, (), id=person.id) for person in absent)]
    pages = list(page_names(submission.student for submission in everyone))
    return [Seat(each, pages[at], register.overrides.get(at)) for at, each in enumerate(everyone)]


def row_of(seat: Seat, report: CheckReport, file: str, penalty: float) -> StudentRow:
    submission, page, override = seat
    row = student_row(
        submission.student,
        report,
        late=submission.late,
        file=file,
        feedback=f"{FEEDBACK}/{page}",
        platform_id=submission.id,
    )
    return with_override(row, override.score, override.reason) if override else with_late_penalty(row, penalty)


def register_of(
    roster: Roster, gradebook: Gradebook | None, given: list[Override] | None, folder: ResultsFolder
) -> tuple[Register, list[Override], list[str]]:
    """Returns the register, the overrides in force, and warnings. If `given` is None, the last run's apply."""
    people = [Person(each.student, each.names, each.id, each.platform) for each in roster.submissions]
    register = Register(people, gradebook)
    if given is None:
        earlier = folder.earlier_overrides()
        return register, earlier, list(_add_remembered(register, earlier))
    for override in given:
        register.add(override)
    return register, given, []
