"""What a server prepares once for all its children, and the working folder that each of them gets."""

import contextlib
import importlib
import os
import shutil
import sys
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from .. import bundled
from ..process.confinement import available_layers, prepare_to_confine
from ..process.outcomes import IMPORT, StepOutcome
from ..process.policy import Policy, installed_software
from ..process.seeding import seed_everything
from ..source.code import LARGE_SOURCE
from .journal import Journal
from .locks import prepare_for_processes, use_own_locks
from .overlay import Layout, Overlay, compile_ahead, top_name
from .protocol import CandidateJob, Setup
from .redirects import install, with_clashes_settled

_MOST_COPIED_FILES, _MOST_COPIED_BYTES = 200, 4 << 20
SHARED_PACKAGES = ("strategies", "mutagrade.bundled.strategies")  # By design these never import a solution.
CANDIDATE_FOLDER = "candidate"
_STARTS_PROCESSES = ("subprocess", "multiprocessing", "concurrent.futures.ProcessPoolExecutor", "os.fork")


class WorkingFolder:
    """A child's working folder. Small entries are copied, so that a test may change them. Large ones are linked."""

    def __init__(self, entries: Iterable[Path], found: Iterable[Path], home: Path, hidden: Collection[Path]) -> None:
        self._hidden = hidden
        self._entries: dict[Path, Path] = {}
        for entry in entries:
            place = entry.relative_to(home) if entry.parent.is_relative_to(home) else Path(entry.name)
            if entry.exists() and entry.resolve() not in hidden:
                self._entries.setdefault(place, entry)
                self._entries.setdefault(Path(entry.name), entry)  # A suite may be run from its own folder.
        self._entries |= {
            file.relative_to(home): file for file in found if file.exists() and file.resolve() not in hidden
        }
        self._small = {entry for entry in self._entries.values() if _is_small(entry)}

    def _ignored(self, folder: str, names: list[str]) -> list[str]:
        return [name for name in names if name == "__pycache__" or Path(folder, name).resolve() in self._hidden]

    def copy(self, entry: Path, target: Path) -> None:
        if entry.resolve() in self._hidden:
            return
        if entry.is_dir():
            shutil.copytree(entry, target, symlinks=True, ignore=self._ignored, copy_function=shutil.copy)
        else:
            shutil.copy(entry, target)

    def make(self, folder: Path) -> None:
        folder.mkdir()
        for place, entry in sorted(self._entries.items()):  # Sorting puts a folder before what it holds.
            target = folder / place
            if os.path.lexists(target) or any(parent.is_symlink() for parent in target.parents[: len(place.parts)]):
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            if entry not in self._small:
                with contextlib.suppress(OSError):  # Windows allows links only in developer mode.
                    target.symlink_to(entry, entry.is_dir())
            if not os.path.lexists(target):
                with contextlib.suppress(PermissionError, shutil.Error):  # A test that needs the entry will say so.
                    self.copy(entry, target)


def _is_small(entry: Path) -> bool:
    files = list(islice(entry.rglob("*"), _MOST_COPIED_FILES + 1)) if entry.is_dir() else [entry]
    return len(files) <= _MOST_COPIED_FILES and sum(file.lstat().st_size for file in files) <= _MOST_COPIED_BYTES


def _select(list_file: str, reachable: Iterable[str]) -> bytes:
    roots = {Path(path).resolve() for path in reachable if path}
    hidden = msgspec.json.decode(Path(list_file).read_bytes(), type=list[str])
    return msgspec.json.encode([path for path in hidden if roots.intersection([Path(path), *Path(path).parents])])


def _select_in_a_fork(list_file: str, reachable: Iterable[str]) -> bytes:
    reader, writer = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            with os.fdopen(writer, "wb") as pipe:
                pipe.write(_select(list_file, reachable))
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        selected = pipe.read()  # If the fork failed, this is not JSON and the server does not start.
    os.waitpid(pid, 0)
    return selected


def hidden_among(list_file: str, reachable: Iterable[str]) -> list[str]:
    """Returns the paths listed in the file that are one of `reachable` or lie below one."""
    # A fork keeps the list's size from moving the server's addresses. Outside Linux they are random anyway.
    select = _select_in_a_fork if sys.platform == "linux" else _select
    return msgspec.json.decode(select(list_file, reachable), type=list[str])


