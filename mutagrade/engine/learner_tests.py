"""Runs a student's tests against an exercise's right solutions and named mutants."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from .. import timeouts
from ..errors import ExerciseError, HarnessError
from ..exercise.code import Candidate, Edit, Mutant, Source
from ..exercise.model import Exercise
from ..exercise.project import Suite
from ..grading.learner_tests import NOT_FOUND, tests_grade, ungraded
from ..grading.results import LearnerTestsGrade
from .digests import digest
from .mutant_runner import MatrixRequest, MutantRunner
from .mutants import MutantSelection
from .session import Session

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


def _run(session: Session, exercise: Exercise, suite: Suite, written: str) -> LearnerTestsGrade:
    assignment, known = exercise.assignment, exercise.known
    salts = [digest(written, number) for number in range(_DECOYS + 1)]
    right, *decoys = (_decoy(exercise, salt) for salt in salts)
    mutants = sorted([*known.mutants, *decoys], key=lambda mutant: digest(salts[0], mutant.id))
    solutions = (*known.solutions, Candidate(right.id, right.sources))
    exercise = structs.replace(exercise, known=structs.replace(known, solutions=solutions))
    request = MatrixRequest(suite, True, right_solutions=True, threshold=assignment.threshold, confirms_kills=True)
    runner = MutantRunner(session, exercise, request, probe=None)
    try:
        if sum(step.wall for step in runner.baseline.get().run.steps.values()) > timeouts.LEARNER_SUITE:
            limit = f"the limit of {timeouts.LEARNER_SUITE:g} s"
            return ungraded(assignment.learner_tests_weight, f"your tests take longer than {limit} on right code.")
        report = runner.report(MutantSelection(session.cache, exercise.project, mutants, "named"))
    except ExerciseError as error:  # its text could be the student's doing, and hold the reference
        raise HarnessError(
            "right code does not import beside the student's tests. Look at their conftest.py."
        ) from error
    finally:
        runner.suite.close()
    places = {mutant.id: place for place, mutant in enumerate(known.mutants)}
    report = structs.replace(report, mutants=tuple(sorted(report.mutants, key=lambda each: places.get(each.id, 0))))
    return tests_grade(report, assignment.learner_tests_weight, [decoy.id for decoy in decoys], written)


def grade_learner_tests(session: Session, exercise: Exercise, files: Sequence[Source]) -> LearnerTestsGrade:
    """`files` are the tests and all that they import."""
    if not files:
        return ungraded(exercise.assignment.learner_tests_weight, NOT_FOUND)
    with tempfile.TemporaryDirectory(prefix="mutagrade-tests-") as temporary:
        folder = Path(temporary).resolve()
        for file in files:
            (folder / file.filename).parent.mkdir(parents=True, exist_ok=True)
            (folder / file.filename).write_text(file.text, encoding="utf-8")
        tests = tuple(str(folder / file.filename) for file in files if not file.is_helper)
        suite = Suite(
            tests, str(folder), (str(folder),), environment=exercise.project.suite.environment, is_untrusted=True
        )
        return _run(session, exercise, suite, "\n".join(f"{file.filename}\n{file.text}" for file in files))
