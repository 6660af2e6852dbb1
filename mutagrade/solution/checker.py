"""Checks a learner's work: settles the dependencies, assembles the candidate, and runs it or reuses a cached report."""

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from msgspec import structs

from ..exercise.cache import cached
from ..exercise.model import Exercise
from ..once import OncePerKey
from ..options import Options
from ..process.session import Session
from ..project.suites import teachers_package_files
from ..source.code import Candidate, Source, Unit, module_name, unit_source
from ..store import digest
from . import readiness
from .files.handed_in import Submission
from .files.limits import Unusable
from .files.work import Work, own_tests, work_at
from .readiness import RefDeps, UnitFile, unusable_report
from .results import CheckReport, CheckResult, LearnerTestsGrade
from .tests_grade import with_tests_grade
from .verdict import with_assisted_and_partial

if TYPE_CHECKING:
    from .leniency import AllowanceRunner
    from .own_tests import OwnTests

Reports = dict[str, CheckReport]  # These are the reports on one learner's work, by exercise id.


@contextmanager
def open_work(exercise: Exercise, path: Path) -> Iterator[Work]:
    """Opens a solution file, a learner's folder or a zip. Raises Unusable, here or while the work is read."""
    if path.suffix.lower() == ".zip" and path.is_file():
        from .files.handed_in import single_submission  # This imports zipfile, which is slow to load.

        with single_submission(path).open(exercise) as work:
            yield work
    else:
        yield work_at(exercise, path)


class Runnable(NamedTuple):
    candidate: Candidate
    lent: tuple[str, ...]
    kind: str | None
    lenient: bool
    absent: tuple[str, ...] = ()  # The stubs stand in for these files, which the learner owes.


class Prepared(NamedTuple):
    """Everything that grading needs from a learner's work. Uploads with equal values get equal grades."""

    solution: Runnable | CheckReport
    tests: "OwnTests | None" = None  # This is None if the learner's tests are not graded.


def check_ref_deps(exercise: Exercise, ref_deps: RefDeps) -> None:
    readiness.check_ref_deps(exercise.id, [each.id for each in exercise.assignment.dependencies], ref_deps)


def _modules(exercise: Exercise) -> set[str]:
    units = (unit for owner in (*exercise.assignment.dependencies, exercise) for unit in owner.project.units)
    return {unit.module for unit in units} | set(map(module_name, exercise.project.neighbours))


def _assemble(exercise: Exercise, work: Work, lent: Collection[str]) -> Candidate:
    """Builds a candidate from the learner's modules and the lent references. A later owner of a unit wins."""
    owners, neighbours = (*exercise.assignment.dependencies, exercise), exercise.project.neighbours
    taken = _modules(exercise)
    sources: list[Source] = []
    for path, stub in neighbours.items():
        sources += work.sources(Unit(path, stub, path, (stub,), None), taken) or [unit_source(path, stub)]
    for owner in owners:
        if owner.id in lent:
            sources += [structs.replace(source, is_lent=True) for source in owner.project.reference_sources]
        else:
            sources += [source for unit in owner.project.units for source in work.sources(unit, taken)]
    stubs = [unit_source(unit.path, unit.stubs[0]) for unit in exercise.project.units]
    lacking = [stub for stub in stubs if all(source.module != stub.module for source in sources)]
    return Candidate("solution", ()).overlaid([*sources, *lacking])


def _lent_files(exercise: Exercise, work: Work, candidate: Candidate) -> Iterator[str]:
    """Yields the files of the solution's own package for which the suite would import the teacher's copy.

    The teacher's copy of a file that only the tests import is always the one that runs, since it may check answers.
    """
    project, supplied = exercise.project, {source.module for source in candidate.sources}
    unit = project.units[0]
    given = (each for each in project.units if each.is_given and each.reference.strip())
    yield from (each.path for each in given if work.text(each) is None)
    for file in teachers_package_files(project):
        if file.module not in supplied and work.beside(unit, file) != file.text:
            yield file.filename


