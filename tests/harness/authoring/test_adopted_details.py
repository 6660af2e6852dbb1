"""What an adopted exercise keeps of a teacher's files, and what it says of a student's."""

import pytest
from support import adopted, fill, notebook, write

import mutagrade

DOUBLE = "def double(n):\n    return 2 * n\n"
TESTS = "def test_it():\n    assert double(3) == 6\n"


def test_the_stub_keeps_the_constants_that_defaults_use(tmp_path):
    reference = "class Cell:\n    END = ()\n    def __init__(self, after=END):\n        self.after = after\n"
    mutagrade.start(adopted(tmp_path, reference, "def test_it():\n    assert Cell().after == ()\n"), tmp_path / "work")
    stub = (tmp_path / "work/calc.py").read_text()
    assert "END = ()" in stub and "after=END" in stub


def test_a_dot_file_that_the_tests_name_is_copied(tmp_path):
    tests = "import pathlib, calc\ndef test_it():\n"
    tests += "    assert calc.double(3) == int((pathlib.Path(__file__).parent / 'data' / '.expected').read_text())\n"
    given = fill(tmp_path / "given", {"calc.py": DOUBLE, "tests/test_calc.py": tests, "tests/data/.expected": "6"})
    exercise = mutagrade.new(tmp_path / "made", reference=given / "calc.py", tests=given / "tests")
    assert mutagrade.check(exercise, given / "calc.py").exit == 0


@pytest.mark.slow
@pytest.mark.parametrize("importer", ["geo/areas.py", "tests/test_geo.py"])
def test_a_verdict_says_when_the_teachers_file_of_a_package_stood_in(tmp_path, importer):
    files = {
        "geo/__init__.py": "",
        "geo/areas.py": DOUBLE,
        "geo/edges.py": "EDGES = 4",
        "setup.cfg": "[tool:pytest]",
        "tests/__init__.py": "",
        "tests/test_geo.py": f"from geo.areas import double\n{TESTS}",
    }
    given = fill(tmp_path / "given", files | {importer: f"from geo.edges import EDGES\n{files[importer]}"})
    exercise = mutagrade.new(
        tmp_path / "made", reference=given / "geo/areas.py", tests=given / "tests", module="geo.areas"
    )
    assert mutagrade.check(exercise, given).lent == ()
    (given / "geo/edges.py").unlink()
    report = mutagrade.check(exercise, given)
    assert (report.verdict.assisted, report.lent) == (True, ("geo/edges.py",))


def test_the_later_line_that_takes_a_functions_name_is_named(tmp_path):
    work = write(tmp_path / "calc.ipynb", notebook(DOUBLE, "double = double(2)"))
    assert "Cell 2, line 1 gives the name double" in mutagrade.check(adopted(tmp_path, DOUBLE, TESTS), work).notes[0]
