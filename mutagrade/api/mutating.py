"""`matrix` and `mutate`, on an exercise or an ordinary project."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple, get_args

from msgspec import structs

from ..counterexample.pins import require_sandbox, with_pins
from ..counterexample.survivors import with_a_few_witnesses
from ..errors import UsageError
from ..exercise.catalog import Catalog, StrPath, borrow
from ..exercise.judges import search_for
from ..exercise.model import Exercise
from ..exercise.mutating import MatrixRequest, run_matrix
from ..exercise.suggesting import with_suggestions
from ..files import PAGE, STRYKER, refuse_existing, refuse_foreign, write_report
from ..mutation.generated import Scope
from ..mutation.projects import ProjectRequest, mutate_project
from ..mutation.results import Interrupted, MatrixReport, located
from ..options import Argument, Flag, Options, Progress
from ..process.session import Session
from ..project.interpreter import choose_interpreter
from ..project.model import Project
from ..project.suites import user_suite
from ..report.stryker import stryker_json
from ..source.code import Mutant, Which
from ..source.patches import only_changed
from .parameters import Course, Only, Seeds, check_seeds, load, no_progress, optional_path

USUAL_THRESHOLD = 0.8

Target = Annotated[Exercise | StrPath | None, Argument("[ID|SOURCE]")]
FirstKill = Annotated[bool, Flag("", "Stop each mutant at its first kill.")]
Bound = Annotated[int | None, Flag("N", "How far an exercise's probe searches on a survivor.")]
Lender = Annotated[
    Exercise | StrPath | None, Flag("ID", "Borrow that exercise's probe, solutions and mutants.", "--with")
]
Since = Annotated[str | None, Flag("REF", "Mutate only the lines that differ from this git revision.")]
ImportTime = Annotated[bool, Flag("", "In a project, leave out code that runs only on import.", "--skip-import-time")]
Python = Annotated[
    StrPath | None, Flag("PATH", "In a project, its interpreter (default: the active environment, or its own).")
]
Explain = Annotated[bool, Flag("", "Do not work out why each survivor survives.", "--no-explain")]
Html = Annotated[StrPath | None, Flag("F", "Also write the results as a web page.")]
Stryker = Annotated[StrPath | None, Flag("F", "Also write a Stryker mutation report.")]


class _ReportFiles(NamedTuple):
    html: Path | None
    stryker: Path | None

    def refuse_foreign(self) -> None:
        if self.html:
            refuse_foreign(self.html, PAGE)
        if self.stryker:
            refuse_foreign(self.stryker, STRYKER)

    def write(
        self, title: str, project: Project, report: MatrixReport, mutants: Sequence[Mutant], threshold: float
    ) -> None:
        if self.html:
            from ..report.pages import matrix_page  # Jinja is slow to load.

            write_report(self.html, PAGE, matrix_page(title, project.units, report))
        if self.stryker:
            write_report(self.stryker, STRYKER, stryker_json(project.units, report, mutants, threshold))


def _only_changed(project: Project, since: str | None) -> Project:
    return (
        project if since is None else structs.replace(project, units=only_changed(project.root, project.units, since))
    )


def _load_target(
    target: Target, tests: StrPath | None, lender: Lender, since: Since, course: Course
) -> Exercise | Project:
    loaded = target if isinstance(target, Exercise) else Catalog(course).load_source(target, optional_path(tests))
    if isinstance(loaded, Project):
        return _only_changed(loaded, since)
    loaded = structs.replace(loaded, project=_only_changed(loaded.project, since))
    return loaded if lender is None else borrow(loaded, load(lender))


def _refuse_misplaced(
    target: Exercise | Project, mutants: Which | None, bound: Bound, lender: Lender, import_time: bool, python: Python
) -> None:
    if mutants not in (None, *get_args(Which)):
        raise UsageError(f"mutants={mutants!r} must be named, generated or all.")
    if bound is not None and bound < 0:
        raise UsageError(f"--bound {bound} must be 0 or more.")
    if isinstance(target, Exercise):
        if not import_time or python is not None:
            flag = "--python" if import_time else "--skip-import-time"
            raise UsageError(f"{flag} is for ordinary projects, and {target.id} is an exercise.")
    elif bound is not None or lender is not None:
        raise UsageError(f"--bound and --with are for exercises, and {target.name} is an ordinary project.")
    elif mutants == "named":
        raise UsageError(f"{target.name} is an ordinary project, and has no named mutants. Leave out --mutants.")


def _on_project(
    session: Session,
    project: Project,
    python: Python,
    request: ProjectRequest,
    files: _ReportFiles,
    progress: Progress,
    suggest: Path | None = None,
) -> MatrixReport:
    """On Ctrl-C it raises Interrupted, with the results so far."""
    if suggest:
        require_sandbox(session.options)
    interpreter = choose_interpreter(project.root, None if python is None else str(python))
    run = mutate_project(session, project, interpreter, progress, request)
    mutants = [plan.mutant for plan in run.plans]
    report = located(project.units, run.report, mutants, with_diffs=True)
    if report.is_unfinished:
        raise Interrupted(report)
    if suggest:
        report = with_pins(session, run._replace(report=report), suggest, progress)
    else:
        report = with_a_few_witnesses(session, run._replace(report=report), progress)
    threshold = USUAL_THRESHOLD if request.threshold is None else request.threshold
    files.write(project.root.name, project, report, mutants, threshold)
    return report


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
    seeds: Seeds = 0,
    explain: Explain = True,
    import_time: ImportTime = True,
    python: Python = None,
    html: Html = None,
    stryker: Stryker = None,
    progress: Progress | None = None,
    course: Course = None,
    options: Options | None = None,
) -> MatrixReport:
    """Show which test kills which mutant.

    SOURCE is a file or a package of any pytest project. Without one, it is the project or exercise in this folder.
    """
    check_seeds(seeds)
    target = _load_target(exercise, tests, borrow_from, since, course)
    _refuse_misplaced(target, mutants, bound, borrow_from, import_time, python)
    files, progress = _ReportFiles(optional_path(html), optional_path(stryker)), progress or no_progress
    files.refuse_foreign()
    with Session(options) as session:
        if isinstance(target, Project):
            asked = ProjectRequest(Scope(only, import_time), first_kill, None, session.options.seeds(seeds), explain)
            return _on_project(session, target, python, asked, files, progress)
        request = MatrixRequest(
            user_suite(target.project, Path(tests)) if tests else target.project.suite,
            mutants or "named",
            tuple(sorted(only)),
            first_kill,
            bound,
            right_solutions=borrow_from is not None,
            witnesses=html is not None,
            checks_kills=tests is not None,
            seeds=session.options.seeds(seeds),
            explains=explain,
        )
        report, chosen = run_matrix(session, target, target.known.mutants, request, progress)
    report = located(target.project.units, report, chosen, with_diffs=True)
    files.write(target.title, target.project, report, chosen, target.assignment.threshold)
    return report


def _tests_to_grade(exercise: Exercise, given: Path | None) -> Path:
    """A learner's folder stands for the tests that the module asks for in it."""
    owed = exercise.assignment.owed_tests
    if owed and (given is None or (given / owed.path).exists()):
        return (given or Path()) / owed.path
    if given is None:
        raise UsageError(f"give the tests to grade: mutagrade mutate {exercise.id} TESTS")
    return given


