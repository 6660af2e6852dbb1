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
from .rendering import Proposal

Kills = dict[str, list[str]]  # It has the name of each written test, with the ids of the mutants that it kills.
Witnessed = Mapping[Mutant, Sequence[Finding]]  # It has each mutant to kill, with the inputs on which it differs.

_QUICK_SUITE_SECONDS = 2.0


def without_timing_accidents(kills: Kills, proposals: Sequence[Proposal], witnessed: Witnessed) -> Kills:
    """A timed test claims only the code that it is a witness of. Other code may have missed its limit by a hair."""
    scripts = {proposal.name: proposal.finding.reproduce for proposal in proposals}
    own = {mutant.id: {finding.reproduce for finding in findings} for mutant, findings in witnessed.items()}
    return {
        test: [name for name in names if scripts[test] in own[name] or not is_timed(scripts[test])]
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
        self._ids = {
            test.name.rpartition("::")[2]: test.id for test in usable if is_written(test) and not steps[test.id].refused
        }
        self._others = [test.id for test in usable if not is_written(test)]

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
            own = {proposal.name for proposal in proposals if proposal.finding.reproduce in scripts}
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
            return sorted(cover(kills), key=lambda name: -len(kills[name]))[:most]

        proved: set[str] = set()
        while unproved := [name for name in best() if name not in proved]:
            claims = [(name, mutant) for name in unproved for mutant in (None, *kills[name])]
            for (name, mutant), is_true in zip(claims, self._suite.share(holds, claims), strict=True):
                if not is_true:
                    kills[name] = [each for each in kills[name] if mutant not in (None, each)]
            proved.update(unproved)
        chosen = best()
        return {name: killed for name, killed in kills.items() if name in chosen}

    def holding(self, kills: Kills, mutants: Collection[Mutant]) -> Kills:
        """Returns the kills that hold after the suite's other tests have run."""
        baseline = self._suite.baseline
        is_quick = baseline.seconds_of(self._others) < _QUICK_SUITE_SECONDS

        def killers(mutant: Mutant) -> list[str]:
            """The written tests that make no claim on it are left out, as they may hang or do harm on it."""
            names = [name for name in self._ids if mutant.id in kills.get(name, ())]
            last = max((baseline.positions[self._ids[name]] for name in names), default=0)
            others = set(self._others) if is_quick else set(self._others).intersection(self._reaching(mutant))
            tests = baseline.in_order([*others, *(self._ids[name] for name in names)])
            return self._killers(mutant, names, [test for test in tests if baseline.positions[test] <= last])

        return {name: killed for name, killed in self._by_test(killers, mutants).items() if killed}
