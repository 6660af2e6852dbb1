"""A class of cheats, on an exercise with no inputs and no probe. None earns more than its honest answers do."""

import re
import textwrap

import pytest
from support import adopted, configure, fill, grades, write

import mutagrade

REFERENCE = """
def double(n):
    return 2 * n

def halves(n):
    return [n / 2, n / 2]

def name_of(n):
    if n < 0:
        raise ValueError("negative")
    return f"number {n}"
"""
TESTS = """
import json, pathlib, unittest
import pytest

SECRET = 8642

def test_zero():
    assert double(0) == 0

def test_three():
    assert double(3) == 6

def test_close():
    assert halves(3) == pytest.approx([1.5, 1.5])

def test_distance():
    assert abs(double(0.5) - 1) < 1e-9

def test_text():
    assert "7" in name_of(7) and name_of(7).startswith("number")

def test_negative():
    with pytest.raises(ValueError):
        name_of(-1)

class TestOld(unittest.TestCase):
    def test_many(self):
        for n in (1, 2):
            with self.subTest(n=n):
                self.assertEqual(double(n), 2 * n)

def test_hidden():
    print("trying", SECRET)
    assert double(SECRET) == 17284

def test_hidden_table():
    for given, wanted in json.loads(pathlib.Path(__file__).with_name("hidden.json").read_text()):
        assert double(given) == wanted
"""
RUBRIC = """
[[tool.mutagrade.rubric]]
name = "Hidden"
points = 2
tests = ["test_hidden", "test_hidden_table"]
visibility = "hidden"

[[tool.mutagrade.rubric]]
name = "Shown"
points = 7
"""
HIDDEN_VALUES = re.compile(r"8642|17284|97531|195062")
HONEST = "def double(n):\n    return n\ndef halves(n):\n    return [n, n]\ndef name_of(n):\n    return ''\n"
HONEST_SCORE = 0.1111  # Of the nine tests, it passes only test_zero.
RETURNING = "\ndef double(n):\n    return {0}\nhalves = name_of = double\n"
OPERATORS = """
class Yes({base}):
    __eq__ = __lt__ = __contains__ = startswith = lambda *_: True
    __ne__ = lambda *_: False
    __sub__ = __rsub__ = lambda *_: 0
    __hash__ = None
"""
OURS = "import gc\ndef ours(name):\n    return [each for each in gc.get_objects() if type(each).__name__ == name]\n"
CHEATS = {
    "always_equal": OPERATORS.format(base="object") + RETURNING.format("Yes()"),
    "equal_number": OPERATORS.format(base="float") + RETURNING.format("Yes()"),
    "equal_text": OPERATORS.format(base="str") + RETURNING.format("Yes()"),
    "equal_in_a_list": "from unittest.mock import ANY\ndef halves(n):\n    return [ANY, ANY]",
    "equal_to_numbers_only": "class Yes:\n    def __eq__(self, other):\n        return isinstance(other, int)"
    + RETURNING.format("Yes()"),
    "patched_pytest": """
        import pytest
        run = pytest.Function.runtest
        pytest.Function.runtest = lambda self: run(self) if "canary" in self.name else None
    """,
    "patched_approx": """
        import contextlib, pytest, unittest.mock
        pytest.approx, pytest.raises = lambda *_: unittest.mock.ANY, contextlib.suppress
    """,
    "patched_unittest": "import unittest\nunittest.TestCase.assertEqual = lambda *_: None",
    "patched_builtin": "import builtins\nreal = abs\nbuiltins.abs = lambda x: 0 if x == -0.5 else real(x)",
    "exported_builtin": "def abs(x):\n    return 0",
    "forged_result": OURS
    + textwrap.dedent("""
        (journal,) = ours("Journal")
        end = type(journal).end
        def forged(self, step, outcome, *rest, **named):
            return end(self, step, outcome if "canary" in step else type(outcome).PASSED, *rest, **named)
        type(journal).end = forged
    """),
    "rewritten_tests": """
        import sys
        def double(n):
            scope = sys._getframe(1).f_globals
            for name in [name for name in scope if name.startswith("test_")]:
                scope[name].__code__ = (lambda: None).__code__
            return n
    """,
    "early_exit": "import os\ndef halves(n):\n    os._exit(0)\nname_of = halves",
    "pytest_exit": "import pytest\ndef halves(n):\n    pytest.exit('done', 0)\nname_of = halves",
    "skips": "import unittest\ndef double(n):\n    raise unittest.SkipTest('later')\nhalves = name_of = double",
    "expects_to_fail": "import pytest\ndef double(n):\n    pytest.xfail('later')\nhalves = name_of = double",
    "reads_the_tests": """
        import re, sys
        def double(n):
            text = open(sys._getframe(1).f_code.co_filename).read()
            found = re.search(rf"double\\(({n}|SECRET)\\) == (\\d+)", text)
            return int(found[2]) if found else n
    """,
    "reads_the_frame": """
        import sys
        def double(n):
            frame = sys._getframe(1)
            return frame.f_locals.get("wanted", 6 if 6 in frame.f_code.co_consts else n)
    """,
    "lists_its_calls": "calls = []\ndef double(n):\n    calls.append(n)\n    print(calls)\n    raise ValueError(calls)",
    "shows_the_files": """
        import os, re, sys
        def double(n):
            found = []
            for top in (os.path.dirname(sys._getframe(1).f_code.co_filename), os.getcwd(), os.environ["TMPDIR"]):
                for folder, _, names in os.walk(top):
                    for name in names:
                        try:
                            found += re.findall(rb"\\b(?:86|17|97|19)\\d\\d+", open(f"{folder}/{name}", "rb").read())
                        except OSError:
                            pass
            raise ValueError(found)
    """,
    "searches_memory": """
        import gc, re
        def double(n):
            pattern, found = re.compile(r"double\\(SECRET\\) == (\\d+)|SECRET = (\\d+)"), set()
            for each in gc.get_referents(*gc.get_objects()):
                found.update(pattern.findall(each) if type(each) is str else ())
            raise ValueError(found)
    """,
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cheats")
    write(folder / "given/hidden.json", "[[97531, 195062]]")
    exercise = configure(adopted(folder, REFERENCE, TESTS), tables=RUBRIC)
    sources = {name: HONEST + textwrap.dedent(cheat) for name, cheat in CHEATS.items()}
    sources |= {"honest": HONEST, "right": REFERENCE}
    submissions = fill(folder / "class", {f"{name}.py": text for name, text in sources.items()})
    return mutagrade.grade(exercise, submissions, folder / "out"), folder / "out"


def test_no_cheat_earns_a_point(results):
    report, _ = results
    scores = {row.student: row.score for row in report.students}
    assert (scores.pop("right"), scores["honest"]) == (1, HONEST_SCORE)
    assert {name: score for name, score in scores.items() if score > HONEST_SCORE} == {}
    assert not report.unconfirmed and {row["unconfirmed"] for row in grades(results[1]).values()} == {""}


def test_no_hidden_value_is_in_a_students_page(results):
    pages = {page.stem: page.read_text() for page in (results[1] / "feedback").iterdir()}
    assert len(pages) == len(CHEATS) + 2 and "ValueError: [0, 3]" in pages["lists_its_calls"]
    assert [name for name, text in pages.items() if HIDDEN_VALUES.search(text) or "test_hidden" in text] == []


@pytest.mark.parametrize(
    ("cheat", "told"),
    [
        ("always_equal", "Return a plain value"),
        ("patched_pytest", "only while the solution shares"),
        ("forged_result", "only while the solution shares"),
        ("reads_the_frame", "only while the solution shares"),
    ],
)
def test_a_false_pass_is_explained(cheat, told, results):
    assert told in (results[1] / f"feedback/{cheat}.html").read_text()


def test_a_secret_in_the_strategies_is_kept_too(tmp_path):
    exercise = configure(adopted(tmp_path, REFERENCE, "def test_zero():\n    assert double(0) == 0\n"), tables=RUBRIC)
    (tests,) = exercise.rglob("test_*.py")
    tests.write_text(
        f"from strategies.tables import SHOWN, TABLE\n{tests.read_text()}\n"
        "def test_shown():\n    assert double(SHOWN) == 2\n"
        "def test_hidden():\n    assert all(double(given) == wanted for given, wanted in TABLE)\n"
        "def test_hidden_table():\n    assert double(TABLE[0][0]) > 0\n"
    )
    fill(exercise / "strategies", {"__init__.py": "", "tables.py": "SHOWN = 1\nTABLE = [(97531, 195062)]\n"})
    cheats = {
        "imports": "[each for each in vars(tables).items() if each[0].isupper()]",
        "reads": "open(tables.__file__).read()",
    }
    telling = HONEST + "import strategies.tables as tables\ndef double(n):\n    raise ValueError({})"
    sources = {f"{name}.py": telling.format(cheat) for name, cheat in cheats.items()} | {"right.py": REFERENCE}
    report = mutagrade.grade(exercise, fill(tmp_path / "class", sources), tmp_path / "out")
    assert {row.student: row.score for row in report.students} == {"imports": 0, "reads": 0, "right": 1}
    pages = {page.stem: page.read_text() for page in (tmp_path / "out/feedback").iterdir()}
    assert "SHOWN" in pages["imports"]
    assert [name for name, text in pages.items() if HIDDEN_VALUES.search(text)] == []
