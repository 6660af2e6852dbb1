"""Exercises of several files, and the stubs that are derived for them."""

import subprocess
import sys

import pytest
from assignments import checked, counts, exercise_of, plain_counts
from support import adopted, fill, grades, write

import mutagrade

GEO = {
    "geo/__init__.py": "from .area import *\nfrom .edge import *\nfrom .tables import SQUARE\n",
    "geo/area.py": "def area(w, h):\n    return w * h\n",
    "geo/edge.py": "import geo._sums as sums\n\ndef edge(w, h):\n    return 2 * sums.total(w, h)\n",
    "geo/_sums.py": "def total(w, h):\n    return w + h\n",
    "geo/tables.py": "SQUARE = (1, 1)\n",
}
TESTS = {
    "tests/test_geo.py": """
        import geo

        def test_area():
            assert geo.area(2, 3) == 6

        def test_edge():
            assert geo.edge(2, 3) == 10

        def test_of_your_own():
            raise NotImplementedError("write it")
        """
}
OWN = {name: text for name, text in GEO.items() if "_sums" not in name} | {
    "geo/edge.py": "def edge(w, h):\n    return 2 * w + 2 * h\n"
}


@pytest.fixture(scope="module")
def geo(tmp_path_factory):
    inputs = "area = edge = st.tuples(st.integers(1, 5), st.integers(1, 5))"
    return exercise_of(tmp_path_factory.mktemp("geo"), GEO | TESTS, "geo", "tests", inputs)


def test_a_package_is_graded_as_plain_pytest_grades_it(geo, tmp_path):
    right = checked(geo, tmp_path / "right", OWN)
    assert (right.exit, right.verdict.assisted, right.unconfirmed) == (0, False, ())
    assert "left for the learner to write" in right.notes[0]
    wrong = checked(geo, tmp_path / "wrong", OWN | TESTS | {"geo/area.py": "def area(w, h):\n    return w + h\n"})
    assert counts(wrong) == plain_counts(tmp_path / "wrong", "-knot own") == (1, 1)
    assert (wrong.counterexample, wrong.tests[0].call) == ("area(1, 1)", "area(2, 3)")
    assert plain_counts(geo, "-knot own") == (2, 0)


def test_a_missing_file_is_never_the_teachers_unless_the_verdict_says_so(geo, tmp_path):
    lacking = checked(geo, tmp_path / "a", {name: text for name, text in OWN.items() if "edge" not in name})
    assert counts(lacking) == (1, 1) and lacking.notes[0].startswith("geo/edge.py is missing")
    borrowing = checked(geo, tmp_path / "b", OWN | {"geo/edge.py": GEO["geo/edge.py"]})
    assert counts(borrowing) == (1, 1) and "NotImplementedError" in borrowing.tests[1].message
    flat = {"area.py": OWN["geo/area.py"], "edge.py": OWN["geo/edge.py"], "tests/__init__.py": ""}
    fill(tmp_path / "class/sample", flat)
    [row] = mutagrade.grade(geo, tmp_path / "class", tmp_path / "out").students
    assert (row.result, grades(tmp_path / "out")["sample"]["score"]) == ("pass", "1.0000")
    assert "geo/__init__.py" in (tmp_path / "out/feedback/sample.html").read_text()


def test_the_stub_of_a_package_imports(geo, tmp_path):
    mutagrade.start(geo, tmp_path)
    done = subprocess.run([sys.executable, "-c", "import geo; print(geo.SQUARE)"], cwd=tmp_path, capture_output=True)
    assert done.stdout.strip() == b"(1, 1)", done.stderr
    assert "w + h" not in (tmp_path / "geo/_sums.py").read_text()
    assert mutagrade.check(geo, tmp_path).verdict.result == "not_started"


def test_one_file_of_a_package_is_adopted_under_its_full_name(tmp_path):
    exercise = mutagrade.load(exercise_of(tmp_path, GEO | TESTS, "geo/area.py", "tests"))
    assert [unit.path for unit in exercise.project.units] == ["geo/area.py"]
    assert mutagrade.check(exercise, tmp_path / "given").exit == 0


def test_a_file_that_is_the_same_in_the_teachers_stub_is_given(tmp_path):
    stub = {f"stub/{name}": text for name, text in GEO.items()} | {"stub/geo/area.py": "def area(w, h): ...\n"}
    exercise = mutagrade.load(exercise_of(tmp_path, GEO | TESTS | stub, "geo", "tests", stub="stub"))
    assert [unit.path for unit in exercise.project.units if not unit.is_optional] == ["geo/area.py"]
    report = mutagrade.check(exercise, write(tmp_path / "work/area.py", GEO["geo/area.py"]))
    assert (report.exit, report.verdict.assisted) == (0, True) and "geo/edge.py" in report.lent
    listed = mutagrade.matrix(exercise, mutants="generated").mutants
    assert {mutant.file for mutant in listed} == {"impl/geo/area.py"}


SHOP = """
import enum
import functools
import re
from dataclasses import dataclass, field

TAX_RATE = 0.2
_SECRET = re.compile("a+")

class Size(enum.Enum):
    SMALL = 1

class ShopError(ValueError):
    pass

class SoldOut(ShopError):
    pass

@dataclass(frozen=True)
class Item:
    name: str
    size: Size = Size.SMALL
    tags: list = field(default_factory=list)

    @property
    def label(self):
        return self.name.upper()

@functools.cache
def price(net, rate=TAX_RATE):
    return net * (1 + rate) if _SECRET else 0

CHEAPEST = price(1)
"""


def test_a_stub_keeps_what_the_learner_is_given_and_no_answer(tmp_path):
    tests = "def test_it():\n    assert Item('a').label and price(1) == CHEAPEST and SoldOut"
    mutagrade.start(adopted(tmp_path, SHOP, tests), tmp_path / "work")
    stub = (tmp_path / "work/calc.py").read_text()
    shown = "from calc import *; print(Item('a'), TAX_RATE, CHEAPEST, issubclass(SoldOut, ValueError))"
    done = subprocess.run([sys.executable, "-c", shown], cwd=tmp_path / "work", capture_output=True, text=True)
    assert done.stdout == "Item(name='a', size=<Size.SMALL: 1>, tags=[]) 0.2 None True\n", done.stderr
    assert not [word for word in ("_SECRET", "cache", "upper", "import re") if word in stub]