class Host(ABC):
    """A subclass is made from the setup and its subject, and does the jobs of one kind of server."""

    subject_type: ClassVar[Any]
    job_type: ClassVar[Any]

    def __init__(
        self,
        setup: Setup,
        *,
        readable: Iterable[str],
        unhidden: Collection[str] = (),
        listable: Iterable[str] = (),
        folders: Iterable[str] = (),
        imports: Iterable[str] = (),
        starts_processes: bool = False,
        is_blind: bool = False,
    ) -> None:
        """`folders` join sys.path, and the libraries among `imports` are loaded now. Blind children get no oracles."""
        self.setup = setup
        self.folders = tuple(folders)
        self.fingerprint = ""  # This hashes whatever must be the same in every server.
        self.layout = Layout()
        imports = [*setup.libraries, *imports]
        starts_processes |= any(name.startswith(_STARTS_PROCESSES) for name in imports)
        self.allows_processes = setup.limits.processes or starts_processes
        readable = [*([] if is_blind else [str(bundled.ROOT / "strategies")]), *setup.readable, *readable]
        reachable = [*installed_software(), *readable, *setup.working_files]
        hidden = {Path(path) for path in hidden_among(setup.hidden_file, reachable) if path not in unhidden}
        self._working_folder = WorkingFolder(
            map(Path, setup.working_files), map(Path, setup.found_files), Path(setup.home), hidden
        )
        self.policy: Policy | None = None
        if setup.sandbox and available_layers():
            listable = [str(bundled.ROOT), *listable]
            self.policy = Policy(
                readable, listable, hidden, self.allows_processes, setup.limits.loopback, setup.guarded, setup.clearance
            )
            prepare_to_confine(self.policy)
        if self.policy and sys.platform == "linux":
            use_own_locks()
            if self.allows_processes:
                prepare_for_processes()
        sys.path[:0] = self.folders
        self._import_libraries(imports)

    @abstractmethod
    def run(self, job: Any, journal: Journal) -> None: ...

    def _bare_layout(self, job: CandidateJob, scratch: Path) -> tuple[Layout, Collection[str]]:
        """Returns the layout before name clashes are settled, and the units never imported by their own name."""
        return Layout(job.sources, self.setup.aliases, str(scratch / CANDIDATE_FOLDER), self.folders), self.setup.units

    def enter(self, job: CandidateJob, scratch: Path) -> None:
        """Lays out the candidate and its surroundings. None of its code runs yet."""
        self._working_folder.make(scratch / "work")
        os.chdir(scratch / "work")
        self.layout, self._aliased_units = self._bare_layout(job, scratch)
        for source in job.sources:
            if len(source.text) > LARGE_SOURCE:  # Megabytes of data would pass the limits, which do not apply yet.
                compile_ahead(source.text)
            if source.module in self.setup.units:
                folder = self.layout.write(source).parent
                for file in map(Path, self.setup.beside_units.get(source.module, ())):
                    self._working_folder.copy(file, folder / file.name)
        seed_everything(job.seed)

    def install_candidate(self) -> None:
        """This must come last. It reads files that the candidate names, which may also shadow a library of ours."""
        self.layout = with_clashes_settled(self.layout, self._aliased_units)
        install(self.layout)

    def import_units(self, journal: Journal, units: Iterable[str]) -> bool:
        """Imports the units, and ends the import step that the caller has begun. Returns whether they all loaded."""
        try:
            for unit in units:
                importlib.import_module(self.layout.installed_name(unit))
        except BaseException as error:
            journal.fail(IMPORT, error)
            return False
        journal.end(IMPORT, StepOutcome.PASSED)
        return True

    def _is_library(self, name: str) -> bool:
        if name.startswith(SHARED_PACKAGES):
            return True
        top = top_name(name)
        is_local = any(Path(folder, top).is_dir() or Path(folder, f"{top}.py").exists() for folder in self.folders)
        return not is_local and top not in (*self.setup.provided, "mutagrade")

    def _import_libraries(self, names: Iterable[str]) -> None:
        guard = Overlay(Layout())  # This refuses `impl` and `mutants`, which must never be in a server.
        sys.meta_path.insert(0, guard)
        for name in filter(self._is_library, dict.fromkeys(names)):
            parent, _, attribute = name.rpartition(".")
            # A failure shows up again in the child, where it is reported with its test.
            with contextlib.suppress(Exception):
                if parent not in sys.modules or not hasattr(sys.modules[parent], attribute):
                    importlib.import_module(name)
        sys.meta_path.remove(guard)
        if "numpy" in sys.modules:
            importlib.import_module("numpy.random")  # It loads on first use, which would be too late to seed it.
