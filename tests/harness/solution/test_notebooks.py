"""Notebooks as submissions."""

import json
import subprocess
import sys

import pytest
from assignments import checked, counts, exercise_of
from support import RIGHT, WRONG, fill, notebook, write, write_zip

import mutagrade
from mutagrade.solution.files.limits import MAX_NOTEBOOK_BYTES, Unusable
from mutagrade.solution.files.screening import Screen, source_text
from mutagrade.source.cells import cells_in


def read(data, name="a.ipynb"):
    return Screen(is_users_own=True).admit(name, source_text(name, data))


@pytest.mark.parametrize(
    ("cell", "code"),
    [
        ("%matplotlib inline\n!pip install a \\\n  b\nx = 1", "None\nNone\n\nx = 1\n"),
        ("if True:\n    !ls\n    files = !ls\nsorted?\n", "if True:\n    None\n    files = []\nNone\n"),
        ("!echo it's (\nx = 1\n", "None\nx = 1\n"),
        ("x = (7\n% 2\n!= 0)\ny = 7 \\\n% 2\n", None),
        ("x = '''\n%d\n!'''  # it's (\ny = '#('\n", None),
        ("%%time\nx = 1\n", "\nx = 1\n"),
        ("\nif True:\n    %time x = 1\ny = %time x + 1\n", "\nif True:\n    x = 1\ny = x + 1\n"),
        (">>> def f():\n...     return 1\n", "def f():\n    return 1\n"),
        ("global first\nd = {}\nd['files'] = !ls\n", "pass\nd = {}\nd['files'] = []\n"),
        ("if __name__ == '__main__':\n    x = 1\n", "if \"__main__\" == '__main__':\n    x = 1\n"),
        ("get_ipython().run_line_magic('matplotlib', 'inline')\n", "None\n"),
        ("from __future__ import (\n  annotations)\ndef f(x: Later): ...\n", "pass\n\ndef f(x: Later): ...\n"),
        ("%%bash\nls\n", ""),
        ("  x = 1\r\n  y = 2", "x = 1\ny = 2\n"),
        ("from __future__ import annotations\ndef f(x: Later): ...\n", "pass\ndef f(x: Later): ...\n"),
    ],
)
def test_only_ipythons_own_lines_are_left_out(cell, code):
    text = read(notebook("first = 0", ("markdown", "# Title"), cell))
    assert list(cells_in(text))[1] == (3, cell if code is None else code, "")
    exec(text, {})


@pytest.mark.parametrize(
    "cells",
    [
        ("%%writefile runs.py\nx = 1",),
        ("x = 1", "%%writefile draft.py\nx = 2", "%%timeit\nx = 3"),
        ("x = 0", "%%writefile final.py\nx = 1", "from final import x"),
        ("%%writefile util.py\ndef one(): return 1", "import util\ndef one(): return util.one()\nx = one()"),
    ],
)
def test_a_cell_that_jupyter_runs_elsewhere_helps_and_never_replaces(cells):
    done = subprocess.run(
        [sys.executable, "-IS"], input=f"{read(notebook(*cells))}print(x)", capture_output=True, text=True
    )
    assert done.stdout == "1\n", done.stderr


def test_other_ways_to_save_one_give_the_same_code():
    cells = json.loads(notebook(RIGHT))["cells"]
    large = {"cells": [cells[0] | {"source": RIGHT, "outputs": [{"data": "x" * 2_000_000, "value": float("nan")}]}]}
    old = {
        "nbformat": 3,
        "nbformat_minor": 0,
        "worksheets": [{"cells": [{"cell_type": "code", "input": RIGHT, "outputs": []}]}],
    }
    forms = [json.dumps(large).encode(), json.dumps(old).encode(), notebook(RIGHT).decode().encode("utf-16")]
    assert {*map(read, forms), read(notebook(RIGHT), "a.py")} == {read(notebook(RIGHT))}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "the file is empty"),
        (notebook(RIGHT)[:-9], "its JSON breaks at line 1"),
        (b"[" * 100_000, "is not laid out as a notebook"),
        (b'{"cells": [{"source": 1}]}', "is not laid out as a notebook"),
        (notebook(("markdown", RIGHT)), "no code in its cells"),
        (notebook("#" * 9_000_000), "limit of 8 MB"),
        (notebook(("!ls\n" + f"# {'x' * 2000}\n") * 100), "too many magics"),
        (b" " * (MAX_NOTEBOOK_BYTES + 1), "Clear its outputs"),
    ],
    ids=range(8),
)
def test_one_that_cannot_be_read_names_the_cause(data, cause):
    with pytest.raises(Unusable, match=cause):
        read(data)


