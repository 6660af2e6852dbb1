"""The pytest plugin that turns a session into events, without rendering a single traceback."""

import contextlib
import os
import random
import re
import sys
import tempfile
from collections.abc import Generator
from pathlib import Path
from types import CodeType
from typing import Any

import pytest

from ...exercise.project import Suite
from ...outcomes import CANARY, COLLECT, CollectedTest, StepOutcome
from ...text import describe, printable
from ..protocol import Collected, RunTests
from . import examples
from .journal import Journal

_UNUSED_PLUGINS = (
    *("cacheprovider", "stepwise", "faulthandler", "doctest"),
    *("pastebin", "setuponly", "setupplan", "unraisableexception", "threadexception"),
)
_RANDOMNESS = re.compile(r"random|rng|seed|state_machine", re.IGNORECASE)


def _arguments(suite: Suite) -> list[str]:
    return [
        *suite.paths,
        *(f"--rootdir={suite.root}", f"--confcutdir={suite.root}", "-c", suite.config or os.devnull),
        *("-o", "addopts=", "-o", "log_file=", "--basetemp=pytest", "--import-mode=importlib"),
        # The server has rewritten the assertions, and the journal captures the output.
        *("--assert=plain", "--capture=no", "--tb=no", "-qq"),
        *(f"-pno:{name}" for name in _UNUSED_PLUGINS),
    ]


def warm_up() -> None:
    """An empty session, which fills pytest's caches and runs its lazy imports once for all children."""
    with tempfile.TemporaryDirectory(dir=Path.cwd()) as empty:
        pytest.main(_arguments(Suite((empty,), empty)))
    if examples.in_use():
        examples.warm_up()


def _test_id(item: pytest.Item) -> str:
    return printable(f"{item.path}::{item.nodeid.partition('::')[2]}")


def _is_randomised(item: pytest.Item) -> bool:
    code = getattr(getattr(item, "obj", None), "__code__", None)
    mentions = [*code.co_names, *map(str, code.co_consts)] if isinstance(code, CodeType) else []
    names = " ".join([*mentions, *getattr(item, "fixturenames", ())])
    return examples.is_hypothesis_test(item) or bool(_RANDOMNESS.search(names))


def _describe_test(item: pytest.Item) -> CollectedTest:
    name = printable(item.nodeid.partition("::")[2])
    return CollectedTest(_test_id(item), printable(str(item.path)), name, _is_randomised(item))


