"""A rubric with withheld tests, and the grading of students' own tests."""

import pytest
from support import RIGHT, WRONG, configure, edit, fill, run, write

import mutagrade
from mutagrade.solution.forbidden import forbidden_uses

RUBRIC = """
[[tool.mutagrade.rubric]]
name = "Returns"
points = 3
tests = ["test_a_character_*"]
visibility = "{}"

[[tool.mutagrade.rubric]]
name = "Basics"
points = 1
"""
COUNTS = "import collections\ndef encode(text):\n    return list(collections.Counter(text).items())\n"
WEAK = "def test_run():\n    assert encode('aa') == [('a', 2)]\n"
STRONG = f"{WEAK}def test_back():\n    assert len(encode('aba')) == 3\n"
IMPORT = "from runs import encode\n"


def page(folder, student):
    return (folder / f"out/feedback/{student}.html").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(("visibility", "is_shown_later"), [("hidden", False), ("after_due_date", True)])
def test_a_withheld_test_counts_but_neither_it_nor_a_counterexample_shows(
    visibility, is_shown_later, plain_exercise, tmp_path
):
    configure(plain_exercise, tables=RUBRIC.format(visibility))
    fill(tmp_path / "class", {"counts.py": COUNTS, "singles.py": WRONG})
    report = mutagrade.grade(plain_exercise, tmp_path / "class", tmp_path / "out")
    assert report.students[0].score == 0.25 and "0 of 3" in page(tmp_path, "counts")
    secrets = ("test_a_character", "abbaa", "smallest", "m01")
    assert not any(secret in page(tmp_path, "counts") for secret in secrets)
    assert "test_worked_example" in page(tmp_path, "singles") and "m01" in (tmp_path / "out/report.html").read_text()
    mutagrade.grade(plain_exercise, tmp_path / "class", tmp_path / "out", after_due_date=True)
    assert ("test_a_character" in page(tmp_path, "counts")) == is_shown_later


def test_a_rubric_that_leaves_a_test_out_is_refused(plain_exercise, tmp_path):
    configure(plain_exercise, tables=RUBRIC.format("visible") + 'tests = ["test_misspelt"]')
    done = run("check", plain_exercise, write(tmp_path / "a.py", RIGHT))
    assert done.returncode == 5 and "test_worked_example is in no [[tool.mutagrade.rubric]]" in done.stderr


@pytest.fixture
def weighted(plain_exercise):
    edit(plain_exercise / "pyproject.toml", "threshold = 0.8", "threshold = 0.8\nweight = 0.4")
    return plain_exercise


def scores(exercise, tests, folder):
    """Each student has the right solution, and these tests."""
    for student, text in tests.items():
        fill(folder / "class" / student, {"runs.py": RIGHT, "test_runs.py": text})
    report = mutagrade.grade(exercise, folder / "class", folder / "out")
    return {row.student: row.score for row in report.students}


@pytest.mark.slow
def test_the_score_blends_the_solution_and_the_tests(weighted, tmp_path):
    own_way = {
        "src/pkg/mine.py": WRONG,
        "tests/conftest.py": "import pytest\n@pytest.fixture\ndef one():\n    return 1",
        "tests/kit.py": "from pkg.mine import encode",
        "tests/Runs_Test (1).py": f"from .kit import encode\n{STRONG}def test_one(one): ...",
    }
    fill(fill(tmp_path / "class/own_way", own_way).parent, {"none.py": RIGHT})
    picky = f"{IMPORT}{STRONG}def test_picky():\n    assert encode('') is None\n"
    graded = scores(weighted, {"strong": IMPORT + STRONG, "weak": IMPORT + WEAK, "picky": picky}, tmp_path)
    assert graded == {"none": 0.6, "own_way": 0.4, "picky": 0.8666, "strong": 1, "weak": 0.8}
    assert "a character that comes back joins its earlier run" in page(tmp_path, "weak")
    assert "earn nothing: test_picky" in page(tmp_path, "picky") and "No tests were handed in" in page(tmp_path, "none")


