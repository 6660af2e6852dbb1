"""Entry points of the runner's processes: the fork server, and the fresh interpreter that replaces it.

The server reads `start N` and `kill N` on stdin, and answers `started N PID` and `ended N CODE`.
When stdin closes, however the judge went, it kills its children and removes its folder.
"""

import contextlib
import os
import select
import shutil
import signal
import sys
from pathlib import Path

import msgspec

from .child import run_job
from .preload import Preloaded
from .protocol import SETUP_FILE, Setup
from .sandbox import die_with_parent


def _preload(folder: Path) -> Preloaded:
    return Preloaded(msgspec.json.decode((folder / SETUP_FILE).read_bytes(), type=Setup))


def _kill_group(pid: int) -> None:
    for kill in (os.kill, os.killpg):  # it may not have made its own group yet
        with contextlib.suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)


def _fork(preloaded: Preloaded, job: Path) -> int:
    if not (pid := os.fork()):
        os.setsid()
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.closerange(3, 1024)
        run_job(preloaded, job)
    return pid


def serve(folder: Path) -> None:
    answers = os.dup(1)
    os.dup2(2, 1)  # a library that prints on import must not garble the answers
    children: dict[int, str] = {}
    try:
        preloaded = _preload(folder)
        woken, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        unread = b""
        while True:
            ready = select.select([0, woken], [], [])[0]
            if woken in ready:
                os.read(woken, 4096)
            if 0 in ready:
                if not (data := os.read(0, 4096)):
                    break
                *requests, unread = (unread + data).split(b"\n")
                for verb, number in (request.decode().split() for request in requests):
                    if verb == "start":
                        children[pid := _fork(preloaded, folder / number)] = number
                        os.write(answers, f"started {number} {pid}\n".encode())
                    for pid in [pid for pid, job in children.items() if verb == "kill" and job == number]:
                        _kill_group(pid)
            while children and (ended := os.waitpid(-1, os.WNOHANG))[0]:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(ended[0], signal.SIGKILL)  # whatever it left behind
                os.write(
                    answers,
                    f"ended {children.pop(ended[0])} {os.waitstatus_to_exitcode(ended[1])}\n".encode(),
                )
    except BrokenPipeError:
        pass  # the judge is gone
    finally:
        for pid in children:
            _kill_group(pid)
            os.waitpid(pid, 0)
    shutil.rmtree(folder, ignore_errors=True)
    with contextlib.suppress(OSError):
        folder.parent.rmdir()  # the last server to go removes the run's folder
    os._exit(0)


def main() -> None:
    mode, folder = sys.argv[1], Path(sys.argv[2])
    del sys.argv[1:]
    if mode == "serve":
        serve(folder)
    else:
        die_with_parent()
        run_job(_preload(folder.parent), folder)
