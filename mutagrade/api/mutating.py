"""`matrix` and `mutate`, on an exercise or an ordinary project."""

import math
import re
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, NamedTuple, Unpack, get_args

from msgspec import structs

from ..errors import UsageError
from ..exercise.catalog import Catalog, StrPath, borrow
from ..exercise.judges import search_for
from ..exercise.model import Exercise
from ..exercise.mutating import MatrixRequest, listed, run_matrix
from ..exercise.suggesting import with_suggestions
from ..files import refuse_existing
from ..mutation.generated import Scope
from ..mutation.listing import Share
from ..mutation.results import MatrixReport, located
from ..mutation.rounds import ProjectRequest
from ..options import Argument, Flag, Options, Progress, no_progress
from ..process.session import Session
from ..project.changes import Changes
from ..project.model import Project
from ..project.suites import user_suite
from ..report.formats import RunFiles
from ..source.code import Which
from .parameters import Course, Only, Seeds, check_seeds, load, optional_path
from .projects import Python, finished, listener, run_project, threshold_of
from .report_files import ReportFiles, with_file_keywords

_MOST_SHARDS = 10_000
_SECONDS_IN = {"": 1, "s": 1, "m": 60, "h": 3600}


def _parse_duration(text: str) -> float:
    if not (match := re.fullmatch(r"(\d+(?:\.\d+)?)([smh]?)", text)):
        raise UsageError(f"--max-time {text} is not a time. Give seconds, or a time such as 10m or 2h.")
    return float(match[1]) * _SECONDS_IN[match[2]]


Target = Annotated[Exercise | StrPath | None, Argument("[ID|SOURCE]")]
FirstKill = Annotated[bool, Flag("", "Stop each mutant at its first kill.")]
Bound = Annotated[int | None, Flag("N", "How far an exercise's probe searches on a survivor.")]
Lender = Annotated[
    Exercise | StrPath | None, Flag("ID", "Borrow that exercise's probe, solutions and mutants.", "--with")
]
Since = Annotated[str | None, Flag("REF", "Mutate only what has changed since this git revision.")]
ImportTime = Annotated[bool, Flag("", "In a project, leave out code that runs only on import.", "--skip-import-time")]
Explain = Annotated[bool, Flag("", "Do not work out why each survivor survives.", "--no-explain")]
IncludeIgnored = Annotated[bool, Flag("", "Also run the mutants that are noise, such as the wording of messages.")]
ListOnly = Annotated[bool, Flag("", "Name and count the mutants, and run no test.", "--list")]
MaxTime = Annotated[
    float | None, Flag("TIME", "In a project, stop after so many seconds, or 10m, or 2h.", parse=_parse_duration)
]
Shard = Annotated[str | None, Flag("K/N", "In a project, run share K of N, for `merge`.")]
Cluster = Annotated[str | None, Flag("ADDRESS", "In a project, run on the workers of this Dask scheduler.")]
Announce = Callable[[str], None] | None  # It gets a line with the estimated time, and one for each survivor.

_FOR_PROJECTS = {
    "python": "--python",
    "max_time": "--max-time",
    "shard": "--shard",
    "cluster": "--cluster",
}


class _Asked(NamedTuple):
    """The arguments of `matrix` or `mutate`."""

    exercise: Target
    tests: StrPath | None
    mutants: Which | None
    first_kill: bool
    bound: int | None
    borrow_from: Lender
    since: str | None
    only: Collection[str]
    include_ignored: bool
    list_only: bool
    seeds: int
    explain: bool
    import_time: bool
    python: StrPath | None
    max_time: float | None
    shard: str | None
    cluster: str | None
    paths: RunFiles
    progress: Progress | None
    announce: Announce
    on_disk: bool
    course: StrPath | None
    options: Options | None
    threshold: float | None = None
    suggest: StrPath | None = None

    @property
    def files(self) -> ReportFiles:
        return ReportFiles(RunFiles, self.paths)


def _share(text: str | None) -> Share | None:
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text or "")
    if text is not None and not (match and 1 <= int(match[1]) <= int(match[2]) <= _MOST_SHARDS):
        raise UsageError(
            f"--shard {text} must be K/N with K from 1 to N, such as 1/4. N may be up to {_MOST_SHARDS:,}."
        )
    return match and Share(int(match[1]), int(match[2]))


