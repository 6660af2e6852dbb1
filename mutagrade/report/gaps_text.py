"""What tests miss and why, as lines of text."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from ..groups import grouped
from ..mutation.results import Accepted, AcceptReport, CatchRate, MatrixReport, MutantResult, MutantStatus
from ..source.code import differing_span
from ..source.patches import lines_of_patch
from ..text import clip, count, decimal, some
from .style import Tone, paint, width, wrapped

_SHOWN_DIFF_LINES = 6
_SHOWN_NAMES = 3
_SHOWN_MUTANTS = 30
_SHOWN_OUTDATED = 10
_TONES: dict[str, Tone] = {"-": "bad", "+": "good", "PASS": "good", "FAIL": "bad"}


def shown_diff(mutant: MutantResult) -> list[str]:
    return lines_of_patch(mutant.diff, context=2 if mutant.origin == "named" else 0)


def diff_lines(mutant: MutantResult, indent: int) -> Iterator[str]:
    """A long line is cut so that its first difference stays in view."""
    lines = shown_diff(mutant)
    texts = textwrap.dedent("\n".join(line[1:].expandtabs(4) for line in lines)).split("\n")
    room = width() - indent - 2
    changed = [text for line, text in zip(lines, texts, strict=False) if line[0] != " "]
    is_long = len(changed) == 2 and max(map(len, changed)) > room
    hidden = max(differing_span(changed[0], changed[1])[0] - room // 2, 0) if is_long else 0
    for line, text in list(zip(lines, texts, strict=False))[:_SHOWN_DIFF_LINES]:
        shown = clip(f"...{text[hidden:]}" if hidden else text, room)
        yield " " * indent + paint(f"{line[0]} {shown}".rstrip(), _TONES.get(line[0], "dim"))
    if rest := lines[_SHOWN_DIFF_LINES:]:
        yield " " * indent + paint(f"  and {count(len(rest), 'more line')}", "dim")


def rate_lines(rates: Sequence[CatchRate], labels: Mapping[str, str] = {}) -> Iterator[str]:
    """The fragile kills come first. `labels` has the name to show for a mutant's id."""
    fragile = sorted((rate for rate in rates if 0 < rate.caught < rate.seeds), key=lambda rate: rate.caught)
    for rate in fragile:
        after = f", after a median of {rate.examples:g} examples" if rate.examples else ""
        text = f"{rate.test} catches {labels.get(rate.mutant, rate.mutant)} on {rate.caught} of {rate.seeds} seeds"
        yield from wrapped(text + after, 0, "sometimes  ", "warn")
    for test, own in grouped(rates, lambda rate: rate.test).items():
        yield paint(f"{test}, over {count(own[0].seeds, 'seed')}", "bold")
        for label, caught in (("always  ", own[0].seeds), ("never   ", 0)):
            names = [labels.get(rate.mutant, rate.mutant) for rate in own if rate.caught == caught]
            yield from wrapped(some(names, _SHOWN_MUTANTS), 3, label)


def why_pairs(mutant: MutantResult) -> Iterator[tuple[str, str]]:
    """Says why the mutant survives, in texts that may each have a label."""
    yield from (("", text) for text in (mutant.reason, mutant.explanation) if text)
    if difference := mutant.difference:
        yield "  call      ", f"{difference.call}, at {difference.where}"
        yield "  original  ", difference.expected
        yield "  mutant    ", difference.got
    for test, strategy in list(mutant.strategies.items())[:_SHOWN_NAMES]:
        yield "  drawn from ", f"{strategy}, in {test}"


def why_lines(mutant: MutantResult, indent: int) -> Iterator[str]:
    for label, text in why_pairs(mutant):
        yield from wrapped(text, indent, label, "warn" if text == mutant.reason else "plain")


def _spans(lines: Sequence[int]) -> str:
    """Returns line numbers as ranges, such as `3-5, 9`."""
    runs = [[line for _, line in run] for _, run in groupby(enumerate(sorted(set(lines))), lambda at: at[1] - at[0])]
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def _heading(mutant: MutantResult) -> str:
    return f"{paint(f'{mutant.file}:{mutant.line}')}  {paint(mutant.status, 'warn')}  {paint(mutant.name, 'dim')}"


def _change_in_a_line(mutant: MutantResult) -> str:
    lines = shown_diff(mutant)
    added = [line[1:].strip() for line in lines if line[0] == "+"]
    return clip(" ".join(added) or "without " + " ".join(line[1:].strip() for line in lines), width())


def survivor_line(mutant: MutantResult) -> str:
    return f"{_heading(mutant)}  {paint(_change_in_a_line(mutant))}"


def estimate_line(mutants: int, seconds: float) -> str:
    unit, size = next((each for each in (("hour", 3600), ("minute", 60)) if seconds >= 1.5 * each[1]), ("second", 1))
    return paint(
        f"Running {count(mutants, 'mutant')}, which may take about {count(max(round(seconds / size), 1), unit)}."
    )


def _mutant(mutant: MutantResult) -> Iterator[str]:
    yield f"  {_heading(mutant)}"
    yield from diff_lines(mutant, 4)
    yield from why_lines(mutant, 4)
    for finding in mutant.findings[:1]:
        text = f"{finding.witness.text}: with the change {finding.got}, and today {finding.expected}"
        yield from wrapped(text, 4, "differs on ")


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
        yield from wrapped(next((each.reason for each in unlisted if each.reason), ""), 4, tone="warn")
    yield ""


