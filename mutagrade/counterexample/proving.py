"""Chooses a few of the proposed tests, and runs each before it is offered: alone, and then within the user's suite."""

from collections.abc import Callable, Collection, Mapping, Sequence

from ..mutation.scores import cover
from ..probe.protocol import Finding
from ..probe.writing import is_timed
from ..process.outcomes import StepOutcome
from ..source.code import Mutant
from ..suite.results import Test
from ..suite.runner import SuiteRunner
from ..suite.worker.protocol import FRESH, Job
from .proposals import Proposal, why_unfit

Kills = dict[str, list[str]]  # It has the name of each written test, with the ids of the mutants that it kills.
Witnessed = Mapping[Mutant, Sequence[Finding]]  # It has each mutant to kill, with the inputs on which it differs.

_QUICK_SUITE_SECONDS = 2.0


def without_timing_accidents(kills: Kills, proposals: Sequence[Proposal], witnessed: Witnessed) -> Kills:
    """A timed test claims only the code that it is a witness of. Other code may have missed its limit by a hair."""
    by_name = {proposal.name: proposal for proposal in proposals}
    own = {mutant.id: {finding.reproduce for finding in findings} for mutant, findings in witnessed.items()}
    return {
        test: [name for name in names if by_name[test].witnesses & own[name] or not is_timed(by_name[test].body)]
        for test, names in kills.items()
    }


class WrittenTests:
    """A suite that holds a file of written tests."""

    def __init__(
        self,
        suite: SuiteRunner,
        usable: Sequence[Test],
        is_written: Callable[[Test], bool],
        reaching: Callable[[Mutant], Collection[str]] | None = None,
    ) -> None:
        """`usable` are the tests that pass on right code. `reaching` gives those that may notice a mutant."""
        self._suite, self._reaching = suite, reaching or (lambda mutant: suite.baseline.by_id)
        steps = suite.baseline.run.steps
        written = (test for test in usable if is_written(test) and not steps[test.id].refused)
        # A copy of the user's property may have several cases, and its new example may fit only one of them.
        self._ids = {test.name.rpartition("::")[2]: test.id for test in written if not test.name.endswith("]")}
        self._others = [test.id for test in usable if not is_written(test)]

    @property
    def has_loaded(self) -> bool:
        return self._suite.baseline.run.load_failure is None

    def _killers(self, mutant: Mutant, names: Sequence[str], tests: Sequence[str]) -> list[str]:
        """A test that hangs or crashes on a bug is a poor one to hand out, unless nothing else shows the bug."""
        steps = self._suite.run(FRESH, Job(tuple(tests), first_failure=False), mutant).steps if names else {}
        results = {name: steps[self._ids[name]] for name in names if self._ids[name] in steps}
        killers = [name for name, result in results.items() if result.outcome.is_failure and not result.refused]
        return [name for name in killers if results[name].outcome is StepOutcome.FAILED] or killers

    def _by_test(self, killers: Callable[[Mutant], list[str]], mutants: Collection[Mutant]) -> Kills:
        found = dict(zip(mutants, self._suite.share(killers, mutants), strict=True))
        return {name: [mutant.id for mutant in mutants if name in found[mutant]] for name in self._ids}

    def kills(self, witnessed: Witnessed, proposals: Sequence[Proposal] = ()) -> Kills:
        """Of the `proposals`, a mutant's own witnesses run first, since hangs in the others may end the run."""

        def killers(mutant: Mutant) -> list[str]:
            scripts, reaching = {finding.reproduce for finding in witnessed[mutant]}, set(self._reaching(mutant))
            own = {proposal.name for proposal in proposals if proposal.witnesses & scripts}
            names = sorted(
                (name for name in self._ids if self._ids[name] in reaching), key=lambda name: name not in own
            )
            return self._killers(mutant, names, [self._ids[name] for name in names])

        return self._by_test(killers, witnessed)

    def choose_alone(self, witnessed: Witnessed, proposals: Sequence[Proposal], most: int | None = None) -> Kills:
        """Returns a few tests, each with the mutants that it kills when no other test has run before it."""
        kills = without_timing_accidents(self.kills(witnessed, proposals), proposals, witnessed)
        mutants = {mutant.id: mutant for mutant in witnessed}

        def holds(claim: tuple[str, str | None]) -> bool:
            name, test = claim[0], self._ids[claim[0]]
            if claim[1] is None:
                result = self._suite.run(FRESH, Job((test,))).steps.get(test)
                return result is not None and result.outcome is StepOutcome.PASSED and not result.refused
            return bool(self._killers(mutants[claim[1]], [name], [test]))

        def best() -> list[str]:
            first = [each.name for each in proposals if each.is_wanted and each.name in kills]
            first += cover({each.name: kills.get(each.name, ()) for each in proposals if each.is_favoured})
            dead = {mutant for name in first for mutant in kills[name]}
            rest = cover({name: [each for each in killed if each not in dead] for name, killed in kills.items()})
            return [*first, *sorted(rest, key=lambda name: -len(kills[name]))][:most]

        proved: set[str] = set()
        while unproved := [name for name in best() if name not in proved]:
            claims = [(name, mutant) for name in unproved for mutant in (None, *kills[name])]
            for (name, mutant), is_true in zip(claims, self._suite.share(holds, claims), strict=True):
                if not is_true and mutant is None:
                    del kills[name]
                elif not is_true and name in kills:
                    kills[name] = [each for each in kills[name] if each != mutant]
            proved.update(unproved)
        chosen = best()
        return {name: killed for name, killed in kills.items() if name in chosen}

    def holding(self, kills: Kills, mutants: Collection[Mutant], wanted: Collection[str] = ()) -> Kills:
        """Returns the kills that hold after the suite's other tests have run. A `wanted` test need only pass."""
        baseline = self._suite.baseline
        is_quick = baseline.seconds_of(self._others) < _QUICK_SUITE_SECONDS

        def killers(mutant: Mutant) -> list[str]:
            """The written tests that make no claim on it are left out, as they may hang or do harm on it."""
            names = [name for name in self._ids if mutant.id in kills.get(name, ())]
            last = max((baseline.positions[self._ids[name]] for name in names), default=0)
            others = set(self._others) if is_quick else set(self._others).intersection(self._reaching(mutant))
            tests = baseline.in_order([*others, *(self._ids[name] for name in names)])
            return self._killers(mutant, names, [test for test in tests if baseline.positions[test] <= last])

        return {name: killed for name, killed in self._by_test(killers, mutants).items() if killed or name in wanted}


def _why_untested(findings: Sequence[Finding], otherwise: str) -> str:
    """Returns why no written test kills a survivor. `otherwise` is the reason if no difference was found."""
    if not findings:
        return otherwise
    reasons = list(map(why_unfit, findings))
    return reasons[0] if all(reasons) else "the test that was written for it does not hold beside the others"


def unsuggested(witnessed: Witnessed, kills: Kills, reason: Callable[[Mutant], str]) -> dict[str, tuple[str, ...]]:
    """Returns the ids of the survivors that no written test kills, by the reason."""
    killed, left = {name for names in kills.values() for name in names}, dict[str, tuple[str, ...]]()
    for mutant in (each for each in witnessed if each.id not in killed):
        why = _why_untested(witnessed[mutant], reason(mutant))
        left[why] = (*left.get(why, ()), mutant.id)
    return left