def _message(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return _message(error.exceptions[0])
    text = describe(error)
    if type(error) is AssertionError or isinstance(error, pytest.fail.Exception):
        text = text.partition(": ")[2] or text
        if not text.startswith("assert "):
            text = text.partition("\nassert ")[0]  # the author's message says it better
    notes = [re.sub(r"\s*\n\s*", " ", str(note)) for note in getattr(error, "__notes__", ())]
    return "\n".join([text, *notes])


class Reporter:
    def __init__(self, job: RunTests, journal: Journal) -> None:
        self._job, self._journal = job, journal
        self._collection_errors: list[tuple[str, str]] = []
        self._result: tuple[StepOutcome, str, str] = (StepOutcome.NOT_RUN, "", "")
        self._error: BaseException | None = None
        self.collected = False

    def pytest_exception_interact(self, node: Any, call: pytest.CallInfo[Any]) -> None:
        if isinstance(node, pytest.Collector) and call.excinfo:
            self.note_collection_error(node.name, call.excinfo.value)

    def note_collection_error(self, name: str, error: BaseException) -> None:
        while isinstance(error, pytest.Collector.CollectError) and error.__cause__:
            error = error.__cause__
        self._collection_errors.append((f"{name}: {describe(error)}", self._journal.own_line(error)))

    @pytest.hookimpl(wrapper=True)
    def pytest_load_initial_conftests(self) -> Generator[None, object, object]:
        try:
            return (yield)
        except BaseException as error:
            self.note_collection_error("conftest.py", error.__cause__ or error)
            raise

    def end_collection(self) -> None:
        self.collected = True
        problem = self._collection_errors[0] if self._collection_errors else ()
        self._journal.end(COLLECT, StepOutcome.FAILED if problem else StepOutcome.PASSED, *problem)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        items = {_test_id(item): item for item in session.items}
        self._journal.write(Collected(tuple(map(_describe_test, items.values()))))
        self.end_collection()
        wanted = [name for name in (items if self._job.tests is None else self._job.tests) if name in items]
        for name, following in zip(wanted, [*wanted[1:], None], strict=False):
            outcome = self._run(name, items[name], items[following] if following else None)
            if outcome is StepOutcome.CRASHED or (self._job.first_failure and outcome is StepOutcome.FAILED):
                break
        else:
            self._try_canary(session)
        os._exit(0)  # pytest's summary and teardown would tell the judge nothing

    def _try_canary(self, session: pytest.Session) -> None:
        """Put a failure through the machinery that reported the tests."""
        with contextlib.suppress(BaseException):  # a conftest's hook may not expect it, which proves nothing
            item = pytest.Function.from_parent(session, name=CANARY, callobj=lambda: 1 / 0)
            call = pytest.CallInfo.from_call(item.runtest, "call")
            self._result = (StepOutcome.NOT_RUN, "", "")
            session.ihook.pytest_runtest_logreport(report=session.ihook.pytest_runtest_makereport(item=item, call=call))
            if self._result[0] is StepOutcome.PASSED:
                self._journal.end(CANARY, StepOutcome.PASSED)

    def _run(self, name: str, item: pytest.Item, following: pytest.Item | None) -> StepOutcome:
        random.seed(self._job.seed)
        if "numpy.random" in sys.modules:
            sys.modules["numpy.random"].seed(self._job.seed % 2**32)
        recording = examples.Recording(item) if self._job.record_examples else None
        self._result = (StepOutcome.NOT_RUN, "", "")
        self._journal.begin(name)
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        self._journal.end(name, *self._result, examples=recording.dump() if recording else None)
        return self._result[0]

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: pytest.Function) -> bool | None:
        if recorded := self._job.examples.get(_test_id(pyfuncitem)):
            examples.replay(pyfuncitem, recorded)
            return True
        return None

    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> pytest.TestReport:
        error = self._error = call.excinfo.value if call.excinfo else None
        fields: dict[str, Any] = {"outcome": "passed", "longrepr": None, "when": call.when}
        if isinstance(error, pytest.skip.Exception):
            fields |= {"outcome": "skipped", "longrepr": ("", 0, str(error))}
        elif error is not None:
            fields |= {"outcome": "failed", "longrepr": type(error).__name__}
        return pytest.TestReport(item.nodeid, ("", 0, ""), {}, **fields)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self) -> tuple[str, str, str]:
        return "", "", ""  # pytest's progress letters would pass for the candidate's output

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        error, self._error = self._error, None
        where = self._journal.own_line(error) if error else ""
        if self._result[0].is_failure:
            return
        if isinstance(error, MemoryError):
            self._result = (StepOutcome.CRASHED, "ran out of memory", where)
        elif report.failed:
            self._result = (StepOutcome.FAILED, _message(error) if error else str(report.longrepr), where)
        elif where and isinstance(error, pytest.skip.Exception | pytest.xfail.Exception):
            self._result = (StepOutcome.FAILED, f"the code under test raised {describe(error)}", where)
        elif report.skipped:
            self._result = (StepOutcome.NOT_RUN, f"skipped ({error})" if error else "skipped", "")
        elif report.when == "call" and type(report) is pytest.TestReport:  # a subtest is not the whole test
            self._result = (StepOutcome.PASSED, "", "")


def run_suite(suite: Suite, job: RunTests, journal: Journal) -> None:
    if examples.in_use():
        examples.pin(job.seed, job.shrink)
    reporter = Reporter(job, journal)
    journal.begin(COLLECT)
    code = pytest.main(_arguments(suite), plugins=[reporter])
    if not reporter.collected:
        reporter.note_collection_error("pytest", RuntimeError(f"it stopped with exit code {int(code)}"))
        reporter.end_collection()
