"""`mutate` and `matrix` on an ordinary project, as a user meets them."""

import json
import os
import subprocess

import pytest
from projects import CALC, CALC_TESTS, CALC_VERDICTS, contents, lay_out, mutated, shop, verdicts
from support import COMMAND, append, edit, processes_in, run, run_json, wait_for, write

import mutagrade

slow = pytest.mark.slow


def test_with_no_arguments_it_finds_the_project_shows_each_gap_and_changes_nothing(tmp_path):
    before = contents(shop(tmp_path))
    done = run("mutate", cwd=tmp_path)
    assert done.returncode == 1 and contents(tmp_path) == before
    assert "src/shop/calc.py:6  survived  is_adult#1\n    - return age >= 18\n    + return age > 18\n" in done.stdout
    assert "src/shop/calc.py:10  uncovered  1 mutant that no test runs" in done.stdout
    assert done.stdout.endswith("FAIL src: score 0.40 (threshold 0.80)\n")

    again = run_json("mutate", "--threshold", "0.4", cwd=tmp_path)
    assert (again["exit"], again["reused"]) == (0, 4)
    first = again["mutants"][0]
    assert (first["id"], first["killed_by"]) == ("shop.calc.x_double__mutmut_1", ["tests/test_calc.py::test_double"])
    assert (first["file"], first["line"]) == ("src/shop/calc.py", 2)
    assert first["diff"] == "@@ -2 +2 @@\n-    return n * 2\n+    return n / 2\n"


def test_a_red_suite_is_reported_before_any_mutant(tmp_path):
    append(shop(tmp_path) / "tests/test_calc.py", "def test_wrong():\n    assert double(1) == 3\n")
    done = run("mutate", "src/shop", "tests", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (5, "")
    assert "the suite is red" in done.stderr and "tests/test_calc.py::test_wrong" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nothing.py"], "nothing.py does not exist"),
        (["src", "nothing"], "nothing does not exist"),
        (["tests"], "has no code to mutate"),
        (["pyproject.toml"], "is not a Python file"),
        (["--since", "main"], "--since main: "),
        pytest.param(["--only", "nothing*"], "matches no mutant", marks=slow),
        (["--bound", "3"], "are for exercises"),
    ],
)
def test_bad_arguments_are_refused_with_the_cause(tmp_path, arguments, message):
    done = run("mutate", *arguments, cwd=shop(tmp_path))
    assert done.returncode == 5 and message in done.stderr


@slow
@pytest.mark.parametrize(
    "settings",
    [
        {"pyproject.toml": '[tool.mutmut]\nsource_paths = ["code"]\ndo_not_mutate = ["*/vendored.py"]\n'},
        {"setup.cfg": "[mutmut]\npaths_to_mutate=code\ndo_not_mutate=\n    */vendored.py\n"},
    ],
)
def test_mutmuts_settings_and_pragmas_hold(tmp_path, settings):
    code = "def one():\n    return 1\n\n\ndef two():\n    return 2  # pragma: no mutate\n"
    files = {"code/a.py": code, "code/vendored.py": code, "src/b.py": code}
    lay_out(tmp_path, files | settings | {"test_a.py": "from a import one\ndef test_one():\n    assert one() == 1\n"})
    assert [(each.id, each.status) for each in mutagrade.mutate(tmp_path).mutants] == [
        ("code.a.x_one__mutmut_1", "killed")
    ]


@slow
def test_in_a_folder_with_tests_of_its_own_the_rest_of_the_repository_is_left_alone(tmp_path, monkeypatch):
    tool = {"tools/one/calc.py": CALC, "tools/one/test_calc.py": CALC_TESTS.replace("shop.", "")}
    shop(tmp_path, {"tests/test_red.py": "def test_red():\n    assert False\n"} | tool)
    monkeypatch.chdir(tmp_path / "tools/one")
    assert verdicts(mutagrade.mutate()) == CALC_VERDICTS


@slow
def test_the_projects_conftest_data_settings_and_environment_are_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_AGE", "18")
    options = "--strict-markers -n auto --cov shop --cov-report=xml -m 'not broken'"
    files = {
        "pytest.ini": f"[pytest]\naddopts = {options}\nmarkers = broken\npython_files = check_*.py\n",
        "tests/conftest.py": "import os, pytest\n@pytest.fixture\ndef age():\n    return int(os.environ['SHOP_AGE'])\n",
        "data/six.txt": "6",
        "tests/check_it.py": """\
            import pytest
            from shop.calc import *
            def test_it(age, tmp_path, capsys):
                assert is_adult(age) and str(double(3)) == open("data/six.txt").read()
            @pytest.mark.broken
            def test_broken():
                assert False
            """,
    }
    report = mutagrade.mutate(shop(tmp_path, files))
    assert verdicts(report) == CALC_VERDICTS | {"is_adult#1": "killed", "is_adult#2": "killed"}
    monkeypatch.setenv("SHOP_AGE", "30")
    assert verdicts(mutagrade.mutate(tmp_path)) == CALC_VERDICTS


@slow
def test_a_rerun_repeats_only_what_a_change_can_affect(tmp_path):
    def rerun():
        report = mutagrade.mutate(tmp_path)
        assert verdicts(report) == verdicts(mutagrade.mutate(tmp_path, options=mutagrade.Options(cache=False)))
        return report.reused

    shop(tmp_path)
    assert rerun() == 0
    write(tmp_path / "README.md", "words")
    write(tmp_path / "src/shop/calc.py", f"def new():\n    pass\n\n\n{CALC}")
    assert rerun() == 4
    append(tmp_path / "tests/test_calc.py", "def test_just():\n    assert is_adult(18)\n")
    assert rerun() == 2
    edit(tmp_path / "tests/test_calc.py", "double(3) == 6", "double(0) == 0")
    assert rerun() == 2
    edit(tmp_path / "src/shop/calc.py", "n * 2", "n * 2 * 1")
    assert rerun() == 2
    write(tmp_path / "tests/conftest.py", "import shop.calc\nshop.calc.is_adult(1)\n")
    assert rerun() == 0


