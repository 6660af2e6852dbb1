"""Runs one mutant of an ordinary project against the tests that can notice it."""

from collections.abc import Sequence

from ..exercise.code import Mutant
from ..grading.project_grade import Steadiness, failures_in, judged
from ..grading.reach import Plan, Ranker, positions_in
from ..grading.results import MutantResult
from ..outcomes import SuiteRun
from .project_killers import Killers
from .project_map import ProjectMap
from .project_suite import ProjectSuite

_MOST_CHILDREN = 3  # for one mutant's row of a matrix; a hang or a crash ends each


class MutantTrier:
    def __init__(
        self, suite: ProjectSuite, known: ProjectMap, killers: Killers, *, first_kill: bool, runs_everything: bool
    ) -> None:
        self._suite, self._map, self._killers = suite, known, killers
        self._first_kill, self._runs_everything = first_kill, runs_everything
        self._ranker = Ranker([test.function_id for test in known.collected], known.seconds)

    def _run(self, mutant: Mutant, plan: Plan, tests: Sequence[str]) -> SuiteRun:
        return self._suite.run(mutant.edits[0], tests, mutant.id, plan.loaders, first_failure=self._first_kill)

    def _run_past_hangs(self, mutant: Mutant, plan: Plan, tests: Sequence[str]) -> SuiteRun:
        run = self._run(mutant, plan, tests)
        for _ in range(_MOST_CHILDREN - 1):
            left = [test for test in tests if test not in run.steps]
            if self._first_kill or run.load_failure or not left or not failures_in(run):
                break
            run = run.followed_by(self._run(mutant, plan, left))
        return run

    def _likely_killers_first(self, mutant: Mutant, plan: Plan) -> SuiteRun:
        edit, killers = mutant.edits[0], self._killers
        nearby = [(edit.unit.path, edit.reference_line), (edit.unit.path, edit.function), edit.unit.path]
        while True:  # each further round does without a test that was not to be trusted
            tests = self._map.ids(self._ranker.order(plan, ~killers.need_order, nearby))
            if not (tests or plan.loaders):
                return SuiteRun()
            run = self._run_past_hangs(mutant, plan, tests)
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
        listed = [self._map.positions[step] for step in run.steps if step in self._map.positions]
        if not self._first_kill and not run.load_failure:  # a test that got no turn must not look like a pass
            listed = sorted({*listed, *positions_in(plan.tests & ~self._killers.flaky)})
        return judged(mutant, run, [self._map.tests[position] for position in listed])
