"""Runs one mutant of an ordinary project against the tests that can notice it."""

from collections.abc import Sequence

from ..exercise.code import Mutant
from ..grading.project_grade import Steadiness, failures_in, judged
from ..grading.reach import Plan, Ranker
from ..grading.results import MutantResult
from ..outcomes import SuiteRun
from .project_killers import Killers
from .project_map import ProjectMap
from .project_suite import ProjectSuite


class MutantTrier:
    def __init__(
        self, suite: ProjectSuite, known: ProjectMap, killers: Killers, *, first_kill: bool, runs_everything: bool
    ) -> None:
        self._suite, self._map, self._killers = suite, known, killers
        self._first_kill, self._runs_everything = first_kill, runs_everything
        self._ranker = Ranker([test.function_id for test in known.collected], known.seconds)

    def _run(self, mutant: Mutant, plan: Plan, tests: Sequence[str]) -> SuiteRun:
        return self._suite.run(mutant.edits[0], tests, mutant.id, plan.loaders, first_failure=self._first_kill)

    def _likely_killers_first(self, mutant: Mutant, plan: Plan) -> SuiteRun:
        edit, killers = mutant.edits[0], self._killers
        nearby = [(edit.unit.path, edit.reference_line), (edit.unit.path, edit.function), edit.unit.path]
        while True:  # each further round does without a test that was not to be trusted
            tests = self._map.ids(self._ranker.order(plan, ~killers.need_order, nearby))
            if not (tests or plan.loaders):
                return SuiteRun()
            run = self._run(mutant, plan, tests)
            if tests:
                killers.note_first(tests[0], run)
            if killers.are_all([Steadiness.ALONE], run):
                break
        if not run.load_failure and (failed := failures_in(run)):
            self._ranker.note_kill(self._map.positions[failed[0]], nearby)
        return run

    def _in_usual_order(self, mutant: Mutant, plan: Plan, tests: int) -> SuiteRun:
        killers = self._killers
        while steady := tests & ~killers.flaky:
            run = self._run(mutant, plan, self._map.ids(killers.up_to_last(steady)))
            if killers.are_all([Steadiness.ALONE, Steadiness.IN_ORDER], run):
                return run
        return SuiteRun()

    def result(self, mutant: Mutant, plan: Plan) -> MutantResult:
        if self._runs_everything:
            run = self._in_usual_order(mutant, plan, self._map.everything)
        else:
            run = self._likely_killers_first(mutant, plan)
            if not (run.load_failure or (self._first_kill and failures_in(run))):
                run = run.followed_by(self._in_usual_order(mutant, plan, self._killers.need_order))
        positions = self._map.positions
        return judged(mutant, run, [self._map.tests[positions[step]] for step in run.steps if step in positions])
