"""One run over the mutants of an ordinary project, which starts while they are still being made."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, groupby, zip_longest

from msgspec import structs

from ..errors import UsageError
from ..exercise.code import Mutant
from ..exercise.model import Exercise
from ..grading.project_grade import project_report, uncovered
from ..grading.reach import positions_in
from ..grading.results import Interrupted, MatrixReport, MutantResult
from ..text import count
from .mutants import GeneratedMutants, Scope
from .project_killers import Killers
from .project_ledger import Ledger
from .project_suite import ProjectServers, ProjectSuite
from .project_trier import MutantTrier
from .session import Session

_THREADS_PER_CORE = 4  # for the mutants that sleep


def _spread(mutants: Sequence[Mutant]) -> list[Mutant]:
    """One of each function in turn, so that a function's first kill is known before its next mutant starts."""
    functions = [list(group) for _, group in groupby(mutants, lambda mutant: mutant.edits[0].function)]
    return [mutant for mutant in chain.from_iterable(zip_longest(*functions)) if mutant]


class ProjectRun:
    """`progress` is called with the mutants that are done and those that are made so far."""

    def __init__(
        self,
        session: Session,
        exercise: Exercise,
        draft: MatrixReport,
        progress: Callable[[int, int], None],
        *,
        scope: Scope,
    ) -> None:
        """It surveys the suite, unless nothing has changed since the last run."""
        project = self._project = exercise.project
        self._session, self._draft, self._progress, self._scope = session, draft, progress, scope
        servers = ProjectServers(session, project)
        self._ledger = Ledger(session, project, servers.survey, first_kill=draft.first_kill)
        self.map = self._ledger.map
        self.suite = ProjectSuite(session, project, servers, self.map.survey)
        self._killers = Killers(self.suite, self.map, self._ledger.flaky)
        runs_everything = session.options.isolation == "spawn"
        self._trier = MutantTrier(
            self.suite, self.map, self._killers, first_kill=draft.first_kill, runs_everything=runs_everything
        )
        self.mutants: list[Mutant] = []
        self._results: dict[str, MutantResult | None] = {}  # None for one that is left out
        self._reused = 0

    def _settle(self, mutant: Mutant) -> None:
        plan, result = self.map.plan(mutant.edits[0]), None
        if plan.is_uncovered:
            result = uncovered(mutant)
        elif not self._scope.import_time and not plan.reaching:
            result = None
        elif result := self._ledger.recall(mutant, plan):
            self._reused += 1
        else:
            result = self._trier.result(mutant, plan)
            self._ledger.note(mutant, plan, result, self._killers.flaky, self._killers.need_order)
        self._results[mutant.id] = result

    def _as_they_come(self, generated: GeneratedMutants) -> Iterator[Mutant]:
        for made in generated.by_unit():
            mutants = [mutant for mutant in made if self._scope.has(mutant)]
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
            flaky=tuple(self.map.tests[position].name for position in positions_in(self._killers.flaky)),
            notes=tuple(notes),
            reused=self._reused,
            is_unfinished=is_unfinished,
        )
        return project_report(draft, results)

    def _run_all(self, generated: GeneratedMutants) -> None:
        def settle(mutant: Mutant) -> None:
            self._settle(mutant)
            self._progress(len(self._results), len(self.mutants))
            self._ledger.save_now_and_then()

        threads = _THREADS_PER_CORE * self._session.options.workers
        self._session.for_each(settle, self._as_they_come(generated), threads)

    def report(self, generated: GeneratedMutants) -> MatrixReport:
        """Raises Interrupted, with what is known by then, on Ctrl-C."""
        try:
            self._run_all(generated)
        except KeyboardInterrupt:
            raise Interrupted(self._report(is_unfinished=True)) from None
        finally:
            self._ledger.save()
        if self._scope.only and not self.mutants:
            raise UsageError(
                "--only matches no mutant. Give a name from a report, such as 'parse#3', or a pattern: 'parse#*'."
            )
        return self._report(is_unfinished=False)
