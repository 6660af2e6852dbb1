"""`new --reference --tests`, and exercises that have no .pyi."""

import ast
import subprocess
import sys
import zipfile

import pytest
from support import fill, run, run_json, write

import mutagrade
from mutagrade.exercise.derived import derived_contract
from mutagrade.source.names import Usage
from mutagrade.source.syntax import parse

REFERENCE = '''
    from helper import FACTOR

    LIMIT = 10


    def scale(number: int, spare=FACTOR) -> int:
        """Doubles it."""
        return _checked(number) * FACTOR


    def _checked(number):
        return min(number, LIMIT)


    def unused():
        return 0
'''
TESTS = """
    import json
    import unittest

    import calc as c
    from kit import same

    try:
        from calc import unused
    except ImportError:
        unused = None


    class TestScale(unittest.TestCase):
        def test_rows(self):
            with open("data/rows.json") as file:
                for number, scaled in json.load(file):
                    self.assertTrue(same(c.scale(number), scaled))

        def test_limit(self):
            self.assertEqual(c.scale(50), 2 * c.LIMIT)
"""
RIGHT = "LIMIT = 10\ndef scale(n):\n    return 2 * min(n, LIMIT)\n"


@pytest.fixture
def material(tmp_path):
    folder = tmp_path / "material"
    files = {
        "answers/model.py": REFERENCE,
        "answers/helper.py": "FACTOR = 2\n",
        "checks/test_calc.py": TESTS,
        "checks/kit.py": "def same(one, other):\n    return one == other\n",
        "data/rows.json": "[[1, 2], [3, 6]]",
        "calc.py": "def scale(number):\n    pass\n",
        "marks.csv": "private",
    }
    for name, text in files.items():
        write(folder / name, text)
    return folder


def adopt(material, *more):
    arguments = ["--reference", "answers/model.py", "--tests", "checks", *more]
    return run("new", material.parent / "made", *arguments, cwd=material), material.parent / "made"


def test_a_solution_and_its_tests_become_an_exercise_unedited(material, tmp_path):
    done, made = adopt(material)
    assert "Learners write calc.py, with scale, LIMIT." in done.stdout
    files = {file.relative_to(made).as_posix() for file in made.rglob("*") if file.is_file()}
    generated = {".gitignore", "README.md", "pyproject.toml", "use_reference.py", "impl/__init__.py"}
    generated.add("strategies/__init__.py")
    copied = {"impl/calc.py", "impl/helper.py", "checks/test_calc.py", "checks/kit.py", "data/rows.json"}
    assert files == generated | copied
    assert (made / "checks/test_calc.py").read_bytes() == (material / "checks/test_calc.py").read_bytes()
    # Its parameter has another name, and it lacks all that the tests do not use.
    assert mutagrade.check(made, write(tmp_path / "right.py", RIGHT)).exit == 0
    drift = mutagrade.check(made, write(tmp_path / "drift.py", "def double(n): ...\n"))
    assert (drift.exit, drift.message) == (
        4,
        "drift.py: scale is missing. The tests need it by that name. (1 more like it)",
    )

    mutagrade.start(made, tmp_path / "work")
    stub = (tmp_path / "work/calc.py").read_text()
    assert "Doubles it." in stub and "LIMIT = 10" in stub and "spare=FACTOR" in stub and "unused" not in stub
    assert mutagrade.check(made, tmp_path / "work").exit == 2


@pytest.mark.soak
def test_an_adopted_exercise_passes_pytest_mutmut_and_verify_and_packs_its_data(material, tmp_path):
    _, made = adopt(material, "--stub", "calc.py")
    assert subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=made).returncode == 0
    mutmut = subprocess.run([sys.executable, "-m", "mutmut", "run"], cwd=made, capture_output=True, text=True)
    results = subprocess.run([sys.executable, "-m", "mutmut", "results", "--all=1"], cwd=made, capture_output=True)
    assert b"x_scale__mutmut_1: killed" in results.stdout, mutmut.stdout + mutmut.stderr
    assert run_json("verify", made)["problems"] == []
    assert mutagrade.check(made, material / "calc.py").exit == 2
    mutagrade.gradescope(made, tmp_path / "bundle.zip")
    packed = set(zipfile.ZipFile(tmp_path / "bundle.zip").namelist())
    assert {f"exercises/made/{name}" for name in ("data/rows.json", "checks/kit.py", "impl/calc.stub.py")} <= packed