def test_failing_cells_cost_nothing_and_the_last_definition_wins(plain_exercise, tmp_path):
    cells = ("%pip install x", "from google.colab import drive", WRONG, "def broken(:", "1 / 0", RIGHT, "exit()")
    report = mutagrade.check(plain_exercise, write(tmp_path / "hw.ipynb", notebook(*cells)))
    assert report.exit == 0
    assert [note.partition(":")[0] for note in report.notes] == [
        "Left out cell 4, which Python cannot read at line 1",
        "Left out cell 2, line 1, `from google.colab import drive`",
        "Left out cell 5, line 1, `1 / 0`",
        "Left out cell 7, line 1, `exit()`",
    ]


def test_feedback_points_at_the_cell_and_line(plain_exercise, tmp_path):
    def check(cell):
        return mutagrade.check(
            plain_exercise, write(tmp_path / "runs.ipynb", notebook("x = 1", ("raw", ""), cell)).parent
        )

    assert check("%ls\ndef encode(text):\n    return text[99]").tests[0].where == "cell 3, line 3: return text[99]"
    assert check("\ndef encode(text)\n    pass").message.startswith("runs.ipynb: cell 3, line 2: syntax error")
    assert check("\ndef encode(a, b): ...").message.startswith("runs.ipynb: cell 3, line 2: encode(a, b) does not")


def test_a_notebook_counts_where_no_script_holds_an_attempt(plain_exercise, tmp_path):
    stub = mutagrade.load(plain_exercise).project.units[0].stubs[0]
    files = {
        "alone.ipynb": notebook(RIGHT),
        "exported/runs.py": RIGHT,
        "exported/runs.ipynb": notebook(WRONG),
        "helped/hw.ipynb": notebook("from util import runs_of\ndef encode(text):\n    return runs_of(text)"),
        "helped/util.py": RIGHT.replace("encode", "runs_of"),
        "named/runs (1).ipynb": notebook(RIGHT),
        "named/draft.ipynb": notebook(WRONG),
        "stubbed/runs.py": stub,
        "stubbed/hw.ipynb": notebook(RIGHT),
        "two/a.ipynb": notebook(RIGHT),
        "two/b.ipynb": notebook(WRONG),
    }
    write_zip(fill(tmp_path / "class", files) / "zipped.zip", {"hw/hw.ipynb": notebook(RIGHT)})
    rows = mutagrade.grade(plain_exercise, tmp_path / "class", tmp_path / "out").students
    assert {row.student: row.note[:18] for row in rows if row.result != "pass"} == {"two": "more than one file"}
    assert len(rows) == 7


@pytest.mark.slow
def test_a_notebook_full_of_plots_and_a_large_helper_are_graded(plain_exercise, tmp_path):
    plotted = json.loads(notebook("import table", RIGHT))
    plotted["cells"][0]["outputs"] = [{"output_type": "display_data", "data": {"image/png": "A" * 17_000_000}}]
    table = "ROWS = [\n" + f"    '{'x' * 1000}',\n" * 5000 + "]\n"
    work = write_zip(tmp_path / "work.zip", {"runs.ipynb": json.dumps(plotted), "table.py": table})
    assert mutagrade.check(plain_exercise, work).exit == 0


