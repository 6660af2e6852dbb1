"""Right code keeps its passes apart from the tests, and what cannot run that way is marked."""

import pytest
from support import adopted, configure, fill, grades, run, run_json, write

import mutagrade

LIVELY = """
import collections, dataclasses, enum, functools, pathlib, random
import numpy

Pair = collections.namedtuple("Pair", "left right")
LIMIT = 3

class Colour(enum.Enum):
    RED = 1
    BLUE = 2

class Empty(LookupError):
    pass

@functools.total_ordering
@dataclasses.dataclass(frozen=True)
class Money:
    cents: int
    def __add__(self, other):
        return Money(self.cents + getattr(other, "cents", other))
    __radd__ = __add__
    def __lt__(self, other):
        return self.cents < other.cents

class Stack:
    def __init__(self, *items):
        self.items = list(items)
    def __len__(self):
        return len(self.items)
    def __iter__(self):
        return reversed(self.items)
    def __contains__(self, item):
        return item in self.items
    def __enter__(self):
        return self
    def __exit__(self, *_):
        self.items.clear()
    def pop(self):
        if not self.items:
            raise Empty("nothing left")
        return self.items.pop()

def split(n):
    return Pair(n // 2, n - n // 2)

def evens():
    yield from range(0, 10**9, 2)

def sort(items, key=None):
    items.sort(key=key)
    return items

def twice(function):
    return lambda x: function(function(x))

def greet(name):
    print("hello", name)

def save(path, text):
    pathlib.Path(path).write_text(text)

def scaled(array):
    array *= 2
    return array.sum()

def tally(words):
    counts = collections.defaultdict(int)
    for word in words:
        counts[word] += 1
    return counts

def roll():
    return random.random()

def ask():
    return input()

def describe(thing):
    return thing.name
"""
CONFIRMABLE = """
import itertools, random, time, types
import numpy, pytest
from hypothesis import given, settings, strategies as st

def test_values():
    assert split(5) == (2, 3) and split(5).right == 3 and LIMIT == 3 and tally("aab") == {"a": 2, "b": 1}

def test_enum():
    assert Colour(1) is Colour.RED and [each.name for each in Colour] == ["RED", "BLUE"]

def test_operators():
    assert sum([Money(1), Money(2)]) == Money(3) != Money(4) and Money(1) <= Money(2) and Money(1) != 1
    assert {Money(1): "a"}[Money(1)] == "a" and repr(Money(1)) == "Money(cents=1)"

def test_container():
    with Stack(1, 2) as stack:
        assert isinstance(stack, Stack) and (len(stack), list(stack), 2 in stack) == (2, [2, 1], True)
    assert not stack and stack.items == []

def test_exception():
    with pytest.raises(Empty, match="nothing") as caught:
        Stack().pop()
    assert isinstance(caught.value, LookupError)

def test_generator():
    assert list(itertools.islice(evens(), 3)) == [0, 2, 4]

def test_in_place():
    items = [1, 3, 2]
    assert sort(items, key=lambda n: -n) is items and items == [3, 2, 1]

def test_function():
    assert twice(lambda n: n + 1)(0) == 2

def test_printing(capsys):
    greet("you")
    assert capsys.readouterr().out == "hello you\\n"

def test_file(tmp_path):
    save(tmp_path / "a", "text")
    assert (tmp_path / "a").read_text() == "text"

def test_array():
    array = numpy.array([1.0, 2.0])
    assert scaled(array) == 6 and array.tolist() == [2, 4]

@settings(max_examples=20)
@given(st.lists(st.integers()))
def test_property(items):
    assert sort(list(items)) == sorted(items)
"""
UNCONFIRMABLE = """
def test_quick():
    started = time.perf_counter()
    split(1)
    assert time.perf_counter() - started < 60

def test_typed(monkeypatch):
    monkeypatch.setattr("builtins.input", lambda: "yes")
    assert ask() == "yes"

def test_seeded():
    random.seed(1)
    assert roll() == random.Random(1).random()

def test_live_object():
    class Named:
        name = "sample"
    assert describe(Named()) == "sample"
"""
FORGERY = """
import pytest
run = pytest.Function.runtest
pytest.Function.runtest = lambda self: run(self) if "canary" in self.name else None
"""


@pytest.fixture(scope="module")
def lively(tmp_path_factory):
    return adopted(tmp_path_factory.mktemp("lively"), LIVELY, CONFIRMABLE + UNCONFIRMABLE)


@pytest.mark.slow
def test_the_instructor_sees_which_points_are_not_confirmed_and_the_student_does_not(lively, tmp_path):
    other = LIVELY.replace("Pair(n // 2, n - n // 2)", "Halves(n // 2, n - n // 2)").replace(
        "defaultdict(int)", "Counter()"
    )
    other += "\nclass Halves(Pair):\n    pass\n"
    forger = LIVELY.replace("return thing.name", "pass").replace('print("hello", name)', "pass")
    files = {"right.py": LIVELY, "other.py": other, "forger.py": forger + FORGERY}
    done = run("grade", lively, fill(tmp_path / "class", files), "--out", tmp_path / "out", COLUMNS="500")
    rows = {name: (row["score"], row["unconfirmed"]) for name, row in grades(tmp_path / "out").items()}
    assert rows == {"right": ("1.0000", "0.2500"), "other": ("1.0000", "0.2500"), "forger": ("0.6875", "")}
    assert "Up to 25% of the score could not be confirmed, for 2 students" in done.stdout
    assert "test_live_object: it passes a live object, of the class Named" in done.stdout
    assert "25% unconfirmed" in (tmp_path / "out/report.html").read_text()
    assert "confirmed" not in (tmp_path / "out/feedback/right.html").read_text()


