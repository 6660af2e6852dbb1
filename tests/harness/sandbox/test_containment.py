"""One submission, a full disk or another system never harms a run."""

import subprocess
import sys

import pytest
from projects import mutated, verdicts
from support import COMMAND, RIGHT, append, run, run_json, small_exercise, write

import mutagrade
from mutagrade.process import meter

FILLS_THE_DISK = """
import contextlib, itertools
def encode(text):
    for number in itertools.count():
        with contextlib.suppress(OSError), open(f"debug{number}.log", "w") as file:
            file.write("x" * (1 << 20))
"""


@pytest.fixture
def small_disk(tmp_path):
    """Mounts a tmpfs of the given size."""
    folder = tmp_path / "small"
    folder.mkdir()

    def mount(size):
        if subprocess.run(
            ["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder], capture_output=True
        ).returncode:
            pytest.skip("needs the right to mount a tmpfs")
        return str(folder)

    yield mount
    subprocess.run(["umount", "--lazy", folder], capture_output=True)


def results(report):
    return {row["student"]: row["result"] for row in report["students"]}


@pytest.mark.parametrize("size", ["100k", "3m"])
@pytest.mark.slow
def test_a_full_disk_is_an_error_and_is_not_remembered(size, plain_exercise, tmp_path, small_disk):
    solution = write(tmp_path / "a.py", f"open('notes', 'wb').write(bytes(4 << 20))\n{RIGHT}")
    done = run("check", plain_exercise, solution, TMPDIR=small_disk(size))
    assert done.returncode == 5 and "Free some space, or set TMPDIR" in done.stderr
    assert run("check", plain_exercise, solution).returncode == 0


@pytest.mark.slow
def test_a_student_who_fills_the_disk_fails_alone(plain_exercise, tmp_path, small_disk):
    write(tmp_path / "class/a.py", FILLS_THE_DISK)
    for name in "bcd":
        write(tmp_path / f"class/{name}.py", f"{RIGHT}# {name}\n")
    report = run_json("grade", plain_exercise, tmp_path / "class", "--out", tmp_path / "out", TMPDIR=small_disk("60m"))
    assert results(report) == {"a": "fail", "b": "pass", "c": "pass", "d": "pass"}


@pytest.mark.parametrize(
    "body",
    [
        "for n in itertools.count(): open(str(n), 'w').write('x' * 99_999)",
        "for n in itertools.count(): open(str(n), 'w')",
        "kept = tempfile.TemporaryFile(); kept.write(bytes(9 << 20)); time.sleep(9)",
        "while True: os.mkdir('d'); os.chdir('d')",
    ],
    ids=["large files", "empty files", "deleted files", "deep folders"],
)
def test_scratch_space_has_a_quota(body, plain_exercise, tmp_path, scratch):
    append(plain_exercise / "pyproject.toml", "disk_mb = 4")
    solution = write(tmp_path / "a.py", f"import itertools, os, tempfile, time\ndef encode(text):\n    {body}\n")
    result = run_json("check", plain_exercise, solution, "--kind", "smoke", TMPDIR=str(scratch))
    assert result["exit"] == 1 and "wrote more than 4 MB of files" in result["tests"][0]["message"]
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    "body",
    [
        "return [('a', 10**9)] if text == 'a' else []",
        "return [('a' * 30_000_000, 1)]",
        'while True: os.write(4, b\'{"type":"Observed"}\\n\' * 50_000)',
    ],
    ids=["swells in explain", "large", "forged"],
)
@pytest.mark.slow
def test_answers_cannot_swell_the_judge(body, plain_exercise, tmp_path):
    solution = write(tmp_path / "a.py", f"import os\ndef encode(text):\n    {body}\n")
    program = "import mutagrade, resource, sys\nreport = mutagrade.check(*sys.argv[1:])\n"
    program += "print(int(report.exit), open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    code, peak_kb = subprocess.check_output([sys.executable, "-P", "-c", program, plain_exercise, solution]).split()
    assert int(code) == 1 and int(peak_kb) < 256 * 1024


def test_an_answer_that_makes_the_probe_itself_crash_fails_on_that_case(plain_exercise, tmp_path):
    crashing = """
    import os
    type(probe).explain = lambda self, text, runs, reference: os.abort() if runs != reference else []
    """
    append(plain_exercise / "strategies/probe.py", crashing)
    (finding,) = mutagrade.check(
        plain_exercise, write(tmp_path / "a.py", "def encode(text):\n    return []\n")
    ).findings
    assert (finding.clause, finding.witness.text) == ("finishes", "'a'")


def test_no_answer_or_forged_report_stops_a_class(plain_exercise, tmp_path):
    write(tmp_path / "class/huge.py", "def encode(text):\n    return [('a', 10**5000)]\n")
    forged = 'os.ftruncate(4, 0); os.write(4, b\'{"type":"Ready"}\\n{"type":"Refused","message":"stop"}\\n\')'
    write(tmp_path / "class/forger.py", f"import os\n{forged}\n{RIGHT}os._exit(0)")
    write(tmp_path / "class/right.py", RIGHT)
    rows = mutagrade.grade(plain_exercise, tmp_path / "class", tmp_path / "out").students
    assert rows[0].result != "pass" and [row.result for row in rows[1:]] == ["fail", "pass"]