class Checker:
    """A checker for one learner's work. It stops an exercise's servers after each check."""

    _tries_guesses = False

    def __init__(self, session: Session, ref_deps: RefDeps = None, lenient: bool | None = None) -> None:
        """If `lenient` is None, each exercise's own setting applies."""
        self._session, self._ref_deps, self._lenient = session, ref_deps, lenient
        self._tests_grades: OncePerKey[str, LearnerTestsGrade] = OncePerKey()

    def is_lenient(self, exercise: Exercise) -> bool:
        return exercise.assignment.lenient if self._lenient is None else self._lenient

    def check(self, exercise: Exercise, work: Work, known: Reports, kind: str | None = None) -> CheckReport:
        """`known` holds the reports on this same work so far, and gains those of the dependencies."""
        return self.report(exercise, self.prepare(exercise, work, known, kind))

    def prepare(self, exercise: Exercise, work: Work, known: Reports, kind: str | None = None) -> Prepared:
        solution, owed = self.plan(exercise, work, known, kind), exercise.assignment.owed_tests
        if kind is not None or not (owed or exercise.assignment.learner_tests_weight):
            return Prepared(solution)
        if work.folder:
            return Prepared(solution, work.folder / owed.path if owed else None)
        try:
            return Prepared(solution, own_tests(exercise, work))
        except Unusable as error:
            return Prepared(unusable_report(exercise.id, error))

    def report(self, exercise: Exercise, prepared: Prepared) -> CheckReport:
        """As in an `ol` course, a learner's tests with no weight are graded only if the solution passes."""
        solution, tests = prepared
        plan = solution if isinstance(solution, Runnable) else None
        grade = None
        if tests is not None and exercise.assignment.learner_tests_weight:
            grade = self._grade_tests(exercise, tests, plan)
        report = self._run(exercise, solution) if isinstance(solution, Runnable) else solution
        if tests is not None and grade is None and report.verdict.result is CheckResult.PASS:
            grade = self._grade_tests(exercise, tests, plan)
        return with_tests_grade(report, grade) if grade else report

    def _grade_tests(self, exercise: Exercise, tests: "OwnTests", plan: Runnable | None) -> LearnerTestsGrade:
        from .own_tests import grade_learner_tests  # This imports the runner, which is slow to load.

        solution = None
        if plan and exercise.assignment.owed_tests:
            solution = plan.candidate
            if plan.lenient:
                with self._runner_for(exercise) as runner:
                    solution = runner.with_allowances(solution)
        return self._tests_grades.get(
            digest(exercise.id, tests, solution), lambda: grade_learner_tests(self._session, exercise, tests, solution)
        )

    def plan(self, exercise: Exercise, work: Work, known: Reports, kind: str | None = None) -> Runnable | CheckReport:
        """Returns the solution to run, or a report if the verdict is clear without running this exercise's tests."""
        try:
            files = [
                UnitFile(unit, PurePosixPath(work.locate(unit) or unit.path).name, work.text(unit))
                for unit in exercise.project.units
            ]
            if report := readiness.not_started(exercise.id, files, work.absence):
                return report
            dependencies = {each.id: each for each in exercise.assignment.dependencies}
            lent, blocking = readiness.lending(
                list(dependencies), self._ref_deps, lambda name: self._result_of(dependencies[name], work, known)
            )
            lenient = self.is_lenient(exercise)
            if report := readiness.blocked(exercise.id, blocking) or readiness.drifted(
                exercise.id, files, lenient=lenient
            ):
                return report
            candidate = _assemble(exercise, work, lent)
            if rules := exercise.assignment.forbid:
                helpers = [
                    each for unit in exercise.project.units for each in work.sources(unit, _modules(exercise))[:-1]
                ]
                if report := readiness.ruled_out(exercise.id, files, helpers, rules):
                    return report
        except Unusable as error:
            return unusable_report(exercise.id, error)
        absent = tuple(unit.path for unit, _, text in files if text is None and not unit.is_optional)
        return Runnable(candidate, (*lent, *_lent_files(exercise, work, candidate)), kind, lenient, absent)

    def _result_of(self, dependency: Exercise, work: Work, known: Reports) -> CheckResult:
        if dependency.id not in known:
            if dependency.assignment.owed_tests:
                prepared = self.prepare(dependency, work, known)
            else:
                prepared = Prepared(self.plan(dependency, work, known))
            if isinstance(prepared.solution, Runnable) and not dependency.project.suite.paths:
                known[dependency.id] = readiness.untested_dependency(dependency.id)
            else:
                known[dependency.id] = self.report(dependency, prepared)
        return known[dependency.id].verdict.result

    def _run(self, exercise: Exercise, plan: Runnable) -> CheckReport:
        return cached(
            self._session,
            exercise,
            (plan, type(self).__name__),
            CheckReport,
            lambda: with_assisted_and_partial(self._grade(exercise, plan), plan.lent, plan.kind),
            plan.candidate.sources,
        )

    def _start(self, exercise: Exercise) -> "AllowanceRunner":
        from .leniency import AllowanceRunner  # This imports the runner, which a cached result does not need.

        return AllowanceRunner(self._session, exercise)

    @contextmanager
    def _runner_for(self, exercise: Exercise) -> Iterator["AllowanceRunner"]:
        started = self._start(exercise)
        with closing(started.runner):
            yield started

    def _grade(self, exercise: Exercise, plan: Runnable) -> CheckReport:
        with self._runner_for(exercise) as runner:
            report = runner.report(plan.candidate, plan.kind, lenient=plan.lenient, tries_guesses=self._tries_guesses)
        notes = (f"{path} is missing, so the tests that need it fail. The rest was graded." for path in plan.absent)
        return structs.replace(report, notes=(*notes, *report.notes))


