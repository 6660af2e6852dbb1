"""The kill matrix and a suite's grade as lines of text."""

from collections.abc import Iterator, Sequence

from ..groups import grouped
from ..mutation.results import MatrixReport, MutantResult, MutantStatus
from ..process.outcomes import StepOutcome
from ..suite.headers import without_parameters
from ..text import count, decimal, some
from .check_text import notation_of
from .gaps_text import diff_lines, gap_lines, ignored_line, list_lines, rate_lines, why_lines
from .style import Tone, paint, width, wrapped

MARKS: dict[str, tuple[str, Tone]] = {
    "D": ("designated kill", "good"),
    "x": ("kill", "plain"),
    "t": ("kill by timeout", "warn"),
    "c": ("kill by crash", "warn"),
    "!": ("designated, but no kill", "bad"),
    ".": ("passed", "dim"),
    "-": ("did not run", "dim"),
}
STOPPED_EARLY = "--first-kill stopped each mutant at its first kill, so other tests may kill it too."
NO_DIFFERENCE = (
    "No test kills such a mutant, and a search found no input on which it breaks the contract. "
    "It is probably harmless, though that is no proof, and it is not scored."
)
_OUTCOME_MARKS = {StepOutcome.FAILED: "x", StepOutcome.TIMEOUT: "t", StepOutcome.CRASHED: "c", StepOutcome.NOT_RUN: "-"}
_STATUS_TONES: dict[MutantStatus, Tone] = {
    MutantStatus.KILLED: "plain",
    MutantStatus.NO_DIFFERENCE: "warn",
    MutantStatus.ACCEPTED: "warn",
}
_SHOWN_SURVIVORS = 8
_MOST_CELLS_FOR_A_PROJECT = 3000


def mark(report: MatrixReport, mutant: MutantResult, test: str) -> str:
    if (
        test in report.not_run
        or test in report.flaky
        or report.message
        or mutant.status in (MutantStatus.IGNORED, MutantStatus.NOT_RUN)
        or any(each.test == test for each in report.rejects_right)
    ):
        return "-"
    plain = _OUTCOME_MARKS.get(mutant.outcomes.get(test, StepOutcome.PASSED), ".")
    if not _is_designated(mutant, test):
        return plain
    if mutant.killed_by_designated:
        return "D" if plain == "x" else plain
    return "!" if plain == "." else plain


def status_label(mutant: MutantResult) -> str:
    return mutant.status.replace("_", " ")


def _tone(mutant: MutantResult) -> Tone:
    return _STATUS_TONES.get(mutant.status, "bad")


def groups_of(mutants: Sequence[MutantResult]) -> dict[str, list[MutantResult]]:
    return grouped(mutants, lambda mutant: mutant.group)


def _is_designated(mutant: MutantResult, test: str) -> bool:
    function = without_parameters(test)
    return mutant.designated in (function, *function.split("::"))


def _killers(report: MatrixReport) -> Iterator[str]:
    """Names one killer of each mutant, the designated test if it is one, and lists the others by number."""
    numbers = {test: number for number, test in enumerate(report.tests, 1)}
    for name, group in groups_of(report.mutants).items():
        if killed := [mutant for mutant in group if mutant.killed_by]:
            yield paint(f"{name}: killed by", "bold")
        for mutant in killed:
            first, *others = sorted(mutant.killed_by, key=lambda test: not _is_designated(mutant, test))
            about = "" if mutant.name == mutant.label else f"{mutant.private or mutant.name}: "
            text = about + first + (" (designated)" if _is_designated(mutant, first) else "")
            if numbered := [str(numbers.get(test, test)) for test in others]:  # A mutant may bring a test of its own.
                text += f", and {'tests' if others[1:] else 'test'} {', '.join(numbered)}"
            yield from wrapped(text, 0, f"{mutant.label}  ")


def rows_of(report: MatrixReport) -> list[MutantResult]:
    return [mutant for mutant in report.mutants if mutant.status is not MutantStatus.IGNORED]