def test_what_runs_in_jupyter_runs_here(plain_exercise, tmp_path):
    shown = "def encode(text):\n    display(text)\n    return runs_of(text, **options)"
    cells = ("%run ./util.py", "%run more.ipynb", "import asyncio\noptions = await asyncio.sleep(0, nothing)", shown)
    files = {
        "runs.ipynb": notebook(*cells),
        "util.py": RIGHT.replace("encode", "runs_of"),
        "more.ipynb": notebook("nothing = {}"),
    }
    report = mutagrade.check(plain_exercise, fill(tmp_path, files))
    assert (report.exit, report.notes) == (0, ())


LAB = ("day = 24 * 60 * 60", "week = 7 * 24 * 60")
BY_IMPORT = "from lab import day, week\ndef test_day():\n    assert day == 86400\ndef test_week():\n    assert week"
BY_FIXTURE = """
import json, pathlib, pytest

@pytest.fixture
def lab():
    names = {}
    for cell in json.loads(pathlib.Path(__file__).with_name("lab.ipynb").read_text())["cells"]:
        exec("".join(cell["source"]), names)
    return names

def test_day(lab):
    assert lab["day"] == 86400

def test_week(lab):
    assert lab["week"]
"""


@pytest.mark.parametrize("tests", [BY_IMPORT, pytest.param(BY_FIXTURE, marks=pytest.mark.slow)], ids=["import", "file"])
def test_an_exercise_may_ask_only_for_variables(tmp_path, tests):
    exercise = exercise_of(tmp_path, {"lab.ipynb": notebook(*LAB), "test_lab.py": tests}, "lab.ipynb", "test_lab.py")
    typo = checked(exercise, tmp_path / "typo", {"lab.ipynb": notebook(LAB[0], "week = 7 * minutes", "print(oops)")})
    assert counts(typo) == (1, 1)
    rebound = checked(exercise, tmp_path / "rebound", {"lab.ipynb": notebook(*LAB, "for day in range(3):\n    pass")})
    assert (counts(rebound), rebound.tests[0].where) == ((1, 1), "cell 3, line 1: for day in range(3):")
    assert rebound.notes == (
        "day is set in cell 1, line 1, and again in cell 3, line 1. The tests see only the later one.",
    )
    mutagrade.start(exercise, tmp_path / "fresh")
    assert mutagrade.check(exercise, tmp_path / "fresh").verdict.result == "not_started"


def test_a_function_is_not_blamed_for_a_variable_that_could_not_be_made(tmp_path):
    total = "def total(rows):\n    return sum(rows)"
    tests = "import lab\ndef test_total():\n    assert lab.total(lab.rows) == 3"
    files = {"lab.ipynb": notebook("rows = [1, 2]", total), "test_lab.py": tests}
    exercise = exercise_of(tmp_path, files, "lab.ipynb", "test_lab.py")
    report = checked(exercise, tmp_path / "work", {"lab.ipynb": notebook("rows = list(open('gone.csv'))", total)})
    assert (counts(report), report.findings) == ((0, 1), ())
    assert "gone.csv" in report.notes[0]


def test_a_failed_test_points_at_the_key_that_it_reads_and_never_at_a_look(tmp_path):
    cells = ["row = {}", "row['a'] = 1", "row['b'] = 2\nrow.copy()"]
    tests = "from lab import row\ndef test_a():\n    assert row['a'] == 1\n"
    tests += "def test_sum():\n    assert sum(row.values()) == 3"
    exercise = exercise_of(tmp_path, {"lab.ipynb": notebook(*cells), "test_lab.py": tests}, "lab.ipynb", "test_lab.py")
    report = checked(exercise, tmp_path / "work", {"lab.ipynb": notebook(cells[0], "row['a'] = 5", cells[2])})
    assert [test.where for test in report.tests] == ["cell 2, line 1: row['a'] = 5", "cell 3, line 1: row['b'] = 2"]
