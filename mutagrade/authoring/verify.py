"""Runs `verify`, which tests everything that an exercise claims about itself."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from itertools import product

from msgspec import Struct, structs

from ..counterexample.calls.interface import names_in
from ..errors import ExerciseError, UsageError
from ..exercise.cache import cached, cached_each
from ..exercise.catalog import Catalog
from ..exercise.judges import assigned_suite, search_for
from ..exercise.model import Exercise
from ..exercise.mutating import MatrixRequest, SuiteGrader, no_mutants_error, select_mutants
from ..exercise.policy import require_complete_rubric
from ..mutation.results import CatchRate, MatrixReport, MutantResult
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


class _Part(Struct, frozen=True):
    """What `verify` finds out about one mutant, or about the rest of an exercise."""

    problems: tuple[Problem, ...]
    tests: tuple[Test, ...] = ()
    results: tuple[MutantResult, ...] = ()
    rates: tuple[CatchRate, ...] = ()
    unconfirmed: dict[str, str] = {}
    notes: tuple[str, ...] = ()
    is_excused: bool = False  # The mutant passes the tests, and the probe still rejects it.


class _Verifier:
    """Makes the runs that the functions in `audit` judge."""

    def __init__(self, session: Session, exercise: Exercise, seeds: int) -> None:
        self._session, self._exercise, self._seeds = session, exercise, session.options.seeds(seeds)
        self._probe = search_for(session, exercise)
        # Without a probe, a harmless generated mutant could not be told from a gap.
        self._request = MatrixRequest(
            exercise.project.suite, "all" if exercise.known.can_triage else "named", right_solutions=True
        )
        self._matrix = SuiteGrader(session, exercise, self._request)
        self._suite = self._matrix.suite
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

    def _designation(self, mutant: Mutant) -> Iterator[Problem]:
        tests = [test for test in self._baseline.passing if test.answers_to(mutant.designated)]
        return audit.designation_problems(mutant, self._run(mutant, tests, first_failure=True))

    def _probe_problems(self, code: Candidate | Mutant) -> list[Problem]:
        if not self._exercise.known.can_triage:
            return []
        name, is_right = (code.name, True) if isinstance(code, Candidate) else (code.id, False)
        examined = self._probe.examine(self._exercise.project.candidate(name, code.sources))
        return list(audit.probe_problems(name, examined, is_right=is_right))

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

    @property
    def _randomised(self) -> list[Test]:
        return list(filter(self._baseline.depends_on_seed, self._baseline.passing)) if self._seeds else []

    def _right_code_under_seeds(self) -> Iterator[Problem]:
        tests, pairs = self._randomised, list(product(self._right, self._seeds))
        runs = self._session.map(lambda pair: self._suite.run_right_solution(pair[0], tests, pair[1]), pairs)
        for (solution, seed), seen in zip(pairs, runs, strict=True):
            yield from audit.seeded_rejections(seed, solution_rejections(solution.name, tests, seen))

    def _about_the_rest(self) -> _Part:
        exercise, project, known = self._exercise, self._exercise.project, self._exercise.known
        matrix = self._matrix.report_on((), self._probe)
        tests = self._baseline.tests
        require_complete_rubric(tests, exercise.assignment.rubric)
        problems = [
            *audit.contract_problems(project.units, known.solutions),
            *audit.matrix_problems(matrix, ()),
            *audit.setting_problems("weights", exercise.assignment.weights, tests),
            *audit.setting_problems("limits.slow_tests", project.limits.slow_tests, tests),
            *self._stub(),
            *self._order(),
            *self._regressions(),
            *(problem for found in self._session.map(self._probe_problems, self._right) for problem in found),
        ]
        unconfirmed, refused = self._confirmations()
        problems += [*([] if matrix.rejects_right else refused), *self._right_code_under_seeds()]
        notes = self._probe.examine(project.candidate()).notes if known.inputs else ()
        return _Part(tuple(problems), tests, unconfirmed=unconfirmed, notes=notes)

    def _about_one(self, mutant: Mutant, result: MutantResult, whole: MatrixReport) -> _Part:
        known, claims = self._exercise.known, tuple(each for each in whole.false_claims if each.mutant == mutant.id)
        matrix = structs.replace(whole, mutants=(result,), false_claims=claims)
        excused = audit.survivors_caught_by_probe(matrix, is_derived=known.probe is None)
        untried = audit.without_inputs([mutant], names_in(known.inputs)) if known.inputs else []
        problems, rates = list(audit.matrix_problems(matrix, [mutant], [*excused, *untried])), list[CatchRate]()
        if mutant.origin == "named" and not mutant.defect:
            problems += [
                *(self._designation(mutant) if result.killed_by_designated else ()),
                *self._probe_problems(mutant),
            ]
            if tests := self._randomised:
                runs = [self._run(mutant, tests, seed=seed) for seed in self._seeds]
                problems += audit.luck_problems(mutant, result.killed_by, tests, runs)
                rates += catch_rates(mutant, tests, runs)
        return _Part(tuple(problems), self._baseline.tests, (result,), tuple(rates), is_excused=bool(excused))

    def _about_mutants(self, mutants: Sequence[Mutant]) -> list[_Part]:
        matrix = self._matrix.report_on(mutants, self._probe)
        return self._session.share(
            lambda pair: self._about_one(*pair, matrix), zip(mutants, matrix.mutants, strict=True)
        )

    def report(self, only: Collection[str]) -> VerifyReport:
        """Each mutant's part is reused until it, or the rest of the exercise, changes."""
        session, exercise, known = self._session, self._exercise, self._exercise.known
        wanted = self._request._replace(only=tuple(only))
        selected = select_mutants(session, exercise.project, known.mutants, wanted)
        mutants = [mutant for mutant in selected if not mutant.ignored]
        if only and not selected:
            raise no_mutants_error(exercise, wanted)
        if only and not mutants:
            raise UsageError("--only matches only ignored mutants, and verify asks no test to kill those. Give others.")
        require_mutants(exercise)
        stable, request = exercise.without_mutants, ("verify", self._seeds)
        parts = [] if only else [cached(session, stable, request, _Part, self._about_the_rest)]
        parts += cached_each(
            session,
            stable,
            [(request, mutant) for mutant in mutants],
            _Part,
            lambda lacking: self._about_mutants([mutant for _, mutant in lacking]),
            [source for mutant in known.mutants for source in mutant.sources],
        )
        tests, results = parts[0].tests, [result for part in parts for result in part.results]
        problems = [problem for part in parts for problem in part.problems]
        problems += audit.header_problems(tests, {mutant.id for mutant in known.mutants})
        summary = audit.summary(
            exercise.id, len(tests), results, len(self._right), sum(part.is_excused for part in parts)
        )
        if only:
            summary += "; --only left out every other claim"
        elif exercise.assignment.owed_tests:
            model = grade_model_suite(session, exercise)
            problems += audit.model_suite_problems(model)
            summary += f"; {audit.model_suite_summary(model)}"
        rates = tuple(rate for part in parts for rate in part.rates)
        return VerifyReport(
            exercise.id, tuple(dict.fromkeys(problems)), (summary, *parts[0].notes), rates, parts[0].unconfirmed
        )


def verify_exercise(
    exercise: Exercise, seeds: int, options: Options | None, only: Collection[str] = ()
) -> VerifyReport:
    if not exercise.project.suite.paths and not exercise.known.mutants:
        return VerifyReport(exercise.id, (), (f"{exercise.id}: no tests and no mutants, so nothing to verify",))
    with Session(options) as session:
        try:
            return _Verifier(session, exercise, seeds).report(only)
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
