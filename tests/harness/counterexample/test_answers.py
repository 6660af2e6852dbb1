"""Answers reach the probe as they were given, and are judged on the case that they were given for."""

import pytest
from support import RIGHT, run_json, small_exercise, write

import mutagrade

BY_EQUALITY = """
def cases(bound=None):
    return [0, 1]
def observe(module, case):
    return module.answer(case)
def explain(case, observed, reference):
    return [] if observed == reference else ["value"]
"""
HEAD = "import collections, fractions, math\n"


def answering(expression):
    numpy = "import numpy\n" if "numpy" in expression else ""
    return f"{HEAD}{numpy}def answer(case):\n    return {expression} if case else 0\n"


def probed_exercise(folder, reference, probe=BY_EQUALITY):
    tests = "from calc import answer\ndef test_it():\n    assert callable(answer)"
    return small_exercise(folder / "ex", reference, tests, files={"strategies/probe.py": probe})


@pytest.mark.parametrize(
    ("reference", "equal", "different"),
    [
        ("-math.inf", ["float('-inf')"], ["math.inf", "math.nan", "None"]),
        ("math.nan", ["-math.nan"], ["None"]),
        (
            "[2, 0.5, {1: b'a', (1, 2): {3, 4}}]",
            [
                "(numpy.int64(2), fractions.Fraction(1, 2), collections.defaultdict(int, {(1, 2): {4, 3}, 1: b'a'}))",
                "[type('N', (int,), {})(2), 0.5, {True: bytearray(b'a'), (1, 2): frozenset((3, 4))}]",
            ],
            ["[2, 0.5, {'1': b'a', (1, 2): {3, 4}}]", "[2, 0.5, {1: 'YQ==', (1, 2): [3, 4]}]"],
        ),
        ("numpy.eye(2)", ["[[1, 0], [0, 1]]"], ["numpy.ones((2, 2))"]),
    ],
    ids=["infinity", "nan", "containers", "array"],
)
def test_answers_are_judged_as_python_compares_them(reference, equal, different, tmp_path):
    exercise = probed_exercise(tmp_path, answering(reference))
    for number, expression in enumerate([*equal, *different]):
        write(tmp_path / f"class/sample{number}.py", answering(expression))
    rows = mutagrade.grade(exercise, tmp_path / "class", tmp_path / "out").students
    assert [row.result for row in rows] == ["pass"] * len(equal) + ["fail"] * len(different)


def test_numpy_integers_pass_a_typed_probe(plain_exercise, tmp_path):
    source = "import numpy\n" + RIGHT.replace("len(list(g))", "numpy.int64(len(list(g)))")
    assert mutagrade.check(plain_exercise, write(tmp_path / "a.py", source)).exit == 0


def test_an_answer_that_cannot_travel_is_no_verdict_and_costs_no_other_row(tmp_path):
    exercise = probed_exercise(tmp_path, answering("1"))
    odd = write(tmp_path / "class/odd.py", answering("type('One', (), {'__eq__': lambda self, other: other == 1})()"))
    write(tmp_path / "class/right.py", answering("1"))
    result = run_json("check", exercise, odd)
    assert result["exit"] == 5 and "on the case 1, a value of type One" in result["error"]
    rows = mutagrade.grade(exercise, tmp_path / "class", tmp_path / "out").students
    assert [(row.result, row.score) for row in rows] == [("error", None), ("pass", 1)]


@pytest.mark.parametrize("isolation", ["fork", "spawn"])
def test_cases_from_a_set_or_drawn_at_random_give_a_true_counterexample(isolation, tmp_path):
    probe = BY_EQUALITY.replace("[0, 1]", "[*{'a', 'b', 'c', 'd', 'e', 'f'}, __import__('random').random()]")
    exercise = probed_exercise(tmp_path, "def answer(case):\n    return case\n", probe)
    solution = write(tmp_path / "a.py", "def answer(case):\n    return case * 2 if case == 'd' else case\n")
    (finding,) = mutagrade.check(exercise, solution, options=mutagrade.Options(isolation=isolation)).findings
    assert (finding.witness.text, finding.expected, finding.got) == ("'d'", "'d'", "'dd'")


def test_cases_that_differ_between_processes_stop_the_run(tmp_path):
    exercise = probed_exercise(tmp_path, answering("1"), BY_EQUALITY.replace("[0, 1]", "[__import__('os').urandom(8)]"))
    with pytest.raises(mutagrade.ExerciseError, match="another list in each process"):
        mutagrade.check(
            exercise, write(tmp_path / "a.py", answering("1")), options=mutagrade.Options(isolation="spawn")
        )


def test_a_solution_that_changes_its_argument_spoils_no_later_case(tmp_path):
    probe = BY_EQUALITY.replace("[0, 1]", "[[2, 1]] * 2")
    exercise = probed_exercise(tmp_path, "def answer(items):\n    return items[-1]\n", probe)
    assert mutagrade.check(exercise, write(tmp_path / "a.py", "def answer(items):\n    return items.pop()\n")).exit == 0
