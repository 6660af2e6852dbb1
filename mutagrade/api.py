"""Every command as a function. A verdict is returned; only a MutagradeError is raised.

`exercise` is a bundled id, an exercise folder, a module's id if `course` is given, or the
result of `load`. Each function imports its command when it is called, to keep start-up quick.
"""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from .errors import UsageError
from .exercise.catalog import Catalog, Listing, StrPath, borrow
from .exercise.headers import Header, catalogue
from .exercise.model import Exercise as Exercise
from .exercise.suites import test_files
from .grading.readiness import RefDeps
from .grading.results import CheckReport as CheckReport
from .grading.results import ClassReport as ClassReport
from .grading.results import DiffReport, Standing, StartReport
from .grading.results import Interrupted as Interrupted
from .grading.results import LearnReport as LearnReport
from .grading.results import MatrixReport as MatrixReport
from .grading.results import VerifyReport as VerifyReport
from .options import Options as Options
from .source.code import Which

if TYPE_CHECKING:
    from .project.model import Project
    from .submission.platforms import Platform

Target = Exercise | StrPath


def _optional_path(path: StrPath | None) -> Path | None:
    return None if path is None else Path(path)


def _no_progress(done: int, total: int) -> None:
    pass


def load(exercise: Target, *, course: StrPath | None = None) -> Exercise:
    """Read an exercise once, to pass to the other functions."""
    return exercise if isinstance(exercise, Exercise) else Catalog(course).load(exercise)


def list_exercises(*, course: StrPath | None = None) -> list[Listing]:
    """The bundled exercises, or a course's modules, including those that cannot be used."""
    return [listing for listing, _ in Catalog(course).entries()]


def list_tests(exercise: Target, *, course: StrPath | None = None) -> list[Header]:
    """Each course test's name, kind, reason and claims."""
    return catalogue(test_files(load(exercise, course=course).project.suite))


def status(
    path: StrPath = ".",
    *,
    ref_deps: RefDeps = None,
    course: StrPath | None = None,
    options: Options | None = None,
) -> list[Standing]:
    """Where the learner in the folder `path` stands in every exercise."""
    from .commands.status import status

    return status(Catalog(course), Path(path), ref_deps, options)


def start(exercise: Target, path: StrPath = ".", *, course: StrPath | None = None) -> StartReport:
    """Write the stubs into the learner's folder. An existing file is left as it is."""
    from .commands.start import start

    return start(load(exercise, course=course), Path(path))


def check(
    exercise: Target,
    path: StrPath = ".",
    *,
    kind: str | None = None,
    ref_deps: RefDeps = None,
    junit: StrPath | None = None,
    lenient: bool | None = None,
    course: StrPath | None = None,
    options: Options | None = None,
) -> CheckReport:
    """Grade the solution at `path`, a file or a learner's folder.

    `ref_deps` lends the reference for dependencies: "failing", "all", or a list of ids.
    `junit` is a file to write the results to as JUnit XML.
    `lenient` makes allowances for the form of a solution. With None, the exercise decides.
    """
    from .commands.check import check

    loaded = load(exercise, course=course)
    return check(
        loaded, Path(path), kind=kind, ref_deps=ref_deps, junit=_optional_path(junit), lenient=lenient, options=options
    )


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
    from .commands.diff import diff

    return diff(load(exercise, course=course), Path(path), spoil=spoil, ref_deps=ref_deps, options=options)


def _with_lender(exercise: Exercise, lender: Target | None) -> Exercise:
    return exercise if lender is None else borrow(exercise, load(lender))


def _load_source(
    source: Target | None, tests: StrPath | None, since: str | None, course: StrPath | None
) -> "Exercise | Project":
    loaded = source if isinstance(source, Exercise) else Catalog(course).load_source(source, _optional_path(tests))
    if since is None:
        return loaded
    from .source.changed_lines import only_changed

    if isinstance(loaded, Exercise):
        units = only_changed(loaded.project.root, loaded.project.units, since)
        return structs.replace(loaded, project=structs.replace(loaded.project, units=units))
    return structs.replace(loaded, units=only_changed(loaded.root, loaded.units, since))


