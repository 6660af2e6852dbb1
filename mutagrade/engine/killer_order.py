"""The order in which an exercise's tests meet a mutant, where its first kill ends the run."""

from collections.abc import Sequence

from ..exercise.project import Project
from ..grading.baseline import Baseline, Test
from ..source.code import Mutant
from .reaching import first_place_by_module, positions_reaching
from .suite_runner import SuiteRunner

_QUICK_TEST_SECONDS = 0.05
_WORTH_MARKING = 50  # generated mutants, for which one more run of the suite pays


class KillerOrder:
    """Tests that never come to the changed line go last. They still run, as they may meet what others left behind."""

    def __init__(self, project: Project, suite: SuiteRunner, baseline: Baseline, mutants: Sequence[Mutant]) -> None:
        self._baseline, self._marked = baseline, first_place_by_module(project)
        is_worth_marking = sum(mutant.origin == "generated" for mutant in mutants) >= _WORTH_MARKING
        self._reached = suite.reach(baseline, self._marked) if is_worth_marking else None

    def _out_of_reach(self, mutant: Mutant) -> set[str]:
        is_generated = mutant.origin == "generated"
        reaching = positions_reaching(mutant.edits[0], self._marked, self._reached) if is_generated else None
        if reaching is None:
            return set()
        tests = self._baseline.tests
        return {test.id for test in tests} - {tests[position].id for position in reaching}

    def of(self, mutant: Mutant, tests: Sequence[Test]) -> list[Test]:
        out_of_reach = self._out_of_reach(mutant)

        def rank(test: Test) -> tuple[bool, ...]:
            # Only quick or not, so that noise in the timings rarely changes which test makes the first kill.
            is_slow = self._baseline.run.steps[test.id].cpu > _QUICK_TEST_SECONDS
            is_designated, claims_it = test.answers_to(mutant.designated), mutant.id in test.header.catches
            return test.id in out_of_reach, not is_designated, not claims_it, test.randomised, is_slow

        return sorted(tests, key=rank)
