"""The pytest plugin of a confined run. It turns the session into events, without rendering a single traceback."""

import contextlib
import dis
import os
import re
from collections.abc import Callable, Generator
from typing import Any, NoReturn

import msgspec
import pytest

from ...process.outcomes import COLLECT, Drawn, StepOutcome
from ...process.seeding import seed_everything
from ...sandbox.journal import Journal
from ...text import describe, printable
from ..results import Test
from ..worker.steps import Steps
from . import examples
from .collection import points_of
from .messages import CANARY, Collected, Observer, RunTests

_SELECTING_OPTIONS = {"markexpr": "", "keyword": "", "deselect": None}
_FUNCTION = re.compile(r"<function ([\w.]+) at 0x\w+>")
# This matches advice on pytest's flags, and lines such as "where allclose = np.allclose".
_NOISE = re.compile(r"\n\s*(?:Use -v to get more diff|\.\.\.Full output truncated.*|\+\s+where (\w+) = \w+\.\1$)", re.M)


def _message(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return _message(error.exceptions[0])
    if isinstance(error, pytest.FixtureLookupError) and error.msg is None:
        return f"there is no fixture {error.argname!r}. If a plugin provides it, install that beside mutagrade."
    text = describe(error)
    if type(error) is AssertionError or isinstance(error, pytest.fail.Exception):
        text = text.partition(": ")[2] or text
        if not text.startswith("assert "):
            text = text.partition("\nassert ")[0]  # The author's message says it better.
        text = _NOISE.sub("", _FUNCTION.sub(r"\1", text))
    notes = [re.sub(r"\s*\n\s*", " ", str(note)) for note in getattr(error, "__notes__", ())]
    return "\n".join([text, *notes])


def _is_unwritten(item: pytest.Item, error: BaseException | None) -> bool:
    """A test that only raises NotImplementedError fails on any code, so it tells nothing about a solution."""
    if not isinstance(error, NotImplementedError):
        return False
    code = getattr(examples.inner_function(getattr(item, "obj", None)), "__code__", None)
    only_raises = code and code.co_names == ("NotImplementedError",)
    return bool(only_raises) and not any("RETURN" in step.opname for step in dis.get_instructions(code))  # type: ignore[arg-type]


def _with_reason(word: str, reason: object) -> str:
    return f"{word} ({reason})" if str(reason or "") else word


class Reporter(Steps):
    def __init__(
        self,
        job: RunTests,
        journal: Journal,
        describe_test: Callable[[str, pytest.Item, bool], Test],
        import_units: Callable[[], bool],
        observer: Observer | None,
    ) -> None:
        super().__init__()
        self._job, self._journal, self._observer = job, journal, observer
        self._describe_test, self._import_units = describe_test, import_units
        self.test_paths: list[str] = []
        self.has_started_tests = self._has_imported = False
        self.collection_errors: list[tuple[str, BaseException]] = []
        self._skipped_files: dict[str, tuple[Test, str]] = {}
        self._selection: dict[str, Any] = {}
        self._running = ""

    def file_of(self, item: pytest.Item) -> str:
        return str(item.path)

    def _observed(self) -> bytes:
        return msgspec.json.encode(self._observer.end_step()) if self._observer else b""

    # Loading

    def import_candidate(self) -> None:
        """This comes after the conftests, which may prepare what the import needs."""
        if not self._has_imported:
            self._has_imported = True
            if not self._import_units():
                os._exit(0)
            self._journal.begin(COLLECT)

    def _note_collection_error(self, name: str, error: BaseException) -> None:
        while isinstance(error, pytest.Collector.CollectError) and error.__cause__:
            error = error.__cause__
        self.collection_errors.append((name, error))

    def _end_collection(self) -> None:
        if self.collection_errors:
            name, error = self.collection_errors[0]
            self._journal.end(COLLECT, StepOutcome.FAILED, f"{name}: {describe(error)}", error)
        else:
            self._journal.end(COLLECT, StepOutcome.PASSED, observed=self._observed())

    def give_up(self, cause: str) -> None:
        """Reports that pytest ended before it ran any test."""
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
        config.args = self.test_paths  # The suite's options may name others.
        for name, nothing in _SELECTING_OPTIONS.items():
            self._selection[name] = getattr(config.option, name)
            setattr(config.option, name, nothing)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        seed_everything(self._job.seed)  # Parameters may be drawn at random.

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        try:
            report = yield
        except SystemExit as error:  # A bare `unittest.main()` raises this.
            self._note_collection_error(collector.name, error)
            raise
        if report.skipped:
            file = printable(str(collector.path))
            test = Test(f"{file}::#0", printable(collector.name), file=file, is_marked=True)
            self._skipped_files[test.id] = test, str(report.longrepr[-1]).removeprefix("Skipped: ")
        return report

    def pytest_exception_interact(self, node: Any, call: pytest.CallInfo[Any]) -> None:
        if isinstance(node, pytest.Collector) and call.excinfo:
            self._note_collection_error(node.name, call.excinfo.value)

    def _deselected(self, session: pytest.Session) -> set[pytest.Item]:
        """Tests that -m, -k or --deselect leave out still run. Grading excuses them if the reference fails them."""
        selected = list(session.items)
        if any(self._selection.values()):
            vars(session.config.option).update(self._selection)
            for name in ("mark", "main"):
                plugin: Any = session.config.pluginmanager.get_plugin(name)
                plugin.pytest_collection_modifyitems(selected, session.config)
        return set(session.items) - set(selected)

    def _items_by_id(self, session: pytest.Session) -> dict[str, list[pytest.Item]]:
        """Where a function has more cases here than on the reference, the further ones join its last."""
        tests: dict[str, list[pytest.Item]] = {}
        for item in session.items:
            function, _, position = printable(self.id_of(item)).rpartition("#")
            last = self._job.sizes.get(function, int(position) + 1) - 1
            tests.setdefault(f"{function}#{min(int(position), last)}", []).append(item)
        return tests

    # Running

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> NoReturn:
        self.has_started_tests = True
        tests = self._items_by_id(session)
        if self._job.describes:
            deselected = self._deselected(session)
            described = [self._describe_test(test, items[0], items[0] in deselected) for test, items in tests.items()]
        else:
            described = [Test(test) for test in tests]
        described += [test for test, _ in self._skipped_files.values()]
        self._journal.write(Collected(tuple(described)))
        self._end_collection()

        asked = self._job.tests
        if asked is None:
            asked = tuple(test.id for test in described if not (self._job.skips_costly and test.is_costly))
        for test in filter(self._skipped_files.__contains__, asked):
            excuse = _with_reason("skipped", self._skipped_files[test][1])
            self._journal.end(test, StepOutcome.NOT_RUN, excuse, excuse=excuse)
        wanted = [test for test in asked if test in tests]
        for position, test in enumerate(wanted, 1):
            self._run(test, tests[test], tests[wanted[position]][0] if position < len(wanted) else None)
            if self.outcome == StepOutcome.CRASHED or (self._job.first_failure and self.outcome == StepOutcome.FAILED):
                break
        else:
            self._try_canary(session)
        os._exit(0)  # pytest's summary and teardown would tell the judge nothing.

    def _try_canary(self, session: pytest.Session) -> None:
        """Puts a failure through the machinery that reported the tests."""
        with contextlib.suppress(BaseException):  # A conftest's hook may not expect it, which proves nothing.
            item = pytest.Function.from_parent(session, name=CANARY, callobj=lambda: 1 / 0)
            self._running = CANARY
            self.start_test()
            call = pytest.CallInfo.from_call(item.runtest, "call")
            session.ihook.pytest_runtest_logreport(report=session.ihook.pytest_runtest_makereport(item=item, call=call))
            if self.outcome == StepOutcome.PASSED:
                self._journal.end(CANARY, StepOutcome.PASSED)

    def start_test(self) -> None:
        super().start_test()
        self._excuse, self._skipped_subtests = "", 0
        self._raised: BaseException | None = None  # The latest phase of the test raised this.
        self._cause: BaseException | None = None  # This made the test fail.

    def _take_credit(self, item: pytest.Item) -> float | None:
        """Returns the share that a test under `@partial_credit` has set. With less than all, the test fails."""
        score, points = getattr(getattr(item, "obj", None), "__score__", None), points_of(item)
        if not (points and isinstance(score, int | float)):
            return None
        if self.outcome == StepOutcome.PASSED and not score >= points:
            self.outcome, self.message = StepOutcome.FAILED, f"it earns {score:g} of {points:g} points"
        return score / points if self.outcome == StepOutcome.FAILED and score > 0 else None

    def _run(self, test: str, items: list[pytest.Item], following: pytest.Item | None) -> None:
        recording = examples.Recording(items[0]) if self._job.record_examples else None
        self._running = test
        self._journal.begin(test)
        self.start_test()
        if self._observer:
            self._observer.start_test(test, getattr(items[0], "obj", None))
        for item, next_item in zip(items, [*items[1:], following], strict=True):
            seed_everything(self._job.seed)
            self.draws.start_test(item, watches_generators=self._job.describes, shrinks=self._job.shrink)
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=next_item)
        credit = self._take_credit(items[0])
        self._journal.end(
            test,
            StepOutcome(self.outcome),
            self.message,
            self._cause,
            excuse=self._excuse,
            setup=self.setup_seconds,
            credit=credit,
            skipped_subtests=self._skipped_subtests,
            draws=Drawn(*self.draws.so_far()),
            observed=self._observed(),
            examples=recording.dump() if recording else None,
        )

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        if recorded := self._job.examples.get(self._running):
            examples.replay(pyfuncitem, recorded)
            return True
        return None

    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> pytest.TestReport:
        error = self._raised = call.excinfo.value if call.excinfo else None
        fields: dict[str, Any] = {"outcome": "passed", "longrepr": None, "when": call.when, "duration": call.duration}
        if _is_unwritten(item, error):
            error = self._raised = pytest.skip.Exception("its body is left for the learner to write")
        if isinstance(error, pytest.skip.Exception):
            fields |= {"outcome": "skipped", "longrepr": ("", 0, str(error))}
        elif error is not None:
            fields |= {"outcome": "failed", "longrepr": type(error).__name__}
        return pytest.TestReport(item.nodeid, ("", 0, ""), {}, **fields)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self) -> tuple[str, str, str]:
        return "", "", ""  # pytest's progress letters would pass for the candidate's output.

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """Adds what a learner needs to know, and keeps the code under test from excusing itself."""
        error, self._raised = self._raised, None
        if StepOutcome(self.outcome).is_failure:
            return
        super().pytest_runtest_logreport(report)
        is_leaving = isinstance(error, pytest.skip.Exception | pytest.xfail.Exception)
        xfail = _with_reason("expected to fail", report.wasxfail) if hasattr(report, "wasxfail") else ""
        if isinstance(error, MemoryError):
            self.outcome, self.message = StepOutcome.CRASHED, "ran out of memory"
        elif report.failed:
            self.message = _message(error) if error else str(report.longrepr)
        elif error and is_leaving and self._journal.own_line(error):
            self.outcome, self.message = StepOutcome.FAILED, f"the code under test raised {describe(error)}"
        elif type(report) is not pytest.TestReport:
            self._skipped_subtests += report.skipped
        elif report.skipped:
            self.message = self._excuse = xfail or _with_reason("skipped", error)
        elif report.when == "call":
            self.outcome, self.message, self._excuse = StepOutcome.PASSED, "", xfail
        if StepOutcome(self.outcome).is_failure:
            self._cause, self._excuse = error, ""
