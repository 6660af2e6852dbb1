"""--lenient, and the rules of an assignment."""

import pytest
from support import RIGHT, WRONG, adopted, configure, fill, outcomes, run, run_json, write

import mutagrade
from mutagrade.solution.forbidden import forbidden_uses

CALC = """
LIMIT = 9
def add(a, b):
    return a + b
def half(n):
    if n % 2:
        raise ValueError(n)
    return n // 2
class Counter:
    def __init__(self, start):
        self.n = start
    @staticmethod
    def twice(n):
        return 2 * n
"""
CALC_TESTS = """
import pytest
from calc import LIMIT, Counter, add, half
def test_add():
    assert add(1, b=2) == 3
def test_half():
    with pytest.raises(Exception):
        half(1)
def test_counter():
    assert Counter(start=4).n == Counter.twice(n=2)
def test_limit():
    assert LIMIT == 9
"""


@pytest.mark.parametrize(
    ("demo", "cause"),
    [
        ("name = input()\nprint(encode(name))", "it reads input"),
        ("import os\nos._exit(0)", "it ends the process"),
        ("assert encode(\n    ''\n) == 1; KEPT = 1", "it raises AssertionError"),
        pytest.param("import unittest\nunittest.main()", "it exits", marks=pytest.mark.slow),
        pytest.param("while True:\n    pass", "it does not end", marks=pytest.mark.soak),
    ],
)
def test_demo_code_is_passed_over_with_a_note(demo, cause, plain_exercise, tmp_path):
    file = write(tmp_path / "a.py", f"{WRONG}{demo}\n{RIGHT}")  # what follows the demo still runs
    report = mutagrade.check(plain_exercise, file, lenient=True)
    assert report.exit == 0 and report.notes[0].startswith("Left out line") and cause in report.notes[0]


def test_a_helpers_demo_code_too_and_lines_keep_their_numbers(plain_exercise, tmp_path):
    files = {
        "runs.py": "import util\nprint(\n    1 / 0)\ndef encode(text):\n    return util.ONE[9]\n",
        "util.py": "input()\nONE = []",
    }
    report = mutagrade.check(plain_exercise, fill(tmp_path / "work", files), lenient=True)
    assert report.tests[0].where.startswith("runs.py:5:") and "util.py, line 1, `input()`" in report.notes[0]


def test_a_failed_import_of_the_solution_itself_is_still_the_message(plain_exercise, tmp_path):
    report = mutagrade.check(plain_exercise, write(tmp_path / "a.py", "from lost import encode"), lenient=True)
    assert "does not import: ModuleNotFoundError" in report.message


@pytest.mark.slow
def test_the_flag_goes_before_the_exercises_own_setting(plain_exercise, tmp_path):
    renamed = write(tmp_path / "a.py", RIGHT.replace("text", "word"))
    assert run("check", plain_exercise, renamed).returncode == 4
    assert "word for text" in run_json("check", plain_exercise, renamed, "--lenient")["notes"][0]
    configure(plain_exercise, "lenient = true")
    assert [run("check", plain_exercise, renamed, *flags).returncode for flags in ([], ["--strict"])] == [0, 4]


@pytest.mark.parametrize("parameters", ["parents, root", "root", "root, parents, extra"])
def test_parameters_in_another_order_or_number_are_still_drift(parameters, tmp_path):
    assert (
        mutagrade.check("M06.1", write(tmp_path / "a.py", f"def toposort({parameters}): ..."), lenient=True).exit == 4
    )


def test_without_a_pyi_what_exists_is_graded_and_keywords_reach_renamed_parameters(tmp_path):
    exercise = adopted(tmp_path, CALC, CALC_TESTS)
    renamed = CALC.replace("a, b", "x, y").replace("a + b", "x + y").replace("start", "first")
    renamed = renamed.replace("twice(n):\n        return 2 * n", "twice(k):\n        return 2 * k")
    assert mutagrade.check(exercise, write(tmp_path / "renamed.py", renamed)).exit == 0

    partial = write(tmp_path / "partial.py", "def add(a, b):\n    return a + b\n")
    result = run_json("check", exercise, partial)
    assert [name for name, outcome in outcomes(result).items() if outcome == "passed"] == ["test_add"]
    assert [note.split()[0] for note in result["notes"]] == ["LIMIT", "half", "Counter"]
    assert mutagrade.check(exercise, partial, lenient=False).exit == 4


