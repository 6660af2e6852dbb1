"""A suite, compiled once, and pytest warmed up."""

import os
import sys
from collections.abc import Collection
from pathlib import Path

from msgspec import structs

from ...exercise.project import Suite
from ...files import files_under
from ...outcomes import IMPORT
from ..protocol import CandidateJob, Job, RunTests, Setup
from . import examples
from .concealment import forbid_inspection
from .host import Host
from .journal import Journal
from .overlay import Layout, Precompiled, top_name
from .plugin import Reporter
from .pytest_start import PytestStarter
from .recorder import Recorder
from .redirects import redirect_loading_by_path, redirect_new_processes
from .statements import report_statements
from .suite_code import SuiteCode

_SAFE_TO_PRELOAD = ("hypothesis", "hypothesis.strategies", "hypothesis.stateful", "networkx", "numpy")


class SuiteHost(Host):
    def __init__(self, setup: Setup, suite: Suite) -> None:
        self._suite = suite
        self._code = code = SuiteCode(setup, suite)
        super().__init__(
            setup,
            readable=[*code.files, *suite.inputs, *code.folders],
            unhidden=code.files,
            listable=[suite.root, *code.folders],
            # The server is not confined, so nothing that it imports may be of a student's choosing or making.
            folders=() if suite.is_untrusted else code.folders,
            imports=[name for name in code.imports if name in _SAFE_TO_PRELOAD or not suite.is_untrusted],
            starts_processes=code.starts_processes and not suite.is_untrusted,
        )
        self._starter = PytestStarter(suite, code.needs_importlib_mode)
        self._starter.warm_up()
        if examples.in_use():
            examples.warm_up()
        files = [*map(Path, code.files), *(file for path in suite.paths for file in files_under(Path(path)))]
        if not (suite.is_untrusted or any(file.name == "conftest.py" for file in files)):
            self._starter.start_early()

    def _bare_layout(self, job: CandidateJob, scratch: Path) -> tuple[Layout, Collection[str]]:
        layout, _ = super()._bare_layout(job, scratch)
        layout = structs.replace(
            layout,
            suite_files=frozenset(self._code.files),
            suite_modules=frozenset(self._code.modules),
            is_concealed=self._suite.is_untrusted,
        )
        if isinstance(job, RunTests):
            layout = structs.replace(layout, marked=job.marked)
        imported = set(map(top_name, self._code.imports))
        return layout, {unit for alias, unit in self.setup.aliases.items() if top_name(alias) in imported}

    def enter(self, job: CandidateJob, scratch: Path) -> None:
        super().enter(job, scratch)
        self._scratch = scratch
        placeholders = {"{seed}": str(job.seed), "{scratch}": str(scratch)}
        os.environ.update({name: placeholders.get(value, value) for name, value in self._suite.environment.items()})
        sys.meta_path.insert(0, Precompiled(self._code.code))
        redirect_loading_by_path(self.layout, self.setup.reference_files)
        if self.allows_processes or self.policy is None:
            redirect_new_processes(self.layout, self.setup.reference_files, scratch / "site")

    def run(self, job: Job, journal: Journal) -> None:
        assert isinstance(job, RunTests)
        if examples.in_use():
            examples.pin(job.seed, job.shrink)
        if job.has_guards:
            report_statements(journal)
        if self._suite.is_untrusted:
            sys.path[:0] = self._code.folders
            forbid_inspection(self.layout.folder, self._code.files)
        journal.begin(IMPORT)
        recorder = Recorder(job.records, self.layout.folder) if job.records else None

        def import_units() -> bool:
            has_imported = self.import_units(journal)
            if has_imported and recorder:
                recorder.watch([sys.modules[self.layout.installed_name(unit)] for unit in self.setup.units])
            return has_imported

        reporter = Reporter(job, journal, self._code.files, self.setup.limits.slow_tests, import_units, recorder)
        self._starter.run(reporter, journal, self._scratch)
