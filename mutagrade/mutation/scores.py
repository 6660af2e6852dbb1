"""Turns runs into results: which test killed which mutant, which claims hold, and whether the suite passes."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from statistics import median

from msgspec import Struct, structs

from ..errors import ExerciseError
from ..process.outcomes import IMPORT, StepOutcome, StepResult
from ..shelf import Shelf
from ..source.code import Mutant
from ..suite.results import NO_BASELINE, Baseline, SuiteRun, Test, by_function
from ..suite.vetting import explain_load_failure, require_loaded
from ..suite.worker.events import FINISH
from ..text import one_line, share
from .plans import Plan
from .results import CatchRate, FalseClaim, MatrixReport, MutantResult, MutantStatus, Rejection

_NO_TESTS_COLLECTED = "exit code 5"
_GOT_NO_TURN = "it did not run on that mutant"


def _why_invalid(mutant: Mutant, run: SuiteRun) -> str:
    """Returns why the mutant is invalid, or "". Tests owe a named mutant a kill, even if they fail to load on it."""
    failure = run.load_failure
    if failure and (failure.step == IMPORT or mutant.origin == "generated"):
        return one_line(explain_load_failure(failure, "it"), 400)
    if FINISH in run.failures and run.steps[FINISH].message.endswith(_NO_TESTS_COLLECTED):
        return "pytest finds no tests"
    return mutant.defect


def mutant_result(mutant: Mutant, run: SuiteRun, baseline: Baseline, row: Sequence[Test]) -> MutantResult:
    """Only usable tests have run. Those in `row` have their outcome listed unless they passed."""
    invalidity, tests = _why_invalid(mutant, run), baseline.by_id
    # The tests of some files can run although those of another do not load.
    failed = [step for step in run.steps if step in tests] if run.load_failure else run.failures
    killers = [] if invalidity else [run.steps[step] for step in failed if run.outcome(step).is_failure]
    outcomes = {tests[each.step].name if each.step in tests else each.label: each.outcome for each in killers}
    refused = next((f"it was kept from changing {one_line(each.refused)}" for each in killers if each.refused), "")
    status = MutantStatus.KILLED if killers else MutantStatus.SURVIVED
    return MutantResult(
        id=mutant.id,
        origin=mutant.origin,
        designated=mutant.designated,
        killed_by=tuple(outcomes),
        status=MutantStatus.INVALID if invalidity else status,
        group=mutant.group,
        name=mutant.name,
        symptom=mutant.symptom if mutant.origin == "named" else "",
        operator=mutant.operator,
        required=mutant.required,
        outcomes={test.name: run.outcome(test.id) for test in row if not run.passed(test.id)} | outcomes,
        killed_by_designated=any(
            tests[each.step].answers_to(mutant.designated) for each in killers if each.step in tests
        ),
        reason=invalidity or refused,
    )


def unrun_result(mutant: Mutant) -> MutantResult:
    result = mutant_result(mutant, SuiteRun(), NO_BASELINE, ())
    status = MutantStatus.IGNORED if mutant.ignored else MutantStatus.NOT_RUN
    return result if mutant.defect else structs.replace(result, status=status, reason=mutant.ignored)


def as_uncovered(result: MutantResult, plan: Plan) -> MutantResult:
    """Marks the result if no test was seen to run its line."""
    if plan.reach.is_anything or not result.status.is_scored:
        return result
    if result.status is MutantStatus.KILLED:
        return structs.replace(result, unreached=True)
    return structs.replace(result, status=MutantStatus.UNCOVERED)


def with_noticed_lines(results: Sequence[MutantResult]) -> Sequence[MutantResult]:
    """A kill shows that a test depends on its line, even where the tracer cannot see it run, as in compiled code."""
    noticed = {(each.file, each.line) for each in results if each.unreached and each.status is MutantStatus.KILLED}

    def revised(result: MutantResult) -> MutantResult:
        if result.status is MutantStatus.UNCOVERED and (result.file, result.line) in noticed:
            return structs.replace(result, status=MutantStatus.SURVIVED, gap=None, explanation="")
        return result

    return Shelf(map(revised, results)) if noticed else results


def mutation_score(results: Iterable[MutantResult]) -> float:
    scored = Counter(result.status.is_gap for result in results if result.status.is_scored)
    return share(scored[False], scored.total())


def _refutation(result: MutantResult, claimants: Sequence[Test], usable: Collection[str]) -> str:
    """Returns why none of `claimants`, the cases of one test function, killed the mutant, or "" if one did."""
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
    """Yields the designations and CATCHES headers that the run contradicts. An invalid mutant proves nothing."""
    claiming = by_function(test for test in tests if test.header.catches)
    for result in results:
        has_run = result.status not in (MutantStatus.INVALID, MutantStatus.IGNORED, MutantStatus.NOT_RUN)
        if not (has_run and (claiming or result.designated)):
            continue
        claims = [(name, cases) for name, cases in claiming.items() if result.id in cases[0].header.catches]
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


def catches(tests: Sequence[Test], runs: Sequence[SuiteRun]) -> int:
    return sum(any(run.outcome(test.id).is_failure for test in tests) for run in runs)


def catch_rates(mutant: Mutant, randomised: Sequence[Test], runs: Sequence[SuiteRun]) -> Iterator[CatchRate]:
    """`runs` has one run of the randomised tests for each seed."""
    for test in randomised:
        examples = [run.steps[test.id].draws.examples for run in runs if run.outcome(test.id).is_failure]
        yield CatchRate(test.name, mutant.id, len(examples), len(runs), median(examples) if any(examples) else None)


def sole_killers(results: Sequence[MutantResult]) -> dict[str, tuple[str, ...]]:
    sole: dict[str, tuple[str, ...]] = {}
    for result in results:
        if len(result.killed_by) == 1:
            sole[result.killed_by[0]] = (*sole.get(result.killed_by[0], ()), result.id)
    return sole


def cover(kills: Mapping[str, Collection[str]]) -> list[str]:
    """Returns a few tests that between them make all of `kills`. It picks greedily, and the earlier test wins a tie."""
    alive = {mutant for killed in kills.values() for mutant in killed}
    chosen = []
    while alive:
        best = max(kills, key=lambda test: len(alive.intersection(kills[test])))
        chosen.append(best)
        alive.difference_update(kills[best])
    for test in reversed(chosen):  # Later picks may have made an earlier one needless.
        if set(kills[test]).issubset(mutant for other in chosen if other != test for mutant in kills[other]):
            chosen.remove(test)
    return [test for test in kills if test in chosen]


def redundant_tests(results: Sequence[MutantResult], tests: Sequence[str]) -> tuple[str, ...]:
    """Returns the tests that add no kill: all of them together could go, and the same mutants would die."""
    kills: dict[str, list[str]] = {test: [] for test in tests}
    for result in results:
        for test in result.killed_by:
            kills.setdefault(test, []).append(result.id)  # A mutant may bring a test of its own.
    needed = cover(kills)
    return tuple(test for test in tests if test not in needed)


class VettedSuite(Struct, frozen=True):
    """A suite after its runs on right code."""

    baseline: Baseline
    rejections: tuple[Rejection, ...] = ()
    is_own: bool = False  # It is an exercise's course tests, and not a user's.
    flaky: frozenset[str] = frozenset()
    is_project: bool = False  # It is an ordinary project's, which is refused unless it is green.

    @property
    def usable(self) -> list[Test]:
        """Returns the tests that pass on all right code, every time. No other test can kill."""
        unusable = self.flaky.union(rejection.test for rejection in self.rejections)
        return [test for test in self.baseline.passing if test.name not in unusable]

    @property
    def randomised(self) -> list[Test]:
        return list(filter(self.baseline.depends_on_seed, self.usable))

    def with_flaky(self, names: Collection[str]) -> "VettedSuite":
        """A flaky test that failed on right code is named as flaky, whichever way its runs happened to fall."""
        rejections = tuple(rejection for rejection in self.rejections if rejection.test not in names)
        return structs.replace(self, rejections=rejections, flaky=self.flaky.union(names))


def _rejection(test: Test, solution: str, result: StepResult) -> Rejection:
    return Rejection(test.name, solution, result.with_advice(one_line(result.message)))


def reference_rejections(baseline: Baseline) -> list[Rejection]:
    run = baseline.run
    failed = [test for test in baseline.tests if run.outcome(test.id).is_failure]
    return [_rejection(test, "reference", run.steps[test.id]) for test in failed]


def solution_rejections(solution: str, tests: Iterable[Test], run: SuiteRun) -> list[Rejection]:
    """Returns the tests that fail on a right solution. If the suite does not load on it, they all do."""
    failure = run.load_failure
    if failure and failure.step == IMPORT:
        raise ExerciseError(f"the right solution {solution} does not import: {failure.message}")
    results = [(test, run.steps.get(test.id, failure)) for test in tests]
    return [_rejection(test, solution, result) for test, result in results if result and result.outcome.is_failure]


def why_ungradable(exercise_id: str, suite: VettedSuite) -> str:
    """Returns why the suite cannot be graded, or "". Raises ExerciseError if the exercise itself is at fault."""
    failure = suite.baseline.run.load_failure
    if suite.is_own or (failure and failure.step == IMPORT):
        require_loaded(exercise_id, suite.baseline)
    if failure:
        return f"the suite does not import: {one_line(failure.message, 400)} {failure.advice}".rstrip()
    if not suite.baseline.tests:
        return "the suite holds no tests. Name files test_*.py and functions test_*."
    if suite.usable:
        return ""
    return f"no test passes on right code{' every time' if suite.flaky else ''}, so none can kill a mutant"


def suite_passes(report: MatrixReport) -> bool:
    """Judges as `mutate` does if the report has a threshold, and as `matrix` does if it has none."""
    survivors = (mutant for mutant in report.mutants if mutant.status.is_gap)
    if report.message or report.is_unfinished or report.is_list:
        return False
    if any(mutant.status is MutantStatus.NOT_RUN for mutant in report.mutants):
        return False
    if report.threshold is None:
        is_broken = any(mutant.status is MutantStatus.INVALID and mutant.origin == "named" for mutant in report.mutants)
        return not (any(survivors) or report.false_claims or is_broken)
    spares_required = any(mutant.required for mutant in survivors)
    return report.score >= share(report.threshold, 1) and not spares_required and not report.rejects_right


def rescored(report: MatrixReport) -> MatrixReport:
    """Gives the report the score and the verdict of its mutants. A project with nothing to score passes."""
    has_nothing_to_score = report.is_project and not any(each.status.is_scored for each in report.mutants)
    is_complete = not (report.is_unfinished or report.is_list)
    report = structs.replace(
        report, score=1.0 if has_nothing_to_score and is_complete else mutation_score(report.mutants)
    )
    return structs.replace(report, passed=suite_passes(report))


def matrix_report(
    exercise_id: str, suite: VettedSuite, results: Sequence[MutantResult], *, first_kill: bool, threshold: float | None
) -> MatrixReport:
    tests, usable = suite.baseline.tests, [test.name for test in suite.usable]
    run, message = suite.baseline.run, "" if suite.is_project else why_ungradable(exercise_id, suite)
    has_no_claims = message or suite.is_project
    claims = false_claims(results, tests, usable, own_suite=suite.is_own, first_kill=first_kill)
    report = MatrixReport(
        id=exercise_id,
        tests=tuple(test.name for test in tests),
        mutants=results,
        message=message,
        false_claims=() if has_no_claims else tuple(claims),
        rejects_right=suite.rejections,
        not_run=tuple(
            test.name for test in tests if run.outcome(test.id) is StepOutcome.NOT_RUN or run.excuse(test.id)
        ),
        first_kill=first_kill,
        threshold=threshold,
        flaky=tuple(test.name for test in tests if test.name in suite.flaky),
        is_project=suite.is_project,
    )
    return rescored(report)


def with_advice_on_tests(report: MatrixReport, *, has_all_mutants: bool) -> MatrixReport:
    """A test that adds no kill among some of the mutants may be needed for the others, so it is not called needless."""
    if report.first_kill:
        return report
    unusable = {*report.not_run, *report.flaky, *(each.test for each in report.rejects_right)}
    usable = [test for test in report.tests if test not in unusable]
    redundant = redundant_tests(report.mutants, usable) if has_all_mutants and not report.is_unfinished else ()
    return structs.replace(report, sole_killers=sole_killers(report.mutants), redundant=redundant)
