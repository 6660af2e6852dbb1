"""Runs a student's tests against an exercise's right solutions and named mutants, if they keep to its contracts."""

import ast
import shutil
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec import structs

from .. import timeouts
from ..errors import ExerciseError, HarnessError
from ..exercise.cache import cached, digest_suite
from ..exercise.model import Exercise
from ..exercise.mutating import MatrixRequest, SuiteGrader
from ..exercise.stubs import names_of_later_upgrades
from ..process.session import Session
from ..project.model import Suite
from ..project.settings import read_python
from ..project.suites import test_files, user_suite
from ..source.code import Candidate, Edit, Mutant, Source
from ..source.names import bound_names
from ..source.syntax import parse, read_text, try_parse
from ..store import digest
from ..text import printable
from .results import LearnerTestsGrade
from .tests_grade import NOT_FOUND, over_budget, tests_grade, ungraded, with_own_failures

# Tests on the user's own machine are a path and run in place. Uploaded tests are sources and are not trusted.
OwnTests = Path | tuple[Source, ...]
_DECOYS = 2


class Contracts:
    def __init__(self, folder: Path, modules: Collection[str]) -> None:
        """`modules` are all the course's units."""
        self._folder, self._modules = folder, modules
        self._packages = {module.partition(".")[0] for module in modules}

    def _names(self, module: str) -> Collection[str] | None:
        place = self._folder.joinpath(*module.split("."))
        files = [file for file in (place.with_suffix(".pyi"), place / "__init__.pyi") if file.is_file()]
        return bound_names(parse(read_python(files[0])).body) if files else None

    def allow(self, dotted: str) -> bool:
        """Returns whether tests may use this dotted name. A unit with no contract offers all its public names."""
        parts = dotted.split(".")
        if parts[0] not in self._packages or any(f"{module}.".startswith(f"{dotted}.") for module in self._modules):
            return True
        for length in range(len(parts), 0, -1):
            module, name = ".".join(parts[:length]), "".join(parts[length : length + 1])
            if (names := self._names(module)) is not None:
                return not name or name in names or name.endswith("__")
            if module in self._modules:
                return not name.startswith("_") or name.endswith("__")
        return False


def _uses(tree: ast.Module) -> Iterator[tuple[int, str]]:
    """Yields the line and full dotted form of each name that is imported, or read from what was imported."""
    bound: dict[str, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                bound[alias.asname or top] = alias.name if alias.asname else top
                yield node.lineno, alias.name
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            for alias in node.names:
                bound[alias.asname or alias.name] = f"{node.module}.{alias.name}"
                yield node.lineno, f"{node.module}.{alias.name}".removesuffix(".*")
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            start, _, rest = ast.unparse(node).partition(".")
            if start in bound and rest.replace(".", "_").isidentifier():
                yield node.lineno, f"{bound[start]}.{rest}"


def names_used(text: str) -> list[tuple[int, str]]:
    tree = try_parse(text)
    return sorted(set(_uses(tree))) if tree else []


def require_mutants(exercise: Exercise) -> None:
    if exercise.assignment.learner_tests_weight and all(mutant.defect for mutant in exercise.known.mutants):
        raise ExerciseError(
            f"{exercise.id} gives learner_tests a weight, but has no named mutants to grade them by. "
            "Add some to mutants/, or drop the weight."
        )


def _decoy(exercise: Exercise, salt: str) -> Mutant:
    """Returns the reference plus one name, so that tests cannot recognise right code by its text or when it runs."""
    unit = exercise.project.units[0]
    return Mutant(f"decoy {salt}", (Edit.between(unit, f"{unit.reference}\n_{salt} = None\n"),))


def _objection(exercise: Exercise, suite: Suite) -> str:
    """Returns why the tests cannot be graded, as far as reading them shows, or an empty string."""
    owed, files = exercise.assignment.owed_tests, test_files(suite)
    if owed is None:
        return "" if files else NOT_FOUND
    if not files:
        return f"there are no tests of your own at {owed.path}, and {exercise.id} needs them."
    contracts = Contracts(owed.contracts, {source.module for source in exercise.project.candidate().sources})
    units = exercise.project.units
    later = {f"{unit.module}.{name}" for unit in units for name in names_of_later_upgrades(unit)}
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
    request = MatrixRequest(suite, first_kill=True, right_solutions=True, threshold=assignment.threshold)
    grader = SuiteGrader(session, exercise, request)
    try:
        if objection := over_budget(grader.suite.baseline.run, seconds):
            return ungraded(weight, objection)
        report = grader.report(mutants)
        failed = grader.failures_on(solution) if solution and not report.message else []
    except ExerciseError as error:  # The student's tests could have put the reference into its message.
        raise HarnessError(
            "right code does not import beside the student's tests. Look at their conftest.py."
        ) from error
    finally:
        grader.close()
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
        # These are copied, since their own folder would let a student import the course's tests as well.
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
    """Grades a learner's tests. If there is a `solution`, they must pass on it too."""
    if isinstance(tests, tuple) or not tests.exists():
        with _unpacked(exercise, tests if isinstance(tests, tuple) else ()) as suite:
            return _run(session, exercise, suite, solution)
    suite = user_suite(exercise.project, tests)
    return cached(
        session,
        exercise,
        (suite, digest_suite(session, exercise.project, suite), solution),
        LearnerTestsGrade,
        lambda: _run(session, exercise, suite, solution),
    )


def grade_model_suite(session: Session, exercise: Exercise) -> LearnerTestsGrade | None:
    """Grades the course's model suite, if any. It runs from a copy, as no test may read the references' folder."""
    owed = exercise.assignment.owed_tests
    if owed is None or not owed.model.is_dir():
        return None
    with tempfile.TemporaryDirectory(prefix="mutagrade-tests-") as temporary:
        copy = shutil.copytree(owed.model, Path(temporary).resolve() / "model")
        tests = copy / owed.path if (copy / owed.path).exists() else copy
        return _run(session, exercise, user_suite(exercise.project, tests), None)
