"""What tests miss and why, as lines of text."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from ..mutation.results import CatchRate, MatrixReport, MutantResult, MutantStatus
from ..source.code import differing_span
from ..text import clip, count, decimal, some
from .style import Tone, paint, width, wrapped

_SHOWN_DIFF_LINES = 6
_SHOWN_NAMES = 3
_SHOWN_MUTANTS = 30
_TONES: dict[str, Tone] = {"-": "bad", "+": "good"}


def diff_lines(diff: str, indent: int, most: int | None = _SHOWN_DIFF_LINES) -> Iterator[str]:
    """A long line is cut so that its first difference stays in view."""
    lines = [line for line in diff.split("\n") if line[:1] in ("-", "+", " ")]
    texts = textwrap.dedent("\n".join(line[1:].expandtabs(4) for line in lines)).split("\n")
    room = width() - indent - 2
    changed = [text for line, text in zip(lines, texts, strict=False) if line[0] != " "]
    hidden = (
        max(differing_span(changed[0], changed[1])[0] - room // 2, 0)
        if len(changed) == 2 and max(map(len, changed)) > room
        else 0
    )
    for line, text in list(zip(lines, texts, strict=False))[:most]:
        shown = clip(f"...{text[hidden:]}" if hidden else text, room)
        yield " " * indent + paint(f"{line[0]} {shown}".rstrip(), _TONES.get(line[0], "dim"))
    if most is not None and len(lines) > most:
        yield " " * indent + paint(f"  and {count(len(lines) - most, 'more line')}", "dim")


def rate_lines(rates: Sequence[CatchRate], labels: Mapping[str, str] = {}) -> Iterator[str]:
    """The fragile kills come first. `labels` has the name to show for a mutant's id."""
    fragile = sorted((rate for rate in rates if 0 < rate.caught < rate.seeds), key=lambda rate: rate.caught)
    for rate in fragile:
        after = f", after a median of {rate.examples:g} examples" if rate.examples else ""
        text = f"{rate.test} catches {labels.get(rate.mutant, rate.mutant)} on {rate.caught} of {rate.seeds} seeds"
        yield from wrapped(text + after, 0, "sometimes  ", "warn")
    by_test: dict[str, list[CatchRate]] = {}
    for rate in rates:
        by_test.setdefault(rate.test, []).append(rate)
    for test, own in by_test.items():
        yield paint(f"{test}, over {count(own[0].seeds, 'seed')}", "bold")
        for label, caught in (("always  ", own[0].seeds), ("never   ", 0)):
            names = [labels.get(rate.mutant, rate.mutant) for rate in own if rate.caught == caught]
            yield from wrapped(some(names, _SHOWN_MUTANTS), 3, label)


def why_lines(mutant: MutantResult, indent: int) -> Iterator[str]:
    """Says why the mutant survives."""
    yield from wrapped(mutant.reason, indent, tone="warn")
    yield from wrapped(mutant.explanation, indent)
    if difference := mutant.difference:
        yield from wrapped(f"{difference.call}, at {difference.where}", indent + 2, "call      ")
        yield from wrapped(difference.expected, indent + 2, "original  ")
        yield from wrapped(difference.got, indent + 2, "mutant    ")
    for test, strategy in list(mutant.strategies.items())[:_SHOWN_NAMES]:
        yield from wrapped(f"{strategy}, in {test}", indent + 2, "drawn from ")


def _spans(lines: Sequence[int]) -> str:
    """Returns line numbers as ranges, such as `3-5, 9`."""
    runs = [[line for _, line in run] for _, run in groupby(enumerate(sorted(set(lines))), lambda at: at[1] - at[0])]
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def _mutant(mutant: MutantResult) -> Iterator[str]:
    yield f"  {paint(f'{mutant.file}:{mutant.line}')}  {paint(mutant.status, 'warn')}  {paint(mutant.name, 'dim')}"
    yield from diff_lines(mutant.diff, 4)
    yield from why_lines(mutant, 4)
    for finding in mutant.findings[:1]:
        yield from wrapped(
            f"{finding.witness.text}: with the change {finding.got}, and today {finding.expected}", 4, "differs on "
        )


def _function(gaps: Sequence[MutantResult], verbose: bool) -> Iterator[str]:
    """An uncovered line needs a test whatever its mutants are, so they share one entry."""
    yield f"{paint(gaps[0].file, 'bold')}  {paint(gaps[0].function, 'bold')}"
    unlisted = [each for each in gaps if each.status is MutantStatus.UNCOVERED and not verbose]
    for mutant in sorted(gaps, key=lambda each: each.line):
        if verbose or mutant.status is MutantStatus.SURVIVED:
            yield from _mutant(mutant)
    if unlisted:
        place = f"{gaps[0].file}:{_spans([each.line for each in unlisted])}"
        about = f"{count(len(unlisted), 'mutant')} that no test runs"
        yield f"  {paint(place)}  {paint('uncovered', 'warn')}  {paint(about, 'dim')}"
    yield ""


def _remarks(report: MatrixReport) -> Iterator[str]:
    if invalid := [each for each in report.mutants if each.status is MutantStatus.INVALID]:
        yield paint(f"Not scored: {count(len(invalid), 'mutant')} with which the import or the collection fails.")
    if report.flaky:
        yield from wrapped(f"Flaky, and so without kills: {some(report.flaky, _SHOWN_NAMES)}", tone="warn")
    for note in report.notes:
        first, *settings = note.split("\n")
        yield from wrapped(first)
        yield from map(paint, settings)
    if report.tests:
        yield paint(f"Ran under {report.python}", "dim")


def _tally(report: MatrixReport) -> str:
    statuses = Counter(mutant.status for mutant in report.mutants)
    hung = sum(bool(each.killed_by) and each.outcomes[each.killed_by[0]] == "timeout" for each in report.mutants)
    parts = [f"{statuses[MutantStatus.KILLED]:,} killed" + (f" ({hung:,} by a time limit)" if hung else "")]
    parts += [f"{statuses[status]:,} {status}" for status in (MutantStatus.SURVIVED, MutantStatus.UNCOVERED)]
    reused = f"; {report.reused:,} from the interrupted run" if report.reused else ""
    return f"{count(len(report.mutants), 'mutant')}, {count(len(report.tests), 'test')}: {', '.join(parts)}{reused}"


def gap_lines(report: MatrixReport, verbose: bool = False) -> Iterator[str]:
    gaps = [mutant for mutant in report.mutants if mutant.status.is_gap]
    for _, group in groupby(gaps, lambda mutant: (mutant.file, mutant.function)):
        yield from _function(list(group), verbose)
    for mutant in report.mutants if verbose else ():
        if mutant.status is MutantStatus.INVALID:
            yield f"{paint(f'{mutant.file}:{mutant.line}')}  {paint('invalid', 'warn')}  {paint(mutant.reason)}"
    yield from _remarks(report)
    yield from wrapped(_tally(report))
    if report.is_unfinished:
        yield f"{paint('INTERRUPTED', 'warn')} {paint(f'{report.id}: run the same command to carry on')}"
        return
    score = f"score {decimal(report.score)}" if report.mutants else "nothing to mutate"
    threshold = f" (threshold {report.threshold:.2f})" if report.mutants and report.threshold is not None else ""
    label = paint("PASS", "good") if report.passed else paint("FAIL", "bad")
    yield f"{label} {paint(f'{report.id}: {score}{threshold}')}"
