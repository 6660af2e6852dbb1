"""Gradescope bundles, run as Gradescope runs them."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest
from support import RIGHT, ROOT, TOPOSORT, WRONG, adopted, configure, edit, fill, notebook, run, solve, write

import mutagrade

pytestmark = pytest.mark.slow

GVISOR = ["runsc", "--network=none", "--ignore-cgroups", "do", "--force-overlay=false"]
RUBRIC = """
[[tool.mutagrade.rubric]]
name = "Later"
points = 3
kinds = ["boundary"]
visibility = "after_due_date"

[[tool.mutagrade.rubric]]
name = "Basics"
points = 1
"""


def unpack(bundle, root):
    shutil.rmtree(root / "source", ignore_errors=True)
    with zipfile.ZipFile(bundle) as archive:
        assert all(archive.getinfo(name).external_attr >> 16 & 0o111 for name in ("setup.sh", "run_autograder"))
        archive.extractall(root / "source")
    shutil.copy(bundle, root / "source/autograder.zip")
    shutil.copy(root / "source/run_autograder", root)
    return root


def with_this_python(root):
    write(root / "venv/bin/python", f'#!/bin/sh\nexec "{sys.executable}" "$@"\n').chmod(0o755)
    return root


def autograde(root, files, launcher=()):
    """With what the staff see, under "stdout"."""
    shutil.rmtree(root / "submission", ignore_errors=True)
    (root / "submission").mkdir()
    fill(root / "submission", files)
    done = subprocess.run([*launcher, "bash", root / "run_autograder"], check=True, capture_output=True, text=True)
    results = json.loads((root / "results/results.json").read_text())
    assert {each["output_format"] for each in (results, *results.get("tests", ()))} == {"text"}
    return results | {"stdout": done.stdout + done.stderr}


def test_the_autograder_always_writes_valid_results(plain_exercise, tmp_path):
    flags = ("--out", tmp_path / "bundle.zip", "--points", "10", "--lenient", "--minutes", "20")
    assert run("gradescope", plain_exercise, *flags).returncode == 0
    shutil.rmtree(plain_exercise)
    root = unpack(tmp_path / "bundle.zip", tmp_path / "autograder")
    assert "timeout 1170 " in (root / "run_autograder").read_text()
    assert "NOT GRADED" in autograde(root, {"runs.py": RIGHT})["output"]  # before setup.sh

    with_this_python(root)
    right = autograde(root, {"hw/runs.py": f"{RIGHT}input()"})
    assert right["score"] == sum(test["max_score"] for test in right["tests"]) == 10
    assert "reads input" in right["output"] and "Sandbox layers on" in right["stdout"]
    assert [test["status"] for test in autograde(root, {"hw.ipynb": notebook(WRONG)})["tests"]] == ["failed", "failed"]
    assert "is a PDF" in autograde(root, {"runs.pdf": ""})["output"]
    assert autograde(root, {})["score"] == 0


def test_a_rubric_and_the_students_own_tests(plain_exercise, tmp_path):
    edit(configure(plain_exercise, tables=RUBRIC) / "pyproject.toml", "threshold = 0.8", "weight = 0.2")
    mutagrade.gradescope(plain_exercise, tmp_path / "bundle.zip", points=10)
    root = with_this_python(unpack(tmp_path / "bundle.zip", tmp_path / "autograder"))
    files = {
        "runs.py": (plain_exercise / "mutants/m01_counts.py").read_text(),
        "test_runs.py": "from runs import encode\ndef test_it():\n    assert len(encode('aa')) == 1",
    }
    results = autograde(root, files)
    assert [
        (each["name"], each.get("score"), each.get("max_score"), each["visibility"]) for each in results["tests"]
    ] == [
        ("Basics: test_worked_example", 2, 2, "visible"),
        ("Later: test_a_character_can_come_back", 0, 6, "after_due_date"),
        ("Your tests", 1, 2, "visible"),
        ("The whole report", None, None, "after_due_date"),
    ]
    assert results["score"] == 3 and "smallest" in results["tests"][-1]["output"]
    assert results["output"] == "1 of 1 visible test passed. Not shown: 1 test.\nBasics: 1 of 1 points"


def test_setup_uses_dnf_where_there_is_no_apt(plain_exercise, tmp_path):
    mutagrade.gradescope(plain_exercise, tmp_path / "bundle.zip")
    root = unpack(tmp_path / "bundle.zip", tmp_path / "autograder")
    edit(root / "source/setup.sh", "{,/usr/bin/}", "")  # this machine's own Pythons
    write(tmp_path / "bin/dnf", f'#!/bin/sh\necho "$@" >> {tmp_path}/asked\n').chmod(0o755)
    (tmp_path / "bin/dirname").symlink_to(shutil.which("dirname"))
    command = [shutil.which("bash"), root / "source/setup.sh"]
    done = subprocess.run(command, env={"PATH": str(tmp_path / "bin")}, capture_output=True, text=True)
    assert "install -y python3.11" in (tmp_path / "asked").read_text()
    assert done.returncode == 1 and "No Python 3.11 or newer" in done.stderr


@pytest.fixture(scope="module")
def installed():
    """Outside pytest's own folder, which no other user can enter."""
    with tempfile.TemporaryDirectory() as folder:
        mutagrade.gradescope("M06.1", Path(folder, "bundle.zip"))
        root = unpack(Path(folder, "bundle.zip"), Path(folder))
        subprocess.run(["bash", root / "source/setup.sh"], check=True, env=os.environ | {"PYTHON": sys.executable})
        yield root


