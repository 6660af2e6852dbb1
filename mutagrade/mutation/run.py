"""One run of `mutate` or `matrix` on an ordinary project, from its source to its report."""

from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain
from typing import NamedTuple

from msgspec import structs

from ..errors import ExerciseError, UsageError
from ..grading.results import MatrixReport
from ..options import Options
from ..process.scratch import Scratch
from ..project.interpreter import Interpreter
from ..project.model import Project
from ..source.code import Mutant, Unit
from ..source.statements import Outline
from ..store import Store, cache_folder
from ..suite.baseline import Baseline, measure
from ..suite.workshop import Workshop
from ..text import count
from .campaign import Campaign, Progress
from .history import History
from .plans import Plan
from .selection import GeneratedMutants, Scope
from .statuses import project_report


class Request(NamedTuple):
    project: Project
    interpreter: Interpreter
    scope: Scope
    first_kill: bool
    threshold: float | None
    progress: Progress
    options: Options


class Outcome(NamedTuple):
    report: MatrixReport
    plans: Sequence[Plan] = ()
    baseline: Baseline | None = None  # None if there was nothing to mutate


def _outlines(request: Request, notes: list[str]) -> dict[Unit, Outline]:
    """Of the units in scope. A file that is no Python, such as a template, adds a note."""
    project = request.project
    units = list(filter(request.scope.may_have_any_of, project.units))
    outlines = {}
    for unit, outline in zip(units, request.interpreter.outlines([each.reference for each in units]), strict=True):
        if isinstance(outline, Outline):
            outlines[unit] = outline
        elif len(project.units) == 1:
            raise ExerciseError(f"{project.root / unit.reference_path}, {outline}")
        else:
            notes.append(f"Left out {unit.reference_path}, {outline}")
    return outlines


def _without_tests(mutants: Iterator[Mutant], baseline: Baseline, project: Project) -> Iterator[Mutant]:
    """pytest may collect tests from a file of any name, even from among the code."""
    functions = [test for test in baseline.tests.values() if test.is_function]
    tests = {(project.home / test.file, test.id.rpartition("#")[0].split("::")[1]) for test in functions}
    for mutant in mutants:
        edit = mutant.edits[0]
        if (project.root / edit.unit.reference_path, edit.function.partition(".")[0]) not in tests:
            yield mutant


def _plans(
    mutants: Iterator[Mutant], outlines: dict[Unit, Outline], baseline: Baseline, request: Request, notes: list[str]
) -> list[Plan]:
    mutants = _without_tests(mutants, baseline, request.project)
    plans = [Plan.of(mutant, outlines[mutant.edits[0].unit], baseline) for mutant in mutants]
    kept = [plan for plan in plans if request.scope.import_time or plan.reach.tests or not plan.reach.on_import]
    if len(kept) < len(plans):
        notes.append(f"Left out {count(len(plans) - len(kept), 'mutant')} of code that runs only on import.")
    return kept


def run_project(request: Request, scratch: Scratch) -> Outcome:
    """After Ctrl-C among the mutants, the report is unfinished and has what was known by then."""
    project, options, notes = request.project, request.options, list(request.project.notes)
    draft = MatrixReport(
        project.name,
        tests=(),
        mutants=(),
        score=0.0,
        passed=False,
        first_kill=request.first_kill,
        threshold=request.threshold,
        is_project=True,
        python=str(request.interpreter),
    )
    store, outlines = Store(cache_folder()) if options.cache else None, _outlines(request, notes)
    with (
        closing(GeneratedMutants(list(outlines), project.mutmut_options, store, scratch)) as generated,
        Workshop(project, request.interpreter, options, scratch) as workshop,
    ):
        mutants = filter(request.scope.has, generated)  # the rest are made while the baseline runs
        if (first := next(mutants, None)) is None and request.scope.only:
            raise UsageError(
                "--only matches no mutant. Give a name from a report, such as 'parse#3', or a pattern: 'parse#*'."
            )
        if first is None:
            return Outcome(project_report(structs.replace(draft, notes=tuple(notes)), []))
        baseline = measure(workshop, list(outlines))
        plans = _plans(chain([first], mutants), outlines, baseline, request, notes)
        history = History(store, workshop.terms, first_kill=request.first_kill)
        campaign = Campaign(
            workshop,
            baseline,
            plans,
            history,
            request.progress,
            first_kill=request.first_kill,
            is_all_plain=options.isolation == "spawn",
        )
        with suppress(KeyboardInterrupt):  # the report then says that it is unfinished
            campaign.run()
    return Outcome(campaign.report(structs.replace(draft, notes=tuple(notes))), plans, baseline)
