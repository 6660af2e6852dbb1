"""The part of a pytest plugin that runs tests and tells how each ended, without rendering a single traceback."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import pytest

from ...outcomes import COLLECT, StepOutcome
from ...text import describe
from .host import seed_everything
from .journal import Journal

_FUNCTION = re.compile(r"<function ([\w.]+) at 0x\w+>")
# Advice on pytest's flags, and lines such as "where allclose = np.allclose".
_NOISE = re.compile(r"\n\s*(?:Use -v to get more diff|\.\.\.Full output truncated.*|\+\s+where (\w+) = \w+\.\1$)", re.M)


class Ending(NamedTuple):
    """How the running test stands so far."""

    outcome: StepOutcome = StepOutcome.NOT_RUN
    message: str = ""
    error: BaseException | None = None
    excuse: str = ""


def _message(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return _message(error.exceptions[0])
    if isinstance(error, pytest.FixtureLookupError) and error.msg is None:
        return f"there is no fixture {error.argname!r}. If a plugin provides it, install that beside mutagrade."
    text = describe(error)
    if type(error) is AssertionError or isinstance(error, pytest.fail.Exception):
        text = text.partition(": ")[2] or text
        if not text.startswith("assert "):
            text = text.partition("\nassert ")[0]  # the author's message says it better
        text = _NOISE.sub("", _FUNCTION.sub(r"\1", text))
    notes = [re.sub(r"\s*\n\s*", " ", str(note)) for note in getattr(error, "__notes__", ())]
    return "\n".join([text, *notes])


def with_reason(word: str, reason: object) -> str:
    return f"{word} ({reason})" if str(reason or "") else word


class OutcomePlugin:
    _journal: Journal

    def __init__(self) -> None:
        self.has_started_tests = False
        self._collection_errors: list[tuple[str, BaseException]] = []
        self._ending = Ending()
        self._error: BaseException | None = None
        self._setup_seconds = 0.0

    @property
    def has_collection_errors(self) -> bool:
        return bool(self._collection_errors)

    def _note_collection_error(self, name: str, error: BaseException) -> None:
        while isinstance(error, pytest.Collector.CollectError) and error.__cause__:
            error = error.__cause__
        self._collection_errors.append((name, error))

    def _end_collection(self) -> None:
        if self._collection_errors:
            name, error = self._collection_errors[0]
            self._journal.end(COLLECT, StepOutcome.FAILED, f"{name}: {describe(error)}", error)
        else:
            self._journal.end(COLLECT, StepOutcome.PASSED)

    def pytest_exception_interact(self, node: Any, call: pytest.CallInfo[Any]) -> None:
        if isinstance(node, pytest.Collector) and call.excinfo:
            self._note_collection_error(node.name, call.excinfo.value)

    def _run_items(self, items: Sequence[pytest.Item], following: pytest.Item | None, seed: int) -> Ending:
        self._ending, self._setup_seconds = Ending(), 0.0
        for item, next_item in zip(items, [*items[1:], following], strict=True):
            seed_everything(seed)
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=next_item)
        return self._ending

    def _is_candidates(self, error: BaseException) -> bool:
        """Whether a skip came from the code under test, which may not excuse itself."""
        return False

    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> pytest.TestReport:
        error = self._error = call.excinfo.value if call.excinfo else None
        fields: dict[str, Any] = {"outcome": "passed", "longrepr": None, "when": call.when}
        if isinstance(error, pytest.skip.Exception):
            fields |= {"outcome": "skipped", "longrepr": ("", 0, str(error))}
        elif error is not None:
            fields |= {"outcome": "failed", "longrepr": type(error).__name__}
        if call.when == "setup":
            self._setup_seconds += call.duration
        return pytest.TestReport(item.nodeid, ("", 0, ""), {}, **fields)

    @pytest.hookimpl(tryfirst=True)
    def pytest_report_teststatus(self) -> tuple[str, str, str]:
        return "", "", ""  # pytest's progress letters would pass for the candidate's output

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        error, self._error = self._error, None
        if self._ending.outcome.is_failure:
            return
        is_whole_test = type(report) is pytest.TestReport  # and not a subtest
        xfail = with_reason("expected to fail", report.wasxfail) if hasattr(report, "wasxfail") else ""
        if isinstance(error, MemoryError):
            self._ending = Ending(StepOutcome.CRASHED, "ran out of memory", error)
        elif report.failed:
            self._ending = Ending(StepOutcome.FAILED, _message(error) if error else str(report.longrepr), error)
        elif isinstance(error, pytest.skip.Exception | pytest.xfail.Exception) and self._is_candidates(error):
            self._ending = Ending(StepOutcome.FAILED, f"the code under test raised {describe(error)}", error)
        elif report.skipped and is_whole_test:
            excuse = xfail or with_reason("skipped", error)
            self._ending = Ending(StepOutcome.NOT_RUN, excuse, excuse=excuse)
        elif report.passed and report.when == "call" and is_whole_test:
            self._ending = Ending(StepOutcome.PASSED, excuse=xfail)
