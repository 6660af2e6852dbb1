"""Proposes a few tests that try each branch of the reference and each class of input, whatever the mutants show."""

import ast
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, zip_longest

from ..groups import grouped
from ..probe.protocol import Finding
from .calls.model import TestCall
from .calls.search import Sample
from .calls.situations import ORDINARY, SITUATIONS, situations_of, words
from .proposals import Proposal, name_for, why_unfit

MOST_TESTS = 12
_CHECKS_IN_A_TEST, _MOST_BRANCHES = 3, 8
_ROWS = 80  # Hypothesis tries every row of a table that is shorter than its 100 examples.
_LONGEST_ROW, _COMFORTABLE_CALL = 110, 50
_HYPOTHESIS = ("import copy", "from hypothesis import example, given", "from hypothesis import strategies as st")


def _row(name: str, finding: Finding) -> str:
    """Returns the arguments and the answer as a pair, if the finding's test is only `assert name(...) == ...`."""
    match ast.parse(finding.reproduce).body:
        case [ast.Assert(ast.Compare(ast.Call(ast.Name(called), arguments, []), [ast.Eq() | ast.Is()], [answer]))]:
            if called == name:
                return ast.unparse(ast.Tuple([ast.Tuple(arguments, ast.Load()), answer], ast.Load()))
    return ""


def _raised(sample: Sample) -> str:
    kind = sample.finding.expected.partition(":")[0]
    return kind if kind.startswith("raises ") else ""


def _varied(samples: Iterable[Sample]) -> list[Sample]:
    """Puts first one sample of each way through the code and each mix of classes, then a second of each, and so on."""
    kinds = grouped(samples, lambda sample: (sample.lines, *situations_of(sample.call)))
    return [sample for rank in zip_longest(*kinds.values()) for sample in rank if sample]


def _distinct_ways(samples: Iterable[Sample], known: Collection[tuple[int, ...]] = ()) -> list[Sample]:
    ways: dict[tuple[int, ...], Sample] = {}
    for sample in samples:
        ways.setdefault(sample.lines, sample)
    return [sample for lines, sample in ways.items() if lines not in known]


def _examples_of(situation: str, samples: Sequence[Sample]) -> list[Sample]:
    """Prefers calls that are in no other class. An ordinary one should be large enough to mean something."""
    returning = [sample for sample in samples if not _raised(sample)]
    fitting = [sample for sample in returning if situation in situations_of(sample.call)]
    if situation == ORDINARY:
        fitting = sorted(
            fitting or returning, key=lambda each: (-len(each.lines), abs(len(each.call) - _COMFORTABLE_CALL))
        )
    else:
        fitting.sort(key=lambda each: len(situations_of(each.call)))
    return list(dict.fromkeys([*_distinct_ways(fitting), *fitting[:2]]))[:_CHECKS_IN_A_TEST]


def _test(title: str, why: str, samples: Sequence[Sample]) -> Proposal:
    scripts = [sample.finding.reproduce for sample in samples]
    return Proposal(name_for(title), why, "\n".join(scripts), frozenset(scripts), is_wanted=True)


def _comparison(name: str, samples: Sequence[Sample], found: Sequence[Finding]) -> Proposal | None:
    """A test cannot hold the reference, which it would give away, so it holds the reference's answers."""
    row_of = partial(_row, name)
    short = [sample for sample in samples if 0 < len(row_of(sample.finding)) <= _LONGEST_ROW]
    spread = chain.from_iterable(zip(_varied(short), _varied(short[::-1]), strict=True))
    rows = list(islice(dict.fromkeys(row_of(sample.finding) for sample in spread), _ROWS))
    if not rows:
        return None
    table, examples = f"{words(name).upper()}_ANSWERS", [each for each in found if row_of(each)]
    return Proposal(
        name_for(f"{name} answers as the reference does"),
        "The inputs come from strategies/inputs.py, and the answers from the reference.",
        f"arguments, expected = copy.deepcopy(case)\nassert {name}(*arguments) == expected",
        frozenset(each.reproduce for each in examples),
        (f"given(st.sampled_from({table}))", *(f"example({row})" for row in dict.fromkeys(map(row_of, examples)))),
        "case",
        (*_HYPOTHESIS, "\n".join([f"{table} = [", *(f"    {row}," for row in sorted(rows, key=len)), "]"])),
        is_wanted=True,
    )


def _untried(
    name: str, samples: Sequence[Sample], tried: Sequence[TestCall]
) -> Iterator[tuple[str, str, list[Sample]]]:
    """Yields the title, the reason and the calls of a test for each kind of call that is not among those tried."""
    met = {each for call in tried if not call.has_gap and call.can_repeat for each in situations_of(call.call.text)}
    met |= {f"raises {call.raised}" for call in tried}
    has_ordinary = any(situations_of(sample.call) == [ORDINARY] for sample in samples)
    if ORDINARY not in met and (has_ordinary or not tried):
        yield f"{name} on {ORDINARY}", "The usual case comes before the edge cases.", _examples_of(ORDINARY, samples)
    for kind in sorted(set(map(_raised, samples)) - met - {""}):
        raising = _distinct_ways(sample for sample in samples if _raised(sample) == kind)
        yield f"{name} {kind}", "The reference refuses these inputs.", raising[:_CHECKS_IN_A_TEST]
    for situation in (each for each in SITUATIONS[1:] if each not in met):
        yield (
            f"{name} on {situation}",
            f"Solutions often go wrong on {situation.replace('_', ' ')}.",
            _examples_of(situation, samples),
        )


def _tests_of(
    name: str, samples: Sequence[Sample], tried: Sequence[TestCall], found: Sequence[Finding], room: int
) -> Iterator[Proposal]:
    kinds = [kind for kind in _untried(name, samples, tried) if kind[2]]
    if not (kinds or found):
        return
    comparison = _comparison(name, samples, found)
    room = max(room - bool(comparison), 2)
    if len(kinds) >= room:  # The last place is kept for the branches, and whatever else found none.
        kinds, merged = kinds[: room - 1], [sample for _, _, rest in kinds[room - 1 :] for sample in rest[:1]]
    else:
        merged = []
    yield from (_test(*kind) for kind in kinds)
    used = [sample for _, _, chosen in kinds for sample in chosen]
    others = _distinct_ways(samples, {sample.lines for sample in (*used, *merged)})[:_MOST_BRANCHES]
    if rest := [sample for sample in dict.fromkeys([*merged, *others]) if sample not in used]:
        title = f"{name} on edge cases" if merged else f"{name} on its other branches"
        yield _test(
            title, "These take ways through the reference, or are kinds of input, that the others leave out.", rest
        )
    yield from [comparison] if comparison else []


def covering_tests(samples: Sequence[Sample], tried: Sequence[TestCall], found: Sequence[Finding]) -> list[Proposal]:
    """`tried` are the calls that a suite makes already, and `found` the inputs on which its survivors differ."""
    by_name = grouped((each for each in samples if not why_unfit(each.finding)), lambda each: each.name)
    sure = [each for each in found if not (each.is_guess or why_unfit(each))]
    room = (MOST_TESTS - 1) // max(len(by_name), 1)  # One place is left for a survivor that these miss.
    return [
        proposal
        for name, own in by_name.items()
        for proposal in _tests_of(
            name,
            own,
            [each for each in tried if each.call.name == name],
            [each for each in sure if each.summary.partition(" ")[0] == name],
            room,
        )
    ]
