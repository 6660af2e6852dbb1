"""Runs `verify`, which tests everything that an exercise claims about itself."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import product

from msgspec import structs

from ..counterexample.calls.interface import names_in
from ..errors import ExerciseError
from ..exercise.catalog import Catalog
from ..exercise.judges import assigned_suite, search_for
from ..exercise.model import Exercise
from ..exercise.mutating import MatrixRequest, SuiteGrader, select_mutants
from ..exercise.policy import require_complete_rubric
from ..mutation.results import CatchRate, MatrixReport
from ..mutation.scores import catch_rates, solution_rejections
from ..options import Options
from ..process.session import Session
from ..solution.own_tests import grade_model_suite, require_mutants
from ..source.code import Candidate, Edit, Mutant
from ..suite.apart.pairs import SuiteApart
from ..suite.results import Baseline, SuiteRun, Test
from ..suite.worker.protocol import FRESH, Job
from . import audit
from .results import Problem, VerifyReport


class _Verifier:
    """Makes the runs that the functions in `audit` judge."""

    def __init__(self, session: Session, exercise: Exercise) -> None:
        self._session, self._exercise = session, exercise
        self._probe = search_for(session, exercise)
        # Without a probe, a harmless generated mutant could not be told from a gap.
        self._request = MatrixRequest(
            exercise.project.suite, "all" if exercise.known.can_triage else "named", right_solutions=True
        )
        self._matrix = SuiteGrader(session, exercise, self._request)
        self._suite = self._matrix.suite
        self._mutants = [mutant for mutant in exercise.known.mutants if not mutant.defect]
        self._right = [Candidate("reference", ()), *exercise.known.solutions]

    @property
    def _baseline(self) -> Baseline:
        return self._suite.baseline

    def _run(
        self, mutant: Mutant, tests: Sequence[Test], *, first_failure: bool = False, seed: int | None = None
    ) -> SuiteRun:
        return self._suite.run(
            FRESH, Job(tuple(test.id for test in tests), first_failure=first_failure, seed=seed), mutant
        )

    def _stub(self) -> Iterator[Problem]:
        stub = Mutant("stub", tuple(Edit.between(unit, unit.stubs[-1]) for unit in self._exercise.project.units))
        tests = self._baseline.passing
        return audit.stub_problems(tests, self._run(stub, tests, first_failure=True))

    def _order(self) -> Iterator[Problem]:
        """Reversing the suite swaps every pair of tests."""
        return audit.order_problems(self._baseline, self._suite.run_reference(self._baseline.tests[::-1]))

    def _regressions(self) -> Iterator[Problem]:
        exercise = self._exercise
        if exercise.assignment.regressions:
            with assigned_suite(self._session, exercise) as suite:
                yield from audit.regression_problems(suite.baseline)

    def _designations(self, matrix: MatrixReport) -> Iterator[Problem]:
        def run_alone(mutant: Mutant) -> SuiteRun:
            tests = [test for test in self._baseline.passing if test.answers_to(mutant.designated)]
            return self._run(mutant, tests, first_failure=True)

        proven = {result.id for result in matrix.mutants if result.killed_by_designated}
        mutants = [mutant for mutant in self._mutants if mutant.id in proven]
        for mutant, run in zip(mutants, self._session.map(run_alone, mutants), strict=True):
            yield from audit.designation_problems(mutant, run)

    def _probe_problems(self) -> Iterator[Problem]:
        probe, project = self._probe, self._exercise.project
        if not self._exercise.known.can_triage:
            return
        right = [project.candidate(each.name, each.sources) for each in self._right]
        candidates = [*right, *(project.candidate(mutant.id, mutant.sources) for mutant in self._mutants)]
        examinations = self._session.map(probe.examine, candidates)
        for candidate, examined in zip(candidates, examinations, strict=True):
            yield from audit.probe_problems(candidate.name, examined, is_right=candidate in right)

    def _confirmations(self) -> tuple[dict[str, str], list[Problem]]:
        """Returns why some tests cannot be confirmed, by their names, and where confirming fails a right solution."""
        project, baseline, problems = self._exercise.project, self._baseline, []
        with closing(SuiteApart(self._session, project, project.suite, self._suite)) as apart:
            known = apart.separation(baseline)
            confirmable = [test for test in baseline.passing if test.id not in known.obstacles]
            for solution in self._exercise.known.solutions if confirmable else ():
                tests = [test for test in baseline.tests if not test.measures]
                run = apart.run(project.candidate(solution.name, solution.sources), baseline, tests, known)
                rejections = solution_rejections(f"{solution.name}, apart from the tests", confirmable, run)
                problems += [
                    Problem("rejects_right", f"{each.test} rejects {each.solution}: {each.message}")
                    for each in rejections
                ]
        return {
            test.function: known.obstacles[test.id] for test in baseline.passing if test.id in known.obstacles
        }, problems

    def _right_code_under(self, seeds: range, tests: Sequence[Test]) -> Iterator[Problem]:
        def run(pair: tuple[Candidate, int]) -> SuiteRun:
            solution, seed = pair
            return self._suite.run_right_solution(solution, tests, seed)

        pairs = list(product(self._right, seeds))
        for (solution, seed), seen in zip(pairs, self._session.map(run, pairs), strict=True):
            yield from audit.seeded_rejections(seed, solution_rejections(solution.name, tests, seen))

    def _seeds(self, count: int, matrix: MatrixReport) -> tuple[list[Problem], list[CatchRate]]:
        tests = list(filter(self._baseline.depends_on_seed, self._baseline.passing))
        if not (tests and count):
            return [], []

        def run(pair: tuple[Mutant, int]) -> SuiteRun:
            mutant, seed = pair
            return self._run(mutant, tests, seed=seed)

        seeds = self._session.options.seeds(count)
        problems, rates = list(self._right_code_under(seeds, tests)), list[CatchRate]()
        killed_by = {result.id: result.killed_by for result in matrix.mutants}
        all_runs = self._session.map(run, product(self._mutants, seeds))
        for mutant in self._mutants:
            runs = [next(all_runs) for _ in seeds]
            problems += audit.luck_problems(mutant, killed_by[mutant.id], tests, runs)
            rates += catch_rates(mutant, tests, runs)
        return problems, rates

    def report(self, seeds: int) -> VerifyReport:
        exercise, project, known = self._exercise, self._exercise.project, self._exercise.known
        matrix = self._matrix.report(known.mutants, self._probe)
        mutants = select_mutants(self._session, project, known.mutants, self._request)
        tests = self._baseline.tests
        require_complete_rubric(tests, exercise.assignment.rubric)
        require_mutants(exercise)
        excused = audit.survivors_caught_by_probe(matrix, is_derived=known.probe is None)
        untried = audit.without_inputs(mutants, names_in(known.inputs)) if known.inputs else []
        problems = [
            *audit.contract_problems(project.units, known.solutions),
            *audit.matrix_problems(matrix, known.mutants, [*excused, *untried]),
            *audit.header_problems(tests, {mutant.id for mutant in known.mutants}),
            *audit.setting_problems("weights", exercise.assignment.weights, tests),
            *audit.setting_problems("limits.slow_tests", project.limits.slow_tests, tests),
            *self._stub(),
            *self._order(),
            *self._regressions(),
            *self._designations(matrix),
            *self._probe_problems(),
        ]
        unconfirmed, refused = self._confirmations()
        problems += [] if matrix.rejects_right else refused
        lucky, rates = self._seeds(seeds, matrix)
        summary = audit.summary(matrix, len(self._right), excused)
        if exercise.assignment.owed_tests:
            model = grade_model_suite(self._session, exercise)
            problems += audit.model_suite_problems(model)
            summary += f"; {audit.model_suite_summary(model)}"
        return VerifyReport(exercise.id, (*problems, *lucky), (summary,), tuple(rates), unconfirmed)


def verify_exercise(exercise: Exercise, seeds: int, options: Options | None) -> VerifyReport:
    if not exercise.project.suite.paths and not exercise.known.mutants:
        return VerifyReport(exercise.id, (), (f"{exercise.id}: no tests and no mutants, so nothing to verify",))
    with Session(options) as session:
        try:
            return _Verifier(session, exercise).report(seeds)
        except ExerciseError as error:
            return VerifyReport(exercise.id, (Problem("broken", str(error)),))


def verify_all(catalog: Catalog, seeds: int, options: Options | None) -> VerifyReport:
    problems: list[Problem] = []
    checked: list[str] = []
    rates: list[CatchRate] = []
    unconfirmed: dict[str, str] = {}
    for listing, exercise in catalog.entries():
        if listing.state == "unsupported":
            checked.append(f"{listing.id}: unsupported, as {listing.reason}")
            continue
        if exercise is None:
            report = VerifyReport(listing.id, (Problem("broken", listing.reason),))
        else:
            report = verify_exercise(exercise, seeds, options)
        prefix = f"{listing.id}: "
        problems += [Problem(each.kind, prefix + each.message.removeprefix(prefix)) for each in report.problems]
        checked += report.checked
        unconfirmed |= {f"{listing.id}/{test}": reason for test, reason in report.unconfirmed.items()}
        rates += [structs.replace(rate, mutant=f"{listing.id}/{rate.mutant}") for rate in report.catch_rates]
    return VerifyReport(None, tuple(problems), tuple(checked), tuple(rates), unconfirmed)
