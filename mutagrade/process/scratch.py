"""A temporary folder that goes, with every process that was started for it, however this process ends."""

import contextlib
import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from .. import timeouts
from ..errors import HarnessError, temporary_folder_error
from .disk import remove_tree

_PACKAGE = Path(__file__).resolve().parents[1] / "__init__.py"
# A new interpreter runs this to import this very copy of mutagrade, however the judge came by it.
IMPORT_HARNESS = f"""\
import importlib.util, sys
spec = importlib.util.spec_from_file_location("mutagrade", {str(_PACKAGE)!a})
sys.modules["mutagrade"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["mutagrade"])"""
_RUN_VARIABLE = "MUTAGRADE_RUN"
# The janitor's input closes when the judge is done or dead. Until then it has no need to load anything.
_JANITOR = f"""\
import site, sys
sys.stdin.buffer.read()
site.main()
{IMPORT_HARNESS}
from {__name__} import clean_up
clean_up(sys.argv[1])"""


def clean_up(folder: str) -> None:
    import psutil  # Only the janitor needs it.

    def belongs_to_run(process: psutil.Process) -> bool:
        try:
            return process.environ().get(_RUN_VARIABLE) == folder
        except (psutil.Error, OSError):
            return False

    # They first get time to go by themselves, since some have processes of their own to end.
    for process in psutil.wait_procs(list(filter(belongs_to_run, psutil.process_iter())), timeouts.TEARDOWN)[1]:
        with contextlib.suppress(psutil.Error):
            process.kill()
    remove_tree(Path(folder))


class Scratch:
    def __init__(self) -> None:
        try:
            self.folder = Path(tempfile.mkdtemp(prefix="mutagrade-")).resolve()
        except OSError as error:
            raise temporary_folder_error("cannot make a temporary folder", error) from error
        self.variables = {_RUN_VARIABLE: str(self.folder)}  # The janitor ends every process that has these.
        self._numbers = itertools.count()
        try:
            self._janitor = subprocess.Popen(
                [sys.executable, "-P", "-S", "-c", _JANITOR, self.folder],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=self.folder.parent,
                env={name: value for name, value in os.environ.items() if name != _RUN_VARIABLE},
                # A signal to this process's group must not reach it.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        except OSError as error:
            self.folder.rmdir()
            raise HarnessError(f"cannot start {sys.executable}: {error.strerror}. Install mutagrade again.") from error

    def new_folder(self) -> Path:
        """Makes a folder with a short name, since tests put sockets below it and their paths are limited in length."""
        folder = self.folder / f"{next(self._numbers):03}"
        try:
            folder.mkdir(mode=0o700)
        except OSError as error:
            raise temporary_folder_error("cannot work in the temporary folder", error) from error
        return folder

    def close(self, *, may_have_strays: bool) -> None:
        """The janitor's search for stray processes takes a while, so it is skipped where there can be none."""
        if not may_have_strays:
            remove_tree(self.folder)
            self._janitor.kill()
        self._janitor.communicate()
        remove_tree(self.folder)  # Something may have killed the janitor.
