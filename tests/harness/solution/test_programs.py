"""Programs that read input and print, and functions that print."""

import pytest
from assignments import checked, counts, exercise_of, plain_counts
from support import adopted, configure, fill, run, write

import mutagrade

GREET = 'name = input("Name: ")\nprint("Hello, " + (name or "stranger"))\n'
GUARDED = 'def main():\n    print("Hello,", input("Who? ") or "stranger")\n\n\nif __name__ == "__main__":\n    main()\n'
HALF = 'print("Hello,", input())\n'
CASES = """
def test_name(greet):
    assert "Hello, Kim" in greet("Kim\\n")

def test_empty_line(greet):
    assert "Hello, stranger" in greet("\\n")
"""
HEAD = "import io, os, pathlib, runpy, subprocess, sys, pytest\nHERE = pathlib.Path(__file__).parent\n"
IN_A_PROCESS = (
    "@pytest.fixture\ndef greet():\n"
    "    return lambda text: subprocess.run({}, input=text, capture_output=True, text=True).stdout\n"
)
IN_THIS_ONE = (
    "@pytest.fixture\ndef greet(monkeypatch, capsys):\n    def run(text):\n"
    "        monkeypatch.setattr('sys.stdin', io.StringIO(text))\n        {}\n"
    "        return capsys.readouterr().out\n    return run\n"
)
WAYS = {
    "subprocess": IN_A_PROCESS.format("[sys.executable, 'greet.py']"),
    "runpy": IN_THIS_ONE.format("runpy.run_module('greet', run_name='__main__')"),
    "shell": IN_A_PROCESS.format("f'\"{sys.executable}\" greet.py', shell=True, cwd=HERE"),
    "path": IN_THIS_ONE.format(
        "assert (HERE / 'greet.py').exists(); runpy.run_path(HERE / 'greet.py', {}, '__main__')"
    ),
    "exec": IN_THIS_ONE.format("exec(open('greet.py').read(), {'__name__': '__main__'})"),
}


def greeting(folder, way="runpy", reference=GREET, inputs=None):
    files = {"greet.py": reference, "test_greet.py": HEAD + WAYS[way] + CASES}
    return exercise_of(folder, files, "greet.py", "test_greet.py", inputs)


@pytest.mark.parametrize(
    ("way", "reference"),
    [("subprocess", GREET), *(pytest.param(way, GUARDED, marks=pytest.mark.slow) for way in WAYS)],
    ids=["flat", *WAYS],
)
def test_a_script_gets_the_grade_of_plain_pytest(tmp_path, way, reference):
    exercise = greeting(tmp_path, way, reference)
    report = checked(exercise, tmp_path / "half", {"greet.py": HALF, "test_greet.py": HEAD + WAYS[way] + CASES})
    assert counts(report) == plain_counts(tmp_path / "half") == (1, 1)
    assert report.tests[1].call == "program(typed=[''])"
    assert checked(exercise, tmp_path / "right", {"greet.py": GREET.replace("Name", "Well")}).exit == 0


@pytest.fixture(scope="module")
def with_inputs(tmp_path_factory):
    return greeting(tmp_path_factory.mktemp("greet"), inputs="program = runs(typed=st.text('ab', max_size=4))")


def test_a_counterexample_shows_what_is_typed_and_a_diff(with_inputs, tmp_path):
    done = run("check", with_inputs, write(tmp_path / "greet.py", GREET.replace("(name or", "(name[:3] or")))
    assert done.returncode == 1
    shown = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert {"run python greet.py", "typed aaaa", "- Hello, aaaa", "+ Hello, aaa"} <= set(shown)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "note"),
    [
        ({"greet.py": "print('Hello,', open(0).read().strip() or 'stranger', ' ')\nraise SystemExit\n"}, None),
        (
            {"greet.py": "import log\nlog.seen.append(input())\nprint('Hello,', ''.join(log.seen[-1:]) or 'stranger')"},
            None,
        ),
        ({"greet.py": f"print('Welcome!')\n{GREET}"}, None),
        ({"greet.py": GREET.replace('"Hello', '"Well. Hello')}, "words its output otherwise"),
    ],
    ids=["descriptor", "helper", "banner", "words"],
)
def test_a_right_program_of_another_make_passes(tmp_path, files, note):
    exercise = greeting(tmp_path, "subprocess", inputs="program = runs(typed=st.sampled_from(['a', '', 'b c']))")
    report = checked(exercise, tmp_path / "work", files | {"log.py": "seen = []"})
    assert report.exit == 0
    assert [note in each for each in report.notes] == ([True] if note else [])


@pytest.mark.slow
@pytest.mark.parametrize(
    "program",
    [f"print('Welcome!')\n{GREET}", GREET.replace('name = input("Name: ")', 'print("Who? ", end="")\nname = input()')],
)
def test_a_banner_or_a_printed_prompt_hides_no_mistake(with_inputs, tmp_path, program):
    assert checked(with_inputs, tmp_path, {"greet.py": program}).exit == 0
    report = checked(with_inputs, tmp_path, {"greet.py": program.replace("(name or", "(name[:3] or")})
    assert [finding.typed for finding in report.findings] == [("aaaa",)]