def _check_values(asked: _Asked) -> None:
    check_seeds(asked.seeds)
    if asked.threshold is not None and not 0 <= asked.threshold <= 1:
        raise UsageError(f"threshold={asked.threshold} must be from 0 to 1.")
    if asked.mutants not in (None, *get_args(Which)):
        raise UsageError(f"mutants={asked.mutants!r} must be named, generated or all.")
    if asked.bound is not None and asked.bound < 0:
        raise UsageError(f"--bound {asked.bound} must be 0 or more.")
    if asked.max_time is not None and not (asked.max_time > 0 and math.isfinite(asked.max_time)):
        raise UsageError(f"--max-time {asked.max_time:g} must be more than 0.")
    if asked.shard is not None and asked.cluster is not None:
        raise UsageError("--cluster makes its own shards. Leave out --shard.")
    partial = {
        "--shard": asked.shard,
        "--cluster": asked.cluster,
        "--max-time": asked.max_time,
        "--list": asked.list_only,
    }
    if asked.suggest and (clashing := " and ".join(flag for flag, value in partial.items() if value)):
        raise UsageError(
            f"--suggest needs one whole run on this machine. Leave out {clashing}, and use --only for a shorter run."
        )
    if asked.files.formats and (asked.list_only or asked.shard):
        where = "Give it to `mutagrade merge`." if asked.shard else "Leave out --list."
        raise UsageError(f"a report file needs the results of a whole run. {where}")
    asked.files.refuse_foreign()
    if file := optional_path(asked.suggest):
        refuse_existing(file)
        if file.suffix != ".py":
            raise UsageError(f"--suggest {file} must be a Python file, such as tests/test_more.py.")


def _on_project(project: Project, asked: _Asked, started: float, *, is_matrix: bool) -> MatrixReport:
    if asked.bound is not None or asked.borrow_from is not None:
        raise UsageError(f"--bound and --with are for exercises, and {project.name} is an ordinary project.")
    if asked.mutants == "named":
        raise UsageError(f"{project.name} is an ordinary project, and has no named mutants. Leave out --mutants.")
    options, threshold = asked.options or Options(), threshold_of(project, asked.threshold)
    request = ProjectRequest(
        Scope(asked.only, asked.include_ignored),
        first_kill=asked.first_kill or not is_matrix,
        threshold=None if is_matrix else threshold,
        seeds=options.seeds(asked.seeds),
        explains=asked.explain,
        import_time=asked.import_time,
        share=_share(asked.shard),
        deadline=None if asked.max_time is None else started + asked.max_time,
        only_lists=asked.list_only,
    )
    if asked.since is not None:
        changes = Changes(project.root, asked.since)
        request = request._replace(earlier_tests=changes.earlier_tests(project))
        project = changes.narrowed(project)
    hears = listener(asked.progress or no_progress, asked.announce)
    report = run_project(project, asked.python, request, options, hears, optional_path(asked.suggest), asked.cluster)
    return finished(report, project.saved_texts, asked.files, threshold, on_disk=asked.on_disk)


def _tests_to_grade(exercise: Exercise, given: Path | None) -> Path:
    """A learner's folder stands for the tests that the module asks for in it."""
    owed = exercise.assignment.owed_tests
    if owed and (given is None or (given / owed.path).exists()):
        return (given or Path()) / owed.path
    if given is None:
        raise UsageError(f"give the tests to grade: mutagrade mutate {exercise.id} TESTS")
    return given


def _request_for(exercise: Exercise, asked: _Asked, *, is_matrix: bool) -> MatrixRequest:
    project, known, tests = exercise.project, exercise.known, optional_path(asked.tests)
    if not (is_matrix or asked.list_only):
        tests = _tests_to_grade(exercise, tests)
    has_generated = not is_matrix and (known.can_triage or not known.mutants)
    threshold = exercise.assignment.threshold if asked.threshold is None else asked.threshold
    return MatrixRequest(
        user_suite(project, tests) if tests else project.suite,
        asked.mutants or ("all" if has_generated else "named"),
        tuple(sorted(asked.only)),
        asked.first_kill,
        asked.bound,
        right_solutions=not is_matrix or asked.borrow_from is not None,
        witnesses=any(each.shows_witnesses for each in asked.files.formats.values()),
        threshold=None if is_matrix else threshold,
        checks_kills=tests is not None,
        seeds=(asked.options or Options()).seeds(asked.seeds),
        explains=asked.explain,
        include_ignored=asked.include_ignored,
        samples=asked.bound is None,
        is_of_changes=asked.since is not None,
    )


