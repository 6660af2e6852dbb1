"""A script's top-level statements are mutated, as a function's would be."""

import ast

import pytest
from assignments import exercise_of
from projects import added_line, lay_out, mutate, status_of
from support import notebook

import mutagrade
from mutagrade.source.scripts import reads_input_on_import

pytestmark = pytest.mark.usefixtures("no_plugins")

SIGN = """\
"A docstring."
number = int(input("A number: "))
if number < 0:
    print(-1)
elif number > 9:
    print(10)
"""
IN_A_PROCESS = """\
import subprocess, sys
def test_negative():
    assert subprocess.check_output([sys.executable, "sign.py"], input=b"-5").endswith(b" -1\\n")
"""
IN_THIS_ONE = """\
import io, runpy
def test_negative(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("-5"))
    runpy.run_module("sign", run_name="__main__")
    assert capsys.readouterr().out.endswith(" -1\\n")
"""
LINES = ("if number <= 0:", "print(-2)", "print(11)", "number = int(input(None))")


def listed(*arguments):
    return {
        added_line(each): each for each in mutagrade.matrix(*arguments, mutants="generated", list_only=True).mutants
    }


@pytest.mark.slow
def test_a_script_that_runs_in_another_process_has_its_lines_traced(tmp_path):
    lay_out(tmp_path, {"sign.py": SIGN, "test_sign.py": IN_A_PROCESS})
    names = [each.name for line, each in listed(tmp_path / "sign.py").items() if line in LINES]
    report = mutate(tmp_path / "sign.py", only=names)
    assert [status_of(report, line) for line in LINES] == ["survived", "killed", "uncovered", "ignored"]


@pytest.mark.slow
def test_a_programs_survivor_gets_the_input_that_shows_it(tmp_path):
    files = {"sign.py": SIGN, "test_sign.py": IN_THIS_ONE}
    inputs = "program = runs(typed=st.integers(-3, 3).map(str))"
    exercise = exercise_of(tmp_path, files, "sign.py", "test_sign.py", inputs)
    names = [each.name for line, each in listed(exercise).items() if line in (*LINES, "elif number >= 9:")]
    report = mutagrade.matrix(exercise, mutants="generated", only=names)
    assert [status_of(report, line) for line in LINES] == ["survived", "killed", "survived", "ignored"]
    assert status_of(report, "elif number >= 9:") == "no_difference"  # The inputs run this line, but not the next.
    [shown] = [each for each in report.mutants if each.findings]
    assert (shown.findings[0].typed, shown.gap) == (("0",), None)
    (exercise / "strategies/inputs.py").unlink()
    report = mutagrade.matrix(exercise, mutants="generated", only=names, explain=False)
    assert [status_of(report, line) for line in LINES] == ["survived", "killed", "uncovered", "ignored"]


def test_a_module_keeps_its_top_level_unless_it_reads_input_on_import(tmp_path):
    guarded = "def main():\n    return 1\nprint(2)\nif __name__ == '__main__':\n    input(3)\n"
    lay_out(tmp_path, {"guarded.py": guarded, "sign.py": SIGN, "test_sign.py": IN_A_PROCESS})
    assert list(listed(tmp_path / "guarded.py")) == ["return 2"]
    assert {each.name.partition("#")[0] for each in listed(tmp_path / "sign.py").values()} == {"top_level"}


def test_a_notebook_of_variables_is_mutated_but_for_what_it_only_shows(tmp_path):
    files = {
        "lab.ipynb": notebook("prices = [4]", "total = sum(prices) + 7\nprint(total * 8)", "total - 9"),
        "test_lab.py": "from lab import total\ndef test_total():\n    assert total == 11\n",
    }
    lines = listed(exercise_of(tmp_path, files, "lab.ipynb", "test_lab.py"))
    assert {"prices = [5]", "total = sum(prices) - 7"} <= lines.keys()
    assert all(line.startswith(("prices =", "total =")) for line in lines)


@pytest.mark.parametrize(
    ("text", "reads"),
    [
        ("rows = json.load(sys.stdin)", True),
        ("for line in stdin: pass", True),
        ("data = sys.stdin.buffer.read()", True),
        ("read = sys.stdin.readline\nsize = int(read())", True),
        ("options = parser.parse_args()", True),
        ("def input(): ...\nname = input()", False),
        ("input = [1, 2]\nIS_TYPED = hasattr(sys.stdin, 'isatty')", False),
        ("if __name__ == '__main__':\n    input()", False),
    ],
)
def test_what_reads_input_on_import(text, reads):
    assert reads_input_on_import(ast.parse(text).body) is reads
