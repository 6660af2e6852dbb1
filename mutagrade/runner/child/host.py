"""What a server prepares once for all its children, whether it hosts a suite or a probe."""

import contextlib
import importlib
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import CodeType

from ... import bundled
from ..protocol import Job, Setup
from ..sandbox import Policy, available_layers
from .journal import Journal
from .overlay import Overlay

SHARED_PACKAGES = ("strategies", "mutagrade.bundled.strategies")  # by design they never import a solution
_STARTS_PROCESSES = ("subprocess", "multiprocessing", "concurrent.futures.ProcessPoolExecutor", "os.fork")


class Host(ABC):
    def __init__(
        self,
        setup: Setup,
        *,
        readable: Iterable[str],
        listable: Iterable[str] = (),
        folders: Iterable[str] = (),
        imports: Iterable[str] = (),
    ) -> None:
        """`folders` join sys.path, and the libraries among `imports` are loaded now."""
        self.setup = setup
        self.folders = list(folders)
        self.code: Mapping[str, CodeType] = {}  # the suite's compiled files, by path
        self.environment: Mapping[str, str] = {}
        imports = [*setup.libraries, *imports]
        self.allows_processes = setup.limits.processes or any(name.startswith(_STARTS_PROCESSES) for name in imports)
        self.policy: Policy | None = None
        if setup.sandbox and available_layers():
            readable = [str(bundled.ROOT / "strategies"), *readable]
            self.policy = Policy(readable, [str(bundled.ROOT), *listable], setup.hidden)
        sys.path[:0] = self.folders
        self._import_libraries(imports)

    @abstractmethod
    def run(self, job: Job, journal: Journal) -> None:
        """Do the job. If it has a candidate, that is imported already."""

    def _is_library(self, name: str) -> bool:
        if name.startswith(SHARED_PACKAGES):
            return True
        top = name.partition(".")[0]
        is_local = any(Path(folder, top).is_dir() or Path(folder, f"{top}.py").exists() for folder in self.folders)
        return not is_local and top not in (*self.setup.provided, "mutagrade")

    def _import_libraries(self, names: Iterable[str]) -> None:
        guard = Overlay((), {}, None, ())  # refuses impl and mutants, which must never be in a server
        sys.meta_path.insert(0, guard)
        for name in filter(self._is_library, dict.fromkeys(names)):
            parent, _, attribute = name.rpartition(".")
            # A failure shows up again in the child, where it is reported with its test.
            with contextlib.suppress(Exception):
                if parent not in sys.modules or not hasattr(sys.modules[parent], attribute):
                    importlib.import_module(name)
        sys.meta_path.remove(guard)