def _refuse_misplaced(
    loaded: "Exercise | Project", bound: int | None, lender: object, import_time: bool, python: object
) -> None:
    if not isinstance(loaded, Exercise) and (bound is not None or lender is not None):
        raise UsageError(f"--bound and --with are for exercises, and {loaded.name} is an ordinary project.")
    if isinstance(loaded, Exercise) and (not import_time or python is not None):
        flag = "--python" if import_time else "--skip-import-time"
        raise UsageError(f"{flag} is for ordinary projects, and {loaded.id} is an exercise.")


def matrix(
    exercise: Target | None = None,
    *,
    tests: StrPath | None = None,
    mutants: Which = "named",
    first_kill: bool = False,
    bound: int | None = None,
    borrow_from: Target | None = None,
    since: str | None = None,
    only: Collection[str] = (),
    import_time: bool = True,
    python: StrPath | None = None,
    html: StrPath | None = None,
    stryker: StrPath | None = None,
    progress: Callable[[int, int], None] | None = None,
    course: StrPath | None = None,
    options: Options | None = None,
) -> MatrixReport:
    """Which test kills which mutant. `html` and `stryker` are report files to write. The rest is as for `mutate`."""
    from .report.files import ReportFiles

    loaded = _load_source(exercise, tests, since, course)
    files, progress = ReportFiles(_optional_path(html), _optional_path(stryker)), progress or _no_progress
    _refuse_misplaced(loaded, bound, borrow_from, import_time, python)
    if not isinstance(loaded, Exercise):
        from .commands.project import mutate_project
        from .mutation.selection import Scope

        return mutate_project(
            loaded,
            python=None if python is None else str(python),
            scope=Scope(only, import_time),
            first_kill=first_kill,
            threshold=None,
            suggest=None,
            files=files,
            progress=progress,
            options=options or Options(),
        )
    from .commands.matrix import matrix

    return matrix(
        _with_lender(loaded, borrow_from),
        tests=_optional_path(tests),
        which=mutants,
        only=only,
        first_kill=first_kill,
        bound=bound,
        right_solutions=borrow_from is not None,
        files=files,
        progress=progress,
        options=options,
    )


def mutate(
    exercise: Target | None = None,
    tests: StrPath | None = None,
    *,
    mutants: Which | None = None,
    threshold: float | None = None,
    first_kill: bool = False,
    bound: int | None = None,
    suggest: StrPath | None = None,
    borrow_from: Target | None = None,
    since: str | None = None,
    only: Collection[str] = (),
    import_time: bool = True,
    python: StrPath | None = None,
    html: StrPath | None = None,
    stryker: StrPath | None = None,
    progress: Callable[[int, int], None] | None = None,
    course: StrPath | None = None,
    options: Options | None = None,
) -> MatrixReport:
    """Grade the suite at `tests`. `suggest` is a new file for tests that kill the survivors.

    `exercise` may also be a file or a package of an ordinary project, or None for the one here. `since` is a git
    revision, and keeps generated mutants to the lines that differ from it. In an exercise, those count by default
    where a probe can tell the harmless ones from the rest. `only` has the ids of the mutants to run, or patterns for
    them. In a project without `import_time`, code that runs only on import is left out, and `python` is the
    interpreter that runs its tests.
    """
    from .report.files import ReportFiles

    if threshold is not None and not 0 <= threshold <= 1:
        raise UsageError(f"threshold={threshold} must be from 0 to 1.")
    loaded = _load_source(exercise, tests, since, course)
    files, progress = ReportFiles(_optional_path(html), _optional_path(stryker)), progress or _no_progress
    _refuse_misplaced(loaded, bound, borrow_from, import_time, python)
    if not isinstance(loaded, Exercise):
        from .commands.project import USUAL_THRESHOLD, mutate_project
        from .mutation.selection import Scope

        return mutate_project(
            loaded,
            python=None if python is None else str(python),
            scope=Scope(only, import_time),
            first_kill=True,
            threshold=USUAL_THRESHOLD if threshold is None else threshold,
            suggest=_optional_path(suggest),
            files=files,
            progress=progress,
            options=options or Options(),
        )
    from .commands.mutate import mutate

    if any(files):
        raise UsageError(
            f"--html and --stryker would show the reference of {loaded.id}. Use `matrix --tests` for that."
        )
    return mutate(
        _with_lender(loaded, borrow_from),
        _optional_path(tests),
        which=mutants,
        only=only,
        threshold=threshold,
        first_kill=first_kill,
        bound=bound,
        suggest=_optional_path(suggest),
        progress=progress,
        options=options,
    )


