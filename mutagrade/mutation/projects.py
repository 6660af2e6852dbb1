"""Mutates an ordinary project, from its source to its report."""

import threading
import time
from array import array
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress

from msgspec import structs

from ..errors import ExerciseError
from ..process.session import Session
from ..project.interpreter import Interpreter
from ..project.model import Project
from ..shelf import Shelf
from ..source.code import Unit
from ..store import digest
from ..suite.copied.suite import CopiedSuite
from ..suite.results import NO_BASELINE
from .earlier import EarlierSuite
from .history import History
from .listing import Listing, Share
from .plans import Plan
from .results import MatrixReport, MutantResult, MutantStatus, Outdated, placed
from .rounds import Listener, ProjectRequest, Rounds
from .scores import VettedSuite, matrix_report, unrun_result
from .shards import as_shard, as_whole


class ProjectRun:
    """After `finish`, its suite is closed, but it still knows each mutant's plan."""

    def __init__(
        self, session: Session, project: Project, interpreter: Interpreter, request: ProjectRequest, listener: Listener
    ) -> None:
        self._session, self._project, self._interpreter = session, project, interpreter
        self._request, self._listener = request, listener
        self._rounds: Rounds | None = None  # It stays None if there is nothing to run.
        self._notes: list[str] = []
        self._is_out_of_time = False

    @property
    def suite(self) -> CopiedSuite | None:
        return self._rounds.suite if self._rounds else None

    def plans_of(self, names: set[str]) -> list[Plan]:
        entries = (entry for entry in self._listing.entries if self._listing.mutant_of(entry).id in names)
        return list(map(self._rounds.plan_for, entries)) if self._rounds else []

    def _open(self, stack: ExitStack, suite: CopiedSuite) -> CopiedSuite:
        """Keeps the suite open with the stack, and interrupts it at the deadline."""

        def stop() -> None:
            self._is_out_of_time = True
            suite.interrupt()

        stack.enter_context(suite)
        if self._request.deadline is not None:
            timer = threading.Timer(min(self._request.deadline - time.time(), threading.TIMEOUT_MAX), stop)
            stack.callback(timer.cancel)
            timer.start()
        return suite

    def _earlier_suite(self, stack: ExitStack) -> tuple[EarlierSuite | None, list[Unit]]:
        """Returns the tests as they were, if they have changed, and the units that those changed tests ran."""
        if not self._request.earlier_tests or self._request.only_lists:
            return None, []
        earlier = EarlierSuite(self._session, self._project, self._interpreter, self._request.earlier_tests)
        self._open(stack, earlier.suite)
        try:
            return earlier, earlier.measure()
        except ExerciseError as error:
            self._notes.append(f"The changed tests were not compared with what they were: {str(error).split('. ')[0]}.")
        except KeyboardInterrupt:
            if not self._is_out_of_time:
                raise
        return None, []

    def _list_and_run(self, stack: ExitStack) -> bool:
        """Returns whether every mutant has had its turn."""
        session, project, request, suite = self._session, self._project, self._request, None
        earlier, also = self._earlier_suite(stack)
        listing = self._listing = Listing(session, project, self._interpreter, request.scope, also)
        stack.enter_context(closing(listing))
        listed = listing.fill(request.share or Share(), earlier.has_met if earlier else None)
        if listing.units and not request.only_lists:
            suite = self._open(stack, CopiedSuite(session, project, self._interpreter, listing.units))
        has_work = any(not mutant.ignored for mutant in listed)
        if has_work and suite:
            suite.start_measuring()  # The other mutants are made meanwhile.
        deque(listed, maxlen=0)
        if not (has_work and suite):
            return not (self._is_out_of_time and request.earlier_tests)
        key = digest("history", str(project.root), project.suite.paths, request.share)
        with suppress(KeyboardInterrupt):
            history = History(session.store, key, lambda: digest(suite.digest_conditions(), request.first_kill))
            self._rounds = Rounds(listing, suite, earlier, history, request, self._listener)
            self._rounds.run(session.options.workers)
            return True
        if not (self._rounds or self._is_out_of_time):
            raise KeyboardInterrupt
        return False

    def _results(self, flaky: frozenset[str], outdated: list[Outdated]) -> Iterator[tuple[int, MutantResult]]:
        """Yields each result with its place among all the shards', and adds to `outdated`."""
        for position, entry in enumerate(self._listing.entries):
            mutant, result = self._listing.mutant_of(entry), self._rounds.results[position] if self._rounds else None
            if result is None or not flaky.isdisjoint(result.killed_by):
                result = unrun_result(mutant)
            if entry.accepted and result.status is MutantStatus.KILLED:
                outdated.append(Outdated(entry.accepted, killed_as=mutant.name))
            if not (self._rounds and position in self._rounds.left_out):
                yield entry.place, placed(result, mutant)

    def _with_what_ran(self, report: MatrixReport, rounds: Rounds) -> MatrixReport:
        notes = [*report.notes, *rounds.campaign.notes()]
        statuses = {each.status for each in report.mutants} if rounds.suite.coverage.is_empty else set()
        if MutantStatus.UNCOVERED in statuses and MutantStatus.KILLED not in statuses:
            notes.append("The tests run no function of this code. Check that they do not use another copy of it.")
        counts = {"reused": rounds.campaign.reused, "only_imported": rounds.only_imported}
        return structs.replace(report, notes=tuple(notes), catch_rates=tuple(rounds.rates), **counts)

    def finish(self) -> MatrixReport:
        """After Ctrl-C among the mutants, the report is unfinished and has what was known by then."""
        project, request, vetted = self._project, self._request, VettedSuite(NO_BASELINE, is_project=True)
        with ExitStack() as stack:
            is_finished = self._list_and_run(stack)
        if self._rounds:
            vetted = self._rounds.campaign.conclude(is_finished=is_finished)
        has_seen_all = not request.scope.only and all(unit.own_lines is None for unit in project.units)
        outdated = list(map(Outdated, self._listing.accepted.unmatched(has_seen_all=has_seen_all)))
        places, results = array("I"), Shelf[MutantResult]()
        for place, result in self._results(vetted.flaky, outdated):
            if is_finished or self._is_out_of_time or result.status is not MutantStatus.NOT_RUN:
                places.append(place)
                results.append(result)
        scored = matrix_report(
            project.name, vetted, results, first_kill=request.first_kill, threshold=request.threshold
        )
        report = structs.replace(
            scored,
            name=project.title,
            folder=project.folder,
            notes=(*self._listing.notes, *self._notes),
            python=str(self._interpreter),
            outdated=tuple(outdated),
            is_list=request.only_lists,
            is_unfinished=not is_finished,
            is_out_of_time=self._is_out_of_time and not is_finished,
        )
        report = self._with_what_ran(report, self._rounds) if self._rounds else report
        if request.share is None:
            return as_whole(report, has_all_mutants=has_seen_all)
        settings = (sorted(request.scope.only), request.scope.include_ignored, request.import_time, request.explains)
        shared = (settings, request.seeds, self._session.options.seed)
        return as_shard(report, project, request.share, places, shared, has_all_mutants=has_seen_all)
