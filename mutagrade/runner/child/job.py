"""One job, in a process of its own. A candidate is imported only after the process has confined itself."""

import importlib
import os
import sys
import tempfile
import traceback
from pathlib import Path
from typing import NoReturn

import msgspec

from ...outcomes import IMPORT, StepOutcome
from ..protocol import ERRORS_FILE, EVENTS_FILE, JOB_FILE, SCRATCH, CandidateJob, Job, Ready
from ..sandbox import confine, die_with_parent, limit_resources
from .host import Host
from .journal import Journal
from .overlay import Overlay, Precompiled

_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)


def _install_candidate(host: Host, job: CandidateJob, scratch: Path, sources: Path) -> None:
    os.chdir(scratch)
    os.environ.update(dict.fromkeys(("HOME", "TMPDIR", "TEMP", "TMP"), str(scratch)))
    tempfile.tempdir = None
    placeholders = {"{seed}": str(job.seed), "{scratch}": str(scratch)}
    os.environ.update({name: placeholders.get(value, value) for name, value in host.environment.items()})
    sys.dont_write_bytecode = True
    sys.meta_path[:0] = [Overlay(job.sources, host.setup.aliases, sources, host.folders), Precompiled(host.code)]


def _import_units(host: Host, journal: Journal) -> bool:
    journal.begin(IMPORT)
    try:
        for unit in host.setup.units:
            importlib.import_module(unit)
    except BaseException as error:
        journal.fail(IMPORT, error)
        return False
    journal.end(IMPORT, StepOutcome.PASSED)
    return True


def _run(host: Host, folder: Path) -> None:
    os.dup2(os.open(folder / ERRORS_FILE, _APPEND), 2)
    job = msgspec.json.decode((folder / JOB_FILE).read_bytes(), type=Job)
    scratch = folder / SCRATCH
    sources = scratch / "candidate"
    journal = Journal(os.open(folder / EVENTS_FILE, _APPEND), sources, debug=host.setup.debug)
    nowhere = os.open(os.devnull, os.O_RDWR)
    die_with_parent()
    limit_resources(host.setup.limits.memory_mb)
    if isinstance(job, CandidateJob):
        _install_candidate(host, job, scratch, sources)
        if host.policy:
            confine(host.policy, scratch, host.allows_processes)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    journal.capture_output()
    journal.write(Ready())
    if not isinstance(job, CandidateJob) or _import_units(host, journal):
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
