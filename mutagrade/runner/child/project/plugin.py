"""The pytest plugin for an ordinary project: it collects what a job needs, and runs the job's tests."""

import contextlib
import os
import sys
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

import pytest
from msgspec import structs

from ....outcomes import CollectedTest, StepOutcome
from ....text import printable
from ...protocol import Collected, Primer, ProjectSubject, Recorded, RunChanged, Start, Survey, Surveyed
from ...sandbox import Policy, confine, prepare_to_confine
from ..collection import describe_test, with_ids
from ..host import seed_everything
from ..journal import Journal
from ..outcome_plugin import OutcomePlugin
from .effects import Effects
from .survey import Surveyor, loaded_files


class _OnlyWanted:
    """Registered where a job wants only some tests. The other files that it needs are still imported."""

    def __init__(self, tests: Sequence[str], skipped_files: Collection[str]) -> None:
        places = (test.rpartition("#")[0].split("::") for test in tests)
        self._wanted = {(file, name) for file, name, *_ in places}
        self._skipped_files = set(skipped_files)

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        return str(collection_path) in self._skipped_files or None

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, name: str) -> list[pytest.Item] | None:
        is_unwanted = isinstance(collector, pytest.Module) and (str(collector.path), name) not in self._wanted
        return [] if is_unwanted else None


class _SharedFixtures:
    """A fixture of wider scope is made for one test, but what it runs matters to all that ask for it."""

    def __init__(self, surveyor: Surveyor, tests: Iterable[list[pytest.Item]]) -> None:
        self._surveyor = surveyor
        self._users: dict[str, int] = {}
        for position, items in enumerate(tests):
            for name in getattr(items[0], "fixturenames", ()):
                self._users[name] = self._users.get(name, 0) | 1 << position

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[object]) -> Generator[None, object, object]:
        if fixturedef.scope == "function":
            return (yield)
        with self._surveyor.also_crediting(self._users.get(fixturedef.argname, 0)):
            return (yield)


