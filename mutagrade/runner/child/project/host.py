"""A project's own pytest, which stops at one point to take a job. A server forks there, once for each job."""

import contextlib
import gc
import importlib
import linecache
import os
import re
import shutil
import site
import sys
import sysconfig
import tempfile
import warnings
from collections.abc import Collection
from pathlib import Path
from time import perf_counter, process_time
from typing import TYPE_CHECKING, NoReturn

import msgspec
import pytest

from ....outcomes import COLLECT, StepOutcome
from ....text import describe
from ...protocol import ERRORS_FILE, PRIMER_FILE, Created, Primer, ProjectSubject, RunChanged, Setup, Start, Survey
from .. import examples
from ..job import announce, open_job
from ..journal import Journal
from ..redirects import extend_new_processes
from . import loading
from .arguments import arguments_for
from .effects import Effects
from .loading import ORDERS, Sources, orders_to_change, real_path
from .plugin import ProjectPlugin
from .survey import Surveyor, loaded_files, primer_for
from .swapping import Swapper

if TYPE_CHECKING:
    from .forking import Forker

_HARNESS = str(Path(__file__).resolve().parents[3])


class _TooEarly(BaseException):
    """A library imports the project, so it cannot be loaded ahead of a change."""


def _library_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), sysconfig.get_path("platstdlib"), site.getusersitepackages(), _HARNESS]
    return tuple(real_path(folder) + os.sep for folder in (*folders, *site.getsitepackages()))


_LIBRARIES = _library_folders()  # now, since finding them imports modules, which the hooks below would ask about


def is_library(path: str) -> bool:
    return real_path(path).startswith(_LIBRARIES)


def _refuse(journal: Journal) -> NoReturn:
    journal.end(COLLECT, StepOutcome.NOT_RUN)
    os._exit(0)


