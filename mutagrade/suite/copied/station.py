"""A private copy of a project with its environment, and the files through which its pytest talks to the judge."""

import marshal
import os
import re
import shutil
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct, field

from ...process import forks, seeding
from ...process.confinement import can_limit_writes
from ...process.disk import copy_file, write_anew
from ...process.launch import Process
from ...process.session import Session
from ...project.interpreter import Environment, Interpreter
from ...project.model import Project
from ...project.private_copy import PrivateCopy
from ...project.snapshot import ENVIRONMENT, HOOK_VARIABLES, TEMPORARY, Snapshot
from ...text import one_line
from .. import worker
from ..budgets import SuiteBudgets
from ..worker.events import MARSHAL_VERSION
from ..worker.protocol import Launch, Settings, TracedFile
from ..worker.startup import SETTINGS_FILE
from .outside import Outside

WORKER = "_mutagrade.suite.worker"
# `-c` puts the working folder first on the path, where the project's files would hide the standard library's.
_BOOT = f"import sys; sys.path[:] = filter(None, sys.path); from {WORKER}.main import main; main()"
_OUTPUT_BYTES = 20_000
_ERROR_LINE = re.compile(r"^E +(.+)|^(.*(?:Error|ERROR|error):.*)", re.MULTILINE)


class Terms(Struct):
    """What all the copies of one project share. The baseline revises the limits, and settles the fields after them."""

    session: Session
    project: Project
    interpreter: Interpreter
    snapshot: Snapshot
    shared_folder: Path  # It holds the caches that outlast a mutant.
    further_tests: tuple[Path, ...]  # These run on top of those that pytest would collect.
    budgets: SuiteBudgets
    memory_mb: int = 1 << 30
    hurried: SuiteBudgets | None = None  # These apply in a process that has had other mutants.
    outside: Outside | None = None
    exits: bool = True  # The interpreter goes by itself once pytest has returned.
    test_files: Sequence[str] = ()  # These paths are relative to the folder of a copy.
    libraries: list[str] = field(default_factory=list)  # `Launch` explains this and the next two.
    waits_in_session: bool = True
    session_fixtures: list[tuple[str, str]] = field(default_factory=list)
    unavailable: set[str] = field(default_factory=set)  # No server works at these stages.
    outside_lock: threading.Lock = field(default_factory=threading.Lock)
    is_interrupted: threading.Event = field(default_factory=threading.Event)

    def fork_earlier(self, may_drop_libraries: bool) -> bool:
        """A conftest or a library may import the project, or set up what a fork cannot share.

        Returns False if there is no earlier point.
        """
        if self.waits_in_session:
            self.waits_in_session = False
        elif self.libraries and may_drop_libraries:
            self.libraries = []
        else:
            return False
        return True


def write_marshalled(path: Path, value: object) -> None:
    write_anew(path, marshal.dumps(value, MARSHAL_VERSION))  # type: ignore[arg-type]


def _install_worker(site_folder: Path) -> Path:
    """Copies `suite.worker` and the modules that it shares, under a name that no project has."""
    package, top = site_folder / WORKER.replace(".", "/"), site_folder / WORKER.partition(".")[0]
    shutil.copytree(Path(worker.__file__).parent, package, copy_function=copy_file)
    (top / "process").mkdir()
    for module in (forks, seeding):
        copy_file(str(module.__file__), top / "process" / Path(str(module.__file__)).name)
    for folder in (top, top / "suite", top / "process"):
        (folder / "__init__.py").touch()
    (site_folder / "_mutagrade.pth").write_text(f"import {WORKER}.startup; {WORKER}.startup.start()\n")
    return package


