"""A suite that is green under plain pytest is green here, and the user hears of the tests that do not run."""

import pytest
from projects import lay_out, mutate, mutated, verdicts
from support import run, run_json, thinned, write

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_plugins")]

ONE = "def one():\n    return 1\n"
TEST_ONE = "import calc\ndef test_one():\n    assert calc.one() == 1\n"
TEST_CASE = (
    "import calc, unittest\nclass Case(unittest.TestCase):\n    def test_it(self):\n        assert calc.one() == 1\n"
)
KILLED = {"one#1": "killed"}


def ini(options):
    return f"[pytest]\naddopts = {options}\n"


# Each has further files, which fail the suite unless pytest runs as the project has set it up.
SETUPS = {
    "rewritten asserts": {"test_b.py": "class A: pass\ndef test_b():\n    assert id(A()) != id(A())\n"},
    "a plugin that is off": {"pytest.ini": ini("-p no:logging -p no:cacheprovider") + "filterwarnings = error\n"},
    "an option that starts like --cov": {
        "pytest.ini": ini("--covariance=3"),
        "conftest.py": "def pytest_addoption(parser):\n    parser.addoption('--covariance')\n",
        "test_b.py": "def test_b(request):\n    assert request.config.getoption('covariance') == '3'\n",
    },
    "a profile and the marker of Hypothesis": {
        "pytest.ini": ini("-p _hypothesis_pytestplugin --hypothesis-profile=few -m 'not hypothesis'"),
        "conftest.py": "from hypothesis import settings\nsettings.register_profile('few', max_examples=7)\n",
        "test_b.py": "from hypothesis import *\n@given(strategies.none())\ndef test_b(n): assert n\n"
        "def test_c(): assert settings().max_examples == 7\n",
    },
    "a session hook": {
        "conftest.py": "def pytest_sessionstart():\n    open('made', 'x').close()\n",
        "test_b.py": "import os\ndef test_b():\n    os.remove('made')\n",
    },
    "a proxy that raises on any look at it": {
        "test_b.py": "class Proxy:\n    @property\n    def __class__(self):\n        raise RuntimeError\n"
        "import calc\ncalc.session = Proxy()\n"
    },
    "tests that patch os": {
        "test_b.py": "from unittest import mock\ndef test_b(tmp_path):\n"
        "    with mock.patch('os.lstat') as lstat, mock.patch('os.write') as write:\n"
        "        open(tmp_path / 'a', 'w').close()\n    assert not lstat.called and not write.called\n"
    },
}


@pytest.mark.parametrize("name", thinned(SETUPS))
def test_pytest_runs_as_the_project_has_set_it_up(tmp_path, name):
    assert verdicts(mutated(tmp_path, ONE, TEST_ONE, SETUPS[name])) == KILLED


def test_addopts_count_in_a_file_that_is_given_with_c(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_ADDOPTS", "-c other.ini")
    code = 'def one():\n    """\n    >>> one()\n    1\n    """\n    return 1\n'
    files = {"other.ini": ini("--doctest-modules -k 'not red'")}
    assert verdicts(mutated(tmp_path, code, "def test_red(): assert False\n", files)) == KILLED


def test_an_accented_path_works_in_the_c_locale(tmp_path):
    project = lay_out(tmp_path / "étude", {"calc.py": ONE, "tests/test_calc.py": TEST_ONE})
    report = run_json("mutate", cwd=project, LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    assert report["score"] == 1


def test_a_crash_after_the_last_test_is_shown_with_its_error(tmp_path):
    conftest = "def pytest_sessionfinish():\n    raise LookupError('no report folder')\n"
    done = run("mutate", cwd=lay_out(tmp_path, {"calc.py": ONE, "test_calc.py": TEST_ONE, "conftest.py": conftest}))
    assert done.returncode == 5 and "the end of the session: the process exited" in done.stderr
    assert "LookupError: no report folder" in done.stderr


@pytest.mark.parametrize(
    "saved",
    [
        "# coding: gbk\ndef word(n):\n    return '学习' * n\n".encode("gbk"),
        "def word(n):\r\n    return '学习' * n".encode("utf-8-sig"),
    ],
    ids=["declared encoding", "BOM and CRLF"],
)
def test_source_is_read_and_written_as_python_reads_it(tmp_path, saved):
    report = mutated(tmp_path, saved, "import calc\ndef test_word():\n    assert '学习' in calc.word(1)\n")
    assert sorted(verdicts(report).values()) == ["killed", "survived"]


def test_a_folder_without_init_hides_no_standard_module(tmp_path):
    tests = "import statistics\nfrom app.views.statistics import one\n"
    tests += "def test_it():\n    assert statistics.mean([one()]) == 1\n"
    lay_out(tmp_path, {"app/__init__.py": "", "app/views/statistics.py": ONE, "test_app.py": tests})
    assert verdicts(mutate(tmp_path)) == KILLED


def test_tests_and_other_peoples_code_are_not_mutated_and_their_size_does_not_matter(tmp_path):
    others = ("static/node_modules/gyp/x.py", "_vendor/six.py", "third_party/y.py", "tests/helper.py", "conftest.py")
    files = {f"src/app/{name}": ONE for name in (*others, "__init__.py")} | {"src/app/checks.py": TEST_CASE}
    lay_out(tmp_path, files | {"tests/test_app.py": TEST_ONE.replace("calc", "app")})
    for number in range(6000):
        (tmp_path / f"src/app/static/node_modules/{number}").touch()
    assert [each.file for each in mutate(tmp_path).mutants] == ["src/app/__init__.py"]


def test_mutmuts_setup_cfg_is_read_as_mutmut_does_and_its_copy_is_ignored(tmp_path):
    files = {"src/calc.py": f"{ONE}def odd(n):\n    return n % 2\n", "tests/test_calc.py": TEST_ONE}
    settings = "[mutmut]\nsource_paths=src\ndo_not_mutate_patterns=n %% 2\nmutants_dir=mut\n"
    copy = {f"mut/{name}": text for name, text in (files | {"mutmut-stats.json": "{}"}).items()}
    assert verdicts(mutate(lay_out(tmp_path, files | copy | {"setup.cfg": settings}))) == KILLED


def test_it_names_what_did_not_run(tmp_path):
    files = {
        "test_extra.py": "import pytest\npytest.importorskip('absent_sampler')\n",
        "test_later.py": "import pytest\n@pytest.mark.skip('needs a GPU')\ndef test_later(): pass\n",
        "test_loaded.py": "def load_tests(loader, tests, pattern):\n    return tests\n",
        "checks/tests.py": TEST_CASE,
    }
    notes = "\n".join(mutated(tmp_path, ONE, TEST_ONE, files).notes)
    assert "Skipped test_extra.py: could not import 'absent_sampler'" in notes and "needs a GPU (1)" in notes
    assert "load_tests in test_loaded.py" in notes and "TestCase classes in checks/tests.py" in notes
    done = run("mutate", "calc.py", "test_extra.py", cwd=tmp_path)
    assert done.returncode == 5 and "every test is skipped" in done.stderr and "absent_sampler" in done.stderr


def test_a_django_project_gets_its_cure(tmp_path):
    lay_out(tmp_path, {"shop/__init__.py": ONE, "shop/tests.py": TEST_CASE})
    write(tmp_path / "manage.py", "import os\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'config.settings')\n")
    done = run("mutate", cwd=tmp_path)
    assert done.returncode == 5 and "pytest-django" in done.stderr
    assert "DJANGO_SETTINGS_MODULE = config.settings" in done.stderr and "python_files = tests.py" in done.stderr