def _on_exercise(exercise: Exercise, asked: _Asked, *, is_matrix: bool) -> MatrixReport:
    misplaced = [flag for name, flag in _FOR_PROJECTS.items() if getattr(asked, name) is not None]
    misplaced += [f"--{name}" for name, each in asked.files.formats.items() if each.is_for_projects]
    for flag in misplaced if asked.import_time else ["--skip-import-time"]:
        raise UsageError(f"{flag} is for ordinary projects, and {exercise.id} is an exercise.")
    if asked.files.formats and not is_matrix:
        flags = " and ".join(f"--{name}" for name in asked.files.formats)
        raise UsageError(f"{flags} would show the reference of {exercise.id}. Use `matrix --tests` for that.")
    if asked.since is not None:
        exercise = structs.replace(
            exercise, project=Changes(exercise.project.root, asked.since).narrowed(exercise.project)
        )
    if asked.borrow_from is not None:
        exercise = borrow(exercise, load(asked.borrow_from))
    request, file = _request_for(exercise, asked, is_matrix=is_matrix), optional_path(asked.suggest)
    named = exercise.known.mutants if is_matrix else exercise.mutants_for_tests
    with Session(asked.options) as session:
        if file and not search_for(session, exercise).writes_tests:
            fix = "Add one, or use --with."
            raise UsageError(f"--suggest needs a probe with as_test(), and {exercise.id} has none. {fix}")
        if asked.list_only:
            report, chosen = listed(session, exercise, named, request)
        else:
            report, chosen = run_matrix(session, exercise, named, request, asked.progress or no_progress)
        if file:
            report = with_suggestions(session, exercise, request.suite, report, chosen, file)
    report = located(exercise.project.units, structs.replace(report, name=exercise.title), chosen, with_diffs=is_matrix)
    return finished(report, exercise.project.saved_texts, asked.files, exercise.assignment.threshold)


def _grade(asked: _Asked, *, is_matrix: bool) -> MatrixReport:
    started, target = time.time(), asked.exercise
    _check_values(asked)
    loaded = (
        target
        if isinstance(target, Exercise)
        else Catalog(asked.course).load_source(target, optional_path(asked.tests))
    )
    if isinstance(loaded, Project):
        return _on_project(loaded, asked, started, is_matrix=is_matrix)
    return _on_exercise(loaded, asked, is_matrix=is_matrix)


@with_file_keywords
def matrix(
    exercise: Target = None,
    *,
    tests: Annotated[StrPath | None, Flag("PATH", "Use these tests in place of the course's or the project's.")] = None,
    mutants: Annotated[Which | None, Flag("", "Default: named in an exercise, and generated in a project.")] = None,
    first_kill: FirstKill = False,
    bound: Bound = None,
    borrow_from: Lender = None,
    since: Since = None,
    only: Only = (),
    include_ignored: IncludeIgnored = False,
    list_only: ListOnly = False,
    seeds: Seeds = 0,
    explain: Explain = True,
    import_time: ImportTime = True,
    python: Python = None,
    max_time: MaxTime = None,
    shard: Shard = None,
    cluster: Cluster = None,
    progress: Progress | None = None,
    announce: Announce = None,
    on_disk: bool = False,
    course: Course = None,
    options: Options | None = None,
    **paths: Unpack[RunFiles],
) -> MatrixReport:
    """Show which test kills which mutant.

    SOURCE is a file or a package of any pytest project. Without one, it is the project or exercise in this folder.
    """
    return _grade(_Asked(**locals()), is_matrix=True)


@with_file_keywords
def mutate(
    exercise: Target = None,
    tests: StrPath | None = None,
    *,
    mutants: Annotated[
        Which | None, Flag("", "Default: all, but named in an exercise with no inputs or probe.")
    ] = None,
    threshold: Annotated[float | None, Flag("0..1", "The score to reach (default: the settings', or 0.8).")] = None,
    first_kill: FirstKill = False,
    bound: Bound = None,
    suggest: Annotated[StrPath | None, Flag("F", "Write tests that kill the survivors to this new file.")] = None,
    borrow_from: Lender = None,
    since: Since = None,
    only: Only = (),
    include_ignored: IncludeIgnored = False,
    list_only: ListOnly = False,
    seeds: Seeds = 0,
    explain: Explain = True,
    import_time: ImportTime = True,
    python: Python = None,
    max_time: MaxTime = None,
    shard: Shard = None,
    cluster: Cluster = None,
    progress: Progress | None = None,
    announce: Announce = None,
    on_disk: bool = False,
    course: Course = None,
    options: Options | None = None,
    **paths: Unpack[RunFiles],
) -> MatrixReport:
    """Grade a test suite by the mutants that it kills.

    SOURCE is a file or a package of any pytest project. With no arguments, it is the project in this folder.
    """
    return _grade(_Asked(**locals()), is_matrix=False)
