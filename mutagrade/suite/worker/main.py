"""Runs the project's pytest with the project's own arguments, and the plugins that the launch needs."""

from __future__ import annotations

import atexit
import marshal
import os
import random
import signal
import sys

from ...process.forks import keep
from . import startup
from .events import EXIT, FINISH
from .protocol import PLAIN, Launch


def main() -> None:
    channel = keep()
    with open(sys.argv[1], "rb") as file:
        launch = Launch(*marshal.load(file))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell turns this off for jobs in the background.
    log = startup.log
    random.seed(launch.seed)  # It is seeded only once, so that a suite which seeds itself keeps its own sequence.
    sys.argv[1:] = launch.arguments

    # The keeper must have forked before pytest, which may be the project, is imported.
    import pytest

    from .baseline import Baseline
    from .finder import Finder, read_job
    from .recorder import Recorder

    recorder = Recorder(launch, log, startup.settings["private"][1])
    plugins: list[object] = [recorder]
    if launch.stage == PLAIN:
        recorder.job = read_job(launch)[0]
    else:
        plugins.append(Finder(launch, channel, recorder, log))
    if launch.is_baseline:
        plugins.append(Baseline(recorder, log, startup.tracer))
    code = int(pytest.main(launch.arguments, plugins))
    if launch.stage != PLAIN:
        log.write("began", EXIT)
        atexit._run_exitfuncs()
        sys.stderr.flush()
        os._exit(0)
    code = 0 if recorder.has_stopped_early else code
    recorder.end(FINISH, "failed" if code else "passed", f"pytest ended with exit code {code}" if code else "")
    log.write("began", EXIT)
    sys.exit(0)
