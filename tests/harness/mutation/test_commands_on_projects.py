"""`mutate` and `matrix` on an ordinary project, as a user meets them."""

import pytest
from projects import CALC, CALC_TESTS, CALC_VERDICTS, commit_all, contents, lay_out, mutate, mutated, shop, verdicts
from support import append, edit, run, run_json, thinned, write

import mutagrade

slow = pytest.mark.slow
pytestmark = pytest.mark.usefixtures("no_plugins")


@pytest.mark.slow
def test_with_no_arguments_it_finds_the_project_shows_each_gap_and_changes_nothing(tmp_path):
    before = contents(shop(tmp_path))
    done = run("mutate", cwd=tmp_path)
    assert done.returncode == 1 and contents(tmp_path) == before
    assert "src/shop/calc.py:6  survived  is_adult#1\n    - return age >= 18\n    + return age > 18\n" in done.stdout
    assert "src/shop/calc.py:10  uncovered  1 mutant that no test runs" in done.stdout
    assert done.stdout.endswith("FAIL src: score 0.40 (threshold 0.80)\n")

    again = run_json("mutate", "--threshold", "0.4", cwd=tmp_path)
    assert (again["exit"], again["reused"]) == (0, 0)
    first = again["mutants"][0]
    assert (first["id"], first["killed_by"]) == ("shop.calc.x_double__mutmut_1", ["tests/test_calc.py::test_double"])
    assert (first["file"], first["line"]) == ("src/shop/calc.py", 2)
    assert (
        "+++ b/src/shop/calc.py\n@@ -1,5 +1,5 @@\n def double(n):\n-    return n * 2\n+    return n / 2\n"
        in first["diff"]
    )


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
        (["--list", "--only", "double#*", "--only", "nothing*"], "no mutant matches nothing*."),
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
    assert [(each.id, each.status) for each in mutate(tmp_path).mutants] == [("code.a.x_one__mutmut_1", "killed")]


@slow
def test_in_a_folder_with_tests_of_its_own_the_rest_of_the_repository_is_left_alone(tmp_path, monkeypatch):
    tool = {"tools/one/calc.py": CALC, "tools/one/test_calc.py": CALC_TESTS.replace("shop.", "")}
    shop(tmp_path, {"tests/test_red.py": "def test_red():\n    assert False\n"} | tool)
    monkeypatch.chdir(tmp_path / "tools/one")
    assert verdicts(mutate()) == CALC_VERDICTS


@slow
def test_the_projects_conftest_data_settings_and_environment_are_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_AGE", "18")
    options = "--strict-markers -p xdist.plugin -n auto -m 'not broken'"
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
    report = mutate(shop(tmp_path, files))
    assert verdicts(report) == CALC_VERDICTS | {"is_adult#1": "killed", "is_adult#2": "killed"}
    monkeypatch.setenv("SHOP_AGE", "30")
    assert verdicts(mutate(tmp_path)) == CALC_VERDICTS


@slow
def test_since_mutates_only_changed_lines(tmp_path):
    commit_all(shop(tmp_path))
    assert run("mutate", "--since", "HEAD", cwd=tmp_path).stdout.endswith("PASS src: nothing to mutate\n")
    edit(tmp_path / "src/shop/calc.py", "n * 2", "n + n")
    write(tmp_path / "src/shop/new.py", "def one():\n    return 1\n")
    assert verdicts(mutate(tmp_path, since="HEAD")) == {"double#1": "killed", "one#1": "uncovered"}


@slow
def test_matrix_names_every_killer_and_only_picks_mutants(tmp_path):
    append(shop(tmp_path) / "tests/test_calc.py", "def test_again():\n    assert double(5) == 10\n")
    result = run_json("matrix", "src/shop/calc.py", "--tests", "tests", "--only", "*double*", cwd=tmp_path)
    assert result["exit"] == 0 and [len(each["killed_by"]) for each in result["mutants"]] == [2, 2]


@slow
@pytest.mark.parametrize(
    "only",
    thinned(["shop.calc.x_double__mutmut_1", "sh*.calc.x_double*_1", "*x_double__mutmut_1", "double#1", "dou*#1"]),
)
def test_only_finds_its_mutant_among_several_files(tmp_path, only):
    shop(tmp_path, {"src/shop/other.py": CALC.replace("double", "twice")})
    assert verdicts(mutate(tmp_path, only=[only])) == {"double#1": "killed"}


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
def test_a_mutant_has_one_status_in_a_project_and_in_an_exercise(tmp_path):
    code = "def size():\n    return 1\n\n\ndef is_cached():\n    return True\n\n\ndef unused():\n    return 1\n"
    code += "def one():\n    return 1\ndef spin(n):\n    while n:\n        n -= 1\n"
    tests = """\
        import calc, time
        LAST = [0, 0][calc.size()]
        def test_work():
            end = time.process_time() + (0 if calc.is_cached() else 0.7)
            while time.process_time() < end:
                pass
        SEEN = []
        def test_notes():
            SEEN.append(calc.one()), calc.spin(2)
        def test_reads():
            assert SEEN == [1]
        """
    expected = {"size#1": "invalid", "is_cached#1": "survived", "unused#1": "uncovered", "one#1": "killed"}
    expected |= {"spin#1": "killed", "spin#2": "killed", "spin#3": "survived"}
    project = tmp_path / "project"
    assert verdicts(mutated(project, code, tests)) == expected
    exercise = mutagrade.new(tmp_path / "exercise", reference=project / "calc.py", tests=project / "test_calc.py")
    assert verdicts(mutagrade.matrix(exercise, mutants="generated")) == expected
    assert verdicts(mutate(exercise, project / "test_calc.py", first_kill=True)) == expected


def test_a_project_has_no_named_mutants(tmp_path):
    done = run("mutate", "--mutants", "named", cwd=shop(tmp_path))
    assert done.returncode == 5 and "has no named mutants" in done.stderr


@pytest.mark.parametrize("flag", ["--html", "--stryker", "--suggest"])
def test_a_file_that_mutagrade_did_not_write_is_refused(tmp_path, flag):
    own = write(shop(tmp_path) / "mine.py", "<html>{}</html>")
    done = run("mutate", "src", flag, own, cwd=tmp_path)
    assert done.returncode == 5 and "mine.py" in done.stderr and own.read_text() == "<html>{}</html>"


@slow
def test_a_report_replaces_an_earlier_one_of_its_kind_only(tmp_path):
    page, stryker = shop(tmp_path) / "page.html", tmp_path / "stryker.json"
    mutate(tmp_path, html=page, stryker=stryker, only=["double#1"])
    mutate(tmp_path, html=page, stryker=stryker, only=["is_adult#1"])
    assert "is_adult" in page.read_text() and '"Survived"' in stryker.read_text()
    with pytest.raises(mutagrade.UsageError, match="not overwritten"):
        mutate(tmp_path, html=stryker)