class ProjectPlugin(OutcomePlugin):
    _job: Survey | RunChanged | None = None

    def __init__(
        self,
        subject: ProjectSubject,
        surveyor: Surveyor,
        effects: Effects,
        reach: Callable[[Start], None],
        primer: Callable[[Collection[str]], Primer],
    ) -> None:
        """`reach` is told how far pytest has come, and calls `take` at one of those points."""
        super().__init__()
        self._subject, self._surveyor, self._effects = subject, surveyor, effects
        self._reach, self._primer = reach, primer
        self._policy = None
        if subject.is_confined:
            self._policy = Policy([subject.suite.root, *subject.suite.paths], (), (), processes=False, loopback=False)
            prepare_to_confine(self._policy)

    def take(self, job: Survey | RunChanged, journal: Journal, scratch: Path) -> None:
        self._job, self._journal, self._scratch = job, journal, scratch

    # Collecting

    def give_up(self, cause: str, logged: str) -> None:
        """pytest ended before it ran any test."""
        said = [line for line in (logged + self._journal.printed()).splitlines() if "error" in line.lower()]
        self._note_collection_error("pytest", RuntimeError(": ".join([cause, *said[-1:]])))
        self._end_collection()

    @pytest.hookimpl(wrapper=True)
    def pytest_load_initial_conftests(self) -> Generator[None, object, object]:
        try:
            return (yield)
        except BaseException as error:
            self._note_collection_error("conftest.py", error.__cause__ or error)
            raise

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        self._reach(Start.BEFORE_IMPORT)
        session.config.args += self._subject.suite.further_paths
        seed_everything(self._subject.seed)  # for parameters that are drawn at random
        if isinstance(self._job, RunChanged) and self._job.skipped_files is not None:
            session.config.pluginmanager.register(_OnlyWanted(self._job.tests, self._job.skipped_files))

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        is_in_a_file = self._surveyor.is_collecting and not isinstance(collector, pytest.Session | pytest.Directory)
        with self._surveyor.collecting(str(collector.path)) if is_in_a_file else contextlib.nullcontext():
            try:
                return (yield)
            except SystemExit as error:
                self._note_collection_error(collector.name, error)
                raise

    # Running

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> NoReturn:
        tests = with_ids(session.items, self._job.sizes if isinstance(self._job, RunChanged) else {})
        if self._job is None:  # a server: pytest keeps each location, which every child would otherwise work out
            for item in session.items:
                _ = item.location
        self._reach(Start.COLLECTED)
        self.has_started_tests = True
        self._end_collection()
        with contextlib.suppress(AttributeError):  # the project may do without that plugin
            vars(session.config)["_tmp_path_factory"]._given_basetemp = self._scratch / "pytest"
        if self.has_collection_errors:
            os._exit(0)
        if self._policy:
            confine(self._policy, self._scratch)
        if isinstance(self._job, RunChanged):
            self._run_changed(self._job, tests)
        elif isinstance(self._job, Survey):
            # In one order only: the difference then shows that the line is shared, also with tests that ask late.
            if self._job.backwards:
                session.config.pluginmanager.register(_SharedFixtures(self._surveyor, tests.values()))
            self._survey(self._job, tests)
        with contextlib.suppress(BaseException):  # a fixture may hold a server or a database
            session._setupstate.teardown_exact(None)
        os._exit(0)

    def _in_turn(
        self, wanted: Sequence[str], tests: dict[str, list[pytest.Item]]
    ) -> Iterator[tuple[str, Callable[[], StepOutcome]]]:
        """Each test, with the function that runs it."""

        def run() -> StepOutcome:
            self._journal.begin(test_id)
            self._effects.shares_something = self._effects.reaches_outside = False
            outcome, message, error, excuse = self._run_items(tests[test_id], following, self._subject.seed)
            if self._subject.is_confined and self._effects.reaches_outside:
                outcome, message = StepOutcome.CRASHED, "it tried to change something outside its process"
            self._journal.end(test_id, outcome, message, error, excuse=excuse)
            return outcome

        for position, test_id in enumerate(wanted, 1):
            following = tests[wanted[position]][0] if position < len(wanted) else None
            yield test_id, run

    def _run_changed(self, job: RunChanged, tests: dict[str, list[pytest.Item]]) -> None:
        wanted = [test_id for test_id in job.tests if test_id in tests]
        if job.records:
            from .recording import recorder_for

            recorder = recorder_for(job.records, self._subject.texts, self._subject.suite.root)
            for test_id, run in self._in_turn(wanted, tests):
                recorder.start_test()
                run()
                self._journal.write(Recorded(test_id, recorder.end_test()))
            return
        for _, run in self._in_turn(wanted, tests):
            outcome = run()
            if job.first_failure and outcome.is_failure:
                break

    def _described(self, tests: dict[str, list[pytest.Item]]) -> Iterator[CollectedTest]:
        files = {file for file in loaded_files().values() if file.startswith(self._subject.suite.root)}
        files = files.union(str(items[0].path) for items in tests.values()).difference(self._subject.texts)
        for test_id, items in tests.items():
            described = describe_test(test_id, items[0], files, (), is_deselected=False)
            yield structs.replace(described, name=printable(items[0].nodeid))

    def _survey(self, job: Survey, tests: dict[str, list[pytest.Item]]) -> None:
        if self._subject.start is Start.AFRESH:
            self._surveyor.end_collection()
        if not job.backwards:
            self._journal.write(Collected(tuple(self._described(tests))))
        collected, positions, sharing = set(sys.modules), {test_id: at for at, test_id in enumerate(tests)}, []
        for test_id, run in self._in_turn(list(reversed(tests) if job.backwards else tests), tests):
            run()
            self._surveyor.credit_test(positions[test_id])
            if self._effects.shares_something:
                sharing.append(test_id)
        primer, effects, surveyor = self._primer(collected), self._effects, self._surveyor
        self._journal.write(
            Surveyed(
                surveyor.traced(),
                tuple(sharing),
                tuple(sorted(map(printable, effects.read))),
                tuple(sorted(map(printable, surveyor.variables))),
                effects.starts_programs,
                tuple(sorted(effects.signatures)),
                primer,
            )
        )
