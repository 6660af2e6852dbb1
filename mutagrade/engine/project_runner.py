"""Runs each mutant of an ordinary project against the tests that can notice it."""

import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import chain, groupby, zip_longest

from msgspec import structs

from .. import timeouts
from ..exercise.code import Mutant
from ..exercise.model import Exercise
from ..grading.project_grade import (
    Steadiness,
    always_fails,
    failures_in,
    judged,
    never_fails,
    project_report,
    uncovered,
)
from ..grading.reach import Plan, Ranker, positions_in
from ..grading.results import Interrupted, MatrixReport, MutantResult
from ..outcomes import SuiteRun
from ..text import count
from .mutants import GeneratedMutants
from .once import OncePerKey
from .project_ledger import Ledger
from .project_map import ProjectMap
from .project_suite import ProjectServers, ProjectSuite
from .session import Session

_THREADS_PER_CORE = 4  # for the mutants that sleep
_FEWEST_ROUNDS, _MOST_ROUNDS = 3, 20
_CHILD_SECONDS = 0.01


def _spread(mutants: Sequence[Mutant]) -> list[Mutant]:
    """One of each function in turn, so that a function's first kill is known before its next mutant starts."""
    functions = [list(group) for _, group in groupby(mutants, lambda mutant: mutant.edits[0].function)]
    return [mutant for mutant in chain.from_iterable(zip_longest(*functions)) if mutant]


class _MutantTrier:
    """A test's first kill makes it prove that it passes without the mutant."""

    def __init__(self, suite: ProjectSuite, known: ProjectMap, *, first_kill: bool, runs_everything: bool) -> None:
        self._suite, self._map, self._first_kill, self._runs_everything = suite, known, first_kill, runs_everything
        self._ranker = Ranker([test.function_id for test in known.collected], known.seconds)
        self._steadiness: OncePerKey[int, Steadiness] = OncePerKey()
        self._passed_alone: set[str] = set()
        self._lock = threading.Lock()
        self.need_order, self.flaky = known.set_of(known.survey.need_order), 0

    def _ids(self, positions: Iterable[int]) -> list[str]:
        return [self._map.tests[position].id for position in positions]

    def _up_to_last(self, tests: int) -> list[str]:
        return self._ids(positions_in((1 << tests.bit_length()) - 1 & ~self.flaky))

    def _measure_steadiness(self, position: int) -> Steadiness:
        test, bit = self._map.tests[position], 1 << position

        def repeated(tests: Sequence[str], rounds: int) -> list[SuiteRun]:
            return [self._suite.run(None, tests, f"{test.name}, again", first_failure=False) for _ in range(rounds)]

        if not self.need_order & bit:
            rounds = 0 if test.id in self._passed_alone else 1
            if test.uses_entropy:
                affordable = int(timeouts.SEEKING_ONE_FLAKE / (_CHILD_SECONDS + self._map.seconds[position]))
                rounds = min(max(affordable, _FEWEST_ROUNDS), _MOST_ROUNDS)
            runs = repeated([test.id], rounds)
            if never_fails(test.id, runs):
                return Steadiness.ALONE
            is_flaky = not always_fails(test.id, runs + repeated([test.id], _FEWEST_ROUNDS))
        else:
            is_flaky = False
        rounds = _MOST_ROUNDS if test.uses_entropy else _FEWEST_ROUNDS
        is_flaky = is_flaky or not all(never_fails(test.id, repeated(self._up_to_last(bit), 1)) for _ in range(rounds))
        with self._lock:
            self.flaky |= bit if is_flaky else 0
            self.need_order |= bit
        return Steadiness.FLAKY if is_flaky else Steadiness.IN_ORDER

    def _can_trust(self, run: SuiteRun, accepted: Collection[Steadiness]) -> bool:
        killers = [] if run.load_failure else [self._map.positions[step] for step in failures_in(run)]
        found = [self._steadiness.get(each, partial(self._measure_steadiness, each)) for each in killers]
        return all(each in accepted for each in found)

    def _run(self, mutant: Mutant, plan: Plan, tests: Sequence[str]) -> SuiteRun:
        return self._suite.run(mutant.edits[0], tests, mutant.id, plan.loaders, first_failure=self._first_kill)

    def _likely_killers_first(self, mutant: Mutant, plan: Plan) -> SuiteRun:
        edit = mutant.edits[0]
        nearby = [(edit.unit.path, edit.reference_line), (edit.unit.path, edit.function)]
        while True:
            tests = self._ids(self._ranker.order(plan, ~self.need_order, nearby))
            run = self._run(mutant, plan, tests) if tests or plan.loaders else SuiteRun()
            self._passed_alone.update(test for test in tests[:1] if run.passed(test))
            if self._can_trust(run, [Steadiness.ALONE]):
                break
        for step in [] if run.load_failure else failures_in(run)[:1]:
            self._ranker.note_kill(self._map.positions[step], nearby)
        return run

    def _in_usual_order(self, mutant: Mutant, plan: Plan, tests: int) -> SuiteRun:
        while tests & ~self.flaky:
            run = self._run(mutant, plan, self._up_to_last(tests & ~self.flaky))
            if self._can_trust(run, [Steadiness.ALONE, Steadiness.IN_ORDER]):
                return run
        return SuiteRun()

    def result(self, mutant: Mutant, plan: Plan) -> MutantResult:
        if self._runs_everything:
            run = self._in_usual_order(mutant, plan, self._map.everything)
        else:
            run = self._likely_killers_first(mutant, plan)
            if not (run.load_failure or (self._first_kill and failures_in(run))):
                run = run.followed_by(self._in_usual_order(mutant, plan, self.need_order))
        positions = self._map.positions
        return judged(mutant, run, [self._map.tests[positions[step]] for step in run.steps if step in positions])


