"""`matrix` and `mutate`: the mutants' rows of the table, for the exercise's tests or a user's."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec import structs

from ..errors import ExerciseError, UsageError
from ..exercise.generated import generate_mutants
from ..exercise.model import Candidate, Exercise, Mutant, Suite, Which
from ..grading import kills
from ..grading.results import MatrixReport, MutantResult, Rejection, Status
from ..grading.verdict import Test
from ..runner.protocol import IMPORT, Outcome, Row
from ..text import one_line
from .bench import RIGHT_SOLUTION_SECONDS, Bench
from .cache import digest, digest_installation
from .examiner import Examiner
from .grader import require_tests, require_working
from .session import Session


class Request(NamedTuple):
    suite: Suite
    which: Which = "named"
    first_kill: bool = False
    bound: int | None = None
    right_solutions: bool = False  # tests must also pass on these to kill
    witnesses: bool = False  # probe the killed mutants too
    threshold: float | None = None  # judge by score, not by survivors and claims


def select_mutants(session: Session, exercise: Exercise, which: Which) -> list[Mutant]:
    if which not in ("named", "generated", "all"):
        raise UsageError(f"mutants={which!r} must be named, generated or all.")
    mutants = list(exercise.mutants) if which != "generated" else []
    if which != "named":
        key = digest(digest_installation(), exercise.units, exercise.mutmut_options)
        mutants += session.once(key, lambda: session.cached(key, list[Mutant], lambda: generate_mutants(exercise)))
    return mutants


def examiner_of(session: Session, exercise: Exercise) -> Examiner | None:
    return session.once(("examiner", exercise.id), lambda: Examiner(session, exercise)) if exercise.probe else None


def right_candidates(exercise: Exercise) -> list[Candidate]:
    return [exercise.candidate(solution.name, solution.sources) for solution in exercise.solutions]


def rejections(
    bench: Bench, solution: Candidate, tests: Sequence[Test], seed: int | None = None
) -> Iterator[Rejection]:
    """The tests that do not pass on a right solution. Every test gets its turn, however many hang."""
    while tests:
        row = bench.run(solution, tests, RIGHT_SOLUTION_SECONDS, seed=seed)
        setback = row.setback()
        if setback and setback.step == IMPORT:
            raise ExerciseError(f"the right solution {solution.name} does not import: {setback.message}")
        for test in tests:
            end = row.steps.get(test.id, setback)
            if end and end.outcome.is_failure:
                yield Rejection(test.name, solution.name, one_line(end.message))
        unrun = [test for test in tests if test.id not in row.steps]
        tests = [] if setback or len(unrun) == len(tests) else unrun


class Matrix:
    def __init__(self, session: Session, exercise: Exercise, request: Request) -> None:
        self._session, self._exercise, self._request = session, exercise, request
        self._is_own = request.suite == exercise.suite
        if self._is_own:
            require_tests(exercise, exercise.suite.paths)
        self.bench = Bench(session, exercise, request.suite)

    def _rejections(self) -> list[Rejection]:
        reference, passing = self.bench.baseline(), self.bench.passing()
        found = [
            Rejection(test.name, "reference", one_line(reference.steps[test.id].message))
            for test in self.bench.tests
            if reference.outcome(test.id).is_failure
        ]
        solutions = right_candidates(self._exercise) if self._request.right_solutions else []
        for more in self._session.map(lambda solution: list(rejections(self.bench, solution, passing)), solutions):
            found += more
        return found

    def _ungradable(self, usable: Sequence[Test]) -> str:
        setback = self.bench.setback()
        if self._is_own or (setback and setback.step == IMPORT):
            require_working(self._exercise, self.bench)
        if setback:
            return f"the suite does not import: {one_line(setback.message, 400)}"
        if not self.bench.tests:
            return "the suite holds no tests. Name files test_*.py and functions test_*."
        return "" if usable else "no test passes on right code, so none can kill a mutant"

    def _judge(self, mutant: Mutant, tests: Sequence[Test]) -> MutantResult:
        request, order = self._request, tests
        if request.first_kill:
            order = sorted(
                self.bench.cheapest_first(tests),
                key=lambda test: (
                    not test.answers_to(mutant.designated or ""),
                    mutant.id not in test.header.catches,
                ),
            )
        row = self.bench.run_mutant(mutant, order, first_failure=request.first_kill)
        # Repeated hangs end a run early, but a claim is never judged by a test that got no turn.
        for test in () if request.first_kill or row.setback() else tests:
            if test.id not in row.steps and (
                test.answers_to(mutant.designated or "") or mutant.id in test.header.catches
            ):
                row.steps |= self.bench.run_mutant(mutant, [test]).steps
        result = kills.judge_mutant(mutant, row, tests)

        wants_probe = result.status is Status.SURVIVED or (request.witnesses and result.status is Status.KILLED)
        if not wants_probe or not (examiner := examiner_of(self._session, self._exercise)):
            return result
        bound = examiner.survivor_bound if request.bound is None else request.bound
        examined = examiner.examine(self._exercise.candidate(mutant.id, mutant.sources), bound)
        return result if examined.setback else kills.with_probe(result, examined.findings, examined.cases)

    def report(self, *, allow_no_mutants: bool = False) -> MatrixReport:
        exercise, request = self._exercise, self._request
        if request.bound is not None:
            if not (examiner := examiner_of(self._session, exercise)):
                raise UsageError(f"--bound needs a probe, and {exercise.id} has none.")
            examiner.cases(request.bound)
        rejected, mutants = self._session.both(
            self._rejections, lambda: select_mutants(self._session, exercise, request.which)
        )
        tests, reference = self.bench.tests, self.bench.baseline()
        usable = [test for test in self.bench.passing() if all(each.test != test.name for each in rejected)]
        message = self._ungradable(usable)
        if not (mutants or message or allow_no_mutants):
            advice = (
                "Try --mutants generated." if request.which == "named" else "Its reference has no function to mutate."
            )
            raise UsageError(f"{exercise.id} has no {request.which.replace('all', 'usable')} mutants. {advice}")
        if message:
            results = [kills.judge_mutant(mutant, Row(), ()) for mutant in mutants]
        else:
            results = list(self._session.map(lambda mutant: self._judge(mutant, usable), mutants))

        names = [test.name for test in usable]
        claims = (
            ()
            if message
            else kills.false_claims(results, tests, names, own_suite=self._is_own, first_kill=request.first_kill)
        )
        report = MatrixReport(
            id=exercise.id,
            tests=tuple(test.name for test in tests),
            mutants=tuple(results),
            score=kills.mutation_score(results),
            passed=False,
            message=message,
            false_claims=tuple(claims),
            rejects_right=tuple(rejected),
            not_run=tuple(test.name for test in tests if reference.outcome(test.id) is Outcome.NOT_RUN),
            first_kill=request.first_kill,
            sole_killers={} if request.first_kill else kills.sole_killers(results),
            redundant=() if request.first_kill else kills.redundant_tests(results, names),
            threshold=request.threshold,
        )
        return structs.replace(report, passed=kills.suite_passes(report))


def run_matrix(session: Session, exercise: Exercise, request: Request) -> MatrixReport:
    def compute() -> MatrixReport:
        return Matrix(session, exercise, request).report()

    if request.suite != exercise.suite:
        return compute()  # a user's tests may import or read anything, so no hash can vouch for them
    return session.cached(session.key(exercise, "matrix", request), MatrixReport, compute)