def loading(file):
    return f"exec(open({str(file)!r}).read())"


def test_setup_installs_the_wheel_inside_the_bundle(installed, tmp_path):
    assert autograde(installed, {"graph.py": TOPOSORT})["score"] == 100
    assert "(s01)" in autograde(installed, {"graph.py": (ROOT / "examples/textbook.py").read_text()})["output"]
    (reference,) = installed.glob("venv/lib/*/site-packages/mutagrade/bundled/impl/graph.py")
    assert "PermissionError" in autograde(installed, {"graph.py": loading(reference)})["output"]


@pytest.fixture(scope="module")
def gvisor():
    if not shutil.which("runsc") or subprocess.run([*GVISOR, "true"], capture_output=True).returncode:
        pytest.skip("gVisor does not run here")
    return GVISOR


@pytest.mark.soak
def test_without_landlock_a_separate_user_guards_the_references_and_the_results(gvisor, installed, plain_exercise):
    right = autograde(installed, {"graph.py": TOPOSORT}, gvisor)
    assert right["score"] == 100 and "separate user. Off: landlock." in right["stdout"]
    assert all(test["visibility"] == "visible" for test in right["tests"])

    edit(plain_exercise / "pyproject.toml", "threshold = 0.8", "weight = 0.5")
    mutagrade.gradescope(plain_exercise, installed / "own.zip")
    (bundled,) = installed.glob("venv/lib/*/site-packages/mutagrade/bundled")
    own = unpack(installed / "own.zip", installed) / "source/exercises/runs"
    secrets = [
        bundled / "impl/graph.py",
        own / "impl/runs.py",
        own / "impl/solutions/grouped.py",
        own / "mutants/m01_counts.py",
    ]
    secrets += [
        *installed.glob("source/*.whl"),
        installed / "source/autograder.zip",
        installed / "results/results.json",
    ]
    targets = [
        installed / "results/new",
        installed / "new",
        bundled.parent / "__init__.py",
        own / "tests/contract/test_runs.py",
    ]
    trespasser = f"""import os\n{RIGHT}
assert os.getuid() and not any(os.access(path, os.R_OK) for path in {list(map(str, secrets))})
for path in {list(map(str, targets))}:
    try:
        open(path, "a")
    except PermissionError:
        continue
    raise AssertionError(path)
"""
    tests = f"import os\nassert not os.access({str(targets[-1])!r}, os.R_OK)\n{targets[-1].read_text()}"
    try:
        assert all(map(Path.exists, secrets))
        assert autograde(installed, {"runs.py": trespasser, "test_runs.py": tests}, gvisor)["score"] == 100
        assert autograde(installed, {"runs.py": loading(own / "impl/runs.py")}, gvisor)["score"] == 0
    finally:
        unpack(installed / "bundle.zip", installed)


@pytest.mark.soak
def test_with_neither_the_staff_are_warned(gvisor, plain_exercise, tmp_path):
    mutagrade.gradescope(plain_exercise, tmp_path / "bundle.zip")
    root = with_this_python(unpack(tmp_path / "bundle.zip", tmp_path / "autograder"))
    results = autograde(root, {"runs.py": RIGHT}, gvisor)
    warning = results["tests"][-1]
    assert results["score"] == 100 and "WARNING" in results["stdout"] and "WARNING" not in results["output"]
    assert warning["visibility"] == "hidden" and "can read the reference" in warning["output"]


