"""The installed command on Windows Python, driven from Linux through Wine. `make test-windows` runs these."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

FOLDER = os.environ.get("MUTAGRADE_WINDOWS", "")
pytestmark = pytest.mark.skipif(not FOLDER, reason="needs Wine: make test-windows")

ROOT = Path(__file__).parents[2]
PREFIX = Path(FOLDER, "wine").resolve()
COMMAND = Path(FOLDER, "venv/Scripts/mutagrade.exe").resolve()
SECONDS = 480

RIGHT = """\
from itertools import groupby


def encode(text):
    return [(character, len(list(run))) for character, run in groupby(text)]
"""
WRONG = """\
def encode(text):
    return [(character, 1) for character in text]
"""
# Asked for a child's CPU time, Wine 8 gives the caller's, so a judge that is blind to sleep would time out on its own
# polling. This gives a sleeper's time as Windows would.
NO_CPU_TIME = "import psutil\npsutil._psplatform.Process.cpu_times = lambda self: (0.0, 0.0, 0.0, 0.0)\n"
# One input is enough: it hangs one test and the probe.
HANGS = """\
import queue
import time
from itertools import groupby


def encode(text):
    if text == "aaab":
        {statement}
    return [(character, len(list(run))) for character, run in groupby(text)]
"""
PLAIN_SUITE = """\
from codec.runs import encode


def test_runs():
    assert encode("aabbcaaa") == [("a", 2), ("b", 2), ("c", 1), ("a", 3)]
"""
DATA_SUITE = """\
from codec.runs import encode


def test_runs():
    with open("data/text.txt") as file:
        assert encode(file.read()) == [("a", 1), ("b", 2), ("a", 3)]
"""
SUBPROCESS_SUITE = """\
import subprocess
import sys


def test_runs():
    code = "from codec.runs import encode; print(encode('abbaaa'))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert done.stdout.strip() == "[('a', 1), ('b', 2), ('a', 3)]", done.stderr
"""


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def without_cpu_time(folder):
    return {"PYTHONPATH": windows_path(write(folder / "site/sitecustomize.py", NO_CPU_TIME).parent)}


def running():
    """This prefix's Python processes, by Linux pid. Wine's own services have other names."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # it has ended, or is someone else's
            is_python = (process / "comm").read_bytes().strip() in (b"python.exe", b"mutagrade.exe")
            if is_python and os.fsencode(f"WINEPREFIX={PREFIX}") in (process / "environ").read_bytes().split(b"\0"):
                found.append(int(process.name))
    return found


