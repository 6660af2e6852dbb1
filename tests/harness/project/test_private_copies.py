"""Whatever the tests and the mutants do, the user's files stay as they are."""

import os
import random
import signal
import subprocess
import sys

import pytest
from projects import commit_all, contents, lay_out, mutate, mutated, status_of, verdicts
from support import COMMAND, processes_in, run, thinned, wait_for, write

from mutagrade.process.confinement import can_limit_writes
from mutagrade.suite.copied.outside import Outside

slow = pytest.mark.slow
pytestmark = pytest.mark.usefixtures("no_plugins")

ONE = "def one():\n    return 1\n"
NAMES = [".env", "data.json", "calc.py", "notes/a.txt", "notes/b.txt", "new.txt", "notes"]
STEPS = [
    "open({0!r}, 'w').write('x')",
    "open({0!r}, 'a').write('#')",
    "os.remove({0!r})",
    "os.replace({0!r}, {1!r})",
    "shutil.rmtree({0!r})",
    "os.chmod({0!r}, 0o700)",
    "os.symlink({0!r}, {1!r})",
    "os.makedirs({0!r} + '.d')",
    "subprocess.run(['rm', '-r', {0!r}])",
]


def random_project(folder, seed, started):
    """Its code, a fixture, a session hook and an exit handler each change some files."""
    rng = random.Random(seed)

    def steps(number):
        drawn = (rng.choice(STEPS).format(*rng.sample(NAMES, 2)) for _ in range(number))
        return "".join(f"    with contextlib.suppress(OSError):\n        {step}\n" for step in drawn)

    imports = "import atexit, contextlib, os, pytest, shutil, subprocess\n"
    files = {
        "calc.py": f"{imports}def work():\n{steps(2)}",
        "conftest.py": f"{imports}@pytest.fixture\ndef place():\n{steps(2)}    yield\n{steps(1)}"
        f"def pytest_sessionfinish():\n{steps(1)}@atexit.register\ndef at_exit():\n{steps(1)}",
        "test_calc.py": f"import calc\ndef test_work(place):\n    calc.work(), open({str(started)!r}, 'a').write('x')",
    }
    lay_out(folder, {name: f"# {name}\n" for name in NAMES[:5]} | files)
    (folder / "link").symlink_to(folder / "notes")
    return folder


@pytest.mark.parametrize("ending", ["finished", "interrupted", "killed"])
@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=slow), pytest.param(2, marks=pytest.mark.soak)])
def test_the_tree_is_the_same_however_the_run_ends(tmp_path, scratch, seed, ending):
    started = write(tmp_path / "started", "")
    project = random_project(tmp_path / "project", seed, started)
    before = contents(project)
    command = [*COMMAND, "mutate", "calc.py", "--no-cache", *(["--only=work#[1-4]*"] if ending == "finished" else [])]
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    with subprocess.Popen(command, cwd=project, env=variables | {"TMPDIR": str(scratch)}) as process:
        if ending != "finished":
            wait_for(lambda: started.stat().st_size > seed)  # in the baseline, or among the mutants
            process.send_signal(signal.SIGTERM if ending == "interrupted" else signal.SIGKILL)
    assert process.returncode in {"finished": (0, 1), "interrupted": (130,), "killed": (-signal.SIGKILL,)}[ending]
    wait_for(lambda: not processes_in(scratch) and not any(scratch.iterdir()))
    assert contents(project) == before


@slow
def test_what_one_mutant_spoils_does_not_kill_the_next(tmp_path):
    code = f"def trim(text):\n    return text[:-1]\n{ONE}"
    tests = """\
        import calc, pathlib
        def test_round_trip():
            assert pathlib.Path("data").read_text() == "ab"
            pathlib.Path("data").write_text(calc.trim("abc"))
            calc.one()
        """
    assert set(verdicts(mutated(tmp_path, code, tests, {"data": "ab"}, jobs=1)).values()) == {"survived"}


@slow
def test_workers_do_not_meet_in_the_tree(tmp_path):
    tests = """\
        import calc, subprocess
        def test_build():
            subprocess.check_call("mkdir build && sleep 0.1 && rmdir build", shell=True)
            assert calc.width() == 6
        """
    report = mutated(tmp_path, "def width():\n    return 1 + 2 + 3\n", tests, jobs=2)
    assert (report.score, report.flaky) == (1, ())


@slow
def test_the_copy_has_dot_files_links_modes_and_gits_view(tmp_path):
    tests = """\
        import calc, os, subprocess
        def git(*words):
            return subprocess.check_output(["git", *words], text=True)
        def test_copy():
            assert open(".env").read() == open("near").read() == open("far").read() == open("../beside").read()
            assert os.access("run.sh", os.X_OK) and calc.one() == 1
            assert "run.sh" in git("ls-files") and git("status", "--short", ".env") == ""
            git("tag", "made"), open("far", "w").close()
        """
    project = lay_out(tmp_path / "project", {"calc.py": ONE, "test_calc.py": tests, ".env": "x", "run.sh": ""})
    write(tmp_path / "beside", "x")
    (project / "run.sh").chmod(0o755)
    (project / "near").symlink_to(".env")
    (project / "far").symlink_to(project / ".env")
    commit_all(project)
    before = contents(tmp_path)
    assert mutate(project).score == 1 and contents(tmp_path) == before


