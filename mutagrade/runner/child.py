"""One job, in a process of its own: confine, install the candidate, then test or observe it."""

import importlib
import os
import sys
import tempfile
import time
import traceback
from pathlib import Path
from typing import NoReturn

import msgspec

from ..probe.codec import Codec
from ..text import describe
from .journal import Journal
from .overlay import Overlay, Precompiled
from .preload import Preloaded
from .protocol import ERRORS_FILE, EVENTS_FILE, IMPORT, JOB_FILE, SCRATCH, Job, Observed, Outcome, Ready
from .sandbox import confine, die_with_parent, limit_resources

_WORTH_TIMING = 0.01
_WRITE = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)


def _enter(preloaded: Preloaded, job: Job, folder: Path) -> Journal:
    setup, scratch = preloaded.setup, folder / SCRATCH
    os.chdir(scratch)
    os.environ.update(dict.fromkeys(("HOME", "TMPDIR", "TEMP", "TMP"), str(scratch)))
    tempfile.tempdir = None
    for name, value in (setup.suite.environment if setup.suite else {}).items():
        os.environ[name] = {"{seed}": str(job.seed), "{scratch}": str(scratch)}.get(value, value)
    sys.dont_write_bytecode = True

    sources = scratch / "candidate"
    overlay = Overlay(job.sources, job.aliases, sources, preloaded.folders)
    sys.meta_path[:0] = [overlay, Precompiled(preloaded.code)]
    journal = Journal(os.open(folder / EVENTS_FILE, _WRITE), sources)
    nowhere = os.open(os.devnull, os.O_RDWR)
    die_with_parent()
    limit_resources(setup.memory_mb)
    if preloaded.policy:
        confine(preloaded.policy, scratch, preloaded.processes)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)
    journal.capture_output()
    journal.write(Ready())
    return journal


def _import_units(job: Job, journal: Journal) -> bool:
    journal.begin(IMPORT)
    try:
        for unit in job.units:
            importlib.import_module(unit)
    except BaseException as error:
        journal.fail(IMPORT, error)
        return False
    journal.end(IMPORT, Outcome.PASSED)
    return True


def _observe(preloaded: Preloaded, job: Job, journal: Journal) -> None:
    assert preloaded.probe is not None
    observe, module, encode = (
        preloaded.probe.observe,
        sys.modules[job.units[0]],
        Codec(preloaded.probe.record_types).encode,
    )
    for case in map(preloaded.cases(job.bound).__getitem__, job.cases):
        try:
            start = time.perf_counter()
            event = Observed(msgspec.Raw(encode(observe(module, case))))
            if (seconds := time.perf_counter() - start) > _WORTH_TIMING:
                event.seconds = seconds
        except MemoryError:
            raise
        except BaseException as error:
            event = Observed(stopped=f"raised {describe(error)}")
        journal.write(event)


def run_job(preloaded: Preloaded, folder: Path) -> NoReturn:
    try:
        os.dup2(os.open(folder / ERRORS_FILE, _WRITE), 2)
        job = msgspec.json.decode((folder / JOB_FILE).read_bytes(), type=Job)
        journal = _enter(preloaded, job, folder)
        if _import_units(job, journal):
            if preloaded.setup.suite:
                from .plugin import run_suite  # a probe's child does without pytest

                run_suite(preloaded.setup.suite, job, journal)
            else:
                _observe(preloaded, job, journal)
        os._exit(0)
    except BaseException:
        os.write(2, traceback.format_exc().encode(errors="replace"))
    finally:
        os._exit(1)  # never back into the server's loop, and no exit handler of the candidate's runs
