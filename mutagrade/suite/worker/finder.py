"""The further plugin of a fresh or warm run. It stops pytest to serve jobs, and runs only the tests of each."""

from __future__ import annotations

import contextlib
import importlib
import marshal
import os
import sys
import warnings
from collections.abc import Generator
from typing import Any

import pytest

from .baseline import loaded_files
from .events import COLLECT, EXIT, EventLog
from .processes import serve
from .protocol import FRESH, Change, Job, Launch
from .recorder import Recorder
from .swapping import Swap, Swapper


def read_job(launch: Launch) -> tuple[Job, Change | None]:
    with open(launch.job_file, "rb") as file:
        job, change = marshal.load(file)
    return Job(*job), Change(*change) if change else None


class Finder:
    def __init__(self, launch: Launch, recorder: Recorder, log: EventLog) -> None:
        self._launch, self._recorder, self._log = launch, recorder, log
        self._swap: Swap | None = None
        self._wanted: set[tuple[str, ...]] | None = None  # each file with a top-level name in it

    def _take_job(self) -> Change | None:
        self._log.write("started", os.getpid())
        job, change = read_job(self._launch)
        self._recorder.job = job
        if job.tests is not None:
            self._wanted = {tuple(test.rpartition("#")[0].split("::")[:2]) for test in job.tests}
        if change:  # the original's bytecode stays for the next child
            sys.dont_write_bytecode = True
        return change

    def _import_libraries(self) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for name in self._launch.libraries:
                with contextlib.suppress(Exception):
                    importlib.import_module(name)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Any, None]:
        if self._launch.stage == FRESH and self._launch.channel:
            self._import_libraries()
            # pytest, a plugin or a library may import the project, and a child would then keep the original.
            has_project = not set(self._launch.source_files).isdisjoint(map(os.path.realpath, loaded_files().values()))
            if has_project or not serve(*self._launch.channel):
                os._exit(0)
            self._recorder.begin(COLLECT)
        if self._launch.stage == FRESH:
            self._take_job()
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, name: str) -> list[pytest.Item] | None:
        """Every test file is still imported, since the mutant may break that. Making the items takes far longer."""
        if self._wanted is None or not isinstance(collector, pytest.Module):
            return None
        return None if (collector.nodeid, name) in self._wanted else []

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        items = {self._recorder.id_of(item): item for item in session.items}
        if self._recorder.has_collection_errors:
            return True
        if self._launch.stage == FRESH:
            self._run_job(session, items)
            return True
        assert self._launch.channel is not None
        swapper = Swapper(self._launch.source_files)
        for item in session.items:
            _ = item.location  # pytest keeps it, and every child would otherwise work it out
        if not serve(*self._launch.channel):
            return True  # the server's own session ends as usual
        try:
            self._run_warm_job(session, items, swapper)
        finally:
            os._exit(0)

    def _run_warm_job(self, session: pytest.Session, items: dict[str, pytest.Item], swapper: Swapper) -> None:
        for descriptor in (1, 2):  # pytest's capture files still hold what the last child printed
            with contextlib.suppress(OSError):
                os.ftruncate(descriptor, 0)
                os.lseek(descriptor, 0, os.SEEK_SET)
        if change := self._take_job():
            self._swap = swapper.swap(change)
            if self._swap is None:
                return
        self._recorder.end(COLLECT, "passed")
        try:
            self._run_job(session, items)
        finally:
            self._log.write("began", EXIT)
            session._setupstate.teardown_exact(None)  # a fixture may hold a server or a database

    def _run_job(self, session: pytest.Session, items: dict[str, pytest.Item]) -> None:
        job = self._recorder.job
        wanted = list(items.values()) if job.tests is None else [items[test] for test in job.tests if test in items]
        for position, item in enumerate(wanted, 1):
            # With its own parent to follow, a test leaves the shared fixtures standing for a recheck.
            following = wanted[position] if position < len(wanted) else item.parent
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            if self._recorder.has_stopped_early:
                if self._recorder.outcome == "failed":
                    self._recheck(item, following, job.rechecks)
                break

    def _recheck(self, item: pytest.Item, following: object, versions: tuple[bool, ...]) -> None:
        """The test must fail with the mutant and pass without it. The first run that does not ends the series."""
        self._recorder.is_rechecking = True
        for has_mutant in versions:
            if self._swap:
                self._swap.switch(to_mutant=has_mutant)
            item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
            if self._recorder.outcome != ("failed" if has_mutant else "passed"):
                return
