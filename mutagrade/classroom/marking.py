"""What `grade` needs besides each verdict: who has a row, what stands in it, and what to warn the instructor of."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from ..errors import UsageError
from ..exercise.model import Exercise
from ..options import Options
from ..process.confinement import available_layers, is_contained
from ..process.outcomes import Layer
from ..solution.files.handed_in import Submission
from ..solution.results import CheckReport
from ..text import count
from .gradebook import Gradebook
from .people import Person
from .register import Override, Register
from .results import StudentRow
from .results_folder import FEEDBACK, GRADEBOOK, ResultsFolder, Terms, page_names
from .roster import Roster
from .rows import student_row, with_late_penalty, with_override


class Seat(NamedTuple):
    submission: Submission
    page: str
    override: Override | None


def require_containment(options: Options) -> None:
    """Students' code runs only where it can be kept from the user's files and from the network."""
    if not options.sandbox or is_contained():
        return
    if sys.platform != "linux":
        cause = "Only Linux can"
    elif Layer.LANDLOCK not in available_layers():
        cause = "Landlock is missing, which needs Linux 5.13 or newer and a container that allows it"
    else:
        cause = "The seccomp filter does not start, which needs libseccomp"
    raise UsageError(
        f"students' code cannot be kept from your files and the network here. {cause}. Use a Linux machine or virtual "
        "machine that has Landlock and libseccomp, or `mutagrade gradescope`. To run the code with all your own "
        "rights, as on a machine that you can throw away, add --no-sandbox."
    )


def active_layers(options: Options, *, required: bool) -> tuple[str, ...]:
    layers = [layer for layer in available_layers() if options.sandbox or layer is Layer.RLIMITS]
    if required and (missing := [layer for layer in Layer if layer not in layers]):
        fix = (
            "It needs Linux 5.13 or newer with Landlock on, and libseccomp."
            if options.sandbox
            else "Drop --no-sandbox."
        )
        raise UsageError(f"--require-sandbox: {', '.join(missing)} would be off. {fix}")
    require_containment(options)
    return tuple(map(str, layers))


def standing_terms(given: Terms, folder: ResultsFolder) -> tuple[Terms, list[str]]:
    """Completes the terms from the last run into the folder, and says so. Another column has points of its own."""
    if given.late_penalty is not None and not 0 <= given.late_penalty <= 1:
        raise UsageError(f"--late-penalty {given.late_penalty:g} must be a share from 0 to 1, such as 0.2.")
    earlier, remarks = folder.earlier_terms(), []
    kept = {name: getattr(earlier, name) for name, value in structs.asdict(given).items() if value is None}
    if given.column not in (None, earlier.column):
        kept.pop("points", None)
    if (export := kept.get("gradebook")) and not Path(export).exists() and (folder.path / GRADEBOOK).exists():
        kept["gradebook"] = str((folder.path / GRADEBOOK).absolute())
        remarks.append(f"{export} is gone, so the last run's {GRADEBOOK} is filled again.")
    if flags := [f"--{name.replace('_', '-')} {shlex.quote(str(value))}" for name, value in kept.items() if value]:
        remarks.insert(0, f"Kept from the last run: {' '.join(flags)}. Give an option again to change it.")
    return structs.replace(given, **kept), remarks


def open_gradebook(terms: Terms) -> Gradebook | None:
    if terms.gradebook is None:
        if terms.column is not None or terms.points is not None:
            raise UsageError("--column and --points are for filling a gradebook. Add --gradebook FILE.")
        return None
    if not terms.column:
        raise UsageError("--gradebook needs the column to fill. Add --column NAME.")
    return Gradebook(Path(terms.gradebook), terms.column, terms.points, terms.encoding)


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
