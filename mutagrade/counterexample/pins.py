"""Writes tests that kill an ordinary project's survivors, once they are proved in a copy of it."""

import sys
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from msgspec import structs

from ..errors import ExerciseError, UsageError
from ..files import write_new
from ..mutation.plans import Plan
from ..mutation.projects import ProjectRun
from ..mutation.results import MatrixReport
from ..options import Options, Progress
from ..process.confinement import available_layers
from ..process.outcomes import Layer
from ..process.session import Session
from ..project.interpreter import Interpreter
from ..source.code import Mutant
from ..suite.copied.station import Terms
from ..suite.copied.suite import CopiedSuite
from .messages import Orders
from .projects import SurvivorSearch, under_our_python
from .proving import Kills, Witnessed, WrittenTests
from .rendering import Proposal, proposals_for, render_pins

_MOST_TESTS = 30


def require_sandbox(options: Options) -> None:
    if not options.sandbox or not {Layer.LANDLOCK, Layer.SECCOMP} <= set(available_layers()):
        fix = "Run it on Linux with Landlock and libseccomp." if options.sandbox else "Leave out --no-sandbox."
        raise UsageError(f"--suggest makes calls that nobody has checked, and so needs the sandbox. {fix}")


def _written_tests(suite: CopiedSuite, file: Path, plans: Sequence[Plan]) -> WrittenTests:
    """None of them counts if they make another test fail."""
    baseline, start = suite.baseline, suite.terms.project.suite.start
    own = {test.id for test in baseline.tests if (start / test.file).resolve() == file}
    lines = {plan.mutant.id: plan.lines for plan in plans}

    def reaching(mutant: Mutant) -> Collection[str]:
        reach = suite.coverage.reach(mutant.edits[0].unit, lines[mutant.id])
        return baseline.by_id if reach.on_import else reach.tests

    usable = baseline.passing if own.issuperset(baseline.run.failures) else ()
    return WrittenTests(suite, usable, lambda test: test.id in own, reaching)


def _proved(
    session: Session,
    terms: Terms,
    plans: Sequence[Plan],
    witnessed: Witnessed,
    proposals: Sequence[Proposal],
    file: Path,
    render: Callable[[Kills], str],
) -> Kills:
    """`file` is where the tests are to lie. They meet each mutant in the sandbox first."""
    project, units = terms.project, list({plan.edit.unit: None for plan in plans})
    only_that_file = structs.replace(project, suite=structs.replace(project.suite, paths=(str(file),)))
    everything = {file: render({proposal.name: [] for proposal in proposals})}
    with under_our_python(session, only_that_file, terms.interpreter, Orders(), units, everything) as suite:
        kills = _written_tests(suite, file, plans).choose_alone(witnessed, proposals, _MOST_TESTS)
    if not kills:
        return {}
    with CopiedSuite(session, project, terms.interpreter, units, {file: render(kills)}) as suite:
        return _written_tests(suite, file, plans).holding(kills, witnessed)


def _nothing(report: MatrixReport, interpreter: Interpreter, obstacle: str) -> MatrixReport:
    note = f"--suggest found nothing, since {obstacle.rstrip('.')}."
    if (theirs := interpreter.version[:2]) != sys.version_info[:2]:
        note += f" The search runs under mutagrade's own Python, so install it with Python {theirs[0]}.{theirs[1]}."
    return structs.replace(report, notes=(*report.notes, note))


def with_pins(session: Session, run: ProjectRun, file: Path, progress: Progress) -> MatrixReport:
    """Writes `file` if any test holds, and adds the witnesses and the kills to the report."""
    gaps = {result.id for result in run.report.mutants if result.status.is_gap}
    survivors = {plan.mutant.id: plan for plan in run.plans if plan.mutant.id in gaps}
    if not survivors or run.suite is None:
        return run.report
    terms, plans, search = run.suite.terms, list(survivors.values()), SurvivorSearch(session, run.suite)
    if obstacle := search.obstacle():
        return _nothing(run.report, terms.interpreter, obstacle)
    found = search.witnesses(plans, progress)
    witnessed = {plan.mutant: (found[name],) if name in found else () for name, plan in survivors.items()}
    proposals = list(proposals_for((finding, "") for findings in witnessed.values() for finding in findings))
    results = (
        structs.replace(each, findings=(found[each.id],)) if each.id in found else each for each in run.report.mutants
    )
    report = structs.replace(run.report, mutants=tuple(results))

    def render(kills: Kills) -> str:
        tests = {each: [survivors[name].edit for name in kills[each.name]] for each in proposals if each.name in kills}
        return render_pins(terms.project.name, tests, search.interface.homes)

    place = file.resolve() if file.resolve().is_relative_to(terms.project.root) else terms.project.root / file.name
    try:
        kills = _proved(session, terms, plans, witnessed, proposals, place, render) if proposals else {}
    except ExerciseError as error:
        return _nothing(report, terms.interpreter, str(error).partition("\n")[0])
    if kills:
        write_new(file, render(kills))
    return structs.replace(report, suggested={name: tuple(killed) for name, killed in kills.items()})
