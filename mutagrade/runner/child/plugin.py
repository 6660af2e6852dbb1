"""The pytest plugin that turns an exercise's session into events."""

import contextlib
import os
from collections.abc import Callable, Collection, Generator
from typing import Any, NoReturn

import pytest

from ...outcomes import CANARY, COLLECT, CollectedTest, StepOutcome
from ...text import printable
from ..protocol import Collected, Recorded, RunTests
from . import examples
from .collection import describe_test, with_ids
from .host import seed_everything
from .journal import Journal
from .marks import Marks
from .outcome_plugin import Ending, OutcomePlugin, with_reason
from .recorder import Recorder

_SELECTING_OPTIONS = {"markexpr": "", "keyword": "", "deselect": None}


class Reporter(OutcomePlugin):
    def __init__(
        self,
        job: RunTests,
        journal: Journal,
        suite_files: Collection[str],
        slow_tests: Collection[str],
        import_units: Callable[[], bool],
        recorder: Recorder | None,
    ) -> None:
        super().__init__()
        self._slow_tests, self._recorder = slow_tests, recorder
        self._job, self._journal, self._suite_files, self._import_units = job, journal, suite_files, import_units
        self.test_paths: list[str] = []
        self._has_imported = False
        self._skipped_files: dict[str, tuple[CollectedTest, str]] = {}
        self._selection: dict[str, Any] = {}
        self._deselected: set[pytest.Item] = set()
        self._running = ""
        self._marks = Marks() if job.marked else None

    # Loading

    def import_candidate(self) -> None:
        """After the conftests, which may prepare what the import needs."""
        if not self._has_imported:
            self._has_imported = True
            if not self._import_units():
                os._exit(0)
            self._journal.begin(COLLECT)

    def give_up(self, cause: str) -> None:
        """pytest ended before it ran any test."""
        said = [line for line in self._journal.printed().splitlines() if "error" in line.lower()]
        self.import_candidate()
        self._note_collection_error("pytest", RuntimeError(": ".join([cause, *said[-1:]])))
        self._end_collection()

    @pytest.hookimpl(wrapper=True)
    def pytest_load_initial_conftests(self) -> Generator[None, object, object]:
        try:
            result = yield
        except BaseException as error:
            self._note_collection_error("conftest.py", error.__cause__ or error)
            raise
        self.import_candidate()
        return result

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        config.args = self.test_paths  # the suite's options may name others
        for name, nothing in _SELECTING_OPTIONS.items():
            self._selection[name] = getattr(config.option, name)
            setattr(config.option, name, nothing)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        seed_everything(self._job.seed)  # for parameters that are drawn at random

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        try:
            report = yield
        except SystemExit as error:  # such as a bare `unittest.main()`
            self._note_collection_error(collector.name, error)
            raise
        if report.skipped:
            file = printable(str(collector.path))
            test = CollectedTest(f"{file}::#0", file, printable(collector.name), is_marked=True)
            self._skipped_files[test.id] = test, str(report.longrepr[-1]).removeprefix("Skipped: ")
        return report

    def _find_deselected(self, session: pytest.Session) -> None:
        """Tests that -m, -k or --deselect leave out still run. Grading excuses them if the reference fails them."""
        if any(self._selection.values()):
            vars(session.config.option).update(self._selection)
            selected = list(session.items)
            for name in ("mark", "main"):
                plugin: Any = session.config.pluginmanager.get_plugin(name)
                plugin.pytest_collection_modifyitems(selected, session.config)
            self._deselected = set(session.items) - set(selected)

    # Running

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> NoReturn:
        self.has_started_tests = True
        tests = with_ids(session.items, self._job.sizes)
        if self._job.describes:
            self._find_deselected(session)
            described = [
                describe_test(test_id, items[0], self._suite_files, self._slow_tests, items[0] in self._deselected)
                for test_id, items in tests.items()
            ]
        else:
            described = [CollectedTest(test_id) for test_id in tests]
        described += [test for test, _ in self._skipped_files.values()]
        self._journal.write(Collected(tuple(described)))
        self._end_collection()
        if self._marks:
            self._marks.credit_import()

        asked = self._job.tests
        if asked is None:
            asked = tuple(test.id for test in described if not (self._job.skips_costly and test.is_costly))
        for test_id in filter(self._skipped_files.__contains__, asked):
            excuse = with_reason("skipped", self._skipped_files[test_id][1])
            self._journal.end(test_id, StepOutcome.NOT_RUN, excuse, excuse=excuse)
        wanted = [test_id for test_id in asked if test_id in tests]
        for position, test_id in enumerate(wanted, 1):
            following = tests[wanted[position]][0] if position < len(wanted) else None
            outcome = self._run(test_id, tests[test_id], following)
            if self._marks:
                self._marks.credit(asked.index(test_id))
            if outcome is StepOutcome.CRASHED or (self._job.first_failure and outcome is StepOutcome.FAILED):
                break
        else:
            self._try_canary(session)
            if self._marks:
                self._journal.write(self._marks.reached())
        os._exit(0)  # pytest's summary and teardown would tell the judge nothing

    def _try_canary(self, session: pytest.Session) -> None:
        """Put a failure through the machinery that reported the tests."""
        with contextlib.suppress(BaseException):  # a conftest's hook may not expect it, which proves nothing
            item = pytest.Function.from_parent(session, name=CANARY, callobj=lambda: 1 / 0)
            self._running, self._ending = CANARY, Ending()
            call = pytest.CallInfo.from_call(item.runtest, "call")
            session.ihook.pytest_runtest_logreport(report=session.ihook.pytest_runtest_makereport(item=item, call=call))
            if self._ending.outcome is StepOutcome.PASSED:
                self._journal.end(CANARY, StepOutcome.PASSED)

    def _run(self, test_id: str, items: list[pytest.Item], following: pytest.Item | None) -> StepOutcome:
        recording = examples.Recording(items[0]) if self._job.record_examples else None
        self._running = test_id
        self._journal.begin(test_id)
        if self._recorder:
            self._recorder.start_test()
        outcome, message, error, excuse = self._run_items(items, following, self._job.seed)
        if self._recorder:
            self._journal.write(Recorded(test_id, self._recorder.end_test()))
        drawn = recording.dump() if recording else None
        self._journal.end(test_id, outcome, message, error, excuse=excuse, setup=self._setup_seconds, examples=drawn)
        return outcome

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        if recorded := self._job.examples.get(self._running):
            examples.replay(pyfuncitem, recorded)
            return True
        return None

    def _is_candidates(self, error: BaseException) -> bool:
        return bool(self._journal.own_line(error))
