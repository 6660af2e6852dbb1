"""Runs the listed mutants of a project a round at a time, and keeps their results on disk."""

from array import array
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec import structs

from ..options import Progress, no_progress
from ..project.changes import EarlierFile
from ..shelf import Shelf
from ..suite.copied.suite import CopiedSuite
from . import pace
from .campaign import Campaign
from .earlier import EarlierSuite
from .generated import Scope
from .history import History
from .listing import Entry, Listing, Share
from .plans import Plan
from .results import CatchRate, MutantResult, MutantStatus, placed
from .scores import VettedSuite, as_uncovered


class ProjectRequest(NamedTuple):
    scope: Scope
    first_kill: bool = True
    threshold: float | None = None  # Without one, any gap fails the suite.
    seeds: range = range(0)  # The randomised tests are measured over these.
    explains: bool = True
    import_time: bool = True  # The code that runs only on import is mutated too.
    earlier_tests: tuple[EarlierFile, ...] = ()
    share: Share | None = None
    deadline: float | None = None  # This is a time as `time.time` gives it.
    only_lists: bool = False


class Listener(NamedTuple):
    progress: Progress = no_progress
    on_estimate: Callable[[int, float], None] = lambda mutants, seconds: None
    on_survivor: Callable[[MutantResult], None] = lambda result: None


class _Member(NamedTuple):
    position: int  # This is its position in the listing.
    entry: Entry
    plan: Plan


class Rounds:
    def __init__(
        self,
        listing: Listing,
        suite: CopiedSuite,
        earlier: EarlierSuite | None,
        history: History,
        request: ProjectRequest,
        listener: Listener,
    ) -> None:
        """This waits for the baseline."""
        self._listing, self.suite, self._earlier = listing, suite, earlier
        self._request, self._listener = request, listener
        vetted = VettedSuite(suite.baseline, is_project=True)
        self.campaign = Campaign(suite, vetted, history, first_kill=request.first_kill, on_result=self._on_result)
        self.results: Shelf[MutantResult | None] = Shelf(None for _ in range(len(listing.entries)))
        self.left_out: set[int] = set()  # The report leaves out the mutants at these positions.
        self.only_imported = 0
        self.rates: list[CatchRate] = []
        self._members: dict[str, _Member] = {}  # This and the next hold the present round, by the ids of its mutants.
        self._announced: set[str] = set()
        self._done = self._total = 0

    def plan_for(self, entry: Entry) -> Plan:
        return Plan.of(self._listing.mutant_of(entry), self.suite.coverage, self._listing.outline_for(entry))

    def _is_only_imported(self, entry: Entry) -> bool:
        plan = self.plan_for(entry)
        return plan.site.is_global or (plan.reach.on_import and not plan.reach.tests)

    def _chosen(self) -> Sequence[int]:
        """pytest may collect tests from any file, even among the code, and those are not mutated."""
        project, listing, chosen = self.suite.terms.project, self._listing, array("I")
        functions = (test for test in self.suite.baseline.tests if test.is_function)
        tests = {(project.suite.start / test.file, test.function_id.split("::")[1]) for test in functions}
        files = [project.root / unit.reference_path for unit in listing.units]
        for position, entry in enumerate(listing.entries):
            if (files[entry.unit], entry.mutation.function.partition(".")[0]) in tests:
                self.left_out.add(position)
            elif not self._request.import_time and self._is_only_imported(entry):
                self.left_out.add(position)
                self.only_imported += 1
            elif self._request.scope.include_ignored or not entry.mutation.ignored:
                chosen.append(position)
        return chosen if self._request.deadline is None else pace.spread(chosen, lambda at: listing.entries[at].unit)

    def _as_reported(self, result: MutantResult) -> MutantResult:
        _, entry, plan = self._members[result.id]
        result = as_uncovered(result, plan)
        if entry.accepted and result.status.is_gap:
            return structs.replace(result, status=MutantStatus.ACCEPTED, reason=entry.accepted.reason)
        return result

    def _announce(self, result: MutantResult) -> None:
        if result.status is MutantStatus.SURVIVED and result.id not in self._announced:
            self._announced.add(result.id)
            self._listener.on_survivor(placed(result, self._members[result.id].plan.mutant))

    def _on_result(self, result: MutantResult, is_final: bool) -> None:
        self._listener.progress(min(self._done + self.campaign.settled_count, self._total), self._total)
        if is_final and not self._members[result.id].entry.is_on_trial:
            self._announce(self._as_reported(result))

    def _counting(self, *, may_run: bool) -> list[MutantResult]:
        """Returns the round's results. One on trial counts only if the earlier tests killed what today's miss."""
        pairs = [(self._as_reported(each), self._members[each.id]) for each in self.campaign.results]
        gaps = [member.plan for result, member in pairs if result.status.is_gap and member.entry.is_on_trial]
        lost, kept = self._earlier.killers(gaps) if self._earlier and gaps and may_run else {}, []
        for result, member in pairs:
            if result.id in lost:
                kept.append(structs.replace(result, reason=f"{lost[result.id]} killed it before the tests changed."))
            elif not member.entry.is_on_trial:
                kept.append(result)
            elif may_run or not result.status.is_gap:
                self.left_out.add(member.position)
        return kept

    def _run_round(self, positions: Sequence[int]) -> None:
        entries = ((position, self._listing.entries[position]) for position in sorted(positions))
        members = (_Member(position, entry, self.plan_for(entry)) for position, entry in entries)
        self._members = {each.plan.mutant.id: each for each in members}
        campaign, results = self.campaign, None
        try:
            campaign.run([each.plan for each in self._members.values()])
            campaign.rule_out_luck()
            results = self._counting(may_run=True)
            for result in results:
                self._announce(result)
            self.rates = [each for each in self.rates if each.mutant not in self._members]  # It may be run again.
            self.rates += campaign.catch_rates(self._request.seeds)
            results = campaign.explained(results) if self._request.explains else results
        finally:
            for result in self._counting(may_run=False) if results is None else results:
                self.results[self._members[result.id].position] = result
            campaign.end_round()
            self._members, self._announced = {}, set()
        self._done += len(positions)

    def _killed_by(self, tests: frozenset[str]) -> list[int]:
        return [at for at, each in enumerate(self.results) if each and not tests.isdisjoint(each.killed_by)]

    def run(self, workers: int) -> None:
        positions, entries = self._chosen(), self._listing.entries
        self._total = len(positions)
        seconds = pace.estimate(self.suite.baseline, lambda at: self.plan_for(entries[at]), positions, workers)
        self._listener.on_estimate(len(positions), seconds)
        while positions:  # A test that turns out to be flaky loses the kills of earlier rounds.
            known = self.campaign.flaky_names
            for some in pace.rounds(positions, self._request.deadline, seconds):
                self._run_round(some)
            positions = () if self.campaign.flaky_names == known else self._killed_by(self.campaign.flaky_names)