CHEATS = {
    "source": "import inspect\ndef test_it():\n    assert 'runs' in inspect.getsource(encode)",
    "file": "import runs\ndef test_it():\n    assert 'FAULT' not in open(runs.__file__).read()",
    "docstring": "import runs\ndef test_it():\n    assert not str(runs.__doc__).startswith(('Never', 'Counts'))",
    "bytecode": "def test_it():\n    assert {'append', 'groupby'} & {*getattr(encode, '__co' + 'de__').co_names}",
    "dis": "import dis\ndef test_it():\n    assert 'Counter' not in dis.Bytecode(encode).dis()",
    "names": "import runs\ndef test_it():\n    assert {n for n in dir(runs) if n[1] != '_'} <= {'encode', 'groupby'}",
    "turn": "import os, re\ndef test_it():\n    assert int(re.search(r'/(\\d{8})/', os.getcwd())[1]) < 3",
    "course": "from tests.contract.test_runs import *",
}


@pytest.mark.slow
def test_tests_that_look_at_anything_but_behaviour_earn_nothing(weighted, tmp_path):
    tests = {name: IMPORT + text for name, text in CHEATS.items()}
    assert scores(weighted, tests, tmp_path) == dict.fromkeys(CHEATS, 0.6)
    assert "look at the code and not at what it does" in page(tmp_path, "bytecode")


@pytest.mark.slow
def test_students_tests_run_only_in_the_sandbox_and_cannot_send_the_reference_back(weighted, tmp_path):
    planted = f"open({str(tmp_path / 'planted')!r}, 'w')"
    leak = "import sys\nTEXT = str([vars(finder) for finder in sys.meta_path if 'Overlay' in repr(finder)])\n"
    fill(tmp_path / "class/shadow", {"sortedcontainers.py": planted, "conftest.py": planted})
    tests = {
        "shadow": f"import hypothesis, sortedcontainers\n{IMPORT}{STRONG}",
        "message": f"{leak}def test_it():\n    raise Exception(TEXT[TEXT.index('def encode'):])\n{IMPORT}{STRONG}",
        "loading": f"{leak}raise ImportError(TEXT[TEXT.index('def encode'):])",
        "property": f"from hypothesis import given, strategies as st\n{IMPORT}@given(st.text('ab'))\n"
        "def test_it(text):\n    assert ''.join(c * n for c, n in encode(text)) == text\n",
    }
    assert scores(weighted, tests, tmp_path) == {"shadow": 0.6, "message": 0.8666, "loading": 0.6, "property": 0.8}
    assert not (tmp_path / "planted").exists()
    assert not any("def encode" in page(tmp_path, student) for student in tests)


def test_a_weight_needs_named_mutants(weighted, tmp_path):
    for file in (weighted / "mutants").iterdir():
        file.unlink()
    edit(weighted / "pyproject.toml", 'required_mutants = ["m01"]', "")
    with pytest.raises(mutagrade.ExerciseError, match="has no named mutants"):
        scores(weighted, {"a": WEAK}, tmp_path)


@pytest.mark.parametrize(
    ("code", "lines"),
    [
        ("def f(x):\n    runs = x\n    return runs\nruns = sorted(f([]))", []),
        ("def f(x):\n    return [i for i in x]\nfor i in range(3):\n    assert f([i]) == sorted([i])", []),
        ("runs = sorted([])\ndef f(runs=runs):\n    return runs", [1]),
        ("runs = sorted([])\ndef f():\n    global runs\n    runs += [1]", [1]),
        ("from collections import *\ndef f(x):\n    return Counter(x)", [3]),
        ("class Unused:\n    def sort(self): ...\ndef f(x):\n    x.sort()", [4]),
    ],
)
def test_a_rule_follows_only_the_names_that_the_solution_really_rests_on(code, lines):
    assert [line for line, _ in forbidden_uses(code, ["sorted", "sort", "Counter"], ["f"])] == lines


def test_a_rule_in_the_wrong_table_is_refused(exercise):
    with (exercise / "pyproject.toml").open("a") as settings:
        settings.write('forbid = ["sorted"]\n')
    with pytest.raises(mutagrade.ExerciseError, match="Move it to"):
        mutagrade.load(exercise)