@pytest.mark.parametrize(
    ("imports", "unit"),
    [
        ("from mine import *\nscale(1)", "mine.py"),
        ("try:\n    from mine import scale\nexcept ImportError:\n    raise SystemExit", "mine.py"),
        ("from math import scale\nfrom mine import scale", "mine.py"),
        ("from course.week1 import mine\nmine.scale(1)", "course/week1/mine.py"),
        ("from bisect import scale", "bisect.py"),
    ],
)
def test_the_learners_file_is_the_module_that_the_tests_import(tmp_path, imports, unit):
    reference, tests = write(tmp_path / "key.py", "def scale(n): ...\n"), write(tmp_path / "test_a.py", imports)
    assert mutagrade.new(tmp_path / "made", reference=reference, tests=tests).project.units[0].path == unit


@pytest.mark.parametrize(
    ("tests", "options", "words"),
    [
        ("from a import f\nfrom b import f", {}, "It could be a or b. Give it with --module NAME."),
        ("import a", {}, "They import none of the names in key.py"),
        ("from a import f", {"module": "my module"}, "is not a module's name"),
        ("from a import f", {"stub": "nowhere.py"}, "--stub nowhere.py is not a Python file"),
        ("from a import f", {"reference": "nowhere.py"}, "--reference nowhere.py is not a Python file"),
        ("from a import f", {"reference": None}, "give --reference too"),
        ("def test(:", {}, "test_a.py, line 1: syntax error"),
    ],
)
def test_what_cannot_be_adopted_is_refused_and_nothing_is_written(tmp_path, tests, options, words):
    given = {"reference": write(tmp_path / "key.py", "def f(): ...\n"), "tests": write(tmp_path / "test_a.py", tests)}
    with pytest.raises(mutagrade.MutagradeError) as refused:
        mutagrade.new(tmp_path / "made", **given | options)
    assert words in str(refused.value) and not (tmp_path / "made").exists()


def test_a_reference_that_needs_its_package_is_not_taken_for_the_package(tmp_path):
    reference = write(tmp_path / "shop/cart.py", "from .tax import RATE\ndef total(): ...\n")
    with pytest.raises(mutagrade.UsageError, match=r"give --module shop\.cart"):
        mutagrade.new(
            tmp_path / "made", reference=reference, tests=write(tmp_path / "test_a.py", "from shop import total")
        )


def test_deriving_a_contract_leaves_the_references_tree_whole():
    reference = "def fee(n):\n    return n + 4711\n"
    derived_contract(reference, Usage({"fee"}, set(), set()))
    assert ast.unparse(parse(reference)) == reference.strip()


def test_a_pytest_without_mutagrade_says_what_it_lacks(material):
    _, made = adopt(material)
    hidden = "import sys, pytest; sys.modules['mutagrade'] = None; sys.exit(pytest.main())"
    done = subprocess.run([sys.executable, "-c", hidden], cwd=made, capture_output=True, text=True)
    assert done.stderr.startswith("ERROR: This pytest cannot import mutagrade.")


@pytest.mark.parametrize("naming", ["'calc.py'", "'calc'", "'calc/given/rows.txt', 'class'"])
def test_folders_that_only_share_a_name_with_something_are_not_copied(tmp_path, monkeypatch, naming):
    tests = (
        f"import json\nfrom calc import one\nfrom kit import tools\nNAMES = {naming}, 'marks.csv'\ndef test_it(): ..."
    )
    needed = {"calc/given/test_calc.py": tests, "kit/tools.py": ""}
    others = ("calc/grades.csv", "calc/class/a/calc.py", "calc/class/a/notes.py", "json/key.py", "marks/final.csv")
    fill(tmp_path, needed | dict.fromkeys(others, "") | {"calc/given/calc.py": "def one(): ..."})
    monkeypatch.chdir(tmp_path)
    made = mutagrade.new("made", reference="calc/given/calc.py", tests="calc/given/test_calc.py").project.root
    assert {name for name in (*needed, *others) if (made / name).exists()} == needed.keys()