def test_a_second_grade_into_the_same_folder_is_refused_at_its_start(plain_exercise, tmp_path):
    write(tmp_path / "first/sample.py", RIGHT)
    write(tmp_path / "second/late.py", "")
    refusals = []

    def meanwhile(done, total):
        refusals.append(run("grade", plain_exercise, tmp_path / "second", "--out", tmp_path / "out"))

    mutagrade.grade(plain_exercise, tmp_path / "first", tmp_path / "out", progress=meanwhile)
    assert refusals and all(each.returncode == 5 and "another `grade` is writing" in each.stderr for each in refusals)
    assert [page.name for page in (tmp_path / "out/feedback").iterdir()] == ["sample.html"]


@pytest.mark.parametrize("name", ["feedback/bob.html", "feedback/alice.html", "report.html", "grades.csv", ".pages"])
def test_a_foreign_file_in_a_results_folder_is_never_replaced(name, plain_exercise, tmp_path):
    write(tmp_path / "class/alice.py", "")
    mutagrade.grade(plain_exercise, tmp_path / "class", tmp_path / "out")
    foreign = write(tmp_path / "out" / name, "written by hand")
    write(tmp_path / "class/bob.py", "")
    with pytest.raises(mutagrade.UsageError, match="was not written by mutagrade"):
        mutagrade.grade(plain_exercise, tmp_path / "class", tmp_path / "out")
    assert foreign.read_text() == "written by hand"


def test_a_foreign_page_of_a_student_who_left_is_kept(plain_exercise, tmp_path):
    write(tmp_path / "class/alice.py", "")
    mutagrade.grade(plain_exercise, tmp_path / "class", tmp_path / "out")
    kept = [
        write(tmp_path / "out" / name, "by hand") for name in ("feedback/alice.html", ".progress/notes", ".a.partial")
    ]
    (tmp_path / "class/alice.py").rename(tmp_path / "class/bob.py")
    mutagrade.grade(plain_exercise, tmp_path / "class", tmp_path / "out")
    assert [file.read_text() for file in kept] == ["by hand"] * 3


@pytest.mark.parametrize("closed", [">&-", "<&- >&- 2>&-"])
def test_closed_streams_do_not_change_the_exit_code(closed, plain_exercise, tmp_path):
    arguments = [*COMMAND, "check", plain_exercise, write(tmp_path / "a.py", RIGHT), "--no-cache"]
    assert subprocess.run(["sh", "-c", f'exec "$@" {closed}', "sh", *arguments]).returncode == 0


AS_ON_MACOS = """
import psutil, sys
from mutagrade.cli import main
from mutagrade.process import meter
psutil.Process.status = lambda self: psutil.STATUS_RUNNING
meter.HAS_LINUX_PROC = sys.argv.pop() == "linux"
main()
"""
POLLS = "threading.Thread(target=lambda: [time.sleep(0.05) for _ in itertools.count()]).start(); queue.Queue().get()"


@pytest.mark.parametrize(
    ("clock", "statement"),
    [("other", "queue.Queue().get()"), ("other", "while True: pass"), ("other", POLLS), ("linux", POLLS)],
)
@pytest.mark.slow
def test_a_blocked_solution_ends_where_psutil_calls_every_process_running(clock, statement, plain_exercise, tmp_path):
    solution = write(
        tmp_path / "a.py", f"import itertools, queue, threading, time\ndef encode(text):\n    {statement}\n"
    )
    command = [sys.executable, "-P", "-c", AS_ON_MACOS, "check", plain_exercise, solution, "--kind", "smoke", clock]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1 and "timeout test_worked_example" in done.stdout


@pytest.fixture
def one_child_starves(monkeypatch, tmp_path):
    """The clock is that of macOS, and the first child that hangs on the returned line was only short of a core."""
    flag, violation = write(tmp_path / "machine/is_busy", ""), meter.Meter.violation

    def relieving(self, *arguments, **keywords):
        if stop := violation(self, *arguments, **keywords):
            flag.unlink(missing_ok=True)
        return stop

    monkeypatch.setattr(meter, "HAS_LINUX_PROC", False)
    monkeypatch.setattr(meter.Meter, "violation", relieving)
    yield f"__import__('os').path.exists({str(flag)!r}) and __import__('time').sleep(60)"
    assert not flag.exists()


@pytest.mark.slow
def test_a_starved_child_fails_no_right_solution(one_child_starves, plain_exercise, tmp_path):
    waits = f"{RIGHT}\nplain = encode\ndef encode(text):\n    {one_child_starves}\n    return plain(text)\n"
    assert mutagrade.check(plain_exercise, write(tmp_path / "a.py", waits), kind="smoke").exit == 0