@pytest.mark.slow
def test_arguments_and_the_exit_status_count(tmp_path):
    reference = "import sys\nif len(sys.argv) != 2:\n    sys.exit('one word')\nprint(len(sys.argv[1]) / 10 + 0.2)\n"
    tests = (
        "import subprocess, sys\ndef test_it():\n"
        "    assert subprocess.check_output([sys.executable, 'size.py', 'abc']) == b'0.5\\n'"
    )
    inputs = "program = runs(arguments=st.lists(st.text('a', min_size=1, max_size=3), max_size=2))"
    exercise = exercise_of(tmp_path, {"size.py": reference, "test_it.py": tests}, "size.py", "test_it.py", inputs)
    rounded = reference.replace("len(sys.argv[1]) / 10 + 0.2", "(len(sys.argv[1]) + 2) / 10").replace("'one word'", "2")
    assert checked(exercise, tmp_path / "right", {"size.py": rounded}).exit == 0
    [finding] = checked(exercise, tmp_path / "wrong", {"size.py": reference.replace("!=", "<")}).findings
    assert (finding.command, finding.summary) == ("python size.py a a", "the program does not exit with an error")
    assert plain_counts(exercise) == (1, 0)


def test_a_call_of_main_that_the_import_cannot_make_still_runs_in_the_script(tmp_path):
    reference = "def hello(name):\n    return 'Hello, ' + (name or 'stranger')\n" + GUARDED
    tests = (
        f"{HEAD}from greet import hello\n{WAYS['runpy']}{CASES}\ndef test_it():\n    assert hello('a') == 'Hello, a'"
    )
    exercise = exercise_of(tmp_path, {"greet.py": reference, "test_it.py": tests}, "greet.py", "test_it.py")
    report = checked(exercise, tmp_path / "work", {"greet.py": reference.partition("if __name__")[0] + "main()\n"})
    assert (counts(report), len(report.notes)) == ((3, 0), 1)
    mutagrade.start(exercise, tmp_path / "fresh")
    assert (tmp_path / "fresh/greet.py").read_text().endswith("# Write the program here.\n")


def test_a_program_has_a_stub_and_its_forbidden_names_count_everywhere(tmp_path):
    exercise = configure(greeting(tmp_path), 'forbid = ["sorted"]')
    mutagrade.start(exercise, tmp_path / "work")
    assert mutagrade.check(exercise, tmp_path / "work").verdict.result == "not_started"
    assert checked(exercise, tmp_path / "work", {"greet.py": f"{GUARDED}    print(sorted(''))\n"}).forbidden


COUNTDOWN = "def countdown(n):\n    for i in range(n, 0, -1):\n        print(i)\n\ndef twice(n):\n    return 2 * n\n"
READS = "def test_it(capsys):\n    countdown(2)\n    assert capsys.readouterr().out == '2\\n1\\n' and twice(1) == 2\n"
NUMBERS = "countdown = twice = st.tuples(st.integers(0, 9))"


def test_what_a_function_prints_counts_only_where_the_reference_prints(tmp_path):
    exercise = adopted(tmp_path, COUNTDOWN, READS, NUMBERS)
    [finding] = checked(exercise, tmp_path, {"calc.py": COUNTDOWN.replace("print(i)", "print(min(i, 2))")}).findings
    assert (finding.witness.text, finding.diff) == ("countdown(3)", ("- 3", "+ 2", "  2", "  1"))
    fill(tmp_path, {"test_calc.py": f"from calc import *\ndef test_it():\n    exec({finding.reproduce!r})"})
    assert plain_counts(tmp_path, "test_calc.py") == (0, 1)
    talkative = COUNTDOWN.replace("    return", "    print('debug')\n    return")
    assert checked(exercise, tmp_path, {"calc.py": talkative}).exit == 0
    assert plain_counts(tmp_path, "test_calc.py") == (1, 0)


def test_a_reference_that_prints_what_no_test_reads_fails_no_silent_solution(tmp_path):
    reference = "def twice(n):\n    print('debug', n)\n    return 2 * n\n"
    exercise = adopted(
        tmp_path, reference, "def test_it():\n    assert twice(2) == 4", "twice = st.tuples(st.integers(0, 9))"
    )
    assert checked(exercise, tmp_path, {"calc.py": "def twice(n):\n    return n + n\n"}).exit == 0
    assert checked(exercise, tmp_path, {"calc.py": "def twice(n):\n    return n * n\n"}).counterexample == "twice(1)"


@pytest.mark.slow
def test_suggested_tests_catch_an_added_line_and_still_allow_a_printed_prompt(tmp_path):
    reference = f"{GREET}if len(name) > 3:\n    print('Long!')\n"
    exercise = greeting(tmp_path, reference=reference, inputs="program = runs(typed=st.text('a', max_size=4))")
    listed = mutagrade.matrix(exercise, mutants="generated", list_only=True).mutants
    only = [each.name for each in listed if "len(name) >= 3" in each.diff or "len(name) > 4" in each.diff]
    report = mutagrade.mutate(exercise, exercise / "tests", only=only, suggest=exercise / "tests/test_more.py")
    assert len({name for killed in report.suggested.values() for name in killed}) == 2
    assert checked(exercise, tmp_path / "work", {"greet.py": f"print('Who are you?')\n{reference}"}).exit == 0