@pytest.mark.parametrize(
    ("importing", "marker"),
    [
        ("from lab.kit import tools", {}),
        ("import lab.kit.tools as tools  # It is part of the lab.", {}),
        ("from lab.kit import (  # The helpers (all of them)\n    tools,\n)", {}),
        ('import importlib\ntools = importlib.import_module(f\'lab.kit.{"too" + "ls"}\')', {}),
        ("from lab.kit.tools import *\nfrom lab.kit import tools", {"lab/__init__.py": ""}),
    ],
)
def test_an_imported_folder_gives_its_modules_and_their_data_alone(tmp_path, monkeypatch, importing, marker):
    tools = "from pathlib import Path\nfrom .digits import ONE\nROWS = (Path(__file__).parent / 'rows.txt').read_text()"
    tests = (
        f"{importing}\nfrom calc import one\ndef test_it():\n    assert one() == tools.ROWS == tools.ONE, 'See marks.'"
    )
    needed = {
        "test_calc.py": tests,
        "lab/kit/tools.py": tools,
        "lab/kit/digits.py": "ONE = '1'",
        "lab/kit/rows.txt": "1",
    }
    others = ("lab/grades.csv", "lab/kit/key.txt", "lab/class/a/calc.py", "lab/class/b.py", "marks/final.py")
    monkeypatch.chdir(
        fill(tmp_path, needed | marker | dict.fromkeys(others, "") | {"calc.py": "def one(): return '1'"})
    )
    exercise = mutagrade.new("made", reference="calc.py", tests="test_calc.py")
    copied = {file.name for file in (tmp_path / "made").rglob("*")}
    assert copied.isdisjoint({"grades.csv", "key.txt", "class", "marks"})
    assert mutagrade.check(exercise, "calc.py").exit == 0


def test_one_file_of_a_package_of_tests_brings_its_relative_imports(tmp_path, monkeypatch):
    tests = (
        "from calc import one\nfrom .kit import ONE\nfrom ..values import TWO\ndef test_it(): assert one() == ONE < TWO"
    )
    files = {"tests/unit/test_calc.py": tests, "tests/unit/kit.py": "ONE = 1", "tests/values.py": "TWO = 2"}
    empty = dict.fromkeys(("tests/__init__.py", "tests/unit/__init__.py", "tests/unit/key.py", "kit.py"), "")
    monkeypatch.chdir(fill(tmp_path, files | empty | {"calc.py": "def one(): return 1"}))
    exercise = mutagrade.new("made", reference="calc.py", tests="tests/unit/test_calc.py")
    assert mutagrade.check(exercise, "calc.py").exit == 0
    assert not [*(tmp_path / "made").rglob("key.py"), *(tmp_path / "made").glob("kit.py")]


@pytest.mark.parametrize("reference", ["geo", "."])
def test_work_that_lies_in_an_adopted_package_is_no_part_of_it(tmp_path, monkeypatch, reference):
    area = "from .parts.unit import ONE\ndef area(): return ONE"
    files = {"geo/__init__.py": "", "geo/area.py": area, "geo/parts/unit.py": "ONE = 1", "geo/class_a/area.py": "def ("}
    tests = {"test_geo.py": "from geo.area import area\ndef test_it(): assert area() == 1"}
    monkeypatch.chdir(fill(tmp_path / "given", files | tests))
    exercise = mutagrade.new("../made", reference=reference, tests="test_geo.py")
    assert {unit.path for unit in exercise.project.units} == files.keys() - {"geo/class_a/area.py"}
    assert not list((tmp_path / "made").rglob("class_a"))


def test_a_named_file_is_copied_from_a_folder_that_holds_solutions_too(tmp_path, monkeypatch):
    tests = "from calc import one\ndef test_it():\n    assert open('lab/data/rows.txt').read() == one()"
    files = {"lab/calc.py": "def one(): return '1'", "lab/test_calc.py": tests, "lab/data/rows.txt": "1"}
    monkeypatch.chdir(fill(tmp_path, files | {"lab/grades.csv": ""}))
    exercise = mutagrade.new("made", reference="lab/calc.py", tests="lab/test_calc.py")
    assert mutagrade.check(exercise, "lab/calc.py").exit == 0 and not (tmp_path / "made/lab/grades.csv").exists()
