"""The pytest plugin of every run. It reports how each step ends, and leaves the running to pytest."""

from __future__ import annotations

import json
import os
from collections.abc import Generator
from pathlib import Path
from time import perf_counter, process_time
from typing import Any

import pytest

from ...process.seeding import seed_everything
from .events import COLLECT, FINISH, EventLog
from .properties import seed_properties
from .protocol import PLAIN, Job, Launch
from .steps import LONGEST_MESSAGE, Steps, message_of
from .watcher import Watcher

# These options measure or report a run, spread it over processes, choose tests by earlier runs, or wait for a person.
_SWITCHED_OFF: dict[str, object] = {
    "cov_source": [],
    "xmlpath": None,
    "htmlpath": None,
    "numprocesses": 0,
    "dist": "no",
    "looponfail": False,
    "testmon": False,
    "usepdb": False,
    "trace": False,
    "maxfail": 0,
    "stepwise": False,
}


def _briefly(excinfo: pytest.ExceptionInfo[BaseException], style: object = None) -> str:
    return " ".join(excinfo.exconly().split())


class Recorder(Steps):
    def __init__(self, launch: Launch, log: EventLog, folder: str) -> None:
        """`folder` holds the copy and its temporary files."""
        super().__init__()
        self._launch, self._log, self._folder = launch, log, folder
        self._watcher: Watcher | None = None
        self.job = Job()
        self.has_collection_errors = False
        self.is_rechecking = self.has_stopped_early = False
        self._began = (process_time(), perf_counter())

    def start_job(self) -> None:
        """Forgets how the last job of this process ended."""
        self.is_rechecking = self.has_stopped_early = False

    def begin(self, step: str) -> None:
        self._began = (process_time(), perf_counter())
        self._log.write("began", step)

    def end(self, step: str, outcome: str, message: str = "", name: str = "", seen: bytes = b"") -> None:
        cpu, wall = process_time() - self._began[0], perf_counter() - self._began[1]
        drawn = self.draws.so_far()
        self._log.write("ended", step, name, outcome, message, cpu, wall, self.setup_seconds, drawn, seen)

    # Starting

    def _settle_options(self, options: object) -> None:
        values = vars(options)
        if values.get("numprocesses"):  # Tests may name their resources after the xdist worker.
            os.environ.setdefault("PYTEST_XDIST_WORKER", "gw0")
        values.update({name: value for name, value in _SWITCHED_OFF.items() if name in values})
        # A plugin that shuffles the tests must give the same order in every run.
        if values.get("randomly_seed") == "default":
            values["randomly_seed"] = self._launch.seed
        if str(values.get("random_order_seed")).startswith("default:"):
            values["random_order_seed"] = f"default:{self._launch.seed}"

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None, Any, None]:
        self._settle_options(early_config.known_args_namespace)
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, None]:
        self._settle_options(config.option)
        yield

    # Collecting

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        skipped = self.job.skipped_files
        return True if skipped and os.path.relpath(collection_path, self._home) in skipped else None

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._home = session.config.invocation_params.dir

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        in_full = collector.repr_failure

        def repr_failure(excinfo: pytest.ExceptionInfo[BaseException]) -> object:
            return in_full(excinfo) if isinstance(excinfo.value, collector.CollectError) else _briefly(excinfo)

        if not self._launch.is_baseline:
            vars(collector).update(repr_failure=repr_failure)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed and not self.has_collection_errors:
            self.has_collection_errors = True
            self.end(COLLECT, "failed", f"{report.nodeid}: {message_of(report)}")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collection(self, session: pytest.Session) -> Generator[None, Any, None]:
        session.config.args += self._launch.further_tests
        result = yield
        if result.excinfo and not self.has_collection_errors:
            self.has_collection_errors = True
            self.end(COLLECT, "failed", f"{result.excinfo[0].__name__}: {result.excinfo[1]}"[:LONGEST_MESSAGE])
        elif not self.has_collection_errors:
            self.end(COLLECT, "passed")
        self.begin(FINISH)

    # Running

    def _watcher_for(self, test: str) -> Watcher | None:
        job = self.job
        if not job.watches or test not in (job.tests or ()):
            return None
        self._watcher = self._watcher or Watcher(set(job.code_files).__contains__, (self._folder,), job.described)
        return self._watcher

    def _seed(self, item: pytest.Item) -> None:
        seed, options = self.job.seed, item.config.option
        seed_properties(self._launch.seed if seed is None else seed, overrides=seed is not None)
        if seed is not None:
            seed_everything(seed)
            vars(options).update({"randomly_seed": seed} if "randomly_seed" in vars(options) else {})

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> None:
        """Hypothesis's plugin would turn these examples into a patch, which takes most of a second."""
        vars(item).pop("_hypothesis_failing_examples", None)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, None]:
        test = self.id_of(item)
        if test in self.job.ignored:
            item.add_marker(pytest.mark.xfail(strict=False))
        if not self._launch.is_baseline:  # Rendering a traceback takes longer than most tests.
            vars(item).update(repr_failure=_briefly, _repr_failure_py=_briefly)
        self._seed(item)
        self.draws.start_test(item, watches_generators=self._launch.is_baseline)
        self.start_test()
        self.begin(test)
        watcher = self._watcher_for(test)
        if watcher:
            watcher.start_test(test, getattr(item, "obj", None))
        result = yield
        seen = json.dumps(watcher.end_step()).encode() if watcher else b""
        if result.excinfo and self.outcome != "failed":
            self.outcome, self.message = "crashed", f"it ended the session with {result.excinfo[0].__name__}"
        if self.is_rechecking:
            self._log.write("rechecked", self.outcome)
        else:
            self.end(test, self.outcome, self.message, str(item.nodeid), seen)
        self.begin(FINISH)
        if test == self.job.until or (self.job.first_failure and self.outcome == "failed"):
            self.has_stopped_early = True
            if self._launch.stage == PLAIN:  # Elsewhere this would tear the shared fixtures down after each recheck.
                item.session.shouldstop = "mutagrade has its answer"
