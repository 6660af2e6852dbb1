"""What earlier runs of an ordinary project found, for as long as no change can have affected it."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct, field, structs

from ..exercise.code import Mutant
from ..exercise.project import Project
from ..exercise.statements import outline_of
from ..grading.kills import mutant_result
from ..grading.reach import Plan, positions_in, union
from ..grading.results import MutantResult, MutantStatus
from ..outcomes import StepOutcome, SuiteRun
from .digests import digest, digest_installation
from .once import Once
from .project_fingerprints import Fingerprints, digest_surroundings
from .project_map import ProjectMap
from .project_suite import SuiteSurvey
from .session import Session

_SAVING_INTERVAL = 2.0  # seconds, so that even a kill loses little
_SAVING_SHARE = 0.02  # of the time, at most


class _Entry(Struct, frozen=True, array_like=True):
    state: str  # of the whole project, when the entry last held
    fingerprint: str  # of what it depends on
    status: MutantStatus
    outcomes: dict[str, StepOutcome]
    reason: str


class _Stored(Struct):
    state: str = ""
    flaky: tuple[str, ...] = ()
    entries: dict[str, _Entry] = field(default_factory=dict)


class _StoredSurvey(Struct):
    state: str
    survey: SuiteSurvey


def _key_of(mutant: Mutant) -> str:
    """It does not change when the function moves, or gains other mutants."""
    edit = mutant.edits[0]
    around = outline_of(edit.unit.reference).definition_at(edit.reference_line)
    line = edit.reference_line - (around.lines.start if around else 0)
    column = edit.start - edit.unit.reference.rfind("\n", 0, edit.start)
    return digest(edit.unit.reference_path, mutant.name, line, column, edit.end - edit.start, edit.replacement)


class Ledger:
    def __init__(
        self, session: Session, project: Project, survey: Callable[[], SuiteSurvey], *, first_kill: bool
    ) -> None:
        """`survey` is called unless nothing has changed."""
        self._cache, self._first_kill, options = session.cache, first_kill, session.options
        files = [unit.reference_path for unit in project.units]
        self._key = digest(digest_installation(), project.suite, files, project.limits, options.seed, options.isolation)
        self._entries_key = digest(self._key, first_kill)
        self._stored = self._cache.get(self._entries_key, _Stored) or _Stored()
        self._state = ""
        self.map = ProjectMap(project, self._survey(project, survey))
        self._positions = {test.name: position for position, test in enumerate(self.map.tests)}
        self._fingerprints = Once(lambda: Fingerprints(project, self.map))
        self._need_order = self.map.set_of(self.map.survey.need_order)
        self.flaky = self.map.set_of(self._stored.flaky) if self._stored.state == self._state else 0
        self._next_save, self._has_news = time.monotonic() + _SAVING_INTERVAL, False
        self._saving = threading.RLock()
        if self._cache.is_on and self._stored.state != self._state:
            self._fingerprints.get()  # now, before the user can edit a file

    def _survey(self, project: Project, survey: Callable[[], SuiteSurvey]) -> SuiteSurvey:
        if not self._cache.is_on:
            return survey()
        paths = [project.root, *map(Path, filter(None, (*project.suite.paths, project.suite.config)))]
        files = digest(self._cache.digest_files(paths, reads_code=True), [unit.reference for unit in project.units])
        stored = self._cache.get(self._key, _StoredSurvey)
        if stored and stored.state == digest(files, digest_surroundings(stored.survey.seen, ())):
            self._state = stored.state
            return stored.survey
        found = survey()
        self._state = digest(files, digest_surroundings(found.seen, ()))
        self._cache.put(self._key, _StoredSurvey(self._state, found))
        return found

    def _fingerprint(self, mutant: Mutant, plan: Plan, outcomes: dict[str, StepOutcome]) -> str:
        """A first kill rests on its killer alone, and any other result on every test that could have killed."""
        killers = [name for name, outcome in outcomes.items() if outcome.is_failure]
        if not self._positions.keys() >= set(killers):
            return ""
        tests = union(1 << self._positions[name] for name in killers) if killers and self._first_kill else plan.tests
        return self._fingerprints.get().of(mutant.edits[0], self.map.everything if self._need_order else tests)

    def recall(self, mutant: Mutant, plan: Plan) -> MutantResult | None:
        entry = self._stored.entries.get(key := _key_of(mutant))
        if entry is None:
            return None
        if entry.state != self._state:
            if entry.fingerprint != self._fingerprint(mutant, plan, entry.outcomes):
                return None
            self._stored.entries[key], self._has_news = structs.replace(entry, state=self._state), True
        killers = tuple(name for name, outcome in entry.outcomes.items() if outcome.is_failure)
        blank = mutant_result(mutant, SuiteRun(), ())
        return structs.replace(
            blank, status=entry.status, killed_by=killers, outcomes=entry.outcomes, reason=entry.reason
        )

    def note(self, mutant: Mutant, plan: Plan, result: MutantResult, flaky: int, need_order: int) -> None:
        if not self._cache.is_on:
            return
        self.flaky |= flaky
        # A later survey may not find what was learned about these tests only now, so such a result is not carried over.
        is_lasting = not need_order & ~self._need_order and not flaky
        fingerprint = self._fingerprint(mutant, plan, result.outcomes) if is_lasting else "none"
        self._stored.entries[_key_of(mutant)] = _Entry(
            self._state, fingerprint, result.status, result.outcomes, result.reason
        )
        self._has_news = True

    def save(self) -> None:
        with self._saving:
            if self._has_news:
                self._has_news = False
                flaky = tuple(self.map.tests[position].id for position in positions_in(self.flaky))
                self._cache.put(self._entries_key, _Stored(self._state, flaky, self._stored.entries.copy()))

    def save_now_and_then(self) -> None:
        with self._saving:
            if (start := time.monotonic()) > self._next_save:
                self.save()
                self._next_save = start + max(_SAVING_INTERVAL, (time.monotonic() - start) / _SAVING_SHARE)
