"""Every command as a function. A verdict is returned; only a MutagradeError is raised.

`exercise` is a bundled id, an exercise folder, a module's id if `course` is given, or the
result of `load`. Heavy parts are imported where they are needed, to keep a cached `check` quick.
"""

from collections.abc import Callable
from pathlib import Path

from .errors import UsageError
from .exercise.catalog import Catalog, Listing, StrPath, borrow
from .exercise.headers import Header, catalogue
from .exercise.model import Exercise as Exercise
from .exercise.model import Which
from .exercise.suites import user_suite
from .files import refuse_existing, refuse_foreign, write_atomically
from .grading.results import CheckReport as CheckReport
from .grading.results import ClassReport as ClassReport
from .grading.results import DiffReport, Standing, StartReport
from .grading.results import MatrixReport as MatrixReport
from .grading.results import VerifyReport as VerifyReport
from .operations import learner
from .operations.check import RefDeps
from .operations.options import Options as Options
from .operations.session import Session

Target = Exercise | StrPath


def load(exercise: Target, *, course: StrPath | None = None) -> Exercise:
    """Read an exercise once, to pass to the other functions."""
    return exercise if isinstance(exercise, Exercise) else Catalog(course).load(exercise)


def list_exercises(*, course: StrPath | None = None) -> list[Listing]:
    """The bundled exercises, or a course's modules, including those that cannot be used."""
    return [listing for listing, _ in Catalog(course).entries()]


def list_tests(exercise: Target, *, course: StrPath | None = None) -> list[Header]:
    """Each course test's name, kind, reason and claims."""
    return catalogue(load(exercise, course=course).suite.paths)


def status(
    path: StrPath = ".",
    *,
    ref_deps: RefDeps = None,
    course: StrPath | None = None,
    options: Options | None = None,
) -> list[Standing]:
    """Where the learner in the folder `path` stands in every exercise."""
    return learner.status(Catalog(course), Path(path), ref_deps, options)


def start(exercise: Target, path: StrPath = ".", *, course: StrPath | None = None) -> StartReport:
    """Write the stubs into the learner's folder. An existing file is left as it is."""
    return learner.start(load(exercise, course=course), Path(path))


def check(
    exercise: Target,
    path: StrPath = ".",
    *,
    kind: str | None = None,
    ref_deps: RefDeps = None,
    course: StrPath | None = None,
    options: Options | None = None,
) -> CheckReport:
    """Grade the solution at `path`, a file or a learner's folder.

    `ref_deps` lends the reference for dependencies: "failing", "all", or a list of ids.
    """
    return learner.check(load(exercise, course=course), Path(path), kind, ref_deps, options)


def diff(
    exercise: Target,
    path: StrPath = ".",
    *,
    spoil: bool = False,
    ref_deps: RefDeps = None,
    course: StrPath | None = None,
    options: Options | None = None,
) -> DiffReport:
    """The solution against the reference, once it passes or with `spoil`."""
    return learner.diff(load(exercise, course=course), Path(path), spoil, ref_deps, options)


def _with_lender(exercise: Exercise, lender: Target | None) -> Exercise:
    return exercise if lender is None else borrow(exercise, load(lender))


def matrix(
    exercise: Target,
    *,
    tests: StrPath | None = None,
    mutants: Which = "named",
    first_kill: bool = False,
    bound: int | None = None,
    borrow_from: Target | None = None,
    html: StrPath | None = None,
    stryker: StrPath | None = None,
    course: StrPath | None = None,
    options: Options | None = None,
) -> MatrixReport:
    """Which test kills which mutant. `html` and `stryker` are report files to write."""
    from .operations.matrix import Request, run_matrix, select_mutants

    loaded = _with_lender(load(exercise, course=course), borrow_from)
    for path, suffix in ((html, ".html"), (stryker, ".json")):
        if path is not None:
            refuse_foreign(Path(path), suffix)
    suite = loaded.suite if tests is None else user_suite(loaded, Path(tests))
    request = Request(suite, mutants, first_kill, bound, right_solutions=bool(borrow_from), witnesses=bool(html))
    with Session(options) as session:
        report = run_matrix(session, loaded, request)
        if html is not None:
            from .report.pages import matrix_page

            write_atomically(Path(html), matrix_page(loaded, report, select_mutants(session, loaded, mutants)))
        if stryker is not None:
            from .report.stryker import stryker_json

            write_atomically(Path(stryker), stryker_json(loaded, report, select_mutants(session, loaded, mutants)))
    return report


