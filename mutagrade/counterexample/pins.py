"""Writes tests that kill an ordinary project's survivors, once they are proved in a copy of it."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec import structs

from ..engine.session import Session
from ..errors import ExerciseError, UsageError
from ..files import write_new
from ..grading.kills import cover
from ..grading.results import MatrixReport
from ..mutation.plans import Plan
from ..mutation.run import Outcome, Request
from ..options import Options
from ..outcomes import Layer, StepOutcome
from ..process.sandbox import available_layers
from ..process.scratch import Scratch
from ..report.suggested_tests import proposals_for, render_pins
from ..source.code import Mutant
from ..suite.baseline import measure
from ..suite.runner import SuiteRunner
from ..suite.worker.protocol import FRESH, Job
from ..suite.workshop import Workshop
from .borrowing import confined_workshop
from .project_search import WitnessSearch

Kills = dict[str, list[Plan]]  # by the name of a written test

_MOST_TESTS = 30
_QUICK_SUITE_SECONDS = 2.0


def require_sandbox(options: Options) -> None:
    if not options.sandbox or not {Layer.LANDLOCK, Layer.SECCOMP} <= set(available_layers()):
        fix = "Run it on Linux with Landlock and libseccomp." if options.sandbox else "Leave out --no-sandbox."
        raise UsageError(f"--suggest makes calls that nobody has checked, and so needs the sandbox. {fix}")


class _Trial:
    """A suite that holds the written file."""

    def __init__(self, workshop: Workshop, file: Path, targets: Sequence[Plan]) -> None:
        self.workshop = workshop
        self.baseline = measure(workshop, list({plan.edit.unit: None for plan in targets}), may_be_red=True)
        home, run = workshop.terms.project.home, self.baseline.run
        own = [test for test in run.tests if (home / test.file).resolve() == file]
        self.own = {test.id for test in own}
        self.ids = {test.name.rpartition("::")[2]: test.id for test in own if test.id.endswith("#0")}
        self.passing = [name for name, test in self.ids.items() if run.run.passed(test) and test not in run.refusals]
        self.harms_others = not self.own.issuperset(run.failures)

    def reaching(self, plan: Plan) -> Sequence[str]:
        reach = self.baseline.reach(plan.edit.unit, plan.lines)
        return list(self.baseline.tests) if reach.on_import else reach.tests

    def ending_in(
        self, outcome: StepOutcome, runner: SuiteRunner, mutant: Mutant | None, tests: Sequence[str]
    ) -> list[str]:
        """The names of the written tests that end so, and have tried nothing outside their folder."""
        run = runner.run(FRESH, Job(tuple(tests), first_failure=False), mutant.edits if mutant else ())
        return [
            name for name, test in self.ids.items() if run.run.outcome(test) is outcome and test not in run.refusals
        ]

    def kept(self, kills: Kills, tests_before: Callable[[str, Plan], Sequence[str]]) -> Kills:
        """The claims that hold when each test runs after those others."""
        held: set[tuple[str, str]] = set()

        def try_claim(runner: SuiteRunner, claim: tuple[str, Plan]) -> None:
            name, plan = claim
            if name in self.ending_in(StepOutcome.FAILED, runner, plan.mutant, [*tests_before(*claim), self.ids[name]]):
                held.add((name, plan.mutant.id))

        self.workshop.share(try_claim, [(name, plan) for name, plans in kills.items() for plan in plans])
        kept = {name: [plan for plan in plans if (name, plan.mutant.id) in held] for name, plans in kills.items()}
        return {name: plans for name, plans in kept.items() if plans}


def _choose_alone(trial: _Trial, own_targets: Kills, targets: Sequence[Plan]) -> Kills:
    """A few tests, each with the mutants that it kills when no other test runs."""
    kills: dict[str, set[str]] = {name: set() for name in trial.passing}

    def find_killers(runner: SuiteRunner, plan: Plan) -> None:
        reaching = set(trial.reaching(plan))
        names = [name for name in trial.passing if trial.ids[name] in reaching]
        names.sort(key=lambda name: plan not in own_targets[name])  # another may hang, and end the run
        tests = [trial.ids[name] for name in names]
        for name in trial.ending_in(StepOutcome.FAILED, runner, plan.mutant, tests) if tests else ():
            kills[name].add(plan.mutant.id)

    def require_pass(runner: SuiteRunner, name: str) -> None:
        if not trial.ending_in(StepOutcome.PASSED, runner, None, [trial.ids[name]]):
            kills[name].clear()

    trial.workshop.share(find_killers, targets)
    best = sorted(cover(kills), key=lambda name: -len(kills[name]))[:_MOST_TESTS]
    trial.workshop.share(require_pass, best)
    chosen = {name: [plan for plan in targets if plan.mutant.id in kills[name]] for name in kills if name in best}
    return trial.kept(chosen, lambda name, plan: ())


def _prove_in_suite(trial: _Trial, kills: Kills) -> Kills:
    baseline = trial.baseline
    is_quick = baseline.seconds_of(baseline.tests) < _QUICK_SUITE_SECONDS

    def tests_before(name: str, plan: Plan) -> list[str]:
        """Without the other written tests, which never met this mutant in the sandbox."""
        tests, position = baseline.tests if is_quick else trial.reaching(plan), baseline.positions[trial.ids[name]]
        return [test for test in tests if baseline.positions[test] < position and test not in trial.own]

    return {} if trial.harms_others else trial.kept({name: kills[name] for name in trial.passing}, tests_before)


def _proved(
    request: Request,
    kills: Kills,
    targets: Sequence[Plan],
    file: Path,
    render: Callable[[Kills], str],
    scratch: Scratch,
) -> Kills:
    """`file` is where the tests are to lie."""
    project = request.project
    with confined_workshop(request, file, render(kills), scratch) as workshop:
        kills = _choose_alone(_Trial(workshop, file, targets), kills, targets)
    if not kills:
        return {}
    project = structs.replace(project, further_tests=(file,))
    with Workshop(project, request.interpreter, request.options, scratch, {file: render(kills)}) as workshop:
        return _prove_in_suite(_Trial(workshop, file, targets), kills)


def _nothing(request: Request, report: MatrixReport, obstacle: str) -> MatrixReport:
    note = f"--suggest found nothing, since {obstacle.rstrip('.')}."
    if (theirs := request.interpreter.version[:2]) != sys.version_info[:2]:
        note += f" The search runs under mutagrade's own Python, so install it with Python {theirs[0]}.{theirs[1]}."
    return structs.replace(report, notes=(*report.notes, note))


def with_suggestions(request: Request, outcome: Outcome, file: Path, scratch: Scratch) -> MatrixReport:
    report, project = outcome.report, request.project
    gaps = {result.id for result in report.mutants if result.status.is_gap}
    survivors = [plan for plan in outcome.plans if plan.mutant.id in gaps]
    if not survivors or outcome.baseline is None:
        return report
    with Session(request.options) as session:
        search = WitnessSearch(session, request, outcome.baseline)
        if obstacle := search.obstacle():
            return _nothing(request, report, obstacle)
        found = search.witnesses(survivors, scratch)
    witnessed = [plan for plan in survivors if plan.mutant.id in found]
    proposals = {each.name: each for each in proposals_for((found[plan.mutant.id], "") for plan in witnessed)}
    results = [
        structs.replace(each, findings=(found[each.id],)) if each.id in found else each for each in report.mutants
    ]
    report = structs.replace(report, mutants=tuple(results))

    def render(kills: Kills) -> str:
        tests = {proposals[name]: [plan.edit for plan in plans] for name, plans in kills.items()}
        return render_pins(project.name, tests, search.interface.homes)

    kills = {
        name: [plan for plan in witnessed if found[plan.mutant.id].reproduce == proposal.finding.reproduce]
        for name, proposal in proposals.items()
    }
    place = file.resolve() if file.resolve().is_relative_to(project.root) else project.root / file.name
    try:
        kills = _proved(request, kills, survivors, place, render, scratch) if kills else {}
    except ExerciseError as error:
        return _nothing(request, report, str(error).partition("\n")[0])
    if kills:
        write_new(file, render(kills))
    return structs.replace(
        report, suggested={name: tuple(plan.mutant.id for plan in plans) for name, plans in kills.items()}
    )
