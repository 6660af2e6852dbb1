"""The Python that runs a project's tests."""

import contextlib
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from .. import timeouts
from ..errors import HarnessError, UsageError
from ..source import outline
from ..source.outline import Definition, Statement
from ..text import one_line
from .layout import repository_of

OLDEST_PYTHON, OLDEST_PYTEST = (3, 10), 7
_USUAL_ENVIRONMENTS = (".venv", "venv", "env", ".env")
# This script has to run on any Python, so that one which is too old is reported as such.
_DESCRIBE = """\
import sys
sys.path[:] = [each for each in sys.path if each]
import json, os, site, sysconfig
found = {"executable": sys.executable, "version": sys.version_info[:3], "prefix": sys.prefix}
if sys.version_info >= (3, 8):
    from importlib.util import find_spec
    sites = [*site.getsitepackages(), site.getusersitepackages()]
    found["site_folders"] = [each for each in sys.path if each in sites and os.path.isdir(each)]
    found["import_path"], found["scripts"] = sys.path, sysconfig.get_path("scripts")
    if find_spec("_pytest"):
        import _pytest
        found["pytest"] = _pytest.__version__
        found["has_bytecode"] = os.path.exists(find_spec("_pytest.main").cached or "")
print("\\n" + json.dumps(found))"""
_LONGEST_SCRIPT = 100_000
_OWN_PARTS = ("bin", "Scripts", "lib", "lib64", "Lib", "pyvenv.cfg")


class Interpreter(Struct, frozen=True):
    executable: str
    version: tuple[int, int, int]
    prefix: str
    site_folders: tuple[str, ...] = ()
    import_path: tuple[str, ...] = ()
    scripts: str = ""
    pytest: str = ""  # This is pytest's version, or empty if it is not installed.
    has_bytecode: bool = False  # This says whether its packages have been compiled.
    origin: str = ""  # This says why the interpreter was chosen.

    def __str__(self) -> str:
        version = ".".join(map(str, self.version))
        return f"Python {version} with pytest {self.pytest}, from {self.origin}: {self.executable}"

    @property
    def why_unusable(self) -> str:
        """Returns why the interpreter cannot run the tests, or an empty string if it can."""
        if self.version < OLDEST_PYTHON:
            return f"is Python {self.version[0]}.{self.version[1]}, and 3.10 is the oldest that works"
        if not self.pytest:
            return "has no pytest"
        major = self.pytest.partition(".")[0]
        # A pytest that was built without its version calls itself 0.1 or "unknown".
        return f"has pytest {self.pytest}" if major.isdigit() and 0 < int(major) < OLDEST_PYTEST else ""

    def outlines(self, texts: Iterable[str]) -> Iterator[tuple[list[Statement], list[Definition]] | str]:
        """Yields the arguments for each text's `Outline`, or why this Python cannot parse it."""
        question = b"".join(f"{json.dumps(text)}\n".encode() for text in texts)
        for line in io.BytesIO(ask(self.executable, ["-I", "-S", outline.__file__], question)):
            if line.startswith(b"outline "):
                yield msgspec.json.decode(line[8:], type=tuple[list[Statement], list[Definition]] | str)


def ask(executable: str, arguments: Sequence[str], question: bytes = b"") -> bytes:
    """Runs a script outside the project, and returns what it prints."""
    try:
        return subprocess.run(
            [executable, "-B", *arguments],
            input=question,
            capture_output=True,
            cwd=tempfile.gettempdir(),
            timeout=timeouts.ASKING_PYTHON,
            check=True,
        ).stdout
    except subprocess.CalledProcessError as error:
        cause = (error.stderr or error.stdout).decode(errors="replace").strip().rpartition("\n")[2] or "it failed"
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = str(error)
    raise UsageError(f"{executable} does not run: {one_line(cause)}. Name the project's interpreter with --python.")


def python_in(environment: Path) -> Path | None:
    names = ("Scripts/python.exe", "python.exe") if sys.platform == "win32" else ("bin/python",)
    places = (environment / name for name in names)
    return next((place for place in places if os.path.lexists(place)), None)


