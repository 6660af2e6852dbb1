"""`verify`: an author's gate. Everything that an exercise claims about itself is run."""

from collections.abc import Iterator

from msgspec import structs

from ..errors import ExerciseError
from ..exercise.catalog import Catalog
from ..exercise.generated import is_generated_id
from ..exercise.model import Candidate, Exercise, Mutant, unit_source
from ..exercise.signatures import differences, drift
from ..grading.results import CatchRate, MatrixReport, Problem, Status, VerifyReport
from ..grading.verdict import Test, by_function
from ..runner.protocol import Outcome
from ..text import count, one_line
from .grader import require_working
from .matrix import Matrix, Request, examiner_of, rejections, right_candidates
from .options import Options
from .session import Session


class _Verifier:
    def __init__(self, session: Session, exercise: Exercise) -> None:
        self._session, self._exercise = session, exercise
        # Without a probe, a harmless generated mutant could not be told from a gap.
        request = Request(exercise.suite, "all" if exercise.probe else "named", right_solutions=True)
        self._matrix = Matrix(session, exercise, request)
        self._bench = self._matrix.bench
        self._mutants = [mutant for mutant in exercise.mutants if not mutant.defect]

    def _contract(self) -> Iterator[Problem]:
        for unit in self._exercise.units:
            if not unit.is_superseded:
                for message in differences(unit.contract, unit.reference).values():
                    yield Problem("contract", f"{unit.reference_path}: {message}")
        for solution in self._exercise.solutions:
            for message in drift(self._exercise.units[0], solution.sources[0].text):
                yield Problem("contract", f"the right solution {solution.name}: {message}")

    def _headers(self) -> Iterator[Problem]:
        exercise, tests = self._exercise, self._bench.tests
        ids = {mutant.id for mutant in exercise.mutants}
        for name, cases in by_function(tests).items():
            header = cases[0].header
            if missing := [key for key, value in (("WHY", header.why), ("KIND", header.kind)) if not value]:
                yield Problem(
                    "header",
                    f"{name} has no {' and no '.join(missing)}. Add `# {missing[0]}: ...` under its def.",
                )
            for claimed in header.catches:
                if claimed not in ids and not is_generated_id(claimed):
                    yield Problem("false_claim", f"{name} claims CATCHES {claimed}, but there is no such mutant")
        for key, names in (("weights", exercise.weights), ("limits.slow_tests", exercise.limits.slow_tests)):
            for name in names:
                if not any(test.answers_to(name) for test in tests):
                    yield Problem("settings", f"pyproject.toml: tool.mutagrade.{key} names {name}, which is not a test")

    def _stub(self) -> Iterator[Problem]:
        stubs = [unit_source(unit.path, unit.stubs[-1]) for unit in self._exercise.units]
        tests = self._bench.passing()
        row = self._bench.run_mutant(Mutant("stub", tuple(stubs)), tests, first_failure=True)
        if tests and all(row.outcome(test.id) is Outcome.PASSED for test in tests):
            yield Problem("stub_passes", "the untouched stub passes every test")

    def _order(self) -> Iterator[Problem]:
        """Reversing the suite swaps every pair of tests."""
        forward = self._bench.baseline()
        backward = self._bench.run_reference([test.id for test in reversed(self._bench.tests)])
        for test in self._bench.tests:
            usual, other = forward.outcome(test.id), backward.outcome(test.id)
            if usual is not other:
                yield Problem("order", f"{test.name} depends on test order: {usual} as listed, {other} in reverse")

    def _kills_alone(self, report: MatrixReport) -> Iterator[Problem]:
        proven = {result.id for result in report.mutants if result.killed_by_designated}

        def fault(mutant: Mutant) -> Problem | None:
            tests = [test for test in self._bench.passing() if test.answers_to(mutant.designated or "")]
            row = self._bench.run_mutant(mutant, tests, first_failure=True)
            kill = next((end for end in row.steps.values() if end.outcome.is_failure), None)
            if kill is None:
                return Problem("order", f"{mutant.designated} kills {mutant.id} only after other tests have run")
            if mutant.fails_with not in kill.message:
                reason = f"with {one_line(kill.message)!r}, not with {mutant.fails_with!r} as its manifest says"
                return Problem("false_claim", f"{mutant.designated} kills {mutant.id} {reason}")
            return None

        yield from filter(None, self._session.map(fault, [mutant for mutant in self._mutants if mutant.id in proven]))

    def _probe(self) -> Iterator[Problem]:
        if not (examiner := examiner_of(self._session, self._exercise)):
            return
        right = [self._exercise.candidate(), *right_candidates(self._exercise)]
        candidates = [*right, *(self._exercise.candidate(mutant.id, mutant.sources) for mutant in self._mutants)]
        for candidate, examined in zip(candidates, self._session.map(examiner.examine, candidates), strict=True):
            if examined.fault:
                yield Problem("probe", f"the probe raised {examined.fault} while describing {candidate.name}")
            for finding in examined.findings[:1] if candidate in right else ():
                message = (
                    f"the probe rejects the right solution {candidate.name}: {finding.clause} on {finding.witness.text}"
                )
                yield Problem("rejects_right", message)

    def _seeds(self, seeds: int, report: MatrixReport) -> tuple[list[Problem], list[CatchRate]]:
        tests = [test for test in self._bench.passing() if test.randomised]
        if not tests:
            return [], []
        numbers = range(self._session.options.seed, self._session.options.seed + seeds)

        def refusals(run: tuple[Candidate, int]) -> list[Problem]:
            return [
                Problem(
                    "rejects_right",
                    f"{each.test} rejects {each.solution} with --seed {run[1]}: {each.message}",
                )
                for each in rejections(self._bench, run[0], tests, run[1])
            ]

        def catchers(run: tuple[Mutant, int]) -> list[Test]:
            row = self._bench.run_mutant(run[0], tests, seed=run[1])
            return [test for test in tests if row.outcome(test.id).is_failure]

        right = [
            (each, seed) for each in (self._exercise.candidate(), *right_candidates(self._exercise)) for seed in numbers
        ]
        problems = [problem for found in self._session.map(refusals, right) for problem in found]
        caught = self._session.map(catchers, [(mutant, seed) for mutant in self._mutants for seed in numbers])
        killed_by = {result.id: set(result.killed_by) for result in report.mutants}
        rates = []
        for mutant in self._mutants:
            runs = [next(caught) for _ in numbers]
            rates += [CatchRate(test.name, mutant.id, sum(test in run for run in runs), seeds) for test in tests]
            for name, cases in by_function(tests).items():
                header, hits = cases[0].header, sum(any(test in cases for test in run) for run in runs)
                if hits < seeds and (mutant.id in header.catches or mutant.designated == header.name):
                    problems.append(
                        Problem("lucky_kill", f"{name} catches {mutant.id} on only {hits} of {seeds} seeds")
                    )
            by_chance_alone = killed_by[mutant.id] and killed_by[mutant.id] <= {test.name for test in tests}
            if by_chance_alone and (misses := runs.count([])):
                problems.append(
                    Problem("lucky_kill", f"{mutant.id} survives the whole suite on {misses} of {seeds} seeds")
                )
        return problems, rates

    def report(self, seeds: int) -> VerifyReport:
        exercise = self._exercise
        self._bench.baseline()
        require_working(exercise, self._bench)
        matrix = self._matrix.report(allow_no_mutants=True)
        problems = [*self._contract(), *_matrix_problems(exercise, matrix), *self._headers(), *self._stub()]
        problems += [*self._order(), *self._kills_alone(matrix), *self._probe()]
        lucky, rates = self._seeds(seeds, matrix) if seeds else ([], [])
        killed = sum(result.status is Status.KILLED for result in matrix.mutants)
        tried = f"{count(len(matrix.tests), 'test')}, {count(1 + len(exercise.solutions), 'right solution')}"
        summary = f"{exercise.id}: {tried}, {killed} of {count(len(matrix.mutants), 'mutant')} killed"
        if harmless := [result.label for result in matrix.mutants if result.status is Status.NO_DIFFERENCE]:
            summary += f"; no difference found for {', '.join(harmless)}"
        return VerifyReport(exercise.id, (*problems, *lucky), (summary,), tuple(rates))