def ignored_line(mutants: Iterable[MutantResult]) -> str:
    reasons = Counter(each.reason for each in mutants if each.status is MutantStatus.IGNORED)
    counts = ", ".join(f"{number:,} {reason}" for reason, number in reasons.most_common())
    return f"Ignored: {counts}. --include-ignored runs them." if reasons else ""


def _described(entry: Accepted) -> str:
    return f"{entry.file} {entry.function}: {clip(entry.after or f'without {entry.before}', 80)}"


def remarks(report: MatrixReport) -> Iterator[str]:
    if invalid := sum(each.status is MutantStatus.INVALID for each in report.mutants):
        yield f"Not scored: {count(invalid, 'mutant')} with which the import or the collection fails."
    yield from filter(None, [ignored_line(report.mutants)])
    for each in report.outdated[:_SHOWN_OUTDATED]:
        yield f"Accepted, but {'now killed' if each.killed_as else 'no longer exists'}: {_described(each.accepted)}"
    if report.outdated:
        entries = count(len(report.outdated), "outdated acceptance")
        yield f"Remove {entries} from mutagrade-accepted.toml, by hand or with `mutagrade accept --all`."
    if report.flaky:
        yield f"Flaky, and so without kills: {some(report.flaky, _SHOWN_NAMES)}"
    yield from report.notes


def tally(report: MatrixReport) -> str:
    statuses, hung = Counter[MutantStatus](), 0
    for each in report.mutants:
        statuses[each.status] += 1
        hung += bool(each.killed_by) and each.outcomes.get(each.killed_by[0]) == "timeout"
    parts = [f"{statuses[MutantStatus.KILLED]:,} killed" + (f" ({hung:,} by a time limit)" if hung else "")]
    parts += [f"{statuses[status]:,} {status}" for status in (MutantStatus.SURVIVED, MutantStatus.UNCOVERED)]
    unscored = (MutantStatus.INVALID, MutantStatus.ACCEPTED, MutantStatus.IGNORED, MutantStatus.NOT_RUN)
    parts += [f"{statuses[status]:,} {status.replace('_', ' ')}" for status in unscored if statuses[status]]
    reused = f"; {report.reused:,} from the interrupted run" if report.reused else ""
    return f"{count(len(report.mutants), 'mutant')}, {count(len(report.tests), 'test')}: {', '.join(parts)}{reused}"


def verdict_of(report: MatrixReport) -> tuple[str, str]:
    """Returns a word such as PASS, and the facts behind it."""
    if report.is_out_of_time:
        return "INCOMPLETE", "the time ran out, so there is no verdict. Run the same command to carry on"
    if report.is_unfinished:
        return "INTERRUPTED", "run the same command to carry on"
    if shard := report.shard:
        return (
            "DONE",
            f"shard {shard.number}/{shard.count}. `mutagrade merge` gives the verdict from each shard's --json",
        )
    facts = f"score {decimal(report.score)}" + (
        "" if report.threshold is None else f" (threshold {report.threshold:.2f})"
    )
    if not any(each.status.is_scored for each in report.mutants):
        facts = "nothing to score" if report.mutants else "nothing to mutate"
    return "PASS" if report.passed else "FAIL", facts


def gap_lines(report: MatrixReport, verbose: bool = False) -> Iterator[str]:
    gaps = (mutant for mutant in report.mutants if mutant.status.is_gap)
    for _, group in groupby(gaps, lambda mutant: (mutant.file, mutant.function)):
        yield from _function(list(group), verbose)
    for mutant in report.mutants if verbose else ():
        if mutant.status in (MutantStatus.INVALID, MutantStatus.IGNORED, MutantStatus.ACCEPTED):
            yield f"{_heading(mutant)}  {paint(mutant.reason)}"
    for remark in remarks(report):
        first, *settings = remark.split("\n")
        yield from (*wrapped(first), *map(paint, settings))
    if report.tests:
        yield paint(f"Ran under {report.python}", "dim")
    yield from wrapped(tally(report))
    label, facts = verdict_of(report)
    yield f"{paint(label, _TONES.get(label, 'warn'))} {paint(f'{report.id}: {facts}')}"


def list_lines(report: MatrixReport) -> Iterator[str]:
    to_run = 0
    for mutant in report.mutants:
        is_ignored = mutant.status is MutantStatus.IGNORED
        to_run += not is_ignored
        change = _change_in_a_line(mutant) if mutant.diff and mutant.operator else mutant.operator or mutant.name
        about = paint(f"ignored: {mutant.reason}", "dim") if is_ignored else paint(change)
        yield f"{paint(f'{mutant.file}:{mutant.line}')}  {paint(mutant.label, 'bold')}  {about}"
    for remark in remarks(report):
        yield from wrapped(remark)
    yield paint(f"{count(len(report.mutants), 'mutant')}, {to_run:,} to run")


def accept_lines(report: AcceptReport) -> Iterator[str]:
    yield from (paint(f"accepted  {_described(each)}") for each in report.added[:_SHOWN_MUTANTS])
    removed = f", and removed {len(report.removed):,} outdated" if report.removed else ""
    is_changed = report.added or report.removed
    yield paint(
        f"Added {count(len(report.added), 'mutant')} to {report.path}{removed}."
        if is_changed
        else "Nothing new to accept."
    )
