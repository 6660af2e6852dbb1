"""The tests run under the project's own interpreter, and reach the copy however the project is installed there."""

import subprocess

import pytest
from projects import CALC_VERDICTS, contents, environment, lay_out, mutate, mutated, shop, status_of, verdicts
from support import run, write

slow = pytest.mark.slow

PACKAGE = """\
    [build-system]
    requires = ["{0}"]
    build-backend = "{0}.{1}"
    [project]
    name = "shop"
    version = "1"
    scripts = {{ double = "shop.calc:main" }}
    """
SETUPTOOLS, HATCHLING = PACKAGE.format("setuptools", "build_meta"), PACKAGE.format("hatchling", "build")
DOUBLE = "def double(n):\n    return n * 2\ndef main():\n    print(double(3))  # pragma: no mutate\n"
FROM_ELSEWHERE = {
    "script": "['double']",
    "isolated Python": "[sys.executable, '-I', '-c', 'import shop.calc; shop.calc.main()']",
}


@pytest.fixture(autouse=True)
def no_active_environment(monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)


@slow
def test_the_projects_own_environment_needs_only_pytest_7_and_is_named(tmp_path):
    tests = "import importlib.util\ndef test_alone():\n    assert not importlib.util.find_spec('msgspec')\n"
    python = environment(shop(tmp_path, {"tests/test_alone.py": tests}) / ".venv", "pytest==7.4.4", pinned=False)
    before = contents(tmp_path)
    report = mutate(tmp_path)
    assert verdicts(report) == CALC_VERDICTS and contents(tmp_path) == before
    assert report.python.endswith(f"with pytest 7.4.4, from the project's virtual environment: {python}")


@pytest.mark.soak
def test_a_named_interpreter_goes_before_the_active_one_and_that_before_the_projects(tmp_path):
    named, active, _ = (environment(tmp_path / name, "pytest") for name in ("named", "active", "project/.venv"))
    project, variables = shop(tmp_path / "project"), {"VIRTUAL_ENV": str(tmp_path / "active")}
    assert f"active virtual environment: {active}" in run("mutate", "--only=double#1", cwd=project, **variables).stdout
    done = run("mutate", "--only=double#1", "--python", tmp_path / "named", cwd=project, **variables)
    assert f"from --python: {named}" in done.stdout


def test_an_interpreter_that_cannot_run_the_tests_is_refused_with_the_cause(tmp_path):
    bare, project = environment(tmp_path / "bare"), shop(tmp_path / "project")
    for python, cause in ((bare, "has no pytest"), (tmp_path / "none", "does not exist"), ("true", "is not Python")):
        done = run("mutate", "--python", python, cwd=project)
        assert done.returncode == 5 and cause in done.stderr


@slow
@pytest.mark.parametrize(
    ("package", "settings", "flags", "way"),
    [
        ("shop", SETUPTOOLS, ["--editable"], "script"),  # a finder that holds the tree's path
        ("src/shop", HATCHLING, ["--editable"], "isolated Python"),  # a .pth file
        ("src/shop", HATCHLING, [], "script"),  # an installed copy
    ],
)
def test_a_process_that_a_test_starts_elsewhere_gets_the_mutant(tmp_path, package, settings, flags, way):
    tests = f"""\
        import subprocess, sys
        def test_program(tmp_path):
            assert subprocess.check_output({FROM_ELSEWHERE[way]}, cwd=tmp_path) == b"6\\n"
        """
    files = {f"{package}/__init__.py": "", f"{package}/calc.py": DOUBLE, "tests/test_program.py": tests}
    environment(lay_out(tmp_path, files | {"pyproject.toml": settings}) / ".venv", "pytest", *flags, tmp_path)
    assert verdicts(mutate(tmp_path)) == {"double#1": "killed", "double#2": "killed"}


@slow
def test_a_part_that_only_the_installed_package_has_is_found(tmp_path):
    python = environment(shop(tmp_path, {"src/shop/__init__.py": "from . import _built\n"}) / ".venv", "pytest")
    site = subprocess.check_output([python, "-c", "import site; print(site.getsitepackages()[0])"], text=True)
    for name in ("__init__.py", "_built.py"):
        write(tmp_path / site.strip() / "shop" / name, "")
    assert verdicts(mutate(tmp_path)) == CALC_VERDICTS


@pytest.fixture(scope="module")
def with_plugins(tmp_path_factory):
    packages = ("flask", "typeguard", "pytest-cov", "pytest-xdist", "pytest-randomly", "django", "pytest-django")
    return environment(tmp_path_factory.mktemp("plugins") / "env", "--compile-bytecode", *packages).parents[1]


@pytest.mark.soak
@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("", "--typeguard-packages=calc --cov=calc --cov-fail-under=100 -n 2"),
        ("from typeguard import typechecked\n@typechecked\n", ""),
    ],
    ids=["import hook", "decorator"],
)
def test_a_type_checker_that_rewrites_the_code_kills(tmp_path, monkeypatch, with_plugins, header, options):
    monkeypatch.setenv("VIRTUAL_ENV", str(with_plugins))
    code, tests = f"{header}def half(n: int) -> int:\n    return n // 2\n", "def test_it(): assert half(8) == 4\n"
    report = mutated(
        tmp_path, code, f"from calc import half\n{tests}", {"pytest.ini": f"[pytest]\naddopts={options}\n"}
    )
    assert status_of(report, "return n / 2") == "killed"


@pytest.mark.soak
def test_a_flask_app_and_a_django_model_are_mutated(tmp_path, with_plugins):
    files = {
        "pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = settings\n",
        "settings.py": "INSTALLED_APPS = ['shop']\nDATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}\n",
        "shop/__init__.py": "",
        "shop/models.py": "from django.db import models\nclass Item(models.Model):\n    pass\n"
        "def next_number():\n    return Item.objects.count() + 1\n",
        "shop/web.py": "import flask\napp = flask.Flask(__name__)\n@app.get('/')\ndef page():\n    return 'ok'\n",
        "test_shop.py": """\
            from flask import request, session
            from shop import models, web
            def test_number(db):
                models.Item.objects.create()
                assert models.next_number() == 2
            def test_page():
                assert web.app.test_client().get("/").text == "ok"
            """,
    }
    report = mutate(lay_out(tmp_path, files) / "shop", python=str(with_plugins))
    assert (report.score, len(report.mutants)) == (1, 5)


@slow
def test_tests_may_count_on_the_plugins_that_are_switched_off(tmp_path, with_plugins):
    tests = """\
        import calc, os, pytest
        @pytest.mark.no_cover
        def test_one():
            assert calc.one() == 1 and os.environ["PYTEST_XDIST_WORKER"]
        """
    settings = f"[pytest]\naddopts = --cov=calc -n 1 --junitxml={tmp_path}/report.xml\n"
    lay_out(tmp_path, {"calc.py": "def one():\n    return 1\n", "test_calc.py": tests, "pytest.ini": settings})
    assert mutate(tmp_path, python=with_plugins).score == 1 and not (tmp_path / "report.xml").exists()