def describe(executable: str | Path, origin: str) -> Interpreter:
    answer = ask(str(executable), ["-c", _DESCRIBE]).strip().rpartition(b"\n")[2]
    try:
        return structs.replace(msgspec.json.decode(answer, type=Interpreter), origin=origin)
    except msgspec.DecodeError:
        raise UsageError(f"{executable} is not Python. Name the project's interpreter with --python.") from None


def _named(name: str) -> Interpreter:
    found = python_in(Path(name)) if Path(name).is_dir() else shutil.which(name)
    if found is None:
        raise UsageError(f"--python {name} does not exist. Give an interpreter, or a virtual environment's folder.")
    interpreter = describe(Path(found).absolute(), "--python")  # Resolving links would leave the environment.
    if interpreter.why_unusable:
        fix = "Give the one that runs the project's tests, with pytest 7 or newer installed."
        raise UsageError(f"--python {name} {interpreter.why_unusable}. {fix}")
    return interpreter


def _environments(root: Path) -> Iterator[tuple[Path, str]]:
    if active := os.environ.get("VIRTUAL_ENV"):
        yield Path(active), "the active virtual environment"
    repository = repository_of(root) or root
    for folder in (root, *root.parents):
        if folder == root or (folder.is_relative_to(repository) and folder != Path.home()):
            yield from ((folder / name, "the project's virtual environment") for name in _USUAL_ENVIRONMENTS)
    # This comes last, since many shells activate conda's base environment by themselves.
    if active := os.environ.get("CONDA_PREFIX"):
        yield Path(active), "the active conda environment"


def choose_interpreter(root: Path, name: str | None) -> Interpreter:
    """Returns the named interpreter, or else that of the first environment that can run pytest, or else our own."""
    if name is not None:
        return _named(name)
    passed_over = []
    for environment, origin in _environments(root):
        if executable := python_in(environment):
            try:
                interpreter = describe(executable.absolute(), origin)
            except UsageError:
                passed_over.append(f"{environment} does not run")
                continue
            if not interpreter.why_unusable:
                return interpreter
            passed_over.append(f"{environment} {interpreter.why_unusable}")
    since = f", since {passed_over[0]}" if passed_over else ""
    return describe(sys.executable, f"mutagrade's own environment{since}")


class Environment:
    """An empty virtual environment. The caller adds the project's packages through a file in `site_folder`."""

    def __init__(self, interpreter: Interpreter, folder: Path) -> None:
        ask(interpreter.executable, ["-I", "-m", "venv", "--without-pip", str(folder)])
        python = python_in(folder)
        site_folder = next(folder.glob("**/site-packages"), None)
        if python is None or site_folder is None:
            raise HarnessError(f"{interpreter.executable} made no virtual environment. Name another with --python.")
        self.folder, self.python, self.site_folder = folder, python, site_folder
        self._add_scripts(Path(interpreter.scripts))
        prefix = Path(interpreter.prefix)
        if (prefix / "pyvenv.cfg").exists() or (prefix / "conda-meta").exists():
            for part in prefix.iterdir():  # Packages keep data in folders such as share/.
                if part.name not in _OWN_PARTS:
                    with contextlib.suppress(OSError):
                        (folder / part.name).symlink_to(part)

    def _add_scripts(self, scripts: Path) -> None:
        """Copies each console script so that it names this environment's interpreter, and links the other files."""
        old_python = re.compile(re.escape(os.fsencode(scripts / "python")) + rb"[\d.]*")
        for script in scripts.iterdir() if scripts.is_dir() else ():
            target = self.python.with_name(script.name)
            if os.path.lexists(target):
                continue
            with contextlib.suppress(OSError):
                text = script.read_bytes() if script.stat().st_size < _LONGEST_SCRIPT else b""
                if text.startswith(b"#!") and old_python.search(text):
                    target.write_bytes(old_python.sub(lambda _: os.fsencode(self.python), text))
                    shutil.copymode(script, target)
                else:
                    target.symlink_to(script)
