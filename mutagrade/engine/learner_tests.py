"""Runs a student's tests against an exercise's right solutions and named mutants."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec import structs

from .. import timeouts
from ..digests import digest
from ..errors import ExerciseError, HarnessError
from ..exercise.black_box import Contracts, names_used
from ..exercise.model import Exercise
from ..exercise.project import Suite
from ..exercise.suites import test_files, user_suite
from ..exercise.upgrades import names_to_come
from ..grading.learner_tests import NOT_FOUND, over_budget, tests_grade, ungraded, with_own_failures
from ..grading.results import LearnerTestsGrade
from ..source.code import Candidate, Edit, Mutant, Source
from ..source.syntax import read_text
from ..text import printable
from .mutant_runner import MatrixRequest, MutantRunner
from .mutants import MutantSelection
from .session import Session

# A path on the user's own machine, whose tests run where they lie; or the files of an upload, which nobody trusts.
OwnTests = Path | tuple[Source, ...]

_DECOYS = 2


def require_mutants(exercise: Exercise) -> None:
    if exercise.assignment.learner_tests_weight and all(mutant.defect for mutant in exercise.known.mutants):
        raise ExerciseError(
            f"{exercise.id} gives learner_tests a weight, but has no named mutants to grade them by. "
            "Add some to mutants/, or drop the weight."
        )


def _decoy(exercise: Exercise, salt: str) -> Mutant:
    """The reference with one more name, so that tests cannot know right code by its contents or by its turn."""
    unit = exercise.project.units[0]
    return Mutant(f"decoy {salt}", (Edit.between(unit, f"{unit.reference}\n_{salt} = None\n"),))


def _objection(exercise: Exercise, suite: Suite) -> str:
    """Why the tests cannot be graded, as far as reading them shows."""
    owed, files = exercise.assignment.owed_tests, test_files(suite)
    if owed is None:
        return "" if files else NOT_FOUND
    if not files:
        return f"there are no tests of your own at {owed.path}, and {exercise.id} needs them."
    contracts = Contracts(owed.contracts, {source.module for source in exercise.project.candidate().sources})
    units = exercise.project.units
    later = {f"{unit.module}.{name}" for unit in units for name in names_to_come(unit)}
    for file in files:
        for line, name in names_used(read_text(file)):
            use = printable(f"{file.name}, line {line} uses {name}")
            if name in later:
                return f"{use}, which comes with a later module. Test it outside {owed.path}."
            if not contracts.allow(name):
                return f"your tests may use only the contract's names, but {use}."
    return ""


def _run(session: Session, exercise: Exercise, suite: Suite, solution: Candidate | None) -> LearnerTestsGrade:
    assignment, known, owed = exercise.assignment, exercise.known, exercise.assignment.owed_tests
    weight, seconds = assignment.learner_tests_weight, owed.seconds if owed else timeouts.LEARNER_SUITE
    if objection := _objection(exercise, suite):
        return ungraded(weight, objection)
    own_files = Path(suite.root).rglob("*.py") if suite.is_untrusted else test_files(suite)
    written = "\n".join(f"{file.name}\n{read_text(file)}" for file in sorted(own_files))
    salts = [digest(written, number) for number in range(_DECOYS + 1)]
    right, *decoys = (_decoy(exercise, salt) for salt in salts)
    mutants = sorted([*exercise.mutants_for_tests, *decoys], key=lambda mutant: digest(salts[0], mutant.id))
    solutions = (*known.solutions, Candidate(right.id, right.sources))
    exercise = structs.replace(exercise, known=structs.replace(known, solutions=solutions))
    request = MatrixRequest(suite, True, right_solutions=True, threshold=assignment.threshold, confirms_kills=True)
    runner = MutantRunner(session, exercise, request, probe=None)
    try:
        if objection := over_budget(runner.baseline.get().run, seconds):
            return ungraded(weight, objection)
        report = runner.report(MutantSelection(session.cache, exercise.project, mutants, "named"))
        failed = runner.failures_on(solution) if solution and not report.message else []
    except ExerciseError as error:  # its text could be the student's doing, and hold the reference
        raise HarnessError(
            "right code does not import beside the student's tests. Look at their conftest.py."
        ) from error
    finally:
        runner.suite.close()
    places = {mutant.id: place for place, mutant in enumerate(known.mutants)}
    report = structs.replace(report, mutants=tuple(sorted(report.mutants, key=lambda each: places.get(each.id, 0))))
    return with_own_failures(tests_grade(report, weight, [decoy.id for decoy in decoys], written), failed, written)


@contextmanager
def _unpacked(exercise: Exercise, files: Sequence[Source]) -> Iterator[Suite]:
    with tempfile.TemporaryDirectory(prefix="mutagrade-tests-") as temporary:
        folder = Path(temporary).resolve()
        for file in files:
            (folder / file.filename).parent.mkdir(parents=True, exist_ok=True)
            (folder / file.filename).write_text(file.text, encoding="utf-8")
        course, owed = exercise.project.suite, exercise.assignment.owed_tests
        support = list(map(Path, owed.support if owed else ()))
        # Copied, since the folder that they lie in would let a student import the course's tests as well.
        for package in (path for path in support if path.parent == Path(course.root) and path.is_dir()):
            shutil.copytree(package, folder / package.name, dirs_exist_ok=True)
        yield Suite(
            paths=tuple(str(folder / file.filename) for file in files if not file.is_helper),
            root=str(folder),
            import_paths=(str(folder), *(str(path) for path in support if str(path) in course.import_paths)),
            inputs=tuple(map(str, support)),
            environment=course.environment,
            is_untrusted=True,
        )


def grade_learner_tests(
    session: Session, exercise: Exercise, tests: OwnTests, solution: Candidate | None
) -> LearnerTestsGrade:
    """If there is a `solution`, they must pass on it too."""
    if isinstance(tests, tuple) or not tests.exists():
        with _unpacked(exercise, tests if isinstance(tests, tuple) else ()) as suite:
            return _run(session, exercise, suite, solution)
    suite = user_suite(exercise.project, tests)
    return session.cache.fetch_result(
        exercise,
        (suite, session.cache.digest_suite(exercise.project, suite), solution),
        LearnerTestsGrade,
        lambda: _run(session, exercise, suite, solution),
    )


def grade_model_suite(session: Session, exercise: Exercise) -> LearnerTestsGrade | None:
    """None if the course has none. It runs from a copy, as no test may read the folder of the references."""
    owed = exercise.assignment.owed_tests
    if owed is None or not owed.model.is_dir():
        return None
    with tempfile.TemporaryDirectory(prefix="mutagrade-tests-") as temporary:
        copy = shutil.copytree(owed.model, Path(temporary).resolve() / "model")
        tests = copy / owed.path if (copy / owed.path).exists() else copy
        return _run(session, exercise, user_suite(exercise.project, tests), None)
