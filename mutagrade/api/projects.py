"""A run on an ordinary project with its report files, and the commands that act on its results."""

import os
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Annotated, Unpack

from msgspec import structs

from ..counterexample.pins import require_sandbox, with_pins
from ..counterexample.survivors import with_a_few_witnesses, with_witnesses_of_few
from ..errors import UsageError
from ..exercise.catalog import Catalog, StrPath
from ..exercise.model import Exercise
from ..exercise.mutating import MatrixRequest, select_mutants
from ..mutation.accepted import AcceptedFile, entries_for
from ..mutation.generated import NO_MATCH, Scope, mutants_by_unit
from ..mutation.projects import ProjectRun
from ..mutation.results import Accepted, AcceptReport, Interrupted, MatrixReport, Patch
from ..mutation.rounds import Listener, ProjectRequest
from ..mutation.shards import merged
from ..options import Argument, Flag, Options, Progress, no_progress
from ..process.session import Session
from ..project.interpreter import Interpreter, choose_interpreter
from ..project.model import Project
from ..project.reading import read_project
from ..report.formats import FinishedRun, RunFiles
from ..report.gaps_text import estimate_line, survivor_line
from ..report.json_output import read_report
from ..source.code import Mutant
from ..source.patches import encoding_of, patch_of
from ..text import some
from .parameters import Course, optional_path
from .report_files import ReportFiles, with_file_keywords

_USUAL_THRESHOLD = 0.8
_REASON_FOR_ALL = "It survived when the gate was set."

Python = Annotated[
    StrPath | None, Flag("PATH", "In a project, its interpreter (default: the active environment, or its own).")
]


def finished(
    report: MatrixReport, sources: Mapping[str, str], files: ReportFiles, threshold: float, *, on_disk: bool = False
) -> MatrixReport:
    """Writes the report's files and returns it. After Ctrl-C it raises Interrupted, with the results so far."""
    report = report if on_disk else structs.replace(report, mutants=tuple(report.mutants))
    if report.is_unfinished and not report.is_out_of_time:
        raise Interrupted(report)
    files.write(FinishedRun(report, sources, threshold))
    return report


def threshold_of(project: Project, given: float | None) -> float:
    return next(each for each in (given, project.threshold, _USUAL_THRESHOLD) if each is not None)


def listener(progress: Progress, announce: Callable[[str], None] | None) -> Listener:
    if announce is None:
        return Listener(progress)
    return Listener(
        progress,
        lambda mutants, seconds: announce(estimate_line(mutants, seconds)),
        lambda result: announce(survivor_line(result)),
    )


def _run_here(
    project: Project,
    interpreter: Interpreter,
    request: ProjectRequest,
    options: Options,
    hears: Listener | None = None,
    suggest: Path | None = None,
) -> MatrixReport:
    hears = hears or Listener()
    with Session(options) as session:
        run = ProjectRun(session, project, interpreter, request, hears)
        report = run.finish()
        if report.is_unfinished:
            return report
        if suggest:
            return with_pins(session, run, report, suggest, hears.progress)
        return report if request.deadline else with_a_few_witnesses(session, run, report, hears.progress)


def run_project(
    project: Project,
    python: Python,
    request: ProjectRequest,
    options: Options,
    hears: Listener,
    suggest: Path | None = None,
    cluster: str | None = None,
) -> MatrixReport:
    if suggest:
        require_sandbox(options)
    interpreter = choose_interpreter(project.root, None if python is None else str(python))
    if cluster is None or request.only_lists:
        return _run_here(project, interpreter, request, options, hears, suggest)
    from ..mutation.cluster import run_on_cluster  # Only this needs archives and packages' metadata.

    return with_witnesses_of_few(run_on_cluster(cluster, project, interpreter, request, options, hears, _run_here))


@with_file_keywords
def merge(
    files: Annotated[Collection[StrPath], Argument("FILE...")],
    *,
    on_disk: bool = False,
    **report_files: Unpack[RunFiles],
) -> MatrixReport:
    """Join the --json outputs of all the shards into the report and the exit code of one run."""
    written, paths = ReportFiles(RunFiles, report_files), list(map(Path, files))
    written.refuse_foreign()
    if not paths:
        raise UsageError("give the --json output of each shard: mutagrade merge FILE...")
    report, sources = merged([(str(path), read_report(path)) for path in paths])
    threshold = _USUAL_THRESHOLD if report.threshold is None else report.threshold
    return finished(with_witnesses_of_few(report), sources, written, threshold, on_disk=on_disk)


