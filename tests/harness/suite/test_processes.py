"""A run ends as pytest would, and no process outlives it."""

import os
import signal
import subprocess

import psutil
import pytest
from projects import lay_out, mutated, verdicts
from support import COMMAND, wait_for, write

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_plugins")]

ONE = "def one():\n    return 1\n"


def detaching(pids, then):
    """A test whose grandchild has a session of its own and no variables, and is ended only if the test passes."""
    return f"""\
        import calc, os, subprocess, time
        def test_server():
            command = "sleep 600 >/dev/null 2>&1 & echo $!"
            pid = int(subprocess.check_output(command, shell=True, cwd="/", env={{}}, start_new_session=True))
            with open({str(pids)!r}, "a") as file:
                print(pid, file=file)
            {then}
            os.kill(pid, 9)
        """


def running(pids):
    alive = (psutil.Process(pid) for pid in map(int, pids.read_text().split()) if psutil.pid_exists(pid))
    return [each for each in alive if each.status() != psutil.STATUS_ZOMBIE]


@pytest.mark.parametrize("isolation", ["fork", "spawn"])
def test_a_detached_child_goes_when_a_mutant_fails_its_test(tmp_path, isolation):
    pids = write(tmp_path / "pids", "")
    report = mutated(tmp_path / "project", ONE, detaching(pids, "assert calc.one() == 1"), isolation=isolation)
    assert verdicts(report) == {"one#1": "killed"} and pids.read_text() and not running(pids)


def test_a_detached_child_goes_when_the_run_is_killed(tmp_path):
    pids = write(tmp_path / "pids", "")
    project = lay_out(tmp_path / "project", {"calc.py": ONE, "test_calc.py": detaching(pids, "time.sleep(60)")})
    with subprocess.Popen([*COMMAND, "mutate"], cwd=project, start_new_session=True) as process:
        wait_for(lambda: running(pids))
        os.killpg(process.pid, signal.SIGKILL)
    wait_for(lambda: not running(pids), 20)


def test_ctrl_c_lets_the_fixtures_tear_down(tmp_path):
    log = write(tmp_path / "log", "")
    tests = f"""\
        import pytest, time
        @pytest.fixture
        def service():
            open({str(log)!r}, "w").write("up")
            yield
            open({str(log)!r}, "w").write("down")
        def test_slow(service):
            time.sleep(60)
        """
    project = lay_out(tmp_path / "project", {"calc.py": ONE, "test_calc.py": tests})
    with subprocess.Popen([*COMMAND, "mutate"], cwd=project) as process:
        wait_for(log.read_text)
        process.terminate()
    assert (process.returncode, log.read_text()) == (130, "down")


def test_a_thread_that_keeps_pytest_alive_is_ended_and_named(tmp_path):
    tests = """\
        import calc, threading
        def test_it():
            threading.Thread(target=threading.Event().wait).start()
            assert calc.one() == 1 and calc.two()
        """
    report = mutated(tmp_path, f"{ONE}def two():\n    return 2\n", tests)
    assert verdicts(report) == {"one#1": "killed", "two#1": "survived"}
    assert any("A thread keeps pytest alive" in note for note in report.notes)


@pytest.mark.soak
def test_a_mutant_that_leaves_such_a_thread_hangs_pytest_and_so_is_killed(tmp_path):
    code = "def is_daemon():\n    return True\n"
    tests = """\
        import calc, threading
        def test_it():
            threading.Thread(target=threading.Event().wait, daemon=calc.is_daemon()).start()
        """
    assert verdicts(mutated(tmp_path, code, tests)) == {"is_daemon#1": "killed"}
