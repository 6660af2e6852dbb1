"""The entry point of the sandbox's processes: a server with a child for each job, or an interpreter for one job.

A candidate is imported only after its process has confined itself.
"""

import gc
import os
import pkgutil
import sys
import tempfile
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import msgspec

from ..process.confinement import confine, die_with_parent, limit_resources
from ..process.forks import keep, serve
from .host import CANDIDATE_FOLDER, Host
from .journal import Journal
from .protocol import (
    ERRORS_FILE,
    EVENTS_FILE,
    FINGERPRINT_FILE,
    JOB_FILE,
    MAX_REPORT_MB,
    SCRATCH,
    SETUP_FILE,
    CandidateJob,
    Ready,
    Setup,
)

_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)


def _announce(journal: Journal) -> None:
    """Silences the child and reports that it is ready. From here on, what goes wrong is the job's fault."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    journal.capture_output()
    journal.write(Ready())


def _run(host: Host, decode_job: Callable[[bytes], object], folder: Path) -> None:
    os.dup2(os.open(folder / ERRORS_FILE, _APPEND), 2)
    job = decode_job((folder / JOB_FILE).read_bytes())
    scratch, limits = folder / SCRATCH, host.setup.limits
    journal = Journal(os.open(folder / EVENTS_FILE, _APPEND), scratch / CANDIDATE_FOLDER, host.setup)
    temporary = job.shared if isinstance(job, CandidateJob) and job.shared else str(scratch)
    os.environ.update(dict.fromkeys(("TMPDIR", "TEMP", "TMP"), temporary), HOME=str(scratch))
    tempfile.tempdir = None
    die_with_parent()
    if host.fingerprint:
        (folder / FINGERPRINT_FILE).write_text(host.fingerprint)
    if isinstance(job, CandidateJob):
        host.enter(job, scratch)
    limit_resources(limits.memory_mb, max(limits.disk_mb, MAX_REPORT_MB))
    if isinstance(job, CandidateJob):
        if host.policy:
            confine(host.policy, scratch, job.readable, [temporary])
        host.install_candidate()
    _announce(journal)
    try:
        host.run(job, journal)
    except BaseException as error:
        journal.log_exception("the job", error)
        raise


def _prepare(setup: Setup) -> Host:
    host_type = pkgutil.resolve_name(setup.host)
    sys.path += [folder for folder in setup.package_folders if folder not in sys.path]
    sys.dont_write_bytecode = True  # It would land in the exercise, and a first run would differ from the next.
    host: Host = host_type(setup, msgspec.json.decode(setup.subject, type=host_type.subject_type))
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)  # A child is short-lived, and large inputs make many objects at once.
    gc.enable()
    return host


def main() -> NoReturn:
    """The argument is the server's folder, or else the folder of the one job."""
    channel, folder = keep(), Path(sys.argv.pop())
    host = _prepare(msgspec.json.decode(((folder if channel else folder.parent) / SETUP_FILE).read_bytes(), type=Setup))
    decode_job = msgspec.json.Decoder(host.job_type).decode
    if channel:
        if (name := serve(channel, jobs_overlap=True)) is None:
            os._exit(0)
        os.closerange(3, 1024)
        folder /= name
    try:
        _run(host, decode_job, folder)
        os._exit(0)
    except BaseException:
        os.write(2, traceback.format_exc().encode(errors="replace"))
    finally:
        os._exit(1)  # No exit handler of the candidate's may run.
