"""The text output of `list`, `tests`, `diff`, `verify`, `grade`, `new`, `learn`, `start` and `status`."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from ..authoring.results import LearnReport, VerifyReport
from ..classroom.results import ClassReport, GradebookReport
from ..exercise.catalog import Listing
from ..exercise.folder import guessed_inputs
from ..exercise.model import Exercise
from ..exercise.signatures import public_names
from ..process.outcomes import Layer
from ..solution.results import CheckResult, DiffReport, Standing, StartReport
from ..source.cells import is_notebook
from ..suite.headers import Header
from ..text import count, decimal, percent, some
from .check_text import TONES, result_label
from .gaps_text import rate_lines
from .style import Tone, paint, table, verbatim, wrapped

_DIFF_TONES: dict[str, Tone] = {"+": "good", "-": "bad", "@": "dim"}
_SHOWN_DOUBTS = 5
_PLATFORMS = {"plain": "Read as plain files and folders, from no platform."}
_MOST_ROWS = 15
_MOST_IDS = 10
_NEED_WORK = (CheckResult.FAIL, CheckResult.DRIFT, CheckResult.BLOCKED, CheckResult.ERROR)


def list_lines(listings: Sequence[Listing]) -> list[str]:
    def about(listing: Listing) -> str:
        if listing.state != "ready":
            return f"{paint(listing.state, 'bad' if listing.state == 'broken' else 'warn')}: {paint(listing.reason)}"
        return paint(listing.title + (f" (needs {', '.join(listing.deps)})" if listing.deps else ""))

    return table(["id", "exercise"], ([paint(listing.id), about(listing)] for listing in listings))


def catalogue_lines(headers: Sequence[Header]) -> Iterator[str]:
    for header in headers:
        yield f"{paint(header.name, 'bold')}  {paint(', '.join(header.kind), 'dim')}"
        yield from wrapped(header.why, 3)
    yield count(len(headers), "test function")


def diff_lines(report: DiffReport) -> Iterator[str]:
    if report.diff is None:
        yield paint(f"{report.id}: {report.message}")
    elif not report.diff:
        yield "The solution is the same as the reference."
    for line in (report.diff or "").splitlines():
        yield paint(line, _DIFF_TONES.get(line[:1], "plain"))


def _unconfirmed_lines(reasons: Mapping[str, str], most: int) -> Iterator[str]:
    for reason in dict.fromkeys(reasons.values()):
        yield from wrapped(f"{some([name for name in reasons if reasons[name] == reason], most)}: {reason}", 2)


def verify_lines(report: VerifyReport) -> Iterator[str]:
    yield from rate_lines(report.catch_rates)
    yield from (line for summary in report.checked for line in wrapped(summary))
    if report.unconfirmed:
        yield paint("A pass of these tests rests on the word of the solution's own process:", "warn")
        yield from _unconfirmed_lines(report.unconfirmed, len(report.unconfirmed))
    for problem in report.problems:
        yield f"{paint(problem.kind.replace('_', ' '), 'bad')}: {paint(problem.message)}"
    label = paint("FAIL", "bad") if report.problems else paint("PASS", "good")
    yield f"{label} {count(len(report.problems), 'problem') if report.problems else 'every claim holds'}"


def sandbox_line(layers: Sequence[str]) -> str:
    line = f"Sandbox layers on: {', '.join(layers) or 'none'}."
    if off := [layer for layer in Layer if layer not in layers]:
        line += " " + paint(f"Off: {', '.join(off)}, so submissions are not contained.", "warn")
    return line


def _doubt_lines(report: ClassReport) -> Iterator[str]:
    if not report.doubts:
        return
    doubted = {student for doubt in report.doubts for student in doubt.students}
    verb = "differs" if len(doubted) == 1 else "differ"
    yield ""
    yield paint(f"{count(len(doubted), 'passing submission')} {verb} from the reference on a guessed input:", "warn")
    for doubt in report.doubts[:_SHOWN_DOUBTS]:
        others = f" and {len(doubt.students) - 1} more" if len(doubt.students) > 1 else ""
        yield f"  {paint(doubt.call, 'bold')}"
        yield from wrapped(f"expected {doubt.expected}, got {doubt.got} ({doubt.students[0]}{others})", 4)
    if len(report.doubts) > _SHOWN_DOUBTS:
        yield f"  report.html has {count(len(report.doubts) - _SHOWN_DOUBTS, 'more input')}."
    yield "A guess may lie outside the task, so it changes no grade."
    if report.starting_inputs:
        yield "To grade such inputs, save this as strategies/inputs.py and fit it to the task:"
        yield ""
        yield from verbatim(report.starting_inputs)
    yield ""


def _students(names: Sequence[str]) -> str:
    return "; ".join(names) if len(names) <= _MOST_ROWS else f"{count(len(names), 'student')}, listed in unmatched.csv"


def _gradebook_lines(gradebook: GradebookReport) -> Iterator[str]:
    yield paint(f"Filled {count(gradebook.filled, 'cell')} of {gradebook.column}, out of {gradebook.points:g} points.")
    yield from wrapped(_students(gradebook.no_submission), 0, "No submission, so left as it was: ", "warn")
    yield from wrapped(_students(gradebook.no_row), 0, "No row of their own in the gradebook: ", "warn")


def class_lines(report: ClassReport) -> Iterator[str]:
    results = Counter(row.result for row in report.students)
    tally = ", ".join(f"{results[result]} {result.replace('_', ' ')}" for result in CheckResult if results[result])
    yield paint(f"{report.id}: {count(len(report.students), 'student')}: {tally}", "bold")
    yield _PLATFORMS.get(report.platform, f"Read as a {report.platform.capitalize()} download.")
    resumed = f", {report.resumed} of them taken over from an interrupted run" if report.resumed else ""
    yield f"{count(report.programs, 'distinct program')} graded{resumed}."
    for warning in report.warnings:
        yield from wrapped(warning, 0, "Warning: ", "warn")
    if report.skipped:
        yield from wrapped(", ".join(report.skipped), 0, "Not submissions: ")
    unread = [row for row in report.students if row.result in (CheckResult.NOT_STARTED, CheckResult.ERROR)]
    for row in unread[:10]:
        yield from wrapped(f"{row.student}: {row.note}", 2)
    if len(unread) > 10:
        yield f"  and {len(unread) - 10} more with nothing to grade"
    if report.lenient_changes:
        yield paint(f"--lenient would change {count(report.lenient_changes, 'row')}.", "warn")
    if resting := [row for row in report.students if row.unconfirmed]:
        most, students = percent(max(row.unconfirmed for row in resting)), count(len(resting), "student")
        yield paint(f"Up to {most} of the score could not be confirmed, for {students}:", "warn")
        yield from _unconfirmed_lines(report.unconfirmed, _MOST_IDS)
    yield from _doubt_lines(report)
    yield from _gradebook_lines(report.gradebook) if report.gradebook else ()
    sheets = "grades.csv, gradebook.csv" if report.gradebook else "grades.csv"
    yield paint(f"Wrote {sheets}, report.html and feedback/ in {report.out}")


def new_lines(exercise: Exercise, folder: str) -> Iterator[str]:
    yield paint(f"Wrote an exercise to {folder}. Its README.md says what to try.")
    for unit in (each for each in exercise.project.units if each.has_derived_contract and not each.is_optional):
        task = f"the program {unit.path}" if unit.is_program else unit.path
        if is_notebook(unit.reference):
            task += " or a notebook"
        if names := public_names(unit):
            task += f", with {', '.join(names)}"
        yield from wrapped(f"Learners write {task}.")
    if others := [unit.path for unit in exercise.project.units if unit.is_optional]:
        yield from wrapped(f"They owe nothing in {', '.join(others)}.")
    if needed := [each.id for each in exercise.assignment.dependencies]:
        yield from wrapped(f"It builds on {', '.join(needed)}, as `deps` in its pyproject.toml says.")
    guessed = guessed_inputs(exercise)
    if any(each.state == "switched off" for each in guessed):
        yield from wrapped("Its doctests are the tests. Inputs guessed from them are comments in strategies/inputs.py.")
    if shown := [each.line for each in guessed if each.state != "switched off"]:
        yield from wrapped(
            "These inputs are guessed, and decide grades. Check them in strategies/inputs.py:", tone="warn"
        )
        yield from verbatim("\n".join(shown), 2)
        if any(each.state == "to be written" for each in guessed):
            command = f"mutagrade mutate {folder} {folder}/tests --suggest {folder}/tests/test_more.py"
            yield from wrapped(f"Where nothing could be guessed, write the strategy. Then `{command}` writes tests.")


def learn_lines(report: LearnReport, suggest: str | None) -> Iterator[str]:
    passing = f", and {report.pass_the_tests} of those pass the tests" if report.pass_the_tests else ""
    yield paint(f"{report.id}: {report.wrong} of {count(report.students, 'submission')} wrong{passing}", "bold")
    if report.known:
        yield f"{report.known} make a mistake that the exercise has a mutant for."
    if report.learned:
        covered = sum(mutant.students for mutant in report.learned)
        yield f"Wrote {count(len(report.learned), 'mutant')}, for the mistakes of {covered} students:"
        rows = ([paint(each.file), str(each.students), paint(each.name)] for each in report.learned)
        yield from table(["file", "students", "mistake"], rows)
        yield "Give each a name and a hint in mutants/manifest.toml."
    else:
        yield "No new mistake is shared by two submissions, so no mutant was added."
    if report.suggested:
        yield paint(
            f"Wrote {count(len(report.suggested), 'test')} to {suggest}, catching {report.caught} of {report.wrong}:"
        )
        yield from table(["test", "catches"], ([paint(name), str(caught)] for name, caught in report.suggested.items()))
    for note in report.notes:
        yield from wrapped(note, 0, "Note: ")


def start_lines(report: StartReport) -> Iterator[str]:
    yield from (paint(f"Wrote {path}") for path in report.written)
    yield from (paint(f"{path} already exists, and was left as it is.") for path in report.kept)
    for upgrade in report.upgrades:
        earlier = upgrade.previous_owner
        yield from wrapped(f"{report.id} takes over {upgrade.path} from {earlier}, whose tests must still pass.")
        yield from (paint(f"  add     {signature}") for signature in upgrade.adds)
        yield from (paint(f"  change  {signature}") for signature in upgrade.changes)
        if not (upgrade.adds or upgrade.changes):
            yield from wrapped(f"No signature is new. `mutagrade tests {report.id}` says what is asked of it.", 2)
    yield from (paint(f"The contract is {path}") for path in report.contracts)
    if report.learner_tests and report.threshold is not None:
        yield paint(f"Your own tests go in {report.learner_tests}")
        yield f"They must catch {percent(report.threshold)} of the planted bugs, and any that are required."
    if report.needs:
        yield from wrapped(f"It needs {some(report.needs, _MOST_IDS)}.")


def _rows(standings: Sequence[Standing]) -> list[str]:
    def row(standing: Standing) -> list[str]:
        label = result_label(standing.result) + (" (assisted)" if standing.assisted else "")
        score = decimal(standing.score) if standing.result in (CheckResult.PASS, CheckResult.FAIL) else ""
        about = standing.title if standing.result is CheckResult.NOT_STARTED else standing.message or standing.title
        return [paint(standing.id), paint(label, TONES.get(standing.result, "warn")), score, paint(about)]

    return table(["id", "result", "score", "about"], map(row, standings))


def status_lines(standings: Sequence[Standing], verbose: bool) -> Iterator[str]:
    """A long course gets rows only for what needs work."""
    if verbose or len(standings) <= _MOST_ROWS:
        yield from _rows(standings)
        return
    if unfinished := [each for result in _NEED_WORK for each in standings if each.result is result]:
        yield from _rows(unfinished[:_MOST_ROWS])
        yield ""
    yield from wrapped(
        some([each.id for each in standings if each.result is CheckResult.PASS], _MOST_IDS), 0, "Passed: "
    )
    yield from wrapped(some([each.id for each in standings if each.is_next], _MOST_IDS), 0, "Ready to start: ")
    results = Counter(str(each.result) for each in standings)
    tally = [f"{results[each]} {each.replace('_', ' ')}" for each in (*CheckResult, "unsupported") if results[each]]
    yield from wrapped(f"{count(len(standings), 'module')}: {', '.join(tally)}. --verbose lists them all.")
