"""Mutates an ordinary project, from its source to its report."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import chain
from typing import NamedTuple

from msgspec import structs

from ..errors import ExerciseError, UsageError
from ..options import Progress
from ..process.session import Session
from ..project.interpreter import Interpreter
from ..project.model import Project
from ..source.code import Mutant, Unit
from ..source.statements import Outline
from ..store import digest
from ..suite.copied.suite import CopiedSuite
from ..suite.results import Baseline, SuiteRun
from ..text import count
from .campaign import Campaign
from .generated import GeneratedMutants, Scope
from .history import History
from .plans import Plan, unreached_lines
from .results import CatchRate, MatrixReport, MutantResult
from .scores import VettedSuite, matrix_report, of_some_mutants, with_uncovered


class ProjectRequest(NamedTuple):
    scope: Scope
    first_kill: bool
    threshold: float | None = None  # Without one, any gap fails the suite.
    seeds: range = range(0)  # The randomised tests are measured over these.
    explains: bool = True


class ProjectRun(NamedTuple):
    report: MatrixReport
    plans: Sequence[Plan] = ()
    suite: CopiedSuite | None = None  # It is closed, and None if there was nothing to mutate.


def _outlines(project: Project, interpreter: Interpreter, scope: Scope, notes: list[str]) -> dict[Unit, Outline]:
    """Returns the outline of each unit in scope. A file that is not Python, such as a template, adds a note instead."""
    units = list(filter(scope.may_have_any_of, project.units))
    outlines = {}
    for unit, outline in zip(units, interpreter.outlines([each.reference for each in units]), strict=True):
        if isinstance(outline, Outline):
            outlines[unit] = outline
        elif len(project.units) == 1:
            raise ExerciseError(f"{project.root / unit.reference_path}, {outline}")
        else:
            notes.append(f"Left out {unit.reference_path}, {outline}")
    return outlines


def _outside_tests(mutants: Iterable[Mutant], baseline: Baseline, project: Project) -> Iterator[Mutant]:
    """Yields the mutants that are not in a test, as pytest may collect tests from any file, even among the code."""
    tests = {
        (project.suite.start / test.file, test.function_id.split("::")[1])
        for test in baseline.tests
        if test.is_function
    }
    for mutant in mutants:
        edit = mutant.edits[0]
        if (project.root / edit.unit.reference_path, edit.function.partition(".")[0]) not in tests:
            yield mutant


def mutate_project(
    session: Session,
    project: Project,
    interpreter: Interpreter,
    progress: Progress,
    request: ProjectRequest,
) -> ProjectRun:
    """After Ctrl-C among the mutants, the report is unfinished and has what was known by then."""
    notes, scope, first_kill = list(project.notes), request.scope, request.first_kill
    outlines = _outlines(project, interpreter, scope, notes)

    def report(vetted: VettedSuite, results: Sequence[MutantResult]) -> MatrixReport:
        scored = matrix_report(project.name, vetted, results, first_kill=first_kill, threshold=request.threshold)
        scored = of_some_mutants(scored) if scope.only else scored
        return structs.replace(scored, notes=tuple(notes), python=str(interpreter))

    with (
        closing(GeneratedMutants(session, list(outlines), project.mutmut_options)) as generated,
        CopiedSuite(session, project, interpreter, list(outlines)) as suite,
    ):
        mutants = filter(scope.has, generated)  # All but the first are made while the baseline runs.
        if (first := next(mutants, None)) is None and scope.only:
            raise UsageError(
                "--only matches no mutant. Give a name from a report, such as 'parse#3', or a pattern: 'parse#*'."
            )
        if first is None:
            return ProjectRun(report(VettedSuite(Baseline((), SuiteRun()), is_project=True), []))
        vetted = VettedSuite(suite.baseline, is_project=True)
        mutants_of_code = _outside_tests(chain([first], mutants), suite.baseline, project)
        every_plan = [Plan.of(mutant, suite.coverage, outlines[mutant.edits[0].unit]) for mutant in mutants_of_code]
        plans = [plan for plan in every_plan if scope.import_time or plan.reach.tests or not plan.reach.on_import]
        if len(plans) < len(every_plan):
            notes.append(f"Left out {count(len(every_plan) - len(plans), 'mutant')} of code that runs only on import.")
        key = digest("history", str(project.root), project.suite.paths)
        history = History(session.store, key, lambda: digest(suite.digest_conditions(), first_kill))
        campaign = Campaign(suite, vetted, plans, history, progress, first_kill=first_kill)
        results, rates = None, tuple[CatchRate, ...]()
        with suppress(KeyboardInterrupt):
            campaign.run()
            campaign.rule_out_luck()
            rates = campaign.catch_rates(request.seeds)
            settled = with_uncovered(campaign.results, unreached_lines(plans))
            results = campaign.explained(settled) if request.explains else settled
    is_finished = results is not None
    vetted = campaign.conclude(is_finished=is_finished)
    results = results or with_uncovered(campaign.results, unreached_lines(plans))
    notes += campaign.notes(results)
    whole = structs.replace(report(vetted, results), reused=campaign.reused, catch_rates=rates)
    return ProjectRun(whole if is_finished else structs.replace(whole, is_unfinished=True, passed=False), plans, suite)
