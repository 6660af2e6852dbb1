"""Runs mutants against a suite, the exercise's own or a user's, and probes those that survive."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ..errors import UsageError
from ..exercise.model import Exercise
from ..exercise.project import Suite
from ..grading import kills
from ..grading.baseline import Baseline, Test, require_tests
from ..grading.flakiness import is_confirmed_kill, kills_to_confirm
from ..grading.results import MatrixReport, MutantResult, MutantStatus
from ..grading.suite_grade import VettedSuite, matrix_report, reference_rejections, solution_rejections, why_ungradable
from ..outcomes import SuiteRun
from ..source.code import Candidate, Mutant
from .killer_order import KillerOrder
from .mutants import MutantSelection
from .once import Once
from .probers import Prober
from .session import Session
from .steadiness import flaky_on_reference
from .suite_runner import SuiteRunner

_CONFIRMATIONS = 2
_THREADS_PER_CORE = 4  # for the survivors that wait while the reference is probed


class MatrixRequest(NamedTuple):
    suite: Suite
    first_kill: bool = False
    bound: int | None = None
    right_solutions: bool = False  # tests must also pass on these to kill
    witnesses: bool = False  # probe the killed mutants too
    threshold: float | None = None  # judge by score, not by survivors and claims
    confirms_kills: bool = False  # repeat the kills that decide a status, to find flaky tests of any kind


class MutantRunner:
    def __init__(
        self,
        session: Session,
        exercise: Exercise,
        request: MatrixRequest,
        probe: Prober | None,
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> None:
        self._progress = progress
        self._session, self._exercise, self._request, self._probe = session, exercise, request, probe
        self._is_own = request.suite == exercise.project.suite
        if self._is_own:
            require_tests(exercise.id, request.suite.paths)
        self.suite = SuiteRunner(session, exercise.project, request.suite)
        self.baseline = Once(self.suite.measure)
        self.vetted = Once(self._vet)
        self._killer_order: KillerOrder | None = None

    def _vet(self) -> VettedSuite:
        baseline = self.baseline.get()
        passing, rejections = baseline.passing, reference_rejections(baseline)
        solutions = self._exercise.known.solutions if self._request.right_solutions else ()
        runs = self._session.map(lambda each: self.suite.run_right_solution(each, baseline, passing), solutions)
        for solution, run in zip(solutions, runs, strict=True):
            rejections += solution_rejections(solution.name, passing, run)
        flaky = flaky_on_reference(self._session, self.suite, baseline.run, baseline.tests)
        return VettedSuite(baseline, tuple(rejections), self._is_own).with_flaky(flaky)

    def failures_on(self, solution: Candidate) -> list[str]:
        """The names of the tests that pass on right code, and not on `solution`."""
        vetted = self.vetted.get()
        run = self.suite.run_right_solution(solution, vetted.baseline, vetted.usable)
        return [test.name for test in vetted.usable if run.load_failure or run.outcome(test.id).is_failure]

    def _order(self, mutant: Mutant, tests: Sequence[Test]) -> list[Test]:
        return self._killer_order.of(mutant, tests) if self._killer_order else list(tests)

    def _test(self, mutant: Mutant, baseline: Baseline, tests: Sequence[Test]) -> SuiteRun:
        if self._request.first_kill:
            return self.suite.run_mutant(mutant, baseline, self._order(mutant, tests), first_failure=True)
        run = self.suite.run_mutant(mutant, baseline, tests)
        # Repeated hangs end a run early, but a claim is never judged by a test that got no turn.
        for test in tests:
            if test.claims(mutant) and test.id not in run.steps and not run.load_failure:
                run = run.followed_by(self.suite.run_mutant(mutant, baseline, [test]))
        return run

    def _result(self, mutant: Mutant, baseline: Baseline, tests: Sequence[Test]) -> MutantResult:
        result = kills.mutant_result(mutant, self._test(mutant, baseline, tests), tests)
        wants_witness = self._request.witnesses and result.status is MutantStatus.KILLED
        probe = self._probe
        if probe is None or not (wants_witness or result.status is MutantStatus.SURVIVED):
            return result
        bound = self._request.bound
        candidate = self._exercise.project.candidate(mutant.id, mutant.sources)
        examined = probe.examine_survivor(candidate, bound, mutant.edits[0] if mutant.origin == "generated" else None)
        return kills.with_probe(result, examined, lambda: probe.reaches(mutant.edits[0], bound))

    def _unrepeatable_killers(
        self, vetted: VettedSuite, results: Mapping[Mutant, MutantResult], trusted: set[str]
    ) -> set[str]:
        """Runs mutants again, where one test alone killed them. Tests that do so again join `trusted`."""
        mutants = {mutant.id: mutant for mutant in results}
        tests = {test.name: test for test in vetted.usable}
        doubted = {
            name: mutants[mutant] for name, mutant in kills_to_confirm(results.values()).items() if name not in trusted
        }

        def fails_again(name: str) -> bool:
            # With the same tests before it, on which it may depend.
            order = self._order(doubted[name], vetted.usable)
            order = order[: order.index(tests[name]) + 1]
            runs = [self.suite.run_mutant(doubted[name], vetted.baseline, order) for _ in range(_CONFIRMATIONS)]
            is_usual_order = tuple(order) == vetted.baseline.tests[: len(order)]
            reference = vetted.baseline.run if is_usual_order else self.suite.run_reference(order)
            return is_confirmed_kill(tests[name], runs, reference)

        trusted.update(
            name for name, again in zip(doubted, self._session.map(fails_again, doubted), strict=True) if again
        )
        return set(doubted) - trusted

    def _results(self, vetted: VettedSuite, mutants: Sequence[Mutant]) -> dict[Mutant, MutantResult]:
        if why_ungradable(self._exercise.id, vetted):
            return {mutant: kills.mutant_result(mutant, SuiteRun(), ()) for mutant in mutants}
        usable = vetted.usable
        results: dict[Mutant, MutantResult] = {}
        threads = _THREADS_PER_CORE * self._session.options.workers
        for result in self._session.map(lambda mutant: self._result(mutant, vetted.baseline, usable), mutants, threads):
            results[mutants[len(results)]] = result
            self._progress(len(results), len(mutants))
        return results

    def report(self, selection: MutantSelection) -> MatrixReport:
        exercise, request = self._exercise, self._request
        if self._probe and request.bound is not None:
            self._probe.check_bound(request.bound)
        vetted, mutants = self._session.both(self.vetted.get, selection.mutants)
        if request.first_kill and not why_ungradable(exercise.id, vetted):
            self._killer_order = KillerOrder(exercise.project, self.suite, vetted.baseline, mutants)
        results = self._results(vetted, mutants)
        trusted: set[str] = set()
        while request.confirms_kills and (flaky := self._unrepeatable_killers(vetted, results, trusted)):
            vetted = vetted.with_flaky(flaky)
            results = self._results(vetted, mutants)
        listed = list(results.values())
        return matrix_report(exercise.id, vetted, listed, first_kill=request.first_kill, threshold=request.threshold)


def run_matrix(
    session: Session,
    exercise: Exercise,
    request: MatrixRequest,
    selection: MutantSelection,
    probe: Prober,
    progress: Callable[[int, int], None],
) -> MatrixReport:
    """From the cache where it can be. Raises UsageError if there is no mutant to run."""

    def compute() -> MatrixReport:
        report = MutantRunner(session, exercise, request, probe, progress).report(selection)
        if report.mutants or report.message:
            return report
        if selection.only:
            raise UsageError(f"--only matches no mutant of {exercise.id}. Give ids as `mutagrade matrix` prints them.")
        if selection.which == "named":
            raise UsageError(f"{exercise.id} has no named mutants. Try --mutants generated.")
        kind = "generated" if selection.which == "generated" else "usable"
        raise UsageError(
            f"{exercise.id} has no {kind} mutants. Its reference has no function to mutate, or --since leaves none."
        )

    if request.suite != exercise.project.suite:
        return compute()  # a user's tests may import or read anything, so no hash can vouch for them
    return session.cache.fetch_result(exercise, (request, selection.which, selection.only), MatrixReport, compute)
