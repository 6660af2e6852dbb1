"""An earlier run orders the work of the next one. It answers for it only to resume, under the very same conditions."""

import json
import os
import subprocess
import sysconfig

import pytest
from projects import environment, lay_out, mutate, mutated, verdicts
from support import COMMAND, edit, processes_in, run_json, thinned, wait_for, write

import mutagrade

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_plugins")]

TRIPLE = "def triple(n):\n    return n * 3\n"
FROM_A_CHILD = "int(subprocess.check_output([sys.executable, '-c', 'print(open(\".number\").read())']))"
# Each has the number that a test passes on, and what turns that from 2 into 0.
HIDDEN_INPUTS = {
    "a function that only the test names": ("calc.two()", lambda root, _: edit(root / "calc.py", "1 + 1", "1 - 1")),
    "a function that is looked up": (
        "getattr(calc, 'tw' + 'o')()",
        lambda root, _: edit(root / "calc.py", "1 + 1", "1 - 1"),
    ),
    "a dot-file that a child reads": (FROM_A_CHILD, lambda root, _: write(root / ".number", "0")),
    "a copy of the variables": ("int(os.environ.copy().get('N', 2))", lambda _, patch: patch.setenv("N", "0")),
}


@pytest.mark.parametrize("name", thinned(HIDDEN_INPUTS))
def test_a_rerun_sees_any_change(tmp_path, monkeypatch, name):
    number, change = HIDDEN_INPUTS[name]
    tests = f"import calc, os, subprocess, sys\ndef test_it():\n    n = {number}\n    assert calc.triple(n) == 3 * n\n"
    lay_out(tmp_path, {"calc.py": f"{TRIPLE}def two():\n    return 1 + 1\n", "test_calc.py": tests, ".number": "2"})
    assert mutate(tmp_path, only=["triple#*"]).score == 1
    change(tmp_path, monkeypatch)
    assert mutate(tmp_path, only=["triple#*"]).score == 0


def test_an_edit_during_a_run_counts_in_the_next_one_only(tmp_path):
    started = tmp_path / "started"
    tests = f"import calc\ndef test_it():\n    open({str(started)!r}, 'w').close()\n    assert calc.triple(2) == 6\n"
    project = lay_out(tmp_path / "project", {"calc.py": TRIPLE, "test_calc.py": tests})
    with subprocess.Popen([*COMMAND, "mutate", "--json"], cwd=project, stdout=subprocess.PIPE) as process:
        wait_for(started.exists)
        edit(project / "test_calc.py", "== 6", "!= 99")
        assert json.load(process.stdout)["score"] == 1
    assert mutate(project).score == 0


def test_a_rerun_tries_the_last_killer_first(tmp_path):
    tests = "import calc\n" + "".join(f"def test_{name}(): assert calc.triple(0) == 0\n" for name in "ab")
    tests += "def test_c(): assert calc.triple(2) == 6\n"
    assert mutated(tmp_path, TRIPLE, tests).mutants[0].killed_by == ("test_calc.py::test_c",)
    write(tmp_path / "test_calc.py", tests.replace("(0) == 0", "(1) == 3"))
    assert mutate(tmp_path / "calc.py").mutants[0].killed_by == ("test_calc.py::test_c",)
    afresh = mutate(tmp_path / "calc.py", options=mutagrade.Options(cache=False))
    assert afresh.mutants[0].killed_by == ("test_calc.py::test_a",)


IN_OWN_ENVIRONMENT = ("mutate", "--python", ".venv/bin/python")


def interrupted(folder, scratch):
    """A project of 30 mutants, and the output of a run that was stopped among them."""
    log = folder / "log"
    code = f"def many():\n    return {list(range(30))}\n"
    tests = f"""\
        import calc, time
        def test_many():
            if calc.many() != list(range(30)):
                open({str(folder / "log")!r}, "a").write("x")
                time.sleep(0.05)
                assert False
        """
    log.touch()
    settings = f"[tool.mutagrade.limits]\nwritable = [{str(log)!r}]\n"
    project = lay_out(folder / "project", {"calc.py": code, "test_calc.py": tests, "pyproject.toml": settings})
    # Our own environment imports from the checkout, where other checks write meanwhile.
    (site,) = environment(project / ".venv").parents[1].glob("lib/*/site-packages")
    write(site / "packages.pth", sysconfig.get_path("purelib"))
    # The same variables as `run` passes on, since readline adds to the process's own.
    command = [*COMMAND, *IN_OWN_ENVIRONMENT, "--json"]
    with subprocess.Popen(command, cwd=project, env=os.environ, stdout=subprocess.PIPE) as process:
        wait_for(lambda: log.stat().st_size > 25)
        process.terminate()  # it counts as Ctrl-C, which a shell turns off for jobs in the background
        partial = json.load(process.stdout)
    assert (process.returncode, partial["exit"], partial["is_unfinished"]) == (130, 130, True)
    assert 0 < len(partial["mutants"]) < 30 and not processes_in(scratch)
    return project, partial


def test_after_ctrl_c_it_prints_what_it_has_and_resumes_once(tmp_path, scratch, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(scratch))
    project, partial = interrupted(tmp_path, scratch)
    environment(tmp_path / "another", "pytest")  # uv may link the very files that the run has hashed.
    whole = run_json(*IN_OWN_ENVIRONMENT, cwd=project, COLUMNS="132")
    assert (whole["score"], len(whole["mutants"]), whole["reused"]) == (1, 30, len(partial["mutants"]))
    assert run_json(*IN_OWN_ENVIRONMENT, "--only", "many#1", cwd=project)["reused"] == 0


@pytest.mark.soak
@pytest.mark.parametrize("change", ["file", "package", "variable"])
def test_any_change_ends_the_chance_to_resume(tmp_path, scratch, monkeypatch, change):
    monkeypatch.setenv("TMPDIR", str(scratch))
    project, _ = interrupted(tmp_path, scratch)
    if change == "file":
        write(project / ".notes", "new")
    elif change == "package":
        write(next(project.glob(".venv/lib/*/site-packages")) / "new.py", "")
    else:
        monkeypatch.setenv("UNRELATED", "new")
    again = run_json(*IN_OWN_ENVIRONMENT, "--only", "many#1", cwd=project)
    assert (again["reused"], again["score"]) == (0, 1)


def test_two_runs_at_once_do_not_meet(tmp_path):
    tests = """\
        import calc, os, time
        def test_it():
            open("out", "x").close(), time.sleep(0.1), calc.triple(2), os.remove("out")
        """
    lay_out(tmp_path, {"calc.py": TRIPLE, "test_calc.py": tests})
    with subprocess.Popen([*COMMAND, "mutate", "--json"], cwd=tmp_path, stdout=subprocess.PIPE) as other:
        assert set(verdicts(mutate(tmp_path)).values()) == {"survived"}
        assert json.load(other.stdout)["score"] == 0
