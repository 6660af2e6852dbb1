"""Turns a probe's observations into findings, the smallest case for each mistake and clause, and judges survivors."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct, structs

from ..groups import grouped
from ..mutation.results import MutantResult, MutantStatus
from ..probe import Blame, Clause, Illustration, Probe, Trial, first_breaches
from ..probe.protocol import Case, Finding, Observation, Witness
from ..process.outcomes import StepResult
from ..text import clip, contrasted, printable

# This is the harness's own clause, for a case on which the child gave no usable observation.
FINISHES = "finishes"
UNREADABLE = "an answer of a form that the task does not allow"
_FINISHING = Clause("every call comes to an end", "Follow your code on this input. What brings each loop to its end?")
_MAX_TEXT = 400


class Behaviour(Struct, frozen=True):
    """Where a candidate departs from the reference."""

    wrong: dict[int, int] = {}  # It has a checksum of each wrong answer, by the position of the case.
    is_whole: bool = True  # The candidate got to every case.


class Examination(NamedTuple):
    """What a probe makes of one candidate."""

    findings: tuple[Finding, ...] = ()
    cases: int = 0
    coverage: str = ""
    notes: tuple[str, ...] = ()
    fault: str = ""  # This is what an optional part of the probe raised.
    unsent: str = ""  # This is the first answer that could not be encoded, and so went unjudged.
    load_failure: StepResult | None = None
    behaviour: Behaviour = Behaviour()
    resembles: tuple[str, ...] = ()
    only_guesses: bool = False  # No case has been vouched for.
    calls: Mapping[str, str] = {}  # It has the call that went wrong, by the id of each failed test.
    doubts: tuple[Finding, ...] = ()  # A solution that passes differs on these guessed cases.


class Pitfall(NamedTuple):
    """What a finding says about the named mutant that makes the same mistake."""

    name: str = ""
    hint: str = ""
    designated: str | None = None


def explained_trial(
    probe: Probe[Case, Observation], case: Case, observed: Observation, reference: Observation
) -> Trial[Case, Observation]:
    return Trial(case, observed, reference, tuple(map(str, probe.explain(case, observed, reference))))


def stopped_trial(case: Case, reference: Observation, why: str) -> Trial[Case, Observation]:
    return Trial(case, None, reference, (FINISHES,), why)


def _unnamed_blames(
    probe: Probe[Case, Observation], trials: Sequence[Trial[Case, Observation]], named: Sequence[Blame]
) -> list[Blame]:
    """A named mistake speaks for its clause, unless something else breaks that clause on a smaller case."""

    def size(position: int) -> int:
        return probe.size(trials[position].case)

    return [
        Blame(clause, position)
        for clause, position in first_breaches(trials).items()
        if not any(blame.clause == clause and size(blame.trial) <= size(position) for blame in named)
    ]


def _shown(text: str | None, value: object) -> str:
    return printable(repr(value) if text is None else text)


def _finding(
    probe: Probe[Case, Observation],
    blame: Blame,
    trial: Trial[Case, Observation],
    picture: Illustration,
    script: str,
    pitfall: Pitfall,
) -> Finding:
    clause = _FINISHING if blame.clause == FINISHES else probe.clauses.get(blame.clause, Clause("", ""))
    expected = "an answer" if trial.stopped else _shown(picture.expected, trial.reference)
    expected, got = contrasted(expected, _shown(trial.stopped or picture.got, trial.observed), _MAX_TEXT)
    return Finding(
        clause=clip(printable(blame.clause), _MAX_TEXT),
        pitfall=blame.pitfall,
        witness=Witness(clip(_shown(picture.text, trial.case), _MAX_TEXT), probe.size(trial.case)),
        expected=expected,
        got=got,
        name=pitfall.name,
        hint=blame.hint or pitfall.hint or clause.hint,
        diagram=picture.diagram,
        consequence=picture.consequence,
        reproduce=script,
        test=pitfall.designated,
        promise=clause.promise,
        notation=picture.notation,
    )


def findings_of(
    probe: Probe[Case, Observation], trials: Sequence[Trial[Case, Observation]], pitfalls: Mapping[str, Pitfall]
) -> tuple[Finding, ...]:
    if not any(trial.clauses for trial in trials):
        return ()
    named = list(probe.diagnose(trials))
    findings = []
    for blame in [*named, *_unnamed_blames(probe, trials, named)]:
        trial = trials[blame.trial]
        picture, script = probe.illustrate(trial, blame.clause, trials), probe.as_test(trial, blame.clause)
        pitfall = pitfalls.get(blame.pitfall or "", Pitfall())
        findings.append(_finding(probe, blame, trial, picture, script, pitfall))
    return tuple(findings)


def plain_findings(probe: Probe[Case, Observation], trials: Sequence[Trial[Case, Observation]]) -> tuple[Finding, ...]:
    """Returns a finding for each broken clause, without the probe's optional parts, for use when those fail."""
    blames = [Blame(clause, position) for clause, position in first_breaches(trials).items()]
    return tuple(_finding(probe, blame, trials[blame.trial], Illustration(), "", Pitfall()) for blame in blames)


def by_mistake(findings: Sequence[Finding]) -> list[list[Finding]]:
    return list(grouped(findings, lambda each: each.pitfall or (each.witness, each.got)).values())


def with_probe(result: MutantResult, examined: Examination, is_reached: Callable[[], bool]) -> MutantResult:
    """A generated survivor is harmless, as far as the probe looked, if its line ran and no clause broke.

    A named one stays a survivor: its author says that it is a bug, and the probe has a bound.
    """
    if examined.load_failure:
        return result
    result = structs.replace(result, findings=examined.findings, cases_tried=examined.cases)
    is_inconclusive = examined.findings or examined.unsent or examined.only_guesses
    if result.status is not MutantStatus.SURVIVED or result.origin == "named" or is_inconclusive:
        return result
    if is_reached():
        return structs.replace(result, status=MutantStatus.NO_DIFFERENCE)
    return structs.replace(result, unreached=True)
