"""Each test's outcome on the reference is what plain pytest gives it."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from support import RIGHT, append, edit, run_json, small_exercise, statuses, write

import mutagrade

REFERENCE = "def double(x):\n    return 2 * x\n"
HEAD = "import pytest\nfrom impl.calc import double\n"

# Each suite is its files. test_it.py gets HEAD in front, and "settings" goes into pytest's table.
SUITES = {
    "outcomes and fixtures": {
        "test_it.py": """
import logging, os, sys, unittest, warnings
@pytest.fixture
def broken(): raise OSError
@pytest.fixture
def breaks_later():
    yield
    raise OSError
def test_passes(): assert double(1) == 2
def test_fails(): assert double(1) == 3
def test_setup_fails(broken): pass
def test_teardown_fails(breaks_later): pass
def test_no_such_fixture(absent): pass
@pytest.mark.skip
def test_skipped(): pass
@pytest.mark.skipif(False, reason="never")
def test_not_skipped(): pass
def test_skips_itself(): pytest.importorskip("absent_library")
@pytest.mark.xfail
def test_xfails(): assert False
@pytest.mark.xfail(strict=True)
def test_strict_xpass(): pass
@pytest.mark.xfail(raises=KeyError)
def test_other_exception(): raise OSError
def test_subtests(subtests):
    for number in (1, 2):
        with subtests.test(): assert double(number)
def test_cache(cache, pytestconfig, doctest_namespace, record_property):
    cache.set("a/b", 1)
    record_property("key", 1)
    assert pytestconfig.cache.get("a/b", None) == 1
def test_capsys(capsys):
    print("a"); print("b", file=sys.stderr)
    assert capsys.readouterr() == ("a\\n", "b\\n")
def test_capfd(capfd):
    os.write(1, b"a")
    assert capfd.readouterr().out == "a"
def test_caplog(caplog, recwarn):
    logging.warning("said"); warnings.warn("warned")
    assert "said" in caplog.text and len(recwarn) == 1
def test_files(tmp_path, tmpdir, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path_factory.mktemp("more"))
    (tmp_path / "a").write_text("a"); tmpdir.join("b").write("b")
def test_no_input():
    with pytest.raises((OSError, EOFError)): input()
class Old(unittest.TestCase):
    @classmethod
    def setUpClass(cls): cls.two = 2
    def test_passes(self): self.assertEqual(double(1), self.two)
    def test_subtest_fails(self):
        with self.subTest(): self.fail()
    @unittest.skip("later")
    def test_skipped(self): pass
    @unittest.expectedFailure
    def test_expected(self): self.fail()
""",
    },
    "strict settings and warnings": {
        "settings": 'strict = true\nfaulthandler_timeout = 60\nfilterwarnings = ["error"]\nmarkers = ["mine"]\n'
        'asyncio_default_fixture_loop_scope = "function"',
        "test_it.py": """
import threading, warnings
@pytest.mark.mine
def test_quiet(): assert double(1) == 2
def test_warns(): warnings.warn("old", DeprecationWarning)
@pytest.mark.filterwarnings("ignore")
def test_ignores(): warnings.warn("old", DeprecationWarning)
@pytest.mark.xfail
def test_xpass_is_strict(): pass
def test_thread_raises():
    thread = threading.Thread(target=lambda: 1 / 0)
    thread.start(); thread.join()
""",
    },
    "paths, patterns and options": {
        "settings": 'python_files = ["test_it.py", "check_*.py"]\npython_functions = ["test_", "should_"]\n'
        'addopts = "-x -W error::UserWarning --level 3 -p plugged --strict-markers"',
        "pythonpath": '[".", "tests/support"]',
        "/tests/support/plugged.py": "import pytest\n@pytest.fixture\ndef plugged(): return 1",
        "/tests/support/words.py": "WORD = 1",
        "/tests/conftest.py": "def pytest_addoption(parser): parser.addoption('--level', type=int, default=0)",
        "beside.py": "NEAR = 2",
        "check_more.py": "from beside import NEAR\ndef should_run(): assert NEAR == 2, 'no'",
        "test_ignored.py": "def test_never(): assert False",
        "test_it.py": """
import warnings
from words import WORD
def test_option(request, plugged): assert request.config.getoption("level") == 3 * WORD * plugged
def test_module_name(): assert __name__ == "test_it"
def test_warns(): warnings.warn("now an error")
""",
    },
    "an ini file, packages and a conftest that prepares the import": {
        "/pytest.ini": "[pytest]\npythonpath = .\nxfail_strict = true\n",
        "/tests/__init__.py": "",
        "__init__.py": "",
        "/tests/kit.py": "TWO = 2",
        "/conftest.py": "import os\nos.environ['PREPARED'] = 'yes'",
        "/impl/calc.py": f"import os\nMODE = os.environ['PREPARED']\n{REFERENCE}",
        "test_it.py": """
