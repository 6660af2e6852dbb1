"""Tests that may be suggested, and those that follow from single findings."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..probe.protocol import Finding
from ..source.syntax import try_parse
from .calls.situations import behaviour_of, words

_WORDS_IN_A_NAME = 14
_PRIVATE = re.compile(r"[\w)\]]\._[a-zA-Z]")


class Proposal(NamedTuple):
    """A test that has not been run yet."""

    name: str
    why: str
    body: str  # Its lines that start with `import` go to the top of the file.
    witnesses: frozenset[str] = frozenset()  # It has the `reproduce` of each finding that the test was made for.
    decorators: tuple[str, ...] = ()
    parameters: str = ""
    preamble: tuple[str, ...] = ()  # The test needs these statements at the top of the file.
    is_wanted: bool = False  # It is offered even if other tests kill the same mutants.
    is_favoured: bool = False  # It is offered if it kills anything.


def why_unfit(finding: Finding) -> str:
    """Returns why no test should be made of the finding, or "" if one can."""
    if finding.summary and finding.expected == "None":
        return "the only difference found is where the code returns None, which a test should not pin"
    if finding.summary and _PRIVATE.search(finding.witness.text):
        return "the only difference found needs a private attribute"
    return (
        "" if finding.reproduce and try_parse(finding.reproduce) else "the answer that differs cannot be written down"
    )


def name_for(title: str) -> str:
    return "_".join(["test", *words(title).split("_")[:_WORDS_IN_A_NAME]])


def with_distinct_names(proposals: Iterable[Proposal]) -> list[Proposal]:
    named: dict[str, Proposal] = {}
    for proposal in proposals:
        names = itertools.chain([proposal.name], (f"{proposal.name}_{number}" for number in itertools.count(2)))
        name = next(each for each in names if each not in named)
        named[name] = proposal._replace(name=name)
    return list(named.values())


def _title(finding: Finding, mistake: str) -> str:
    if finding.summary:
        return behaviour_of(finding)
    mistake = finding.name or mistake
    return f"{finding.clause} against {mistake}" if mistake else finding.clause


def _why(finding: Finding) -> str:
    if not finding.summary:
        return (
            f'The clause "{finding.clause}": on {finding.witness.text}, expect {finding.expected}, not {finding.got}.'
        )
    why = f"A known wrong answer: {finding.got}." if finding.got else "Many wrong solutions fail on this input."
    return f"{why} The input is a guess, so check that the task allows it." if finding.is_guess else why


def proposals_for(findings: Iterable[tuple[Finding, str]]) -> Iterator[Proposal]:
    """Yields a test for each distinct script. Each finding comes with the name of its mistake, if that is known."""
    scripts: dict[str, tuple[Finding, str]] = {}
    for finding, mistake in findings:
        if not why_unfit(finding):
            scripts.setdefault(finding.reproduce, (finding, mistake))
    for script, (finding, mistake) in scripts.items():
        yield Proposal(name_for(_title(finding, mistake)), _why(finding), script, frozenset([script]))