def left_running():
    """Windows ends processes asynchronously, so they get a moment to go."""
    deadline = time.monotonic() + 5
    while (found := running()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return found


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    """Wine's environment, with one server for all the tests, since each boot takes seconds."""
    environment = {name: os.environ[name] for name in ("PATH", "HOME", "USER", "TMPDIR") if name in os.environ} | {
        "LC_ALL": "C.UTF-8",
        "WINEPREFIX": str(PREFIX),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml,winemenubuilder.exe=",  # as in .ci/windows_python
        "MUTAGRADE_CACHE_DIR": windows_path(tmp_path_factory.mktemp("cache")),
    }

    def call(*command, check=True):
        # No pipes: Wine's services would inherit them and keep them open.
        silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run(command, env=environment, timeout=SECONDS, check=check, **silent)

    def stop():
        call("wineserver", "-k", check=False)  # fails if there is none
        call("wineserver", "-w")

    stop()
    try:
        call("wineserver", "-p")
        call("wine", "wineboot")
        yield environment
    finally:
        stop()


@pytest.fixture(scope="module")
def mutagrade(wine):
    def run(*arguments, cwd=None, **variables):
        words = [windows_path(each) if isinstance(each, Path) else each for each in arguments]
        command = ["wine", COMMAND, *words, "--json"]
        try:
            # Pipes all round: Windows Python cannot start on a Unix file.
            done = subprocess.run(
                command, input=b"", capture_output=True, cwd=cwd, env=wine | variables, timeout=SECONDS
            )
            assert not left_running(), "the command left processes behind"
        except subprocess.TimeoutExpired:
            raise pytest.fail.Exception(f"{words[0]} did not end in {SECONDS} s", pytrace=False) from None
        finally:
            for pid in running():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
        errors = done.stderr.decode(errors="replace")
        assert done.stdout and "Traceback" not in errors, errors
        result = json.loads(done.stdout)
        assert "error" not in result, result["error"]
        assert result["exit"] == done.returncode
        return result

    return run


@pytest.fixture(scope="module")
def exercise(mutagrade, tmp_path_factory):
    folder = tmp_path_factory.mktemp("a folder") / "runs"  # Windows paths often hold a space
    assert mutagrade("new", folder)["exit"] == 0
    return folder


@pytest.fixture(scope="module")
def impatient_exercise(exercise, tmp_path_factory):
    """With a low limit, and without Hypothesis in its tests, which each of their children would import."""
    folder = shutil.copytree(exercise, tmp_path_factory.mktemp("impatient") / "runs")
    (folder / "tests/conftest.py").unlink()
    tests = folder / "tests/contract/test_runs.py"
    lines = tests.read_text().partition("@given")[0].splitlines(keepends=True)
    tests.write_text("".join(line for line in lines if not line.startswith(("from hypothesis", "from strategies"))))
    with (folder / "pyproject.toml").open("a") as settings:
        settings.write("\n[tool.mutagrade.limits]\ncpu_seconds = 0.5\n")
    return folder


def verdict(result):
    return result["exit"], result["verdict"]["result"]


def outcomes(result):
    return {test["name"]: test["outcome"] for test in result["tests"]}


def statuses(result, origin="named"):
    return {mutant["id"]: mutant["status"] for mutant in result["mutants"] if mutant["origin"] == origin}


def assert_suite_passes(result):
    assert result["rejects_right"] == []
    assert statuses(result) == {"m01": "killed", "m02": "killed"}, result["message"]
    assert (result["exit"], result["passed"]) == (0, True), result["message"]


def test_start_writes_a_stub_that_is_not_started(mutagrade, exercise, tmp_path):
    started = mutagrade("start", exercise, cwd=tmp_path)
    assert (started["exit"], len(started["written"])) == (0, 1)
    assert "def encode(" in (tmp_path / "python/codec/runs.py").read_text()
    checked = mutagrade("check", exercise, cwd=tmp_path)
    assert verdict(checked) == (2, "not_started")
    assert "stub" in checked["message"]


def test_a_right_solution_passes(mutagrade, exercise, tmp_path):
    write(tmp_path / "python/codec/runs.py", RIGHT)
    result = mutagrade("check", exercise, tmp_path)
    assert verdict(result) == (0, "pass")
    assert list(outcomes(result).values()) == ["passed"] * 3


def test_a_wrong_solution_fails_with_its_counterexample(mutagrade, exercise, tmp_path):
    result = mutagrade("check", exercise, write(tmp_path / "wrong.py", WRONG))
    assert verdict(result) == (1, "fail")
    assert outcomes(result)["test_worked_example"] == "failed"
    assert [(each["clause"], each["witness"]["text"]) for each in result["findings"]] == [("answer", "encode('AA')")]


@pytest.mark.parametrize(
    "statement", ["while True: pass", "time.sleep(1000)", "queue.Queue().get()"], ids=["loop", "sleep", "queue"]
)
def test_a_hang_times_out_and_leaves_no_process(mutagrade, impatient_exercise, tmp_path, statement):
    solution = write(tmp_path / "hangs.py", HANGS.format(statement=statement))
    sleeps = not statement.startswith("while")
    result = mutagrade("check", impatient_exercise, solution, **(without_cpu_time(tmp_path) if sleeps else {}))
    assert verdict(result) == (1, "fail")
    assert outcomes(result) == {"test_worked_example": "timeout", "test_a_character_can_come_back": "passed"}
    assert not sleeps or "slept or waited" in result["tests"][0]["message"]


def test_matrix_kills_the_named_mutants(mutagrade, exercise):
    result = mutagrade("matrix", exercise, "--mutants", "named")
    assert (result["exit"], statuses(result)) == (0, {"m01": "killed", "m02": "killed"})
    assert all(mutant["killed_by_designated"] for mutant in result["mutants"])


def test_mutate_grades_a_suite_on_generated_mutants_too(mutagrade, exercise, tmp_path):
    result = mutagrade("mutate", exercise, write(tmp_path / "test_mine.py", PLAIN_SUITE), "--mutants", "all")
    assert_suite_passes(result)
    assert set(statuses(result, "generated").values()) == {"killed"}


def test_a_test_can_open_a_data_file_by_relative_path(mutagrade, exercise, tmp_path):
    write(tmp_path / "test_mine.py", DATA_SUITE)
    write(tmp_path / "data/text.txt", "abbaaa")
    assert_suite_passes(mutagrade("mutate", exercise, ".", "--mutants", "named", cwd=tmp_path))


def test_a_test_can_import_the_unit_in_a_subprocess(mutagrade, exercise, tmp_path):
    suite = write(tmp_path / "test_mine.py", SUBPROCESS_SUITE)
    assert_suite_passes(mutagrade("mutate", exercise, suite, "--mutants", "named"))


def test_an_ordinary_project_is_mutated(mutagrade, tmp_path):
    """In a run this long, the judge's own CPU time would pass any child's limit."""
    result = mutagrade("mutate", ROOT / "examples/shop", **without_cpu_time(tmp_path))
    assert Counter(statuses(result, "generated").values()) == {"killed": 7, "survived": 2, "uncovered": 4}


def test_a_right_toposort_passes(mutagrade):
    result = mutagrade("check", "M06.1", ROOT / "impl/solutions/enter_leave.py")
    assert {test["name"]: test["message"] for test in result["tests"] if test["outcome"] != "passed"} == {}
    assert verdict(result) == (0, "pass")


def test_preorder_fails_and_is_named(mutagrade):
    result = mutagrade("check", "M06.1", ROOT / "examples/preorder.py")
    assert verdict(result) == (1, "fail")
    assert {finding["pitfall"] for finding in result["findings"]} == {"s02"}
