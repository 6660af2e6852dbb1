"""Which test killed which mutant, which claims hold, and which tests are needed."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from msgspec import structs

from ..outcomes import IMPORT, StepOutcome, SuiteRun
from ..source.code import Mutant
from .baseline import Test, by_function, explain_load_failure
from .findings import Examination
from .results import FalseClaim, MutantResult, MutantStatus
from .verdict import share

_GOT_NO_TURN = "it did not run on that mutant"


def mutant_result(mutant: Mutant, run: SuiteRun, usable: Sequence[Test]) -> MutantResult:
    """`usable` are the tests that pass on right code; no other test can kill."""
    killers = [test for test in usable if run.outcome(test.id).is_failure]
    reason, failure = mutant.defect, run.load_failure
    # A named mutant is a bug that the tests owe a kill, so they cannot shed it by failing to load.
    if failure and not killers and (failure.step == IMPORT or mutant.origin == "generated"):
        reason = explain_load_failure(failure, "it")
    status = MutantStatus.KILLED if killers else MutantStatus.SURVIVED
    return MutantResult(
        id=mutant.id,
        origin=mutant.origin,
        designated=mutant.designated,
        killed_by=tuple(test.name for test in killers),
        status=MutantStatus.INVALID if reason else status,
        group=mutant.group,
        name=mutant.name,
        symptom=mutant.symptom,
        required=mutant.required,
        outcomes={test.name: run.outcome(test.id) for test in usable if not run.passed(test.id)},
        killed_by_designated=any(test.answers_to(mutant.designated) for test in killers),
        reason=reason,
    )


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


def best_killers(result: MutantResult) -> tuple[str, ...]:
    """A test that hangs or crashes on a bug is a poor one to hand out, unless nothing else shows the bug."""
    failing = tuple(name for name in result.killed_by if result.outcomes[name] is StepOutcome.FAILED)
    return failing or result.killed_by


def mutation_score(results: Sequence[MutantResult]) -> float:
    killed = sum(result.status is MutantStatus.KILLED for result in results)
    return share(killed, killed + sum(result.status.is_gap for result in results))


def _refutation(result: MutantResult, claimants: Sequence[Test], usable: Collection[str]) -> str:
    """Why none of `claimants`, the cases of one test function, killed the mutant; empty if one did."""
    if any(test.name in result.killed_by for test in claimants):
        return ""
    if not any(test.name in usable for test in claimants):
        return "it does not pass on right code"
    # A test that neither killed nor passed has its outcome listed.
    if all(test.name in result.outcomes or test.name not in usable for test in claimants):
        return _GOT_NO_TURN
    return "it passes on that mutant"


def false_claims(
    results: Sequence[MutantResult],
    tests: Sequence[Test],
    usable: Collection[str],
    *,
    own_suite: bool,
    first_kill: bool,
) -> Iterator[FalseClaim]:
    """Designations and CATCHES headers that the run contradicts. An invalid mutant proves nothing either way."""
    functions = by_function(tests)
    for result in results:
        if result.status is MutantStatus.INVALID:
            continue
        claims = [(name, cases) for name, cases in functions.items() if result.id in cases[0].header.catches]
        designated = [test for test in tests if test.answers_to(result.designated)]
        if result.designated and not designated and own_suite:
            message = f"{result.id} is designated to {result.designated}, but there is no such test"
            yield FalseClaim("designated", result.designated, result.id, message)
        elif designated and not any(cases == designated for _, cases in claims):
            claims.append((result.designated or "", designated))
        for name, cases in claims:
            why = _refutation(result, cases, usable)
            if not why or (first_kill and result.killed_by and why == _GOT_NO_TURN):
                continue
            if result.id in cases[0].header.catches:
                yield FalseClaim("catches", name, result.id, f"{name} claims CATCHES {result.id}, but {why}")
            else:
                yield FalseClaim("designated", name, result.id, f"{name} is designated to kill {result.id}, but {why}")


def sole_killers(results: Sequence[MutantResult]) -> dict[str, tuple[str, ...]]:
    """The tests without which some mutant would survive, with those mutants."""
    sole: dict[str, tuple[str, ...]] = {}
    for result in results:
        if len(result.killed_by) == 1:
            sole[result.killed_by[0]] = (*sole.get(result.killed_by[0], ()), result.id)
    return sole


def cover(kills: Mapping[str, Collection[str]]) -> list[str]:
    """Few tests that between them make all of `kills`: greedily, the earlier test winning a tie."""
    alive = {mutant for killed in kills.values() for mutant in killed}
    left, chosen = list(kills), []
    while alive:
        best = max(left, key=lambda test: len(alive.intersection(kills[test])))
        left.remove(best)
        chosen.append(best)
        alive.difference_update(kills[best])
    for test in reversed(chosen):  # later picks may have made an earlier one needless
        if set(kills[test]).issubset(mutant for other in chosen if other != test for mutant in kills[other]):
            chosen.remove(test)
    return [test for test in kills if test in chosen]


def redundant_tests(results: Sequence[MutantResult], tests: Sequence[str]) -> tuple[str, ...]:
    """Tests that add no kill: all of them together could go, and the same mutants would die."""
    kills: dict[str, list[str]] = {test: [] for test in tests}
    for result in results:
        for test in result.killed_by:
            kills.setdefault(test, []).append(result.id)  # a mutant may bring a test of its own
    needed = cover(kills)
    return tuple(test for test in tests if test not in needed)