@slow
def test_a_test_that_writes_to_the_real_tree_by_its_full_path_is_refused_with_that_cause(tmp_path):
    real = write(tmp_path / "notes.txt", "mine")
    lay_out(tmp_path, {"calc.py": ONE, "test_calc.py": f"def test_it():\n    open({str(real)!r}, 'w').close()\n"})
    done = run("mutate", cwd=tmp_path)
    assert done.returncode == 5 and real.read_text() == "mine"
    assert f"kept from changing {real}" in done.stderr and "the fault is mutagrade's" in done.stderr


CLEARING = {
    "Python": "shutil.rmtree(os.path.join(HOME, 'cache'))",
    "a program": "subprocess.run(['rm', '-rf', os.path.join(HOME, 'cache')])",
}
WITHOUT_LANDLOCK = "from mutagrade.suite.copied import station\nstation.can_limit_writes = lambda: False\n"


@slow
@pytest.mark.parametrize("landlock", ["", WITHOUT_LANDLOCK], ids=["as it is here", "without Landlock"])
@pytest.mark.parametrize("way", thinned(CLEARING))
def test_outside_the_copy_a_mutant_changes_only_what_the_suite_does(tmp_path, way, landlock):
    home = write(tmp_path / "home/notes.txt", "mine").parent
    (home / "cache").mkdir()
    code = f"import os, shutil, subprocess\nHOME = {str(home)!r}\ndef clear():\n    {CLEARING[way]}\n"
    tests = (
        "import calc, os\ndef test_clear():\n    os.makedirs(calc.HOME + '/cache', exist_ok=True)\n    calc.clear()\n"
    )
    project = lay_out(tmp_path / "project", {"calc.py": code, "test_calc.py": tests})
    script = f"{landlock}from mutagrade.cli import main\nmain()"
    done = subprocess.run([sys.executable, "-c", script, "mutate"], cwd=project, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    assert (home / "notes.txt").read_text() == "mine" and "trying to change your other files" in done.stdout


@slow
@pytest.mark.skipif(not can_limit_writes(), reason="needs Landlock")
def test_landlock_stops_what_no_audit_event_shows(tmp_path):
    notes = write(tmp_path / "notes.txt", "mine")
    code = f"import ctypes\nNOTES = {bytes(notes)!r}\n"
    code += "def tidy(n):\n    if n > 0:\n        ctypes.CDLL(None).unlink(NOTES)\n"
    report = mutated(tmp_path / "project", code, "import calc\ndef test_tidy(): calc.tidy(0)\n")
    assert status_of(report, "if n >= 0:") == "survived" and notes.read_text() == "mine"


@slow
@pytest.mark.parametrize(
    "call",
    [
        "['find', HOME, '-name', '*' if everything else '*.tmp', '-delete']",
        "f'rm -f {HOME}/*' + '.tmp'[everything * 4 :], shell=True",
    ],
)
def test_a_program_gets_a_folder_outside_only_on_the_baselines_command_line(tmp_path, call):
    notes = write(tmp_path / "home/notes.txt", "mine")
    code = f"import subprocess\nHOME = {str(notes.parent)!r}\n"
    code += f"def clean(everything=False):\n    subprocess.run({call})  # pragma: no mutate\n"
    tests = "import calc\ndef test_clean():\n    open(calc.HOME + '/a.tmp', 'w').close()\n    calc.clean()\n"
    mutant = mutated(tmp_path / "project", code, tests).mutants[-1]
    assert notes.read_text() == "mine" and "kept from changing" in mutant.reason


@slow
def test_a_file_outside_that_a_mutant_spoils_is_put_back(tmp_path):
    state = write(tmp_path / "state", "1")
    tests = f"""\
        import calc, pathlib
        def test_state():
            state = pathlib.Path({str(state)!r})
            assert state.read_text() == "1"
            state.write_text(str(calc.one()))
        """
    assert verdicts(mutated(tmp_path / "project", ONE, tests)) == {"one#1": "survived"} and state.read_text() == "1"


@slow
def test_a_part_of_a_monorepo_reads_the_files_above_it(tmp_path):
    write(tmp_path / "fixtures/one.txt", "1")
    tests = "import calc\ndef test_one():\n    assert str(calc.one()) == open('../../fixtures/one.txt').read()\n"
    assert mutated(tmp_path / "packages/a", ONE, tests).score == 1


@pytest.mark.soak
def test_a_large_folder_is_copied_once_it_is_listed_as_writable(tmp_path):
    tests = "import calc\ndef test_one():\n    open('data/out', 'w').close()\n    assert calc.one() == 1\n"
    lay_out(tmp_path, {"calc.py": ONE, "test_calc.py": tests} | {f"data/{number}": "" for number in range(5001)})
    assert "The copy only links to data" in run("mutate", cwd=tmp_path).stderr
    write(tmp_path / "pyproject.toml", "[tool.mutagrade.limits]\nwritable = ['data']\n")
    assert mutate(tmp_path).score == 1 and not (tmp_path / "data/out").exists()


@slow
def test_a_read_only_checkout_gets_a_copy_that_can_take_mutants(tmp_path):
    tests = "import calc, os\ndef test_one():\n    assert calc.one() == 1 and os.stat('.').st_mode & 0o200\n"
    lay_out(tmp_path, {"calc.py": ONE, "test_calc.py": tests}).chmod(0o555)
    assert mutate(tmp_path).score == 1


def test_a_users_file_is_kept_where_the_suite_makes_and_removes_one_of_that_name(tmp_path):
    theirs, leftover = write(tmp_path / "theirs.tmp", "saved during the run"), tmp_path / "leftover.tmp"
    outside = Outside({}, [], [str(theirs), str(leftover)], [], frozenset())
    with outside.put_back_afterwards():
        leftover.touch()
    assert theirs.exists() and not leftover.exists()