@pytest.mark.slow
def test_a_starved_child_kills_no_mutant(one_child_starves, no_plugins, tmp_path):
    tests = f"import calc\ndef test_one():\n    calc.one() == 1 or {one_child_starves}\n"
    assert verdicts(mutated(tmp_path / "project", "def one():\n    return 1\n", tests, isolation="spawn")) == {
        "one#1": "survived"
    }


@pytest.mark.slow
def test_a_python_without_o_path_grades_with_every_layer(plain_exercise, tmp_path):
    write(tmp_path / "old/sitecustomize.py", "import os\ndel os.O_PATH")
    write(tmp_path / "class/sample.py", RIGHT)
    arguments = ("grade", plain_exercise, tmp_path / "class", "--out", tmp_path / "out")
    report = run_json(*arguments, PYTHONPATH=str(tmp_path / "old"))
    assert results(report) == {"sample": "pass"} and report["sandbox"] == run_json(*arguments)["sandbox"]


@pytest.mark.slow
def test_students_code_is_not_run_where_a_layer_imports_but_cannot_start(plain_exercise, tmp_path):
    write(tmp_path / "refusing/sitecustomize.py", "import landlock\nlandlock.Ruleset.apply = lambda self: 1 / 0")
    write(tmp_path / "class/sample.py", f"open({str(tmp_path / 'ran')!r}, 'w')\n{RIGHT}")
    grade = ("grade", plain_exercise, tmp_path / "class", "--out", tmp_path / "out")
    without_landlock = {"PYTHONPATH": str(tmp_path / "refusing")}
    for command in (grade, ("learn", plain_exercise, tmp_path / "class")):
        done = run(*command, **without_landlock)
        assert done.returncode == 5 and "Landlock is missing" in done.stderr and not (tmp_path / "ran").exists()
    assert "1 pass" in run(*grade, "--no-sandbox", **without_landlock).stdout

    check = ("check", plain_exercise, tmp_path / "class/sample.py")
    assert [run(*check, **without_landlock).returncode, run(*check).returncode] == [0, 1]


def test_under_the_first_landlock_nothing_outside_is_emptied_and_files_can_be_moved(plain_exercise, tmp_path):
    write(tmp_path / "old/sitecustomize.py", "import landlock.plumbing as p\np.landlock_abi_version = lambda: 1")
    data = write(tmp_path / "old/data.txt", "precious")
    solution = f"""
    import contextlib, os, tempfile
    with contextlib.suppress(OSError):
        os.open({str(data)!r}, os.O_RDONLY | os.O_TRUNC)
    os.replace(tempfile.mkstemp(dir=tempfile.mkdtemp())[1], tempfile.mkdtemp() + "/moved")
    """
    append(write(tmp_path / "a.py", RIGHT), solution)
    assert run("check", plain_exercise, tmp_path / "a.py", PYTHONPATH=str(tmp_path / "old")).returncode == 0
    assert data.read_text() == "precious"


def test_a_search_for_data_never_finds_the_files_of_a_class(tmp_path):
    tests = "from pathlib import Path\ndef test_it(): assert [each.stem for each in Path().rglob('*.txt')] == ['one']"
    files = {"deep/one.txt": "", "students/sample_a/calc.py": "VALUE = 2", "students/sample_a/notes.txt": ""}
    exercise = small_exercise(tmp_path / "ex", "VALUE = 1", tests, files=files)
    report = mutagrade.grade(exercise, exercise / "students", out=tmp_path / "out")
    assert [row.result for row in report.students] == ["pass"]


AS_ON_OTHER_PYTHONS = """
import multiprocessing, sys
del sys.set_int_max_str_digits  # Python 3.11.0rc1 lacks it.
default = multiprocessing.context._default_context
default._default_context = multiprocessing.get_context("forkserver")  # Python 3.14 has this default.
"""


@pytest.mark.slow
def test_a_probe_and_a_pool_work_on_the_oldest_and_the_newest_python(plain_exercise, tmp_path):
    write(tmp_path / "other/sitecustomize.py", AS_ON_OTHER_PYTHONS)
    other = {"PYTHONPATH": str(tmp_path / "other")}
    wrong = write(tmp_path / "a.py", "def encode(text):\n    return []\n")
    assert run_json("check", plain_exercise, wrong, **other)["findings"]
    pool = "import multiprocessing\ndef sizes(numbers):\n    return multiprocessing.Pool(1).map(abs, numbers)\n"
    exercise = small_exercise(tmp_path / "ex", pool, "import calc\ndef test_it():\n    assert calc.sizes([-1]) == [1]")
    assert run("check", exercise, write(tmp_path / "b.py", pool), **other).returncode == 0


def test_without_a_network_of_its_own_a_child_gets_no_loopback(plain_exercise, tmp_path):
    refusing = "import fcntl\ndef ioctl(*_): raise PermissionError\nfcntl.ioctl = ioctl"  # No interface comes up.
    write(tmp_path / "refusing/sitecustomize.py", refusing)
    append(plain_exercise / "pyproject.toml", "loopback = true\n")
    done = run("check", plain_exercise, write(tmp_path / "a.py", RIGHT), PYTHONPATH=str(tmp_path / "refusing"))
    assert done.returncode == 5 and "could reach the real network" in done.stderr