class ProjectRun:
    """`progress` is called with the mutants that are done and those that are made so far."""

    def __init__(
        self,
        session: Session,
        exercise: Exercise,
        draft: MatrixReport,
        progress: Callable[[int, int], None],
        *,
        import_time: bool,
    ) -> None:
        self._session, self._project, self._draft, self._progress = session, exercise.project, draft, progress
        self._import_time = import_time
        self.mutants: list[Mutant] = []
        self._results: dict[str, MutantResult | None] = {}  # None for one that is left out
        self._reused = 0

    def _settle(self, mutant: Mutant) -> None:
        plan, result = self.map.plan(mutant.edits[0]), None
        if plan.is_uncovered:
            result = uncovered(mutant)
        elif not self._import_time and not plan.reaching:
            result = None
        elif result := self._ledger.recall(mutant, plan):
            self._reused += 1
        else:
            result = self._trier.result(mutant, plan)
            self._ledger.note(mutant, plan, result, self._trier.flaky, self._trier.need_order)
        self._results[mutant.id] = result

    def _as_they_come(self, generated: GeneratedMutants) -> Iterator[Mutant]:
        for mutants in generated.by_unit():
            self.mutants += mutants
            yield from _spread(mutants)

    def _report(self, *, is_unfinished: bool) -> MatrixReport:
        results = [result for mutant in self.mutants if (result := self._results.get(mutant.id))]
        notes = [*self._project.notes, *self.map.notes]
        if left_out := list(self._results.values()).count(None):
            notes.append(f"Left out {count(left_out, 'mutant')} of code that runs only on import.")
        draft = structs.replace(
            self._draft,
            tests=tuple(test.name for test in self.map.tests),
            not_run=tuple(test.name for test in self.map.tests if not self.map.survey.run.passed(test.id)),
            flaky=tuple(self.map.tests[position].name for position in positions_in(self._trier.flaky)),
            notes=tuple(notes),
            reused=self._reused,
            is_unfinished=is_unfinished,
        )
        return project_report(draft, results)

    def _run_all(self, generated: GeneratedMutants) -> None:
        def settle(mutant: Mutant) -> None:
            self._settle(mutant)
            self._progress(len(self._results), len(self.mutants))

        threads = _THREADS_PER_CORE * self._session.options.workers
        for _ in self._session.map(settle, self._as_they_come(generated), threads):
            self._ledger.save_now_and_then()

    def report(self) -> MatrixReport:
        """Raises Interrupted, with what is known by then, on Ctrl-C."""
        session, project, first_kill = self._session, self._project, self._draft.first_kill
        with closing(GeneratedMutants(session.cache, project)) as generated:
            servers = ProjectServers(session, project)
            self._ledger = Ledger(session, project, servers.survey, first_kill=first_kill)
            self.map = self._ledger.map
            self.suite = ProjectSuite(session, project, servers, self.map.survey)
            runs_everything = session.options.isolation == "spawn"
            self._trier = _MutantTrier(self.suite, self.map, first_kill=first_kill, runs_everything=runs_everything)
            self._trier.flaky |= self._ledger.flaky
            self._trier.need_order |= self._ledger.flaky
            try:
                self._run_all(generated)
            except KeyboardInterrupt:
                raise Interrupted(self._report(is_unfinished=True)) from None
            finally:
                self._ledger.save()
        return self._report(is_unfinished=False)
