"""One job, in a process of its own. A candidate is imported only after the process has confined itself."""

import os
import tempfile
import traceback
from pathlib import Path
from typing import NoReturn

import msgspec

from ...process.sandbox import confine, die_with_parent, limit_resources
from ..protocol import (
    ERRORS_FILE,
    EVENTS_FILE,
    FINGERPRINT_FILE,
    JOB_FILE,
    MAX_REPORT_MB,
    SCRATCH,
    CandidateJob,
    Job,
    Ready,
)
from .host import CANDIDATE_FOLDER, Host
from .journal import Journal

_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
_decode_job = msgspec.json.Decoder(Job).decode  # built once, in the server


def _announce(journal: Journal) -> None:
    """From here on, what goes wrong is the job's fault."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    journal.capture_output()
    journal.write(Ready())


def _run(host: Host, folder: Path) -> None:
    os.dup2(os.open(folder / ERRORS_FILE, _APPEND), 2)
    job: Job = _decode_job((folder / JOB_FILE).read_bytes())
    scratch, limits = folder / SCRATCH, host.setup.limits
    journal = Journal(os.open(folder / EVENTS_FILE, _APPEND), scratch / CANDIDATE_FOLDER, host.setup)
    os.environ.update(dict.fromkeys(("TMPDIR", "TEMP", "TMP", "HOME"), str(scratch)))
    tempfile.tempdir = None
    die_with_parent()
    if host.fingerprint:
        (folder / FINGERPRINT_FILE).write_text(host.fingerprint)
    limit_resources(limits.memory_mb, max(limits.disk_mb, MAX_REPORT_MB))
    if isinstance(job, CandidateJob):
        host.enter(job, scratch)
        if host.policy:
            confine(host.policy, scratch)
        host.install_candidate()
    _announce(journal)
    try:
        host.run(job, journal)
    except BaseException as error:
        journal.log_exception("the job", error)
        raise


def run_job(host: Host, folder: Path) -> NoReturn:
    try:
        _run(host, folder)
        os._exit(0)
    except BaseException:
        os.write(2, traceback.format_exc().encode(errors="replace"))
    finally:
        os._exit(1)  # never back into the server's loop, and no exit handler of the candidate's runs