@pytest.mark.slow
def test_the_author_hears_which_tests_cannot_be_confirmed(tmp_path):
    tests = "import time\ndef test_it():\n    assert same(1) == 1\n"
    tests += "def test_quick():\n    assert time.perf_counter() - same(time.perf_counter()) < 60\n"
    said = run("verify", adopted(tmp_path, "def same(x):\n    return x\n", tests)).stdout
    assert "test_quick: it measures the code as it runs" in said and "test_it" not in said


DECORATED = """
import unittest
from gradescope_utils.autograder_utils.decorators import hide_errors, partial_credit, visibility, weight

class TestDouble(unittest.TestCase):
    @weight(1)
    def test_shown(self):
        self.assertEqual(double(1), 2)

    @weight(2)
    @hide_errors("Try large numbers.")
    def test_quiet(self):
        self.assertEqual(double(5555), 11110)

    @weight(3)
    @visibility("hidden")
    def test_hidden(self):
        self.assertEqual(double(8642), 17284)

    @partial_credit(4)
    def test_parts(self, set_score=None):
        set_score(sum(double(n) == 2 * n for n in (1, 2, 30, 40)))
"""


def test_gradescope_utils_decorators_count_and_partial_credit_is_confirmed(tmp_path):
    exercise = adopted(tmp_path, "def double(n):\n    return 2 * n\n", DECORATED)
    small = "def double(n):\n    return 2 * n if n < 10 else n\n"
    claims = "import sys\n" + small.replace("n < 10", "n < 10 or sys._getframe(1).f_code.co_name == '<genexpr>'")
    submissions = fill(tmp_path / "class", {"small.py": small, "claims.py": claims})
    assert [row.score for row in mutagrade.grade(exercise, submissions, tmp_path / "out").students] == [0.3, 0.3]
    page = (tmp_path / "out/feedback/small.html").read_text()
    assert "Try large numbers." in page and "5555" not in page and "8642" not in page


def test_a_withheld_test_that_others_need_is_refused_with_the_fix(tmp_path):
    tests = "def test_hidden():\n    assert double(2) == 4\ndef test_shown():\n    assert double(1) == 2\n"
    exercise = adopted(tmp_path, "def double(n):\n    return 2 * n\n", f"{tests}assert globals()['test_' + 'hidden']\n")
    group = '[[tool.mutagrade.rubric]]\nname = "{}"\npoints = 1\n'
    configure(
        exercise, tables=group.format("A") + 'tests = ["test_hidden"]\nvisibility = "hidden"\n' + group.format("B")
    )
    done = run("check", exercise, write(tmp_path / "calc.py", "def double(n):\n    return n + n\n"), COLUMNS="500")
    assert done.returncode == 5 and "Move them to a file of their own" in done.stdout + done.stderr


FILE = "os.environ['TMPDIR'] + '/a'"
NOTES = {
    "answers alone": ("return name", "assert note('a') == 'a'", "None"),
    "a file too": (f"open({FILE}, 'w'); return name", f"assert note('a') and os.path.exists({FILE})", "name"),
}


@pytest.mark.parametrize("kind", NOTES)
@pytest.mark.slow
def test_answers_that_were_confirmed_before_need_no_child_for_the_tests(kind, tmp_path):
    body, test, forged = NOTES[kind]
    reference = f"import os\ndef note(name):\n    {body}\n"
    exercise = adopted(tmp_path, reference, f"import os\ndef test_it():\n    {test}\n")
    files = {f"{number}.py": f"{reference}N = {number}" for number in range(6)}
    files["forger.py"] = f"def note(name):\n    return {forged}\n{FORGERY}"
    flags = ("--out", tmp_path / "out", "--jobs", "1", "--no-cache")
    log = run("grade", exercise, fill(tmp_path / "class", files), *flags, MUTAGRADE_DEBUG="1").stderr
    assert [row["result"] for row in grades(tmp_path / "out").values()] == ["pass"] * 6 + ["fail"]
    assert (log.count("the tests, apart: starts") > len(files)) == (kind == "a file too")


def test_a_plugin_that_patches_for_every_test_leaves_passes_confirmed(tmp_path):
    plugin = "import pytest\n@pytest.fixture(autouse=True)\ndef for_all(monkeypatch):\n    pass\n"
    write(tmp_path / "library/for_all.py", plugin)
    write(tmp_path / "library/for_all-1.dist-info/METADATA", "Name: for_all\nVersion: 1\n")
    write(tmp_path / "library/for_all-1.dist-info/entry_points.txt", "[pytest11]\nfor_all = for_all\n")
    tests = "def test_plain(request):\n    assert f() == 1 and 'for_all' in request.fixturenames\n"
    root = adopted(tmp_path, "def f():\n    return 1\n", f"{tests}def test_own(monkeypatch):\n    assert f() == 1")
    solution = write(tmp_path / "calc.py", "def f():\n    return 2 - 1\n")
    report = run_json("check", root, solution, PYTHONPATH=str(tmp_path / "library"))
    assert (report["exit"], [each["name"] for each in report["unconfirmed"]]) == (0, ["test_own"])