from ..kit import TWO
def test_relative(): assert double(1) == TWO and __name__ == "tests.contract.test_it"
@pytest.mark.xfail
def test_xpass(): pass
""",
    },
    "data files": {
        "/cases.json": "[2]",
        "/data/one.txt": "1",
        "/tests/golden/two.txt": "2",
        "/notes-3.txt": "3",
        "test_it.py": """
import json, pathlib
def test_cwd(): assert json.load(open("cases.json")) == [double(1)]
def test_folder(): assert [file.read_text() for file in pathlib.Path("data").iterdir()] == ["1"]
def test_by_file(): assert (pathlib.Path(__file__).parents[1] / "golden" / "two.txt").read_text() == "2"
def test_from_the_root(): assert open("tests/golden/two.txt").read() == "2"
def test_built_name(): assert open(f"notes-{1 + 2}.txt").read() == "3"
def test_writes(): assert open("data/out.txt", "w").write("x") == 1
def test_missing(): open("absent.txt")
""",
    },
    "installed plugins": {
        "settings": 'asyncio_mode = "auto"\naddopts = "-n 2"',
        "test_it.py": """
import asyncio
async def test_async():
    await asyncio.sleep(0)
    assert double(1) == 2
async def test_async_fails(): assert double(1) == 3
def test_mocker(mocker): assert double(mocker.Mock(return_value=2)()) == 4
""",
    },
    "threads, files and parameters": {
        "test_it.py": """
import threading
from concurrent.futures import ThreadPoolExecutor
def test_hundreds_of_threads():
    barrier = threading.Barrier(300)
    with ThreadPoolExecutor(300) as pool: assert len(set(pool.map(lambda _: barrier.wait(), range(300)))) == 300
def test_hundreds_of_files(tmp_path): assert len([open(tmp_path / str(n), "w") for n in range(400)]) == 400
@pytest.fixture(scope="module", params=["a", "b"])
def letter(request): return request.param
@pytest.mark.parametrize("number", [1, pytest.param(2, marks=pytest.mark.skip), 3])
def test_both(letter, number): assert (letter, number) != ("b", 3)
@pytest.mark.parametrize("nothing", [])
def test_empty(nothing): pass
""",
    },
}


def lay_out(folder, files):
    files = dict(files)
    pythonpath = files.pop("pythonpath", '["."]')
    settings = f"[tool.pytest.ini_options]\npythonpath = {pythonpath}\n{files.pop('settings', '')}"
    placed = {name[1:] if name[0] == "/" else f"tests/contract/{name}": text for name, text in files.items()}
    placed["tests/contract/test_it.py"] = HEAD + files["test_it.py"]
    placed["impl/__init__.py"] = ""
    return small_exercise(folder, REFERENCE, "", settings=settings, files=placed)


def under_plain_pytest(folder):
    results = folder.with_name("junit.xml")
    command = [
        sys.executable,
        "-P",
        "-m",
        "pytest",
        "tests/contract",
        f"--junitxml={results}",
        "--maxfail=99",
        "-n0",
        "-Wignore::pytest.PytestDeprecationWarning",
    ]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, env={"PATH": os.environ["PATH"]})
    assert done.returncode == 1, done.stdout + done.stderr
    seen = {}
    for case in ElementTree.parse(results).iter("testcase"):
        owner, tags = case.get("classname").rpartition(".")[2], {child.tag for child in case}
        name = f"{owner}::{case.get('name')}" if owner[:1].isupper() else case.get("name")
        outcome = "failed" if tags & {"failure", "error"} else "not_run" if "skipped" in tags else "passed"
        seen[name] = "failed" if seen.get(name) == "failed" else outcome
    return seen


def under_grading(folder):
    report = mutagrade.matrix(folder, mutants="generated", first_kill=True)
    assert not report.message
    seen = dict.fromkeys(report.tests, "passed") | dict.fromkeys(report.not_run, "not_run")
    return seen | {each.test: "failed" for each in report.rejects_right}


@pytest.mark.parametrize("name", SUITES)
@pytest.mark.slow
def test_every_outcome_on_the_reference_is_plain_pytests(name, tmp_path):
    ours = under_grading(lay_out(tmp_path / "ours", SUITES[name]))
    assert ours == under_plain_pytest(lay_out(tmp_path / "theirs", SUITES[name]))
    assert {"passed", "failed"} <= set(ours.values())
    assert not (tmp_path / "ours/data/out.txt").exists()


def test_options_of_a_plugin_that_is_not_installed_are_dropped_alone(plain_exercise, tmp_path):
    options = 'addopts = "--cov impl --absent-plugin -W error::UserWarning"'
    edit(plain_exercise / "pyproject.toml", "pythonpath =", f"{options}\npythonpath =")
    warns = "import warnings\n" + RIGHT.replace("return", "warnings.warn('the other options hold'); return")
    assert [mutagrade.check(plain_exercise, write(tmp_path / "a.py", each)).exit for each in (RIGHT, warns)] == [0, 1]


def test_a_deselected_test_counts_unless_the_reference_fails_it(tmp_path):
    tests = f"""{HEAD}