def mutate(
    exercise: Target,
    tests: StrPath | None = None,
    *,
    mutants: Which | None = None,
    threshold: float | None = None,
    first_kill: bool = False,
    bound: int | None = None,
    suggest: StrPath | None = None,
    borrow_from: Target | None = None,
    course: StrPath | None = None,
    options: Options | None = None,
) -> MatrixReport:
    """Grade the suite at `tests`. `suggest` is a new file for tests that kill the survivors.

    Generated mutants count by default where a probe can tell the harmless ones from the rest.
    """
    from .operations.matrix import Request, run_matrix
    from .operations.suggest import require_test_writer, write_suggestions

    loaded = _with_lender(load(exercise, course=course), borrow_from)
    tests = loaded.learner_tests if tests is None else tests
    if tests is None:
        raise UsageError(f"give the tests to grade: mutagrade mutate {loaded.id} TESTS")
    if threshold is not None and not 0 <= threshold <= 1:
        raise UsageError(f"threshold={threshold} must be from 0 to 1.")
    request = Request(
        user_suite(loaded, Path(tests)),
        mutants or ("all" if loaded.probe or not loaded.mutants else "named"),
        first_kill,
        bound,
        right_solutions=True,
        threshold=loaded.threshold if threshold is None else threshold,
    )
    with Session(options) as session:
        if suggest is None:
            return run_matrix(session, loaded, request)
        refuse_existing(Path(suggest))
        require_test_writer(session, loaded)
        return write_suggestions(session, loaded, request, run_matrix(session, loaded, request), Path(suggest))


def verify(
    exercise: Target | None = None,
    *,
    seeds: int = 0,
    course: StrPath | None = None,
    options: Options | None = None,
) -> VerifyReport:
    """Run every claim of an exercise; without one, of every bundled exercise or the whole course."""
    from .operations.verify import verify_all, verify_exercise

    if not 0 <= seeds <= 1000:
        raise UsageError(f"seeds={seeds} must be from 0 to 1000.")
    if exercise is None:
        return verify_all(Catalog(course), seeds, options)
    return verify_exercise(load(exercise, course=course), seeds, options)


def new(folder: StrPath) -> Exercise:
    """Write a small working exercise into `folder`, which must be new or empty."""
    from .operations.scaffold import scaffold

    scaffold(Path(folder))
    return load(Path(folder).resolve())


def grade(
    exercise: Target,
    submissions: StrPath,
    out: StrPath,
    *,
    ref_deps: RefDeps = None,
    require_sandbox: bool = False,
    progress: Callable[[int, int], None] | None = None,
    course: StrPath | None = None,
    options: Options | None = None,
) -> ClassReport:
    """Grade a folder or zip of submissions into `out`. `progress` is called with (done, total)."""
    from .operations.grade import grade_class

    return grade_class(
        load(exercise, course=course),
        Path(submissions),
        Path(out),
        ref_deps=ref_deps,
        require_sandbox=require_sandbox,
        options=options or Options(),
        progress=progress or (lambda done, total: None),
    )


def gradescope(exercise: Target, out: StrPath, *, points: float = 100, ref_deps: RefDeps = None, seed: int = 0) -> None:
    """Write an autograder bundle for Gradescope."""
    from .operations.gradescope import write_bundle

    write_bundle(load(exercise), Path(out), points, ref_deps, seed)


def bind_dependencies(conftest: StrPath) -> None:
    """Call as `bind_dependencies(__file__)` in an exercise's conftest.py.

    Under plain pytest and mutmut it binds the learner-side names of the exercise's dependencies
    to their references. Under the runner, which has chosen them already, it does nothing.
    """
    from .operations.bind import bind

    bind(Path(conftest))