class Station:
    def __init__(self, terms: Terms, folder: Path) -> None:
        self._terms, self._project = terms, terms.project
        self.copy = PrivateCopy(terms.project, terms.snapshot, folder)
        self._environment = Environment(terms.interpreter, folder / ENVIRONMENT)
        self._package = _install_worker(self._environment.site_folder)
        self.exchange_folder = folder / "exchange_folder"
        self.exchange_folder.mkdir()
        self.events, self.job, self.marks = (self.exchange_folder / name for name in ("events", "job", "marks"))
        self._output = self.exchange_folder / "output"

    def file_of(self, reference_path: str) -> str:
        return str(self.copy.place_of(self._project.root / reference_path))

    def with_user_paths(self, text: str) -> str:
        tree = self._terms.snapshot.tree
        return text.replace(str(self.copy.place_of(tree)), str(tree))

    def last_error(self) -> str:
        with self._output.open("rb") as file:
            file.seek(max(self._output.stat().st_size - _OUTPUT_BYTES, 0))
            output = self.with_user_paths(file.read().decode(errors="replace"))
        errors = [first or second for first, second in _ERROR_LINE.findall(output)]
        return one_line((errors or output.strip().splitlines() or [""])[-1], 400)

    def _moved(self, text: str) -> str:
        """Returns the text with each path in the user's tree replaced by its place in the copy."""
        tree = self._terms.snapshot.tree
        whole_path = rf"(?<![\w.~]){re.escape(str(tree))}(?![^\\/:;\s'\"])"
        return re.sub(whole_path, lambda _: str(self.copy.place_of(tree)), text)

    def _variables(self) -> dict[str, str]:
        users = {name: value for name, value in os.environ.items() if name not in HOOK_VARIABLES}
        if users.get("PYTHONPATH"):
            users["PYTHONPATH"] = os.pathsep.join(map(os.path.realpath, users["PYTHONPATH"].split(os.pathsep)))
        for name in ("PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX"):  # The copy keeps its own bytecode.
            users.pop(name, None)
        users.pop("PYTEST_CURRENT_TEST", None)  # It would name a test of the pytest that runs us.
        return {
            "PYTHONHASHSEED": "0",
            **{name: self._moved(value) for name, value in users.items()},
            **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self.copy.folder / TEMPORARY)),
            "PATH": os.pathsep.join([str(self._environment.python.parent), self._moved(users.get("PATH", os.defpath))]),
            "PWD": str(self.copy.place_of(self._project.suite.start)),
            "VIRTUAL_ENV": str(self._environment.folder),
            "HYPOTHESIS_STORAGE_DIRECTORY": str(self._terms.shared_folder / "hypothesis"),
            **self._terms.session.scratch.variables,
        }

    def _settings(self, traced: Mapping[str, TracedFile]) -> Settings:
        terms, project, place_of = self._terms, self._project, self.copy.place_of
        first = [place_of(Path(folder)) for folder in project.suite.importable]
        return Settings(
            tree=str(terms.snapshot.tree),
            copy=str(place_of(terms.snapshot.tree)),
            not_copied=[str(path) for path in (*terms.snapshot.linked, self.copy.folder.parent)],
            first_folders=list(map(str, first)),
            site_folders=list(terms.interpreter.site_folders),
            last_folders=[str(place_of(Path(folder))) for folder in project.suite.import_paths],
            packages=[entry.name for folder in first for entry in folder.iterdir() if entry.is_dir()],
            # No run stores bytecode beside the packages, so without this each would compile them again.
            bytecode="" if terms.interpreter.has_bytecode else str(terms.shared_folder / "bytecode"),
            events=str(self.events),
            private=[str(self.exchange_folder), str(self.copy.folder), str(terms.shared_folder)],
            allowed=terms.outside.allowed if terms.outside and terms.session.options.sandbox else None,
            traced=dict(traced),
            marks=str(self.marks),
        )

    def start(self, stage: str, traced: Mapping[str, TracedFile], *, serves: bool) -> Process:
        terms, suite, settings = self._terms, self._project.suite, self._settings(traced)
        write_marshalled(self._package / SETTINGS_FILE, settings)
        launch = Launch(
            stage,
            [*(os.path.relpath(path, suite.start) for path in suite.paths), *map(self._moved, suite.options)],
            [str(self.copy.place_of(path)) for path in terms.further_tests if str(path) not in suite.paths],
            terms.session.options.seed,
            is_baseline=terms.outside is None,
            job_file=str(self.job),
            source_files=[self.file_of(unit.reference_path) for unit in self._project.units],
            test_files=[os.path.normpath(self.copy.folder / file) for file in terms.test_files],
            libraries=terms.libraries,
            waits_in_session=serves and terms.waits_in_session,
            session_fixtures=terms.session_fixtures,
        )
        write_marshalled(self.exchange_folder / "launch", tuple(launch))
        write_anew(self.events, b"")
        self._output.write_bytes(b"")
        is_limited = terms.session.options.sandbox and terms.outside is not None and can_limit_writes()
        writable = [*settings["private"], *terms.outside.writable] if terms.outside and is_limited else None
        command, home = (
            [str(self._environment.python), "-c", _BOOT, str(self.exchange_folder / "launch")],
            self.copy.place_of(suite.start),
        )
        return terms.session.start(
            lambda: Process(command, home, self._variables(), self._output, serves=serves, writable=writable)
        )
