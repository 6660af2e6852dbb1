"""A temporary folder that goes, with every process that was started for it, however this process ends."""

import contextlib
import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from .. import timeouts
from ..errors import HarnessError
from .boot import IMPORT_HARNESS
from .disk import remove_tree

_MARK = "MUTAGRADE_RUN"  # the variable by which the processes of one run are known
_BOOT = f"{IMPORT_HARNESS}\nfrom mutagrade.process.scratch import clean_up_later\nclean_up_later(sys.argv[1])"


def clean_up_later(folder: str) -> None:
    """The janitor's whole life. Its input closes when the process that started it is done or dead."""
    import psutil

    def is_marked(process: psutil.Process) -> bool:
        try:
            return process.environ().get(_MARK) == folder
        except (psutil.Error, OSError):
            return False

    sys.stdin.buffer.read()
    # They first get time to go by themselves, since some have processes of their own to end.
    for process in psutil.wait_procs(list(filter(is_marked, psutil.process_iter())), timeouts.LEAVING)[1]:
        with contextlib.suppress(psutil.Error):
            process.kill()
    remove_tree(Path(folder))


class Scratch:
    def __init__(self) -> None:
        try:
            self.folder = Path(tempfile.mkdtemp(prefix="mutagrade-")).resolve()
        except OSError as error:
            raise HarnessError(f"cannot make a temporary folder: {error}. Set TMPDIR to another place.") from error
        self.variables = {_MARK: str(self.folder)}  # for every process that must not outlive the run
        self._numbers = itertools.count()
        try:
            self._janitor = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOT, self.folder],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd=self.folder.parent,
                env={name: value for name, value in os.environ.items() if name != _MARK},
                # A signal to this process's group must not reach it.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
            )
        except OSError as error:
            self.folder.rmdir()
            raise HarnessError(f"cannot start {sys.executable}: {error.strerror}. Install mutagrade again.") from error

    def new_folder(self) -> Path:
        """Its name is short, since tests put sockets below it, whose paths are limited."""
        folder = self.folder / str(next(self._numbers))
        folder.mkdir()
        return folder

    def close(self) -> None:
        self._janitor.communicate()
        remove_tree(self.folder)  # in case something has killed the janitor
