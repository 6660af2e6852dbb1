"""A virtual environment in front of the project's own. Every Python that a test starts through it finds the copy."""

import contextlib
import os
import re
import shutil
from pathlib import Path

from ..errors import HarnessError
from .interpreter import Interpreter, ask, python_in

_LONGEST_SCRIPT = 100_000
_OWN_PARTS = ("bin", "Scripts", "lib", "lib64", "Lib", "pyvenv.cfg")


class Environment:
    """It has no packages of its own. What lies in `site_folder` has to add those of the project's environment."""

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
            for part in prefix.iterdir():  # such as share/, where packages keep data
                if part.name not in _OWN_PARTS:
                    with contextlib.suppress(OSError):
                        (folder / part.name).symlink_to(part)

    def _add_scripts(self, scripts: Path) -> None:
        """A console script names its interpreter, so it is copied with this one's name. The rest is linked."""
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
