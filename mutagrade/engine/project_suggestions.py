"""Writes tests that kill an ordinary project's survivors, and proves them where they will lie."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec import structs

from ..errors import UsageError
from ..exercise.code import Mutant
from ..exercise.model import Exercise
from ..exercise.project import Project
from ..files import write_atomically, write_new
from ..grading.kills import cover
from ..grading.project_grade import failures_in
from ..grading.reach import positions_in
from ..grading.results import MatrixReport
from ..options import Options
from ..outcomes import Layer, StepOutcome, SuiteRun
from ..report.suggested_tests import proposals_for, render_pins
from ..runner.sandbox import available_layers
from .project_map import ProjectMap
from .project_runner import ProjectRun
from .project_suite import ProjectServers, ProjectSuite
from .project_witnesses import WitnessSearch
from .session import Session

Kills = dict[str, list[Mutant]]  # by the name of a written test

_MOST_TESTS = 30
_QUICK_SUITE_SECONDS = 2.0


def require_sandbox(options: Options) -> None:
    if not options.sandbox or not {Layer.LANDLOCK, Layer.SECCOMP} <= set(available_layers()):
        fix = "Run it on Linux with Landlock and libseccomp." if options.sandbox else "Leave out --no-sandbox."
        raise UsageError(f"--suggest makes calls that nobody has checked, and so needs the sandbox. {fix}")


class _Trial:
    """A suite that holds the written file."""

    def __init__(self, session: Session, project: Project, servers: ProjectServers, file: Path) -> None:
        survey = servers.survey(may_be_red=True)
        self.map = ProjectMap(project, survey)
        self.suite = ProjectSuite(session, project, servers, survey)
        own = [test for test in survey.run.collected if Path(test.file).resolve() == file]
        self.ids = {test.function_id.rpartition("::")[2]: test.id for test in own}
        failed = {*failures_in(survey.run), *survey.untraced}
        self.passing = [name for name, test in self.ids.items() if survey.run.passed(test) and test not in failed]
        self.harms_others = not set(failures_in(survey.run)) <= set(self.ids.values())

    def run(self, mutant: Mutant, tests: Sequence[str]) -> SuiteRun:
        edit = mutant.edits[0]
        return self.suite.run(edit, tests, mutant.id, self.map.plan(edit).loaders, first_failure=False)

    def reaching(self, mutant: Mutant) -> set[str]:
        return {self.map.tests[position].id for position in positions_in(self.map.plan(mutant.edits[0]).tests)}


class _Prover:
    def __init__(self, session: Session, project: Project, file: Path, render: Callable[[Kills], str]) -> None:
        self._session, self._project, self._file, self._render = session, project, file, render

    @contextmanager
    def _trial(self, tests: Kills, *, alone: bool) -> Iterator[_Trial]:
        """Alone, the tests run in the sandbox, and one that tries to reach outside it counts as crashed."""
        write_atomically(self._file, self._render(tests))
        paths = (str(self._file),)
        suite = structs.replace(self._project.suite, **{"paths" if alone else "further_paths": paths})
        project = structs.replace(self._project, suite=suite)
        with closing(ProjectServers(self._session, project, is_confined=alone)) as servers:
            yield _Trial(self._session, project, servers, self._file)

    def _kept(self, kills: Kills, holds: Callable[[str, Mutant], bool]) -> Kills:
        claims = [(name, mutant) for name, mutants in kills.items() for mutant in mutants]
        kept: Kills = {}
        for (name, mutant), is_true in zip(claims, self._session.map(lambda claim: holds(*claim), claims), strict=True):
            if is_true:
                kept.setdefault(name, []).append(mutant)
        return kept

    def choose_alone(self, own_targets: Kills, targets: Sequence[Mutant]) -> Kills:
        """A few tests, each with the mutants that it kills when no other test runs."""
        with self._trial(own_targets, alone=True) as trial:

            def killers(mutant: Mutant) -> list[str]:
                reaching = trial.reaching(mutant)
                names = [name for name in trial.passing if trial.ids[name] in reaching]
                names.sort(key=lambda name: mutant not in own_targets[name])  # another may hang, and end the run
                run = trial.run(mutant, [trial.ids[name] for name in names]) if names else SuiteRun()
                return [name for name in names if run.outcome(trial.ids[name]) is StepOutcome.FAILED]

            def holds(name: str, mutant: Mutant) -> bool:
                return trial.run(mutant, [trial.ids[name]]).outcome(trial.ids[name]) is StepOutcome.FAILED

            kills: dict[str, list[str]] = {name: [] for name in trial.passing}
            for mutant, names in zip(targets, self._session.map(killers, targets), strict=True):
                for name in names:
                    kills[name].append(mutant.id)
            best = sorted(cover(kills), key=lambda name: -len(kills[name]))[:_MOST_TESTS]
            steady = [
                name
                for name in kills
                if name in best and trial.suite.run(None, [trial.ids[name]], name).passed(trial.ids[name])
            ]
            return self._kept({name: [each for each in targets if each.id in kills[name]] for name in steady}, holds)

    def prove_in_suite(self, kills: Kills) -> Kills:
        with self._trial(kills, alone=False) as trial:
            is_quick = sum(trial.map.seconds) < _QUICK_SUITE_SECONDS

            def holds(name: str, mutant: Mutant) -> bool:
                # Without the other written tests, which never met this mutant in the sandbox.
                earlier = [test.id for test in trial.map.tests[: trial.map.positions[trial.ids[name]]]]
                wanted = (set(earlier) if is_quick else trial.reaching(mutant)).difference(trial.ids.values())
                run = trial.run(mutant, [*(test for test in earlier if test in wanted), trial.ids[name]])
                return run.outcome(trial.ids[name]) is StepOutcome.FAILED

            return {} if trial.harms_others else self._kept({name: kills[name] for name in trial.passing}, holds)


def with_suggestions(
    session: Session,
    exercise: Exercise,
    run: ProjectRun,
    report: MatrixReport,
    file: Path,
    progress: Callable[[int, int], None],
) -> MatrixReport:
    gaps = {result.id for result in report.mutants if result.status.is_gap}
    survivors = [mutant for mutant in run.mutants if mutant.id in gaps]
    if not survivors:
        return report
    search = WitnessSearch(session, exercise, run)
    if obstacle := search.obstacle():
        return structs.replace(report, notes=(*report.notes, f"--suggest found nothing, since {obstacle}."))
    found = search.witnesses(survivors, progress)
    proposals = {
        each.name: each for each in proposals_for((found[each.id], "") for each in survivors if each.id in found)
    }

    def render(kills: Kills, *, is_proved: bool = False) -> str:
        tests = {proposals[name]: [mutant.edits[0] for mutant in mutants] for name, mutants in kills.items()}
        return render_pins(exercise.id, tests, search.interface.homes, is_proved=is_proved)

    kills: Kills = {
        name: [
            each for each in survivors if each.id in found and found[each.id].reproduce == proposal.finding.reproduce
        ]
        for name, proposal in proposals.items()
    }
    if kills:
        write_new(file, "")
        is_proved = False
        try:
            prover = _Prover(session, exercise.project, file.resolve(), render)
            kills = prover.choose_alone(kills, survivors)
            kills = prover.prove_in_suite(kills) if kills else {}
            write_atomically(file, render(kills, is_proved=True))
            is_proved = bool(kills)
        finally:
            if not is_proved:
                file.unlink()
    results = [
        structs.replace(each, findings=(found[each.id],)) if each.id in found else each for each in report.mutants
    ]
    suggested = {name: tuple(mutant.id for mutant in mutants) for name, mutants in kills.items()}
    return structs.replace(report, mutants=tuple(results), suggested=suggested)
