"""`mutate` and `matrix` on an ordinary project."""

from contextlib import closing
from pathlib import Path

from ..errors import UsageError
from ..files import refuse_existing
from ..grading.results import Interrupted, MatrixReport
from ..mutation.campaign import Progress
from ..mutation.run import Request, run_project
from ..mutation.selection import Scope
from ..options import Options
from ..process.scratch import Scratch
from ..project.interpreter import choose_interpreter
from ..project.model import Project
from ..report.changes import located
from ..report.files import ReportFiles

USUAL_THRESHOLD = 0.8


def mutate_project(
    project: Project,
    *,
    python: str | None,
    scope: Scope,
    first_kill: bool,
    threshold: float | None,
    suggest: Path | None,
    files: ReportFiles,
    progress: Progress,
    options: Options,
) -> MatrixReport:
    """Without a threshold, any gap fails the suite. Raises Interrupted, with the results so far, on Ctrl-C."""
    files.refuse_foreign()
    if suggest:
        from ..counterexample.pins import require_sandbox, with_suggestions  # only now: it needs the probes

        refuse_existing(suggest)
        if suggest.suffix != ".py":
            raise UsageError(f"--suggest {suggest} must be a Python file, such as tests/test_pins.py.")
        require_sandbox(options)
    request = Request(
        project, choose_interpreter(project.root, python), scope, first_kill, threshold, progress, options
    )
    with closing(Scratch()) as scratch:
        outcome = run_project(request, scratch)
        mutants = [plan.mutant for plan in outcome.plans]
        report = located(project.units, outcome.report, mutants, with_diffs=True)
        if report.is_unfinished:
            raise Interrupted(report)
        if suggest:
            report = with_suggestions(request, outcome._replace(report=report), suggest, scratch)
    files.write(project.root.name, project.units, report, mutants, USUAL_THRESHOLD if threshold is None else threshold)
    return report