class ClassChecker(Checker):
    """A checker for many learners, which keeps each exercise's servers running and measures its reference once.

    Its reports are for the author too, so they say where a passing solution differs on a guessed call.
    """

    _tries_guesses = True

    def __init__(self, session: Session, ref_deps: RefDeps, lenient: bool | None = None) -> None:
        super().__init__(session, ref_deps, lenient)
        self._runners: OncePerKey[str, AllowanceRunner] = OncePerKey()

    def leniently(self) -> "ClassChecker":
        """Returns a lenient checker that shares this one's servers."""
        other = ClassChecker(self._session, self._ref_deps, lenient=True)
        other._runners, other._tests_grades = self._runners, self._tests_grades
        return other

    def _warm_runner(self, exercise: Exercise) -> "AllowanceRunner":
        started = self._start(exercise)
        started.runner.measure_reference()
        return started

    def runner(self, exercise: Exercise) -> "AllowanceRunner":
        return self._runners.get(exercise.id, lambda: self._warm_runner(exercise))

    @contextmanager
    def _runner_for(self, exercise: Exercise) -> Iterator["AllowanceRunner"]:
        yield self.runner(exercise)


def check_path(
    exercise: Exercise,
    path: Path,
    kind: str | None,
    ref_deps: RefDeps,
    options: Options | None,
    lenient: bool | None = None,
) -> CheckReport:
    check_ref_deps(exercise, ref_deps)
    try:
        with open_work(exercise, path) as work, Session(options) as session:
            return Checker(session, ref_deps, lenient).check(exercise, work, {}, kind)
    except Unusable as error:
        return unusable_report(exercise.id, error)


def prepare(checker: Checker, exercise: Exercise, submission: Submission) -> tuple[Prepared, str]:
    """Returns the prepared submission and the name of the file that is graded."""
    try:
        with submission.open(exercise) as work:
            return checker.prepare(exercise, work, {}), str(work.locate(exercise.project.units[0]) or "")
    except Unusable as error:
        return Prepared(unusable_report(exercise.id, error)), ""