def verify(
    exercise: Target | None = None,
    *,
    seeds: int = 0,
    course: StrPath | None = None,
    options: Options | None = None,
) -> VerifyReport:
    """Run every claim of an exercise; without one, of every bundled exercise or the whole course."""
    from .commands.verify import verify_all, verify_exercise

    if exercise is None:
        return verify_all(Catalog(course), seeds, options)
    return verify_exercise(load(exercise, course=course), seeds, options)


def new(
    folder: StrPath,
    *,
    reference: StrPath | None = None,
    tests: StrPath | None = None,
    module: str | None = None,
    stub: StrPath | None = None,
) -> Exercise:
    """Write an exercise into `folder`, which must be new or empty.

    It is made of `reference` and `tests`, or without them it is a small example. `module` is the
    name that the tests import, where that is unclear, and `stub` the file that learners start from.
    """
    from .commands.new import new

    new(Path(folder), _optional_path(reference), _optional_path(tests), module, _optional_path(stub))
    return load(Path(folder).resolve())


def grade(
    exercise: Target,
    submissions: StrPath,
    out: StrPath,
    *,
    ref_deps: RefDeps = None,
    require_sandbox: bool = False,
    lenient: bool | None = None,
    platform: "Platform | None" = None,
    late_penalty: float = 0.0,
    overrides: StrPath | None = None,
    after_due_date: bool = False,
    gradebook: StrPath | None = None,
    column: str | None = None,
    points: float | None = None,
    progress: Callable[[int, int], None] | None = None,
    course: StrPath | None = None,
    options: Options | None = None,
) -> ClassReport:
    """Grade a folder or zip of submissions into `out`. `progress` is called with (done, total).

    `platform` overrides the one that is recognised. `gradebook` is the platform's export, of which `column` is filled
    with scores out of `points`. `overrides` is a CSV file with the columns student, score and reason.
    """
    from .commands.grade import Marking, grade

    marking = Marking(
        ref_deps=ref_deps,
        lenient=lenient,
        platform=platform,
        late_penalty=late_penalty,
        overrides=_optional_path(overrides),
        after_due_date=after_due_date,
        gradebook=_optional_path(gradebook),
        column=column,
        points=points,
    )
    return grade(
        load(exercise, course=course),
        Path(submissions),
        Path(out),
        marking,
        require_sandbox=require_sandbox,
        options=options or Options(),
        progress=progress or _no_progress,
    )


def learn(
    exercise: Target,
    submissions: StrPath,
    *,
    suggest: StrPath | None = None,
    ref_deps: RefDeps = None,
    progress: Callable[[int, int], None] | None = None,
    options: Options | None = None,
) -> LearnReport:
    """Add a named mutant to the exercise for each mistake that several submissions share.

    `suggest` is a new file for tests that catch every wrong submission.
    """
    from .commands.learn import learn

    return learn(
        load(exercise),
        Path(submissions),
        suggest=_optional_path(suggest),
        ref_deps=ref_deps,
        options=options,
        progress=progress or _no_progress,
    )


def gradescope(
    exercise: Target,
    out: StrPath,
    *,
    points: float = 100,
    ref_deps: RefDeps = None,
    seed: int = 0,
    lenient: bool | None = None,
    minutes: int = 40,
    course: StrPath | None = None,
) -> None:
    """Write an autograder bundle for Gradescope. `minutes` is the time that the assignment allows there."""
    from .commands.gradescope import gradescope

    gradescope(load(exercise, course=course), Path(out), points, ref_deps, seed, lenient, minutes)


def bind_dependencies(conftest: StrPath) -> None:
    """Call as `bind_dependencies(__file__)` in an exercise's conftest.py.

    Under plain pytest and mutmut it binds the learner-side names of the exercise's dependencies
    to their references. Under the runner, which has chosen them already, it does nothing.
    """
    from .commands.bind import bind

    bind(Path(conftest))