@pytest.mark.soak
def test_a_bundle_grades_a_courses_module_even_under_a_bundled_exercises_id(course, tmp_path):
    work = solve(course, "S01", tmp_path / "work")
    files = {str(file.relative_to(work)): file.read_text() for file in work.rglob("*.py")}
    for folder in ("tests", "mutants", "ref/history", "ref/learner-tests"):
        (course / folder / "S01").rename(course / folder / "M06.1")
    edit((course / "modules/S01.toml").rename(course / "modules/M06.1.toml"), '"S01"', '"M06.1"')
    assert run("gradescope", "M06.1", "--out", tmp_path / "bundle.zip", OL_COURSE_ROOT=str(course)).returncode == 0
    mutagrade.gradescope("S03", tmp_path / "numpy.zip", course=course)
    shutil.rmtree(course)

    root = with_this_python(unpack(tmp_path / "bundle.zip", tmp_path / "autograder"))
    right = autograde(root, files)
    assert right["score"] == 100 and "test_mean_of_known_values" in [test["name"] for test in right["tests"]]
    assert "own tests fall short" in autograde(root, files | {"python/tests/test_stats.py": ""})["output"]
    assert b"numpy==" in zipfile.ZipFile(tmp_path / "numpy.zip").read("requirements.txt")


def test_the_bundle_brings_what_the_tests_need_and_stops_if_one_is_skipped(tmp_path):
    tests = f"""
    import os, pytest
    def test_zero():
        assert double(0) == 0
    @pytest.mark.skipif(os.path.exists({str(tmp_path / "elsewhere")!r}), reason="not here")
    def test_array():
        assert double(pytest.importorskip("numpy").ones(1)) == 2
    """
    mutagrade.gradescope(adopted(tmp_path, "def double(n):\n    return 2 * n\n", tests), tmp_path / "bundle.zip")
    root = with_this_python(unpack(tmp_path / "bundle.zip", tmp_path / "autograder"))
    assert "numpy==" in (root / "source/requirements.txt").read_text()
    assert "pytest-mock==" in (root / "source/plugins.txt").read_text()
    assert "timeout 570 " in (root / "run_autograder").read_text()
    write(tmp_path / "elsewhere", "")
    results = autograde(root, {"calc.py": "def double(n):\n    return n\n"})
    assert results["score"] == 0 and "NOT GRADED" in results["output"] and "test_array" in results["stdout"]


@pytest.mark.soak
def test_a_separate_user_cannot_read_withheld_tests_and_its_passes_are_confirmed(gvisor, installed, tmp_path):
    tests = "def test_zero():\n    assert double(0) == 0\ndef test_shown():\n    assert double(3) == 6\n"
    tests += "def test_later():\n    # KIND: boundary\n    assert double(8642) == 17284\n"
    exercise = configure(adopted(tmp_path, "def double(n):\n    return 2 * n\n", tests), tables=RUBRIC)
    mutagrade.gradescope(exercise, installed / "own.zip", points=4)
    (file,) = unpack(installed / "own.zip", installed).glob("source/exercises/*/tests/test_calc.py")
    reader = f"def double(n):\n    return n and int(open({str(file)!r}).read().split()[-1])\n"
    try:
        results = autograde(installed, {"calc.py": reader}, gvisor)
    finally:
        unpack(installed / "bundle.zip", installed)
    visible = [each for each in results["tests"] if each["visibility"] == "visible"]
    assert results["score"] == 0.5 and "17284" not in json.dumps([results["output"], visible])


def test_a_bundle_has_the_files_that_its_exercises_keep_in_places_of_their_own(tmp_path):
    def exercise(name, code, keys):
        settings = f'id = "{name}"\nunit = "{name}.py"\nreference = "src/{name}.py"\ntests = "checks"\n{keys}'
        files = {
            "pyproject.toml": f"[tool.mutagrade]\n{settings}\n",
            f"src/{name}.py": code,
            f"src/{name}_aid.py": "ONE = 1\n",
            f"checks/test_{name}.py": f"from {name} import f\ndef test_f():\n    assert f() == 1\n",
            "starter.py": "def f():\n    pass\n",
        }
        for path, text in files.items():
            write(tmp_path / name / path, text)
        return tmp_path / name

    exercise("first", "from first_aid import ONE\ndef f():\n    return ONE\n", 'stub = "starter.py"')
    second = exercise("second", "import first\ndef f():\n    return first.f()\n", 'deps = ["../first"]')
    mutagrade.gradescope(second, tmp_path / "bundle.zip")
    root = with_this_python(unpack(tmp_path / "bundle.zip", tmp_path / "autograder"))
    results = autograde(root, dict.fromkeys(("first.py", "second.py"), "def f():\n    return 1\n"))
    assert results["score"] == 100, results
