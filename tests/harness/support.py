"""What the harness's tests share: the real command line, and sample code."""

import csv
import json
import os
import shutil
import subprocess
import sys
import textwrap
import time
import zipfile
from pathlib import Path

import psutil
import pytest

import mutagrade

ROOT = Path(__file__).parents[2]
COMMAND = [sys.executable, "-P", "-m", "mutagrade"]
TOPOSORT = (ROOT / "impl/solutions/enter_leave.py").read_text()
TOPOSORT_UNIT = "python/tinyllm/autograd/graph.py"
# For the exercise that `new` writes, which is far quicker to run than toposort.
RIGHT = "import itertools\n\n\ndef encode(text):\n    return [(c, len(list(g))) for c, g in itertools.groupby(text)]\n"
WRONG = "def encode(text):\n    return [(c, 1) for c in text]\n"


def run(*arguments, cwd=None, **environment):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, cwd=cwd, env=os.environ | environment
    )
    assert "Traceback" not in done.stderr and "fault in mutagrade" not in done.stderr, done.stderr
    return done


def run_json(*arguments, **options):
    done = run(*arguments, "--json", **options)
    result = json.loads(done.stdout)
    assert (result["schema"], result["exit"], "id" in result) == (1, done.returncode, True)
    return result


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
    return path


def write_zip(path, members):
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def append(path, text):
    path.write_text(path.read_text() + "\n" + textwrap.dedent(text))


def outcomes(result):
    return {test["name"]: test["outcome"] for test in result["tests"]}


def statuses(result):
    return {mutant["id"]: mutant["status"] for mutant in result["mutants"]}


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return value


def processes_in(folder):
    """The runner's processes work in its temporary folder, so TMPDIR tells one run's from another's."""
    found = psutil.process_iter(["cwd", "status"])
    return [
        each for each in found if (each.info["cwd"] or "").startswith(str(folder)) and each.info["status"] != "zombie"
    ]


def small_exercise(folder, reference, tests, *, unit="calc.py", source=None, settings="", files=None):
    """An exercise with no mutants and an empty contract. `tests` is the text of its one test file."""
    source = source or f"impl/{Path(unit).name}"
    write(folder / source, reference)
    write((folder / source).with_suffix(".pyi"), "")
    write(folder / "tests/contract/test_it.py", tests)
    table = f'[tool.mutagrade]\nid = "small"\nreference = "{source}"\nunit = "{unit}"\n'
    write(folder / "pyproject.toml", table + textwrap.dedent(settings))
    for name, content in (files or {}).items():
        write(folder / name, content)
    return folder


def adopted(folder, reference, tests, inputs=None):
    """An exercise whose learners write calc.py. `inputs` is strategies/inputs.py without its imports."""
    given = {
        "reference": write(folder / "given/calc.py", reference),
        "tests": write(folder / "given/test_calc.py", f"from calc import *\n{textwrap.dedent(tests)}"),
    }
    root = mutagrade.new(folder / "made", **given).project.root
    if inputs is not None:
        imports = "from hypothesis import strategies as st\nfrom mutagrade.inputs import *\n"
        write(root / "strategies/inputs.py", imports + textwrap.dedent(inputs))
    return root


def notebook(*cells):
    """A cell is its code, or a pair of its type and its text."""
    pairs = [("code", cell) if isinstance(cell, str) else cell for cell in cells]
    listed = [{"cell_type": kind, "metadata": {}, "source": text.splitlines(True)} for kind, text in pairs]
    return json.dumps({"cells": listed, "metadata": {}, "nbformat": 4, "nbformat_minor": 5}).encode()


def fill(folder, files):
    for name, content in files.items():
        write(folder / name, content)
    return folder


def configure(exercise, keys="", tables=""):
    """Adds `keys` to [tool.mutagrade], and `tables` after all others."""
    edit(exercise / "pyproject.toml", "[tool.mutagrade]\n", f"[tool.mutagrade]\n{keys}\n")
    append(exercise / "pyproject.toml", tables)
    return exercise


def sheet(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def grades(out):
    header, *rows = sheet(out / "grades.csv")
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}


def solve(course, module, folder):
    """Writes the module's reference and its model suite into a learner's folder."""
    for unit in mutagrade.load(module, course=course).project.units:
        write(folder / unit.path, unit.reference)
    if (model := course / "ref/learner-tests" / module).is_dir():
        shutil.copytree(model, folder, dirs_exist_ok=True)
    return folder


def thinned(cases, *marks):
    """Leaves every second case to the soak, for a test whose cases are of one kind and each take seconds."""
    return [pytest.param(case, marks=[pytest.mark.soak] if number % 2 else marks) for number, case in enumerate(cases)]