@slow
def test_since_mutates_only_changed_lines(tmp_path):
    def git(*arguments):
        subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@b", *arguments], cwd=tmp_path, check=True)

    shop(tmp_path)
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "first"]):
        git(*arguments)
    assert run("mutate", "--since", "HEAD", cwd=tmp_path).stdout.endswith("PASS src: nothing to mutate\n")
    edit(tmp_path / "src/shop/calc.py", "n * 2", "n + n")
    write(tmp_path / "src/shop/new.py", "def one():\n    return 1\n")
    assert verdicts(mutagrade.mutate(tmp_path, since="HEAD")) == {"double#1": "killed", "one#1": "uncovered"}


@slow
def test_after_ctrl_c_it_prints_what_it_has_and_resumes(tmp_path, scratch, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(scratch))
    log = tmp_path / "log"
    code = "def many():\n    return [" + ", ".join(map(str, range(60))) + "]\n"
    tests = f"""\
        import time
        from calc import many
        def test_many():
            open({str(log)!r}, "a").write("x")
            time.sleep(0.1)
            assert many() == list(range(60))
        """
    project = lay_out(tmp_path / "project", {"calc.py": code, "test_calc.py": tests})
    # The same variables as `run` passes on. readline adds COLUMNS to the process's own, and pytest reads that one.
    with subprocess.Popen(
        [*COMMAND, "mutate", "--json"], cwd=project, env=os.environ, stdout=subprocess.PIPE
    ) as process:
        wait_for(lambda: log.exists() and log.stat().st_size > 30)
        process.terminate()  # it counts as Ctrl-C, which a shell turns off for jobs in the background
        partial = json.load(process.stdout)
    assert (process.returncode, partial["exit"], partial["is_unfinished"]) == (130, 130, True)
    assert 0 < len(partial["mutants"]) < 60 and not processes_in(scratch)
    whole = run_json("mutate", cwd=project)
    assert (whole["score"], len(whole["mutants"])) == (1, 60) and whole["reused"] >= len(partial["mutants"])


@slow
def test_matrix_names_every_killer_and_only_picks_mutants(tmp_path):
    append(shop(tmp_path) / "tests/test_calc.py", "def test_again():\n    assert double(5) == 10\n")
    result = run_json("matrix", "src/shop/calc.py", "--tests", "tests", "--only", "*double*", cwd=tmp_path)
    assert result["exit"] == 0 and [len(each["killed_by"]) for each in result["mutants"]] == [2, 2]


@slow
def test_a_mutant_can_neither_change_the_code_nor_leave_files_behind(tmp_path):
    code = """\
        import os
        def save(is_safe):
            with open("out.txt" if is_safe else __file__, "w") as file:
                file.write("x")
        """
    tests = """\
        import os
        from calc import save
        def test_save():
            assert not os.path.exists("out.txt")
            save(True)
            assert open("out.txt").read().lower() == "x"
            os.remove("out.txt")
        """
    before = contents(lay_out(tmp_path, {"calc.py": code, "test_calc.py": tests}))
    report = mutated(tmp_path, code, tests)
    assert contents(tmp_path) == before
    survivors = [each.diff.rpartition("+ ")[2].strip() for each in report.mutants if each.status == "survived"]
    assert len(survivors) == 2 and 'file.write("X")' in survivors


@slow
def test_the_width_of_the_terminal_does_not_start_a_run_afresh(tmp_path):
    run("mutate", cwd=shop(tmp_path), COLUMNS="80")
    assert run_json("mutate", cwd=tmp_path, COLUMNS="132")["reused"] == 4


@slow
@pytest.mark.parametrize(
    "only", ["shop.calc.x_double__mutmut_1", "sh*.calc.x_double*_1", "*x_double__mutmut_1", "double#1", "dou*#1"]
)
def test_only_finds_its_mutant_among_several_files(tmp_path, only):
    shop(tmp_path, {"src/shop/other.py": CALC.replace("double", "twice")})
    assert verdicts(mutagrade.mutate(tmp_path, only=[only])) == {"double#1": "killed"}


@slow
def test_a_hang_in_a_matrix_hides_no_killer_and_a_test_without_a_turn_is_no_pass(tmp_path):
    code = "def spin(n):\n    while n:\n        n -= 1\n"
    tests = "import calc\n" + "".join(f"def test_{n}():\n    calc.spin(2)\n" for n in range(4))
    lay_out(tmp_path, {"calc.py": code, "test_calc.py": tests})
    report = mutagrade.matrix(tmp_path, only=["spin#1"])
    assert sorted(report.mutants[0].outcomes.values()) == ["not_run", "timeout", "timeout", "timeout"]


def test_a_mistyped_source_is_not_taken_for_an_exercise_alone(tmp_path):
    assert "Nor is there a file or folder of that name" in run("mutate", "src/shpo", cwd=shop(tmp_path)).stderr


@slow
def test_a_mutant_that_is_only_slower_survives(tmp_path):
    code = "def is_cached():\n    return True\n"
    tests = """\
        import time
        from calc import is_cached
        def test_work():
            end = time.process_time() + (0 if is_cached() else 0.7)
            while time.process_time() < end:
                pass
        """
    assert verdicts(mutated(tmp_path, code, tests)) == {"is_cached#1": "survived"}