class ProjectHost:
    def __init__(self, setup: Setup, subject: ProjectSubject, folder: Path, forker: "Forker | None") -> None:
        """Without a `forker`, `folder` is that of the one job."""
        self._setup, self._subject, self._folder, self._forker = setup, subject, folder, forker
        self._started = (process_time(), perf_counter())
        self._usual_modules = set(sys.modules)
        self._sources = Sources(subject.texts, self._is_own)
        self._effects = Effects(subject.suite.root, self._code_files, is_library)
        self._effects.private = [str(folder)]
        self._surveyor = Surveyor(self._sources, subject.first_places, subject.places)
        self._swapper: Swapper | None = None
        self._is_primed = self._is_priming = False
        self._has_taken_job = False
        self._plugin = ProjectPlugin(subject, self._surveyor, self._effects, self.reach, self._primer)

    def _is_own(self, path: str) -> bool:
        """Not one that a test has written, and may write again."""
        is_inside = real_path(path).startswith(self._subject.suite.root + os.sep)
        return is_inside and not (is_library(path) or self._plugin.has_started_tests)

    def _code_files(self) -> list[str]:
        return [*self._subject.texts, *map(real_path, self._sources.compiled)]

    # Before the job

    def _prepare(self) -> None:
        suite = self._subject.suite
        (self._folder / "site").mkdir()
        shutil.copy(loading.__file__, self._folder / "site/sitecustomize.py")
        extend_new_processes(self._folder / "site", suite.import_paths, (ORDERS,))
        os.environ.pop("PYTEST_ADDOPTS", None)  # the suite's options hold it
        os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = str(self._folder / "hypothesis")
        (self._folder / "tmp").mkdir()
        tempfile.tempdir = str(self._folder / "tmp")
        os.chdir(suite.home or suite.root)
        if self._subject.uses_hypothesis:
            examples.warm_up()
            examples.pin(self._subject.seed, shrink=False)
        sys.path[:0] = suite.import_paths
        for name in list(sys.modules):  # the project may be one that the harness or pytest uses
            if name.partition(".")[0] in self._setup.provided:
                del sys.modules[name]
        self._sources.before_import = self._before_import
        self._sources.install()
        self._effects.install()
        sys.dont_write_bytecode = True
        gc.freeze()
        gc.set_threshold(50_000, 20, 100)
        gc.enable()

    def _before_import(self, path: str) -> None:
        if self._is_priming:
            raise _TooEarly
        self.reach(Start.BEFORE_IMPORT)
        self._surveyor.note_import(path)

    def _prime(self) -> None:
        """Do once what the survey saw every child would do."""
        if self._is_primed or not (self._folder / PRIMER_FILE).exists():
            return
        self._is_primed = self._is_priming = True
        primer = msgspec.json.decode((self._folder / PRIMER_FILE).read_bytes(), type=Primer)
        with warnings.catch_warnings(action="ignore"):
            if self._subject.start is Start.BEFORE_IMPORT:
                for name in primer.libraries:
                    with contextlib.suppress(Exception, _TooEarly):
                        importlib.import_module(name)
                for file in primer.own_files:
                    with contextlib.suppress(OSError, SyntaxError):
                        self._sources.code_for(file)
            for file in primer.own_files:
                linecache.getlines(file)  # for the line at which a test fails
            for pattern, flags in primer.patterns:
                with contextlib.suppress(Exception):
                    re.compile(pattern, flags)
        self._is_priming = False

    # The job

    def reach(self, point: Start) -> None:
        """Takes the job here, unless that is done, or is for a later point."""
        if self._has_taken_job or point < self._subject.start:
            return
        self._has_taken_job = True
        folder, can_fork = self._folder, False
        self._load_seconds = (process_time() - self._started[0], perf_counter() - self._started[1])
        if self._subject.start is Start.COLLECTED:
            self._surveyor.end_collection()
            self._swapper = Swapper(self._sources)
        if self._forker:
            can_fork = self._forker.can_copy_process and not any((self._folder / "tmp").iterdir())
            folder = self._forker.wait_for_job(self._prime)
        self._take_job(folder, is_sound=self._subject.start is not Start.COLLECTED or can_fork)

    def _take_job(self, folder: Path, *, is_sound: bool) -> None:
        """A job that this process cannot do rightly ends its first step as not run."""
        job, journal, scratch = open_job(self._setup, folder, Path(self._subject.suite.root))
        assert isinstance(job, Survey | RunChanged)
        streams = sys.stdout, sys.stderr
        announce(journal)
        if self._subject.start is Start.COLLECTED:  # the project may have kept these as it was imported
            sys.stdout, sys.stderr = streams
        self._effects.private = [str(each) for each in (folder, self._folder / "cache", self._folder / "hypothesis")]
        self._effects.on_creating = lambda path: journal.write(Created(path))
        journal.begin(COLLECT, self._load_seconds if self._subject.start is Start.COLLECTED else (0, 0))
        self._plugin.take(job, journal, scratch)
        if not (is_sound or self._plugin.has_collection_errors):
            _refuse(journal)
        if isinstance(job, Survey):
            if self._subject.start is Start.AFRESH:
                self._surveyor.start()
            self._surveyor.follow_processes(folder)
        elif job.change:
            self._make_change(job, journal)

    def _make_change(self, job: RunChanged, journal: Journal) -> None:
        assert job.change is not None
        change, before = job.change, self._sources.texts[job.change.file]
        text = before[: change.start] + change.replacement + before[change.end :]
        if self._swapper and not self._swapper.swap(change, text):
            _refuse(journal)
        self._sources.change(change.file, text)
        os.environ[ORDERS] = orders_to_change(change.file, (change.start, change.end, change.replacement))

    def _primer(self, collected: Collection[str]) -> Primer:
        """`collected` are the modules that were loaded before any test ran."""
        new = {name: file for name, file in loaded_files().items() if name not in self._usual_modules}
        self._effects.read.update(real_path(file) for file in new.values() if not is_library(file))
        libraries = [name for name, file in new.items() if is_library(file) and name in collected]
        return primer_for(list(self._sources.compiled), libraries)

    def run(self) -> NoReturn:
        self._prepare()
        self.reach(Start.AFRESH)
        if self._subject.start is Start.COLLECTED:
            self._surveyor.start()
        try:
            code = pytest.main(arguments_for(self._subject.suite, self._folder), [self._plugin])
            cause = f"it stopped with exit code {int(code)}"
        except BaseException as error:
            cause = describe(error)
        if not self._plugin.has_started_tests:  # otherwise a test ended the session, which counts as its crash
            self.reach(Start.COLLECTED)
            self._plugin.give_up(cause, (self._folder / ERRORS_FILE).read_text(errors="replace"))
        os._exit(1)
