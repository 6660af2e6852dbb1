"""The entry point of the runner's processes: the fork server, or a fresh interpreter for one job.

The server says `ready`, and reads job names on stdin. For each it forks a supervisor, which forks the child and
answers `started NAME PID` and `ended NAME CODE`. The server keeps no record of its jobs, so every
child starts from the same memory. When stdin closes, however the judge went, all of them end.
"""

import contextlib
import gc
import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

import msgspec

from ...process.disk import remove_tree
from ...process.sandbox import die_with_parent, kill_group
from ..protocol import JOB_NAME_LENGTH, SETUP_FILE, CallsSubject, ProbeSubject, Setup, SuiteSubject
from .host import Host
from .job import run_job


def _prepare(setup: Setup) -> Host:
    host: Host
    sys.path += [folder for folder in setup.package_folders if folder not in sys.path]
    if isinstance(setup.subject, SuiteSubject):
        from .suite_host import SuiteHost

        sys.dont_write_bytecode = True  # into an exercise; a first run would then differ from the next
        host = SuiteHost(setup, setup.subject.suite)
    elif isinstance(setup.subject, CallsSubject):
        from .calls_host import CallsHost

        sys.dont_write_bytecode = True
        host = CallsHost(setup, setup.subject)
    else:
        assert isinstance(setup.subject, ProbeSubject)
        from .probe_host import ProbeHost  # without pytest

        sys.dont_write_bytecode = True
        host = ProbeHost(setup, setup.subject)
    gc.freeze()  # so that no child scans, and thereby copies, the server's memory
    gc.set_threshold(50_000, 20, 100)  # a child is short-lived, and large inputs make many objects at once
    gc.enable()
    return host


def _answer(answers: int, line: str) -> None:
    with contextlib.suppress(BrokenPipeError):  # the judge is gone
        os.write(answers, f"{line}\n".encode())


def _supervise(host: Host, job: Path, answers: int) -> NoReturn:
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        pid = os.fork()
        if pid == 0:
            os.setsid()
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
            os.closerange(3, 1024)
            run_job(host, job)
        signal.signal(signal.SIGTERM, lambda *_: kill_group(pid))
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
        die_with_parent(gently=True)
        _answer(answers, f"started {job.name} {pid}")
        status = os.waitpid(pid, 0)[1]
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)  # whatever it left behind
        _answer(answers, f"ended {job.name} {os.waitstatus_to_exitcode(status)}")
    except OSError as error:
        print(f"cannot start a process: {error}", file=sys.stderr, flush=True)
        os.kill(os.getppid(), signal.SIGKILL)  # the judge replaces a dead server
    finally:
        os._exit(0)


def serve(setup: Setup, folder: Path) -> NoReturn:
    answers = os.dup(1)
    os.dup2(2, 1)  # a library that prints on import must not garble the answers
    host = _prepare(setup)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # supervisors need no reaping
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])  # until a supervisor knows whom to kill
    _answer(answers, "ready")
    request = [bytearray(JOB_NAME_LENGTH)]  # reused, so that a request allocates nothing
    while os.readv(0, request):
        if os.fork() == 0:
            _supervise(host, folder / request[0].decode(), answers)

    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.killpg(0, signal.SIGTERM)
    with contextlib.suppress(ChildProcessError):
        os.wait()  # with SIGCHLD ignored, this raises once all have ended
    remove_tree(folder)
    with contextlib.suppress(OSError):
        folder.parent.rmdir()  # the last server to go removes the run's folder
    os._exit(0)


def main() -> NoReturn:
    mode, folder = sys.argv[1], Path(sys.argv[2])
    del sys.argv[1:]
    serves = mode == "serve"
    setup = msgspec.json.decode(((folder if serves else folder.parent) / SETUP_FILE).read_bytes(), type=Setup)
    if not serves:
        die_with_parent()
    if serves:
        serve(setup, folder)
    run_job(_prepare(setup), folder)
