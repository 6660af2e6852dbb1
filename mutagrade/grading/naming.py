"""Names a mistake after the mutant that behaves as the solution does."""

from collections.abc import Mapping, Sequence

from msgspec import structs

from ..source.code import Mutant
from .findings import Behaviour, Examination

_RESEMBLANCE = 0.8  # the share of the cases that either gets wrong, on which both give the same answer


def label_of(mutant: Mutant) -> str:
    return mutant.id if mutant.name == mutant.id else f"{mutant.name} ({mutant.id})"


def likeness(one: Behaviour, other: Behaviour) -> float:
    """`one` is wrong on some case."""
    return len(one.wrong.items() & other.wrong.items()) / len(one.wrong.keys() | other.wrong.keys())


def named(examined: Examination, mutants: Sequence[Mutant], behaviours: Mapping[str, Behaviour]) -> Examination:
    """A name takes the same answer on every case, from one mutant alone. Anything less is a resemblance."""
    own = examined.behaviour
    scores = {mutant: likeness(own, behaviours[mutant.id]) for mutant in mutants}
    best = max(_RESEMBLANCE, *scores.values())
    closest = [mutant for mutant in mutants if scores[mutant] == best]
    if len(closest) != 1 or not own.is_whole or behaviours[closest[0].id] != own:
        return examined._replace(resembles=tuple(map(label_of, closest)))
    [twin] = closest
    name = {"pitfall": twin.id, "name": twin.name, "test": twin.designated}
    findings = (structs.replace(finding, hint=twin.hint or finding.hint, **name) for finding in examined.findings)
    return examined._replace(findings=tuple(findings))