def _grid(report: MatrixReport) -> Iterator[str]:
    """Draws a column for each test, in blocks of five. Tests that do not fit continue in a further band."""
    label_width = min(max(len(mutant.label) for mutant in report.mutants), 24) + 2
    status_width = max(len(status_label(mutant)) for mutant in report.mutants) + 2
    per_band = max((width() - label_width - status_width) // 6, 1) * 5
    for first in range(0, len(report.tests), per_band):
        band = report.tests[first : first + per_band]
        blocks = [band[at : at + 5] for at in range(0, len(band), 5)]
        heading = "".join(f"{first + 5 * at + 1:<6}" for at in range(len(blocks))).rstrip()
        yield paint("test".ljust(label_width + status_width) + heading, "dim")
        for mutant in rows_of(report):
            marks = [[mark(report, mutant, test) for test in block] for block in blocks]
            cells = " ".join("".join(paint(each, MARKS[each][1]) for each in block) for block in marks)
            label = mutant.label if len(mutant.label) <= 24 else ".." + mutant.label[-22:]
            yield (
                paint(label.ljust(label_width)) + paint(status_label(mutant).ljust(status_width), _tone(mutant)) + cells
            )
        yield ""


def remark_on(report: MatrixReport, test: str) -> str:
    """A designated test is never called redundant, even if others kill its mutant too."""
    sole = [mutant.label for mutant in report.mutants if mutant.id in report.sole_killers.get(test, ())]
    designated = [mutant.label for mutant in report.mutants if _is_designated(mutant, test)]
    if sole:
        return f"sole killer of {', '.join(sole)}"
    if designated:
        return f"designated for {', '.join(designated)}"
    return "adds no kill" if test in report.redundant else ""


def _legend(report: MatrixReport) -> Iterator[str]:
    used = {mark(report, mutant, test) for mutant in rows_of(report) for test in report.tests}
    yield from wrapped("   ".join(f"{key} {meaning}" for key, (meaning, _) in MARKS.items() if key in used), tone="dim")
    yield from wrapped(STOPPED_EARLY if report.first_kill else "", tone="warn")
    yield ""
    for number, test in enumerate(report.tests, 1):
        line, remark = f"{number:>3} {test}", remark_on(report, test)
        if len(line) + len(remark) + 2 <= width():
            yield f"{paint(line)}  {paint(remark, 'dim')}" if remark else paint(line)
        else:
            yield paint(line)
            yield from wrapped(remark, 6, tone="dim")


def _unkilled(report: MatrixReport, verbose: bool) -> Iterator[str]:
    """Describes the mutants that were not killed. Learners read this too, and their report holds no diffs."""
    survivors = [mutant for mutant in report.mutants if mutant.status.is_gap and not report.message]
    survivors.sort(key=lambda mutant: not mutant.required)
    shown = survivors if verbose else survivors[:_SHOWN_SURVIVORS]
    yield from wrapped(notation_of(finding for mutant in shown for finding in mutant.findings[:1]), tone="dim")
    for mutant in shown:
        name = f" {mutant.name}" if mutant.name != mutant.label else ""
        required = " (required)" if mutant.required else ""
        yield f"{paint(mutant.status, 'bad')} {paint(mutant.label + name + required, 'bold')}"
        if mutant.origin == "named" or not mutant.diff:
            yield from wrapped(mutant.private or mutant.symptom, 3)
        if mutant.diff:
            yield f"   {paint(f'{mutant.file}:{mutant.line}')}"
            yield from diff_lines(mutant, 3)
        if len(mutant.outcomes) == len(report.tests):
            yield from wrapped("No test ran on it. A skip, or a check outside a test function, is not a kill.", 3)
        yield from why_lines(mutant, 3)
        if mutant.unreached:
            yield from wrapped("No input that was tried runs that line, so the change cannot be called harmless.", 3)
        for finding in mutant.findings[:1]:
            gap = f"{finding.witness.text}: expected {finding.expected}, got {finding.got}"
            if finding.summary:
                yield from wrapped(gap, 3, "differs on the guess " if finding.is_guess else "differs on ")
            else:
                yield from wrapped(f'"{finding.clause}" on {gap}', 3, "breaks ")
    if not verbose and (rest := survivors[_SHOWN_SURVIVORS:]):
        yield from wrapped(", ".join(mutant.label for mutant in rest), 0, "also survived: ")
    for mutant in report.mutants:
        if mutant.status is MutantStatus.INVALID:
            yield f"{paint('invalid', 'bad')} {paint(f'{mutant.label}: {mutant.reason}')}"
    if harmless := [mutant for mutant in report.mutants if mutant.status is MutantStatus.NO_DIFFERENCE]:
        tried = count(min(mutant.cases_tried for mutant in harmless), "case")
        yield from wrapped(f"no difference found in {tried}: {', '.join(mutant.label for mutant in harmless)}")
        yield from wrapped(NO_DIFFERENCE, 3, tone="dim")
    yield from wrapped(ignored_line(report.mutants))


def _objections(report: MatrixReport) -> Iterator[str]:
    for test in dict.fromkeys(each.test for each in report.rejects_right):
        refused = [each for each in report.rejects_right if each.test == test]
        yield f"{paint('rejects right code', 'bad')} {paint(test, 'bold')}, so it earns no kills"
        yield from wrapped(f"fails on {', '.join(each.solution for each in refused)}: {refused[0].message}", 3)
    for test in report.flaky:
        yield f"{paint('flaky', 'bad')} {paint(test, 'bold')}, so it earns no kills"
        yield from wrapped("It gives different outcomes on the same code.", 3)
    for test in report.not_run:
        yield f"{paint('did not run', 'warn')} {paint(test)}, so it earns no kills"
    for claim in report.false_claims:
        yield f"{paint('false claim', 'bad')} {paint(claim.message)}"


def group_tally(group: Sequence[MutantResult]) -> str:
    scored = [mutant for mutant in group if mutant.status.is_scored]
    killed = sum(mutant.status is MutantStatus.KILLED for mutant in scored)
    designated = sum(mutant.killed_by_designated for mutant in scored)
    tally = f"{killed} of {len(scored)} killed"
    if designated:
        tally += " by their designated tests" if designated == killed else f", {designated} by their designated tests"
    for status in (MutantStatus.NO_DIFFERENCE, MutantStatus.INVALID, MutantStatus.ACCEPTED, MutantStatus.IGNORED):
        if number := sum(mutant.status is status for mutant in group):
            tally += f"; {number} {status.replace('_', ' ')}"
    return tally


def _verdict(report: MatrixReport) -> Iterator[str]:
    label = paint("PASS", "good") if report.passed else paint("FAIL", "bad")
    if report.message:
        yield f"{label} {paint(f'{report.id}: {report.message}')}"
        return
    for name, group in groups_of(report.mutants).items():
        yield paint(f"{name}: {group_tally(group)}")
    facts = [f"score {decimal(report.score)}"]
    if report.threshold is not None:
        facts[0] += f" (threshold {report.threshold:.2f})"
        if spared := sum(mutant.required and mutant.status is MutantStatus.SURVIVED for mutant in report.mutants):
            facts.append(f"{count(spared, 'required mutant')} alive")
        if report.rejects_right:
            facts.append("rejects right code")
    elif report.false_claims:
        facts.append(count(len(report.false_claims), "false claim"))
    yield f"{label} {paint(f'{report.id}: ' + ', '.join(facts))}"


def mutate_lines(report: MatrixReport, verbose: bool = False) -> Iterator[str]:
    if report.is_list:
        yield from list_lines(report)
        return
    if report.catch_rates:
        yield from (*rate_lines(report.catch_rates, {each.id: each.label for each in report.mutants}), "")
    if report.is_project:
        yield from gap_lines(report, verbose)
        return
    details = [*_objections(report), *_unkilled(report, verbose)]
    if details:
        yield from details
        yield ""
    yield from _verdict(report)


def has_grid(report: MatrixReport) -> bool:
    cells = len(report.mutants) * len(report.tests)
    return not (report.message or report.is_list) and not (
        report.is_project and not 0 < cells <= _MOST_CELLS_FOR_A_PROJECT
    )


def matrix_lines(report: MatrixReport) -> Iterator[str]:
    if has_grid(report):
        if killers := list(_killers(report)):
            yield from (*killers, "")
        yield from _grid(report)
        yield from _legend(report)
        yield ""
    elif report.is_project and report.tests:
        yield from wrapped("The table is too large for a terminal. --html and --json name each mutant's killers.")
        yield ""
    yield from mutate_lines(report, verbose=not report.is_project)


def suggestion_lines(report: MatrixReport, path: str) -> Iterator[str]:
    survivors = [mutant for mutant in report.mutants if mutant.status.is_gap]
    killed = {name for names in report.suggested.values() for name in names}
    if report.suggested:
        effect = f", killing {len(killed)} of {count(len(survivors), 'survivor')}" if survivors else ""
        yield paint(f"Wrote {count(len(report.suggested), 'test')} to {path}{effect}.")
    else:
        yield paint(f"Nothing to suggest, so {path} was not written.")
    if not (survivors or report.suggested):
        yield from wrapped("The tests kill every mutant that is known to differ.")
    labels = {mutant.id: mutant.label for mutant in survivors}
    for reason, names in report.unsuggested.items():
        yield from wrapped(
            f"No test was found for {some([labels[name] for name in names], _SHOWN_SURVIVORS)}: {reason}."
        )
