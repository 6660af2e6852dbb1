"""One pytest process of a project, with its keeper. It is a server, or it does a single run."""

import contextlib
import marshal
import os
import select
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from .. import timeouts
from ..process.disk import write_anew
from ..process.sandbox import kill_group, start_group
from ..process.writes import with_limited_writes
from .worker.events import MARSHAL_VERSION
from .worker.protocol import CODE_BYTES, Launch

# `-c` puts the working folder first on the path, where the project's files would hide the standard library's.
_BOOT = "import sys; sys.path[:] = filter(None, sys.path); from _mutagrade.main import main; main()"


def write_marshalled(path: Path, value: object) -> None:
    write_anew(path, marshal.dumps(value, MARSHAL_VERSION))  # type: ignore[arg-type]


class Pytest:
    def __init__(
        self,
        python: Path,
        launch: Launch,
        home: Path,
        variables: Mapping[str, str],
        output: Path,
        writable: Sequence[str] | None,
        *,
        serves: bool,
    ) -> None:
        """`writable` is None for no limit. On Windows a job object does the keeper's work."""
        self.stage, self.serves = launch.stage, serves
        self._ours: dict[str, int] = {}
        theirs: list[int] = []
        if sys.platform != "win32":
            lifeline, self._ours["lifeline"] = os.pipe()
            launch, theirs = launch._replace(lifeline=lifeline), [lifeline]
        if serves:
            (requests, self._ours["requests"]), (self._ours["answers"], answers) = os.pipe(), os.pipe()
            launch, theirs = launch._replace(channel=(requests, answers)), [*theirs, requests, answers]
        launch_file = output.with_name("launch")
        write_marshalled(launch_file, tuple(launch))
        output.write_bytes(b"")
        with output.open("ab") as log:

            def start() -> "subprocess.Popen[bytes]":
                command = [str(python), "-c", _BOOT, str(launch_file)]
                streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
                return start_group(command, cwd=home, env=variables, pass_fds=theirs, **streams)

            try:
                self._process = start() if writable is None else with_limited_writes(writable, start)
            finally:
                for descriptor in theirs:
                    os.close(descriptor)

    def request(self) -> None:
        with contextlib.suppress(OSError):  # `wait` notices a server that has gone
            os.write(self._ours["requests"], b"!")

    def wait(self, seconds: float) -> int | None:
        """The exit code of the run, or 0 from a server that is ready. Raises EOFError if the server has gone."""
        if not self.serves:
            with contextlib.suppress(subprocess.TimeoutExpired):
                return self._process.wait(seconds)
            return None
        if not select.select([self._ours["answers"]], [], [], seconds)[0]:
            return None
        if answer := os.read(self._ours["answers"], CODE_BYTES):
            return int.from_bytes(answer, "big", signed=True)
        raise EOFError

    def interrupt(self, pid: int) -> None:
        """As Ctrl-C would, so that pytest tears its fixtures down."""
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.killpg(pid, signal.SIGINT)

    def kill(self, pid: int | None) -> None:
        kill_group(self._process.pid if pid is None or sys.platform == "win32" else pid)

    def _hang_up(self, name: str, seconds: float) -> None:
        if name in self._ours:
            os.close(self._ours.pop(name))
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(seconds)

    def close(self) -> None:
        """A server first gets the time to end its session."""
        self._hang_up("requests", timeouts.LEAVING)
        self._hang_up("lifeline", timeouts.PROCESS_EXIT)
        self._hang_up("answers", 0)
        if self._process.poll() is None or sys.platform == "win32":
            kill_group(self._process.pid)
            self._process.wait()