def _only_one(name: str, mutants: list[Mutant]) -> Mutant:
    if not mutants:
        raise UsageError(f"no mutant matches {name}. {NO_MATCH} If it is in other code, name that too.")
    if mutants[1:]:
        raise UsageError(f"{name} fits several mutants. Give one id: {some([each.id for each in mutants], 5)}.")
    return mutants[0]


def show(
    name: Annotated[str, Argument("NAME")],
    exercise: Annotated[Exercise | StrPath | None, Argument("[ID|SOURCE]")] = None,
    *,
    course: Course = None,
) -> Patch:
    """Print one mutant as a patch, which `git apply` takes in this folder."""
    target = exercise if isinstance(exercise, Exercise) else Catalog(course).load_source(exercise, None)
    project, named = (target, ()) if isinstance(target, Project) else (target.project, target.known.mutants)
    with Session() as session:
        found = select_mutants(session, project, named, MatrixRequest(project.suite, "all", (name,)))
    mutant, here = _only_one(name, found), Path.cwd().resolve()
    if not mutant.edits:
        raise UsageError(f"{mutant.id} has no patch: {mutant.defect or 'it is a whole program, in mutants/'}.")
    files = [project.root / edit.unit.reference_path for edit in mutant.edits]
    start = here if all(file.is_relative_to(here) for file in files) else project.root
    patches = (
        patch_of(edit, file.relative_to(start).as_posix()) for edit, file in zip(mutant.edits, files, strict=True)
    )
    return Patch(mutant.id, "".join(patches), encoding_of(mutant.edits[0].unit))


def _with_entries(project: Project, scope: Scope, options: Options | None) -> list[tuple[Mutant, Accepted]]:
    with Session(options) as session:
        made = (each for _, each in mutants_by_unit(session, project, scope) if not isinstance(each, str))
        pairs = (pair for mutants in made for pair in zip(mutants, entries_for(mutants), strict=True))
        return [(mutant, entry) for mutant, entry in pairs if scope.has(mutant)]


def accept(
    name: Annotated[str | None, Argument("[NAME]")] = None,
    *,
    reason: Annotated[str, Flag("TEXT", "Why no test should kill it.")] = "",
    every_survivor: Annotated[bool, Flag("", "Run the mutants, and accept every gap of today.", "--all")] = False,
    source: Annotated[StrPath | None, Flag("PATH", "The code, as for `mutate`.")] = None,
    tests: Annotated[StrPath | None, Flag("PATH", "The tests, as for `mutate`.")] = None,
    python: Python = None,
    progress: Progress | None = None,
    options: Options | None = None,
) -> AcceptReport:
    """Record a project's survivor in mutagrade-accepted.toml, so that it is no longer scored.

    NAME may be a pattern, such as 'parse#*'. --all also removes the entries that are outdated.
    """
    if every_survivor == (name is not None):
        raise UsageError("give either a mutant's name with --reason, or --all.")
    if name is not None and not reason.strip():
        raise UsageError(f"say why no test should kill {name}: --reason TEXT")
    project = read_project(optional_path(source), optional_path(tests))
    file, outdated = AcceptedFile(project.root), list[Accepted]()
    if name is None:
        request = ProjectRequest(Scope(), explains=False)
        report = run_project(project, python, request, options or Options(), Listener(progress or no_progress))
        if report.is_unfinished:
            raise KeyboardInterrupt
        gaps, outdated = (
            {each.id for each in report.mutants if each.status.is_gap},
            [each.accepted for each in report.outdated],
        )
        found = _with_entries(project, Scope(gaps), options) if gaps else []
    else:
        found = _with_entries(project, Scope([name]), options)
        if "*" not in name or not found:
            _only_one(name, [mutant for mutant, _ in found])
    added = [
        structs.replace(entry, reason=reason.strip() or _REASON_FOR_ALL) for _, entry in found if not file.has(entry)
    ]
    AcceptedFile(project.root).update(added, outdated)  # It may have been edited during the run.
    return AcceptReport(os.path.relpath(file.path), tuple(added), tuple(outdated))
