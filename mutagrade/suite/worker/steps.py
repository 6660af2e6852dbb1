"""The part of a pytest plugin that every run shares: each test's id, and how the running test stands."""

from __future__ import annotations

from collections import Counter
from typing import Any

import pytest

from .chance import Draws

LONGEST_MESSAGE = 2000


def message_of(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return "expected to fail"
    if isinstance(report.longrepr, tuple):
        return str(report.longrepr[2]).removeprefix("Skipped: ")
    crash = getattr(report.longrepr, "reprcrash", None)
    lines = str(report.longrepr).strip().splitlines() or [""]
    errors = [line[1:].strip() for line in lines if line.startswith("E ")]
    return str(crash.message if crash else (errors or lines)[-1])[:LONGEST_MESSAGE]


class Steps:
    def __init__(self) -> None:
        self._ids: dict[pytest.Item, str] = {}
        self._cases: Counter[str] = Counter()
        self.draws = Draws()
        self.start_test()

    def file_of(self, item: pytest.Item) -> str:
        return item.nodeid.partition("::")[0]

    def id_of(self, item: pytest.Item) -> str:
        """pytest's own ids hold the parameters, which may be random or come from the code. These hold a position."""
        if item not in self._ids:
            function = f"{self.file_of(item)}::{item.nodeid.partition('::')[2].partition('[')[0]}"
            self._ids[item] = f"{function}#{self._cases[function]}"
            self._cases[function] += 1
        return self._ids[item]

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self.id_of(item)  # A plugin may drop or shuffle the cases later.

    def start_test(self) -> None:
        self.outcome, self.message, self.setup_seconds = "not_run", "", 0.0

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.draws.look()
        if report.when == "setup":
            self.setup_seconds += report.duration
        is_whole_test = type(report) is pytest.TestReport  # A subtest's report has a subclass.
        if self.outcome in ("failed", "crashed"):
            return
        if report.failed:
            self.outcome, self.message = "failed", message_of(report)
        elif is_whole_test and (report.skipped or hasattr(report, "wasxfail")):
            self.outcome, self.message = "not_run", message_of(report)
        elif is_whole_test and report.passed and report.when == "call":
            self.outcome = "passed"
