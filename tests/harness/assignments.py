"""What the tests of each kind of assignment share."""

import re
import subprocess
import sys

from support import fill, write

import mutagrade

INPUTS = "from hypothesis import strategies as st\nfrom mutagrade.inputs import *\n"


def exercise_of(folder, files, reference, tests=None, inputs=None, stub=None):
    given = fill(folder / "given", files)
    paths = {"reference": reference, "tests": tests, "stub": stub}
    root = mutagrade.new(folder / "made", **{key: given / path for key, path in paths.items() if path}).project.root
    if inputs:
        write(root / "strategies/inputs.py", INPUTS + inputs)
    return root


def checked(exercise, folder, files):
    return mutagrade.check(exercise, fill(folder, files))


def plain_counts(folder, *flags):
    """How many tests pass, and how many fail, under plain pytest."""
    command = [sys.executable, "-m", "pytest", "-q", "-pno:cacheprovider", "-pno:asyncio", *flags]
    summary = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout.splitlines()[-1]
    return tuple(sum(map(int, re.findall(rf"(\d+) {word}", summary))) for word in ("passed", "(?:failed|error)"))


def counts(report):
    passed = [test.outcome == "passed" for test in report.tests if test.counted]
    return sum(passed), len(passed) - sum(passed)
