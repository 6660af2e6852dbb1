"""Public projects, each in an environment of its own, and mutagrade as `uv tool` installs it. It downloads them all."""

import hashlib
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import tarfile
import time
from pathlib import Path
from typing import Any, NamedTuple

from mutagrade.bundled import ROOT

from .harness import JOBS

_MOST_MEMORY = 4 << 30


class Project(NamedTuple):
    name: str
    version: str
    python: str
    install: str  # arguments for `uv pip install`, in the project's folder
    only: tuple[str, ...] = ()
    draws: int = 21  # mutants to compare with plain pytest


class Prepared(NamedTuple):
    """A project's unpacked source, with its environment in .venv."""

    folder: Path

    def digest(self) -> str:
        """Of every name, mode and byte, the environment's included."""
        hasher = hashlib.sha256()
        for path in sorted(self.folder.rglob("*")):
            hasher.update(f"{path} {path.lstat().st_mode}".encode())
            hasher.update(path.read_bytes() if path.is_file() and not path.is_symlink() else b"")
        return hasher.hexdigest()

    def pytest(self, seconds: float) -> int | None:
        """The exit code of plain pytest in the activated environment, or None if it does not end in time."""
        programs = self.folder / ".venv/bin"
        variables = {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", "PYTHONDONTWRITEBYTECODE": "1"}
        with subprocess.Popen(
            [programs / "python", "-m", "pytest", "--exitfirst", "-p", "no:cacheprovider"],
            cwd=self.folder,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as process:
            resource.prlimit(process.pid, resource.RLIMIT_DATA, (_MOST_MEMORY, _MOST_MEMORY))
            try:
                return process.wait(seconds)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                return None

    def mutate(self, program: Path, *flags: str) -> tuple[float, list[dict[str, Any]]]:
        """The time that it takes, and its mutants."""
        variables = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}
        command = [str(program), "mutate", "--json", "--no-cache", "--jobs", str(JOBS), *flags]
        start = time.perf_counter()
        done = subprocess.run(command, cwd=self.folder, env=variables, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1):  # 1 says that mutants survived
            raise SystemExit(f"mutagrade failed on {self.folder.name}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        return time.perf_counter() - start, json.loads(done.stdout)["mutants"]


class Installer:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _run(self, program: str, *arguments: str | Path, cwd: Path | None = None) -> None:
        places = {"UV_TOOL_DIR": str(self._folder / "tools"), "UV_TOOL_BIN_DIR": str(self._folder / "bin")}
        command = [sys.executable, "-m", program, "--quiet", *map(str, arguments)]
        done = subprocess.run(command, cwd=cwd, env=os.environ | places, capture_output=True, text=True, check=False)
        if done.returncode:
            raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr[-2000:]}")

    def mutagrade(self) -> Path:
        """The program, from this checkout."""
        pins = ("--python", sys.executable, "--constraints", ROOT / "constraints.txt")
        self._run("uv", "tool", "install", "--reinstall", "--compile-bytecode", *pins, ROOT)
        return self._folder / "bin/mutagrade"

    def add(self, prepared: Prepared, *arguments: str | Path) -> None:
        self._run("uv", "pip", "install", "--compile-bytecode", "--python", ".venv", *arguments, cwd=prepared.folder)

    def prepare(self, project: Project, label: str = "project") -> Prepared:
        downloads, place = self._folder / "downloads" / project.name, self._folder / label / project.name
        if not downloads.exists():
            wanted = f"{project.name}=={project.version}"
            self._run("pip", "download", "--no-deps", "--no-binary", project.name, "--dest", downloads, wanted)
        shutil.rmtree(place, ignore_errors=True)
        with tarfile.open(next(downloads.iterdir())) as archive:
            archive.extractall(place, filter="data")
        prepared = Prepared(next(place.iterdir()))
        self._run("uv", "venv", "--no-project", "--python", project.python, ".venv", cwd=prepared.folder)
        self.add(prepared, *project.install.split())
        return prepared
