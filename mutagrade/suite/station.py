"""A worker's folder: its copy of the project, its environment, and the files through which it talks to the judge."""

import os
import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from ..process.disk import copy_file, write_anew
from ..process.writes import can_limit_writes
from ..project.environment import Environment
from ..project.private_copy import PrivateCopy
from ..project.snapshot import ENVIRONMENT, TEMPORARY
from ..text import one_line
from . import worker
from .launch import Pytest, write_marshalled
from .terms import Terms
from .worker.protocol import Launch, Settings
from .worker.startup import SETTINGS_FILE

_REAL_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")  # as git sets them for a hook
_OUTPUT_BYTES = 20_000
_ERROR_LINE = re.compile(r"^E +(.+)|^(.*(?:Error|ERROR|error):.*)", re.MULTILINE)


class Station:
    def __init__(self, terms: Terms, folder: Path) -> None:
        self._terms, self._project = terms, terms.project
        self.copy = PrivateCopy(terms.project, terms.snapshot, folder)
        self._environment = Environment(terms.interpreter, folder / ENVIRONMENT)
        self._package = self._environment.site_folder / "_mutagrade"
        shutil.copytree(Path(worker.__file__).parent, self._package, copy_function=copy_file)
        (self._package.parent / "_mutagrade.pth").write_text("import _mutagrade.startup; _mutagrade.startup.start()\n")
        self.desk = folder / "desk"
        self.desk.mkdir()
        self.events, self.job, self.marks = (self.desk / name for name in ("events", "job", "marks"))
        self._output = self.desk / "output"

    def file_of(self, reference_path: str) -> str:
        return str(self.copy.place_of(self._project.root / reference_path))

    def as_the_user_has_it(self, text: str) -> str:
        tree = self._terms.snapshot.tree
        return text.replace(str(self.copy.place_of(tree)), str(tree))

    def last_error(self) -> str:
        """From the output of the latest pytest."""
        with self._output.open("rb") as file:
            file.seek(max(self._output.stat().st_size - _OUTPUT_BYTES, 0))
            output = self.as_the_user_has_it(file.read().decode(errors="replace"))
        errors = [first or second for first, second in _ERROR_LINE.findall(output)]
        return one_line((errors or output.strip().splitlines() or [""])[-1], 400)

    def _moved(self, text: str) -> str:
        """With each path in the user's tree replaced by its place in the copy."""
        tree = self._terms.snapshot.tree
        whole_path = rf"(?<![\w.~]){re.escape(str(tree))}(?![^\\/:;\s'\"])"
        return re.sub(whole_path, lambda _: str(self.copy.place_of(tree)), text)

    def _variables(self) -> dict[str, str]:
        users = {name: value for name, value in os.environ.items() if name not in _REAL_REPOSITORY}
        if users.get("PYTHONPATH"):
            users["PYTHONPATH"] = os.pathsep.join(map(os.path.realpath, users["PYTHONPATH"].split(os.pathsep)))
        for name in ("PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX"):  # the copy keeps its own bytecode
            users.pop(name, None)
        return {
            "PYTHONHASHSEED": "0",
            **{name: self._moved(value) for name, value in users.items()},
            **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(self.copy.folder / TEMPORARY)),
            "PATH": os.pathsep.join([str(self._environment.python.parent), self._moved(users.get("PATH", os.defpath))]),
            "PWD": str(self.copy.place_of(self._project.home)),
            "VIRTUAL_ENV": str(self._environment.folder),
            "HYPOTHESIS_STORAGE_DIRECTORY": str(self._terms.shared_folder / "hypothesis"),
            **self._terms.variables,
        }

    def _settings(self, traced: Mapping[str, tuple[int, int]]) -> Settings:
        terms, project, place_of = self._terms, self._project, self.copy.place_of
        first = [place_of(folder) for folder in project.import_folders]
        return Settings(
            tree=str(terms.snapshot.tree),
            copy=str(place_of(terms.snapshot.tree)),
            not_copied=[str(path) for path in (*terms.snapshot.linked, self.copy.folder.parent)],
            first_folders=list(map(str, first)),
            site_folders=list(terms.interpreter.site_folders),
            last_folders=[str(place_of(folder)) for folder in project.script_folders],
            packages=[entry.name for folder in first for entry in folder.iterdir() if entry.is_dir()],
            # No run stores bytecode beside the packages, so without this each would compile them again.
            bytecode="" if terms.interpreter.has_bytecode else str(terms.shared_folder / "bytecode"),
            events=str(self.events),
            private=[str(self.desk), str(self.copy.folder), str(terms.shared_folder)],
            allowed=terms.outside.allowed if terms.outside and terms.has_sandbox else None,
            traced=dict(traced),
            marks=str(self.marks),
        )

    def start(self, stage: str, traced: Mapping[str, tuple[int, int]], *, serves: bool) -> Pytest:
        terms, project, settings = self._terms, self._project, self._settings(traced)
        write_marshalled(self._package / SETTINGS_FILE, settings)
        tests = [os.path.relpath(project.tests, project.home)] if project.tests else []
        launch = Launch(
            stage,
            [*tests, *map(self._moved, project.arguments)],
            [str(self.copy.place_of(path)) for path in project.further_tests],
            terms.seed,
            is_baseline=terms.outside is None,
            job_file=str(self.job),
            source_files=[self.file_of(unit.reference_path) for unit in project.units],
            libraries=terms.libraries,
            waits_in_session=serves and terms.waits_in_session,
            lifeline=None,
            channel=None,
        )
        is_limited = terms.outside is not None and terms.has_sandbox and can_limit_writes()
        writable = [*settings["private"], *terms.outside.writable] if terms.outside and is_limited else None
        home, python = self.copy.place_of(project.home), self._environment.python
        write_anew(self.events, b"")
        return Pytest(python, launch, home, self._variables(), self._output, writable, serves=serves)
