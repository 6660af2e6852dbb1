"""From a probe's observations to findings: the smallest case for each mistake and each broken clause."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from ..exercise.model import Mutant
from ..runner.protocol import Observed
from ..text import clip, printable
from .results import Diagram, Finding, Witness

# The harness's own clause, for a case on which the child gave no usable observation.
FINISHES = "finishes"
_MAX_TEXT = 400


class Trial(NamedTuple):
    case: Any
    observed: Any  # None if `stopped` says why there is no observation
    reference: Any
    clauses: tuple[str, ...]
    stopped: str = ""


class _Blame(Struct):
    clause: str
    trial: int
    pitfall: str | None = None
    hint: str = ""


class _Picture(Struct, forbid_unknown_fields=True):
    text: str | None = None
    expected: str | None = None
    got: str | None = None
    diagram: Diagram | None = None
    consequence: str = ""


def judge(probe: Any, case: Any, event: Observed, reference: Any) -> Trial:
    if event.stopped:
        return Trial(case, None, reference, (FINISHES,), event.stopped)
    try:
        observed = msgspec.json.decode(event.data)
        clauses = tuple(map(str, probe.explain(case, observed, reference)))
    except Exception:  # a wrong or forged answer can have any shape
        return Trial(case, None, reference, (FINISHES,), "an answer that the probe cannot read")
    return Trial(case, observed, reference, clauses)


def case_size(probe: Any, case: Any) -> int:
    if hasattr(probe, "size"):
        return int(probe.size(case))
    return len(case) if hasattr(case, "__len__") else 0


def _blames(probe: Any, trials: Sequence[Trial], plain: bool) -> list[_Blame]:
    named = [] if plain or not hasattr(probe, "diagnose") else msgspec.convert(probe.diagnose(trials), list[_Blame])
    smallest: dict[str, int] = {}
    for position, trial in enumerate(trials):
        for clause in trial.clauses:
            smallest.setdefault(clause, position)

    def size(position: int) -> int:
        return case_size(probe, trials[position].case)

    # A named mistake speaks for its clause, unless something else breaks it on a smaller case.
    return named + [
        _Blame(clause, position)
        for clause, position in smallest.items()
        if not any(blame.clause == clause and size(blame.trial) <= size(position) for blame in named)
    ]


def _finding(probe: Any, blame: _Blame, trials: Sequence[Trial], mutants: Mapping[str, Mutant], plain: bool) -> Finding:
    trial = trials[blame.trial]
    picture, script = _Picture(), ""
    if not plain and hasattr(probe, "illustrate"):
        picture = msgspec.convert(probe.illustrate(trial, blame.clause, trials), _Picture)
    if not plain and hasattr(probe, "as_test"):
        script = probe.as_test(trial, blame.clause)

    def shown(text: str | None, default: object) -> str:
        return clip(printable(repr(default) if text is None else text), _MAX_TEXT)

    mutant = mutants.get(blame.pitfall or "")
    return Finding(
        clause=shown(blame.clause, None),
        pitfall=blame.pitfall,
        witness=Witness(shown(picture.text, trial.case), case_size(probe, trial.case)),
        expected="an answer" if trial.stopped else shown(picture.expected, trial.reference),
        got=shown(trial.stopped or picture.got, trial.observed),
        name=mutant.name if mutant else "",
        hint=blame.hint or (mutant.hint if mutant else ""),
        diagram=picture.diagram,
        consequence=picture.consequence,
        reproduce=script,
        test=mutant.designated if mutant else None,
    )


def findings_of(
    probe: Any, trials: Sequence[Trial], mutants: Mapping[str, Mutant], plain: bool = False
) -> tuple[Finding, ...]:
    """`plain` does without the probe's optional parts."""
    if not any(trial.clauses for trial in trials):
        return ()
    return tuple(_finding(probe, blame, trials, mutants, plain) for blame in _blames(probe, trials, plain))


def by_mistake(findings: Sequence[Finding]) -> list[list[Finding]]:
    """Findings grouped by their pitfall, or by their witness where they have none."""
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.pitfall or (finding.witness, finding.got), []).append(finding)
    return list(groups.values())
