"""A file is written whole or not at all, and never over one of the user's."""

import subprocess
import sys

import pytest
from support import RIGHT, run, write

STOPPED_HALFWAY = """
import os, pathlib, signal, sys
from mutagrade.files import write_atomically
signal.signal(signal.SIGINT, signal.default_int_handler)
def pieces():
    yield "new" * 100_000
    os.kill(os.getpid(), getattr(signal, sys.argv[2]))
    yield "rest"
write_atomically(pathlib.Path(sys.argv[1]), pieces())
"""


@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_write_that_is_stopped_leaves_the_old_file_and_nothing_else(tmp_path, stop):
    report = write(tmp_path / "report.html", "old")
    assert subprocess.run([sys.executable, "-c", STOPPED_HALFWAY, report, stop], capture_output=True).returncode < 0
    assert list(tmp_path.iterdir()) == [report] and report.read_text() == "old"


def test_junit_replaces_only_its_own_report(plain_exercise, tmp_path):
    solution, report = write(tmp_path / "a.py", RIGHT), write(tmp_path / "pom.xml", "<testsuites name='mine'/>")
    assert run("check", plain_exercise, solution, "--junit", report).returncode == 5
    assert report.read_text() == "<testsuites name='mine'/>"
    report.unlink()
    assert [run("check", plain_exercise, solution, "--junit", report).returncode for _ in range(2)] == [0, 0]