def mutate(
    exercise: Target = None,
    tests: StrPath | None = None,
    *,
    mutants: Annotated[
        Which | None, Flag("", "Default: all, but named in an exercise with no inputs or probe.")
    ] = None,
    threshold: Annotated[float | None, Flag("0..1", "The score to reach (default: the exercise's, or 0.8).")] = None,
    first_kill: FirstKill = False,
    bound: Bound = None,
    suggest: Annotated[StrPath | None, Flag("F", "Write tests that kill the survivors to this new file.")] = None,
    borrow_from: Lender = None,
    since: Since = None,
    only: Only = (),
    seeds: Seeds = 0,
    explain: Explain = True,
    import_time: ImportTime = True,
    python: Python = None,
    html: Html = None,
    stryker: Stryker = None,
    progress: Progress | None = None,
    course: Course = None,
    options: Options | None = None,
) -> MatrixReport:
    """Grade a test suite by the mutants that it kills.

    SOURCE is a file or a package of any pytest project. With no arguments, it is the project in this folder.
    """
    if threshold is not None and not 0 <= threshold <= 1:
        raise UsageError(f"threshold={threshold} must be from 0 to 1.")
    check_seeds(seeds)
    target = _load_target(exercise, tests, borrow_from, since, course)
    _refuse_misplaced(target, mutants, bound, borrow_from, import_time, python)
    files, progress, file = (
        _ReportFiles(optional_path(html), optional_path(stryker)),
        progress or no_progress,
        optional_path(suggest),
    )
    if isinstance(target, Exercise) and any(files):
        raise UsageError(
            f"--html and --stryker would show the reference of {target.id}. Use `matrix --tests` for that."
        )
    files.refuse_foreign()
    if file:
        refuse_existing(file)
        if file.suffix != ".py":
            raise UsageError(f"--suggest {file} must be a Python file, such as tests/test_more.py.")
    with Session(options) as session:
        if isinstance(target, Project):
            scope, threshold = Scope(only, import_time), USUAL_THRESHOLD if threshold is None else threshold
            asked = ProjectRequest(scope, True, threshold, session.options.seeds(seeds), explain)
            return _on_project(session, target, python, asked, files, progress, file)
        request = MatrixRequest(
            user_suite(target.project, _tests_to_grade(target, optional_path(tests))),
            mutants or ("all" if target.known.can_triage or not target.known.mutants else "named"),
            tuple(sorted(only)),
            first_kill,
            bound,
            right_solutions=True,
            threshold=target.assignment.threshold if threshold is None else threshold,
            seeds=session.options.seeds(seeds),
            explains=explain,
        )
        if file and not search_for(session, target).writes_tests:
            raise UsageError(
                f"--suggest needs a probe with as_test(), and {target.id} has none. Add one, or use --with."
            )
        report, chosen = run_matrix(session, target, target.mutants_for_tests, request, progress)
        if file:
            report = with_suggestions(session, target, request.suite, report, chosen, file)
    return located(target.project.units, report, chosen, with_diffs=False)