def _matrix_problems(exercise: Exercise, matrix: MatrixReport) -> Iterator[Problem]:
    unbuilt = {mutant.id for mutant in exercise.mutants if mutant.defect}
    for each in matrix.rejects_right:
        solution = "the reference" if each.solution == "reference" else f"the right solution {each.solution}"
        yield Problem("rejects_right", f"{each.test} rejects {solution}: {each.message}")
    for name in matrix.not_run:
        yield Problem("not_run", f"{name} does not run on the reference, so it proves nothing")
    for result in matrix.mutants:
        if result.status is Status.INVALID and result.origin == "named":
            kind = "bad_patch" if result.id in unbuilt else "invalid_mutant"
            yield Problem(kind, f"mutant {result.id} is invalid, not killed: {one_line(result.reason, 300)}")
        elif result.status is Status.SURVIVED and not matrix.message:
            gap = "".join(f'; it breaks "{each.clause}" on {each.witness.text}' for each in result.findings[:1])
            yield Problem("survivor", f"mutant {result.id} survives every test{gap}")
    yield from (Problem("false_claim", claim.message) for claim in matrix.false_claims)


def verify_exercise(exercise: Exercise, seeds: int, options: Options | None) -> VerifyReport:
    if not exercise.suite.paths and not exercise.mutants:
        return VerifyReport(exercise.id, (), (f"{exercise.id}: no tests and no mutants, so nothing to verify",))
    with Session(options) as session:
        try:
            return _Verifier(session, exercise).report(seeds)
        except ExerciseError as error:
            return VerifyReport(exercise.id, (Problem("broken", str(error)),))


def verify_all(catalog: Catalog, seeds: int, options: Options | None) -> VerifyReport:
    """Every exercise of the catalog. One that is broken is a problem, and the rest go on."""
    problems: list[Problem] = []
    checked: list[str] = []
    rates: list[CatchRate] = []
    for listing, exercise in catalog.entries():
        if listing.state == "unsupported":
            checked.append(f"{listing.id}: unsupported, as {listing.reason}")
            continue
        broken = VerifyReport(listing.id, (Problem("broken", listing.reason),))
        report = verify_exercise(exercise, seeds, options) if exercise else broken
        for problem in report.problems:
            problems.append(Problem(problem.kind, f"{listing.id}: {problem.message.removeprefix(f'{listing.id}: ')}"))
        checked += report.checked
        rates += [structs.replace(rate, mutant=f"{listing.id}/{rate.mutant}") for rate in report.catch_rates]
    return VerifyReport(None, tuple(problems), tuple(checked), tuple(rates))