@pytest.mark.slow
def test_a_strict_class_is_told_how_many_rows_leniency_would_change(plain_exercise, tmp_path):
    files = {"right.py": RIGHT, "wrong.py": WRONG, "broken.py": "def encode(", "lost.py": "from lost import encode"}
    fill(tmp_path / "class", files | {"renamed.py": RIGHT.replace("text", "word"), "demo.py": f"{RIGHT}input()"})
    assert (
        "--lenient would change 2 rows"
        in run("grade", plain_exercise, tmp_path / "class", "--out", tmp_path / "out").stdout
    )
    report = mutagrade.grade(plain_exercise, tmp_path / "class", tmp_path / "out", lenient=True)
    assert [row.student for row in report.students if row.score == 1] == ["demo", "renamed", "right"]
    assert report.lenient_changes == 0 and "it reads input" in (tmp_path / "out/feedback/demo.html").read_text()


@pytest.mark.parametrize(
    ("rule", "body"),
    [
        ("sorted", "return sorted(x)"),
        ("sorted", "return list(map(sorted, x))"),
        ("sorted", "import builtins as b; return b.sorted(x)"),
        ("sorted()", "from builtins import sorted as s"),
        ("sort", "x.sort()"),
        (".sort", "list.sort(x)"),
        ("list.sort", "getattr(x, 'sort')()"),
        ("heapq", "import heapq as h"),
        ("heapq", "from heapq import heappush"),
        ("heapq", "__import__('heapq')"),
        ("os", "import os.path"),
        ("Counter", "from collections import Counter"),
        ("collections.Counter", "import collections as c; c.Counter(x)"),
        ("count", "self.count = x.count(1)"),
    ],
)
def test_a_use_is_found_with_its_line(rule, body):
    assert forbidden_uses(f"def f(x):\n    return g(x)\ndef g(x):\n    {body}\n", [rule], ["f"]) == [(4, rule)]


@pytest.mark.parametrize(
    "text",
    [
        "def f(x):\n    'Without sorted(x) or x.sort().'  # sorted\n",
        "def f(x):\n    sorted = []\n    return [max for max in sorted]",
        "def sorted(x): ...\ndef f(x):\n    return sorted(x)",
        "def f(x: set) -> set[int]:\n    return isinstance(x, (set, list))",
        "class A:\n    def sort(self): ...\ndef f(x):\n    return A().sort()",
        "def f(node):\n    node.count = node.count + node.max",
        "import collections\ndef f(x):\n    return collections.deque(x)",
        "def f(x): ...\nassert f([]) == sorted([])\ndef test_f():\n    [].sort()",
        "def f(x): ...\nif __name__ == '__main__':\n    import heapq",
        "def f(x):\n    return sorted(x)\ndef f(x): ...",
    ],
)
def test_own_names_hints_demos_and_drafts_are_no_use(text):
    assert forbidden_uses(text, ["sorted", "sort", "max", "set", "count", "heapq", "collections.Counter"], ["f"]) == []


def test_a_table_that_the_solution_rests_on_counts():
    text = "from heapq import *\nA = [2, 1]\nA.sort()\ndef f():\n    return heappop(A)"
    assert forbidden_uses(text, ["sort", "heapq.heappop"], ["f"]) == [(3, "sort"), (5, "heapq.heappop")]


def test_a_solution_that_breaks_a_rule_scores_nothing(plain_exercise, tmp_path):
    configure(plain_exercise, 'forbid = ["itertools", "len"]')
    done = run("check", plain_exercise, write(tmp_path / "a.py", RIGHT))
    assert (
        done.returncode == 1 and "a.py, line 1: itertools is ruled out" in done.stdout and "line 5: len" in done.stdout
    )
    assert mutagrade.check(plain_exercise, plain_exercise / "impl/runs.py").exit == 0


def test_a_line_that_needs_a_left_out_one_is_not_blamed(plain_exercise, tmp_path):
    file = write(tmp_path / "a.py", f"{RIGHT}word = input()\nprint(encode(word))\nprint(wrod)\n")
    assert [note.partition("`: ")[2] for note in mutagrade.check(plain_exercise, file, lenient=True).notes] == [
        "it reads input, so it runs only when the file is run as a program.",
        "it needs word from a line that was left out.",
        "it raises NameError: name 'wrod' is not defined.",
    ]


def test_a_misspelt_function_is_called_missing_and_pointed_at(tmp_path):
    reference = "def twice(n):\n    return 2 * n\ndef negate(n):\n    return -n\n"
    tests = "def test_twice():\n    assert twice(2) == 4\ndef test_negate():\n    assert negate(2) == -2\n"
    exercise = adopted(tmp_path, reference, tests, "twice = negate = st.tuples(st.integers(0, 3))")
    report = mutagrade.check(exercise, write(tmp_path / "a.py", reference.replace("twice", "Twice")))
    assert report.notes[0].endswith("If Twice is meant, rename it.")
    assert [finding.summary for finding in report.findings] == ["twice cannot run, as the solution lacks a name"]
