"""Runs an exercise's mutants against its own suite or a user's, and searches for a difference in the survivors."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from typing import NamedTuple

from msgspec import structs

from ..counterexample.findings import Examination, with_probe
from ..errors import ExerciseError, UsageError
from ..mutation.campaign import Campaign
from ..mutation.generated import Scope, is_on_own_line, mutants_by_unit
from ..mutation.history import History
from ..mutation.plans import Plan
from ..mutation.results import MatrixReport, MutantResult, MutantStatus, placed
from ..mutation.scores import (
    VettedSuite,
    as_uncovered,
    matrix_report,
    mutant_result,
    reference_rejections,
    solution_rejections,
    unrun_result,
    why_ungradable,
    with_advice_on_tests,
    with_noticed_lines,
)
from ..once import Once, OncePerKey
from ..options import Progress, no_progress
from ..process.session import Session
from ..project.model import Project, Suite
from ..source.code import Candidate, Mutant, Which
from ..suite.confined.suite import ConfinedSuite
from ..suite.coverage import Coverage
from ..suite.results import SuiteRun
from ..suite.vetting import require_tests
from .cache import cached
from .judges import Search, search_for
from .model import Exercise

_WORTH_TRACING = 50  # With so many generated mutants, one more run of the suite pays for itself in quicker kills.
_SEARCHES_PER_CORE = 4  # Most of them wait while the reference is probed.


class MatrixRequest(NamedTuple):
    suite: Suite
    which: Which = "named"
    only: tuple[str, ...] = ()
    first_kill: bool = False
    bound: int | None = None
    right_solutions: bool = False  # A test must also pass on these to kill.
    witnesses: bool = False  # The killed mutants are probed too.
    threshold: float | None = None  # With one, the score decides, and not the survivors and the claims.
    checks_kills: bool = True  # `verify` has done that for an exercise's own suite.
    seeds: range = range(0)  # The randomised tests are measured over these.
    explains: bool = False  # Each survivor gets its gap.
    include_ignored: bool = False
    samples: bool = False  # A generated survivor meets only a sample of the probe's cases, if it has one.
    is_of_changes: bool = False  # Only the lines that have changed since some revision are mutated.


def select_mutants(session: Session, project: Project, named: Sequence[Mutant], request: MatrixRequest) -> list[Mutant]:
    def generate() -> Iterator[Mutant]:
        for unit, made in mutants_by_unit(session, project, scope):
            if isinstance(made, str):
                fix = "Simplify it, or use --mutants named."
                raise ExerciseError(f"{project.root / unit.reference_path} cannot be mutated: {made}. {fix}")
            yield from filter(is_on_own_line, made)

    scope, mutants = Scope(request.only, request.include_ignored), [] if request.which == "generated" else list(named)
    if request.which != "named":
        mutants += session.once(("generated mutants", project.units, scope.only), lambda: list(generate()))
    if matched := {name for mutant in mutants for name in scope.matching(mutant)}:  # Callers explain an empty list.
        scope.require_each(matched)
    return [scope.to_run(mutant) for mutant in mutants if scope.has(mutant)]


class SuiteGrader:
    def __init__(self, session: Session, exercise: Exercise, request: MatrixRequest) -> None:
        self._session, self._exercise, self._request = session, exercise, request
        self._is_own = request.suite == exercise.project.suite
        if self._is_own:
            require_tests(exercise.id, request.suite.paths)
        self.suite = ConfinedSuite(session, exercise.project, request.suite)
        self.vetted = Once(self._vet)
        self._examinations: OncePerKey[str, Examination] = OncePerKey()
        self._samples: OncePerKey[str, Examination | None] = OncePerKey()

    def close(self) -> None:
        self.suite.close()

    def _vet(self) -> VettedSuite:
        baseline = self.suite.baseline
        passing, rejections = baseline.passing, reference_rejections(baseline)
        solutions = self._exercise.known.solutions if self._request.right_solutions else ()
        runs = self._session.map(lambda solution: self.suite.run_right_solution(solution, passing), solutions)
        for solution, run in zip(solutions, runs, strict=True):
            rejections += solution_rejections(solution.name, passing, run)
        flaky = self.suite.flaky_among(baseline.tests, baseline.run)
        # `mutate` may be about to suggest the first tests, so their lack is no fault of the exercise.
        is_to_be_written = self._request.threshold is not None and not (baseline.tests or baseline.run.load_failure)
        return VettedSuite(baseline, tuple(rejections), self._is_own and not is_to_be_written).with_flaky(flaky)

    def failures_on(self, solution: Candidate) -> list[str]:
        """Returns the names of the tests that pass on right code, and not on `solution`."""
        usable = self.vetted.get().usable
        run = self.suite.run_right_solution(solution, usable)
        return [test.name for test in usable if run.load_failure or run.outcome(test.id).is_failure]

    def _needs_coverage(self, result: MutantResult) -> bool:
        """A probe says more about a survivor than the coverage does."""
        return result.origin == "generated" and result.status.is_gap and not self._exercise.known.can_triage

    def _prepare_for(self, search: Search | None, result: MutantResult) -> None:
        """Starts what a survivor will need, while the other mutants still meet their tests."""
        session, is_likely_harmless = self._session, result.origin == "generated"
        if self._needs_coverage(result):
            session.start_once(("trace", self.suite), lambda: self.suite.coverage)
        if search and result.status.is_gap:
            prepare = partial(search.prepare, self._request.bound, to_bound=is_likely_harmless)
            may_sample = is_likely_harmless and self._request.samples
            session.start_once(
                ("search", is_likely_harmless), lambda: (may_sample and search.prepare_sample()) or prepare()
            )

    def _campaign(self, mutants: Sequence[Mutant], search: Search | None, progress: Progress) -> Campaign:
        request, vetted = self._request, self.vetted.get()
        generated = sum(mutant.origin == "generated" for mutant in mutants)
        is_worth_tracing = request.first_kill and generated >= _WORTH_TRACING
        coverage = self.suite.coverage if is_worth_tracing else Coverage(vetted.baseline)
        done = count(1)

        def on_result(result: MutantResult, is_final: bool) -> None:
            self._prepare_for(search, result)
            progress(min(next(done), len(mutants)), len(mutants))

        checks, first_kill = request.checks_kills, request.first_kill
        campaign = Campaign(
            self.suite, vetted, History(), first_kill=first_kill, checks_kills=checks, on_result=on_result
        )
        campaign.run([Plan.of(mutant, coverage) for mutant in mutants])
        return campaign

    def _with_coverage(self, mutant: Mutant, result: MutantResult) -> MutantResult:
        if mutant.origin == "named":
            return result
        return placed(as_uncovered(result, Plan.of(mutant, self.suite.coverage)), mutant, with_diff=False)

    def _examined(
        self, mutants: Sequence[Mutant], results: Sequence[MutantResult], search: Search | None
    ) -> list[MutantResult]:
        request, project = self._request, self._exercise.project

        def examine(mutant: Mutant, result: MutantResult) -> MutantResult:
            if search is None or not (result.status.is_gap or (request.witnesses and result.killed_by)):
                return result
            candidate = project.candidate(mutant.id, mutant.sources)
            if request.samples and result.origin == "generated" and result.status.is_gap:
                sample = self._samples.get(mutant.id, lambda: search.sample_survivor(candidate, mutant.edits[0]))
                if sample:
                    return with_probe(result, sample, lambda: True)
            examined = self._examinations.get(mutant.id, lambda: search.examine_survivor(candidate, request.bound))
            return with_probe(result, examined, lambda: search.reaches(mutant.edits[0], request.bound))

        if any(map(self._needs_coverage, results)):
            results = with_noticed_lines(list(map(self._with_coverage, mutants, results)))
        threads = _SEARCHES_PER_CORE * self._session.options.workers
        return self._session.share(lambda pair: examine(*pair), zip(mutants, results, strict=True), threads)

    def report(
        self, named: Sequence[Mutant], search: Search | None = None, progress: Progress = no_progress
    ) -> MatrixReport:
        session, request = self._session, self._request
        if search and request.bound is not None:
            search.check_bound(request.bound)
        _, mutants = session.both(
            self.vetted.get, lambda: select_mutants(session, self._exercise.project, named, request)
        )
        return self.report_on(mutants, search, progress)

    def report_on(
        self, mutants: Sequence[Mutant], search: Search | None, progress: Progress = no_progress
    ) -> MatrixReport:
        exercise, request, vetted = self._exercise, self._request, self.vetted.get()
        scored = partial(matrix_report, exercise.id, first_kill=request.first_kill, threshold=request.threshold)
        if why_ungradable(exercise.id, vetted):
            return scored(vetted, tuple(mutant_result(each, SuiteRun(), vetted.baseline, ()) for each in mutants))
        campaign = self._campaign(mutants, search, progress)
        results = self._examined(mutants, campaign.results, search)
        if request.threshold is not None or not self._is_own:  # `verify --seeds` looks for luck in the exercise's own.
            campaign.rule_out_luck({each.id for each in results if each.status is MutantStatus.NO_DIFFERENCE})
            results = self._examined(mutants, campaign.results, search)
        rates, results = (
            campaign.catch_rates(request.seeds),
            campaign.explained(results) if request.explains else results,
        )
        report = structs.replace(scored(campaign.conclude(), tuple(results)), catch_rates=rates)
        return with_advice_on_tests(report, has_all_mutants=not (request.only or request.is_of_changes))


def no_mutants_error(exercise: Exercise, request: MatrixRequest) -> UsageError:
    if request.only:
        return UsageError(f"--only matches no mutant of {exercise.id}. Give ids as `mutagrade matrix` prints them.")
    if request.which == "named":
        return UsageError(f"{exercise.id} has no named mutants. Try --mutants generated.")
    kind = "generated" if request.which == "generated" else "usable"
    return UsageError(
        f"{exercise.id} has no {kind} mutants. Its reference has nothing to mutate, or --since leaves none."
    )


def listed(
    session: Session, exercise: Exercise, named: Sequence[Mutant], request: MatrixRequest
) -> tuple[MatrixReport, list[Mutant]]:
    if not (mutants := select_mutants(session, exercise.project, named, request)):
        raise no_mutants_error(exercise, request)
    return MatrixReport(exercise.id, (), tuple(map(unrun_result, mutants)), is_list=True), mutants


def run_matrix(
    session: Session, exercise: Exercise, named: Sequence[Mutant], request: MatrixRequest, progress: Progress
) -> tuple[MatrixReport, list[Mutant]]:
    """Returns the report, from the cache where it can be, and the mutants in it."""

    def compute() -> MatrixReport:
        report = SuiteGrader(session, exercise, request).report(named, search_for(session, exercise), progress)
        if not (report.mutants or report.message):
            raise no_mutants_error(exercise, request)
        return report

    # A user's tests may import or read anything, so no hash can vouch for them.
    is_own = request.suite == exercise.project.suite
    report = cached(session, exercise, request, MatrixReport, compute) if is_own else compute()
    return report, select_mutants(session, exercise.project, named, request)