def test_usual(): assert double(0) == 0
@pytest.mark.slow
def test_slow(): assert double(1) == 2
@pytest.mark.slow
def test_broken(): assert False
"""
    settings = "[tool.pytest.ini_options]\naddopts = \"-m 'not slow'\""
    exercise = small_exercise(tmp_path / "ex", REFERENCE, tests, settings=settings)
    report = mutagrade.check(exercise, write(tmp_path / "a.py", "def double(x):\n    return x\n"))
    assert (report.verdict.score, report.notes) == (
        0.5,
        ("1 test not counted: test_broken, deselected by pytest's settings",),
    )


def test_a_users_suite_opens_files_from_the_folder_that_it_is_run_in(plain_exercise, tmp_path):
    write(tmp_path / "mine/cases.json", '["aab", "aba"]')
    suite = "import json\nfrom runs import encode\ndef test_it():\n"
    write(
        tmp_path / "mine/tests/test_a.py",
        f"{suite}    assert [len(encode(t)) for t in json.load(open('cases.json'))] == [2, 3]",
    )
    assert run_json("mutate", plain_exercise, "tests", "--mutants", "named", cwd=tmp_path / "mine")["exit"] == 0


def test_test_ids_may_be_random(plain_exercise, tmp_path):
    suite = """
    import os, random, pytest
    from runs import encode
    @pytest.mark.parametrize("n", [random.randint(2, 500) for _ in range(3)])
    def test_one_run(n):
        assert encode("a" * n) == [("a", n)]
    @pytest.mark.parametrize("n", [2 + byte for byte in os.urandom(3)])
    def test_comes_back(n):
        assert encode("a" * n + "ba") == [("a", n), ("b", 1), ("a", 1)]
    """
    result = run_json("mutate", plain_exercise, write(tmp_path / "mine/test_a.py", suite), "--mutants", "named")
    assert (result["exit"], statuses(result)) == (0, {"m01": "killed", "m02": "killed"})


@pytest.mark.slow
def test_test_ids_and_their_number_may_depend_on_the_solution(plain_exercise, tmp_path):
    tests = """
    import pytest, impl.runs
    @pytest.mark.parametrize("function", [encode, *getattr(impl.runs, "MORE", ())])
    def test_returns_a_list(function):
        assert isinstance(function("a"), list)
    """
    append(plain_exercise / "tests/contract/test_runs.py", tests)
    renamed = f"{RIGHT}plain = encode\nencode = lambda text: plain(text)\n"
    solutions = [renamed, f"{renamed}MORE = [plain]\n", f"{renamed}MORE = [plain, tuple]\n"]
    assert [mutagrade.check(plain_exercise, write(tmp_path / "a.py", each)).exit for each in solutions] == [0, 0, 1]


@pytest.mark.slow
@pytest.mark.parametrize(
    "files",
    [
        "map(Path, glob.glob('*/*/*.case'))",
        "Path().rglob('*.case')",
        "(Path(top, name) for top, _, names in os.walk('.') for name in names if name.endswith('.case'))",
    ],
)
def test_a_loop_over_the_files_that_a_search_finds_is_not_empty(files, tmp_path):
    tests = "import glob, os\nfrom pathlib import Path\nfrom calc import double\n"
    tests += f"def test_all():\n    for file in {files}:\n        assert double(2) == int(file.read_text())"
    exercise = small_exercise(tmp_path / "ex", REFERENCE, tests, files={"deep/down/two.case": "4"})
    solutions = (REFERENCE, "def double(x):\n    return x\n")
    assert [mutagrade.check(exercise, write(tmp_path / "a.py", each)).exit for each in solutions] == [0, 1]


def test_a_pool_of_threads_needs_no_leave_to_start_processes(tmp_path):
    exercise = small_exercise(tmp_path / "ex", REFERENCE, f"{HEAD}\ndef test_it(): assert double(3) == 6")
    solution = """\
    import multiprocessing, multiprocessing.pool
    def double(x):
        lock, slots = multiprocessing.RLock(), multiprocessing.BoundedSemaphore(1)
        with lock, lock, slots, multiprocessing.pool.ThreadPool(2) as pool:
            assert not slots.acquire(timeout=0.01)
            return sum(pool.map(int, [x, x]))
    """
    assert mutagrade.check(exercise, write(tmp_path / "a.py", solution)).exit == 0


@pytest.mark.parametrize(
    ("tests", "cause"),
    [
        ("raise SystemExit(3)", "test_it.py: SystemExit: 3"),
        ("import multiprocessing\ndef test_it(): multiprocessing.Manager()", "no Unix sockets"),
    ],
)
def test_a_suite_that_cannot_run_is_given_its_cause(tests, cause, tmp_path):
    exercise = small_exercise(tmp_path / "ex", REFERENCE, tests)
    with pytest.raises(mutagrade.ExerciseError, match=cause):
        mutagrade.check(exercise, write(tmp_path / "a.py", REFERENCE))
