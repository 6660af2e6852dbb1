"""The work that all the children of a server share: importing libraries and compiling the suite."""

import ast
import contextlib
import gc
import importlib
import sys
import warnings
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any

from .. import bundled
from ..exercise.headers import test_files
from ..exercise.imports import imported_names
from ..exercise.model import Suite
from ..exercise.suites import conftests_above
from .overlay import Overlay
from .probes import AnyProbe, load_probe
from .protocol import Setup
from .sandbox import Policy, available_layers

_STARTS_PROCESSES = ("subprocess", "multiprocessing", "concurrent.futures.ProcessPoolExecutor", "os.fork")
_SHARED_PACKAGES = ("strategies", "mutagrade.bundled.strategies")  # by design they never import a solution


def import_folders(suite: Suite) -> list[str]:
    """A test may import a helper that lies beside it, as under plain pytest."""
    beside = (str(file.parent) for file in test_files(suite.paths))
    return list(dict.fromkeys((*suite.import_paths, *beside)))


class Preloaded:
    def __init__(self, setup: Setup) -> None:
        gc.disable()  # nothing made here becomes garbage
        self.setup = setup
        self.code: dict[str, CodeType] = {}
        self.probe: AnyProbe | None = None
        self.folders: list[str] = []
        self._imports = list(setup.libraries)
        readable, listable = [str(bundled.ROOT / "strategies")], [str(bundled.ROOT)]
        if setup.probe:
            self.probe = load_probe(Path(setup.probe))
            self.cases = cache(self._cases)
            self.cases(None)
            readable.append(str(Path(setup.probe).parent))
        if setup.suite:
            self.folders = import_folders(setup.suite)
            readable += [*self._compile(setup.suite), *setup.suite.inputs, *self.folders]
            listable += [setup.suite.root, *self.folders]
        # The policy comes first: it treats sys.path as installed software.
        self.policy = Policy(readable, listable, setup.hidden) if setup.sandbox and available_layers() else None
        self.processes = setup.processes or any(name.startswith(_STARTS_PROCESSES) for name in self._imports)
        sys.path[:0] = self.folders
        self._import_libraries()
        if setup.suite:
            from .plugin import warm_up

            warm_up()
        gc.freeze()  # so that no child scans, and thereby copies, the server's memory
        gc.set_threshold(50_000, 20, 100)  # a child is short-lived, and large inputs make many objects at once
        gc.enable()

    def _cases(self, bound: int | None) -> list[Any]:
        assert self.probe is not None
        return list(self.probe.cases(bound))

    def _local_file(self, name: str, importer: Path) -> Path | None:
        for folder in (importer.parent, *map(Path, self.folders)):
            place = folder.joinpath(*name.split("."))
            for file in (place.with_name(place.name + ".py"), place / "__init__.py"):
                if file.is_file():
                    return file
        return None

    def _compile(self, suite: Suite) -> list[str]:
        """Compile the tests, conftests and their helpers with pytest's assertions; return their paths."""
        from _pytest.assertion.rewrite import rewrite_asserts

        tests = test_files(suite.paths)
        pending = [*tests, *(conftest for file in tests for conftest in conftests_above(file, Path(suite.root)))]
        seen: list[str] = []
        while pending:
            file = pending.pop()
            if str(file) in seen:
                continue
            seen.append(str(file))
            # A broken file is left for pytest, which reports it against each candidate.
            with (
                contextlib.suppress(SyntaxError, ValueError, OSError),
                warnings.catch_warnings(action="ignore"),
            ):
                source = file.read_bytes()
                tree = ast.parse(source, str(file))
                for name in imported_names(tree):
                    if name.partition(".")[0] in self.setup.provided:
                        continue
                    local = None if name.startswith(_SHARED_PACKAGES) else self._local_file(name, file)
                    pending += [local] if local else []
                    self._imports += [] if local else [name]
                rewrite_asserts(tree, source, str(file))
                self.code[str(file)] = compile(tree, str(file), "exec", dont_inherit=True)
        return seen

    def _is_library(self, name: str) -> bool:
        top = name.partition(".")[0]
        if name.startswith(_SHARED_PACKAGES):
            return True
        is_local = any(Path(folder, top).is_dir() or Path(folder, f"{top}.py").exists() for folder in self.folders)
        return not is_local and top not in (*self.setup.provided, "mutagrade")

    def _import_libraries(self) -> None:
        guard = Overlay((), {}, None, ())  # refuses impl and mutants, which must never be in a server
        sys.meta_path.insert(0, guard)
        for name in filter(self._is_library, dict.fromkeys(self._imports)):
            parent, _, attribute = name.rpartition(".")
            # A failure shows up again in the child, where it is reported with its test.
            with contextlib.suppress(Exception):
                if parent not in sys.modules or not hasattr(sys.modules[parent], attribute):
                    importlib.import_module(name)
        sys.meta_path.remove(guard)
