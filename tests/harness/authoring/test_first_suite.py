"""From a reference alone to a suite that catches real bugs."""

import pytest
from support import adopted, run, write

import mutagrade
from mutagrade.counterexample.calls.situations import situations_of

MERGE = """
def merge(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    out = []
    for start, end in sorted(spans):
        if end < start:
            raise ValueError("backward")
        if out and start <= out[-1][1]:
            out[-1] = (out[-1][0], max(out[-1][1], end))
        else:
            out.append((start, end))
    return out
"""
OTHERS = '''
def fib(n: int) -> int:
    return n if n in (0, 1) else fib(n - 1) + fib(n - 2)

def shout(text):
    """
    >>> shout("hi")
    'HI!'
    """
    return text.upper() + "!"

def mystery(x):
    return x
'''


@pytest.mark.parametrize(
    ("call", "situations"),
    [
        ("f([3, 1, 2], 7)", ["ordinary_input"]),
        ("f([], 1)", ["empty_input"]),
        ("f([1, 1, 2])", ["duplicates"]),
        ("f(2, (1, 2, 3))", ["ties"]),
        ("f([3, 2, -1])", ["negative_numbers", "reversed_input"]),
        ("f([0])", ["one_item", "zero"]),
    ],
)
def test_a_call_falls_in_classes_of_input(call, situations):
    assert situations_of(call) == situations


@pytest.mark.soak
def test_a_suggested_suite_has_an_ordinary_case_first_each_raise_and_a_comparison(tmp_path):
    inputs = "n = st.integers(0, 9)\nmerge = st.tuples(st.lists(st.tuples(n, n), max_size=4))"
    root = adopted(tmp_path, MERGE, "def test_empty():\n    assert merge([]) == []", inputs)
    report = mutagrade.mutate(root, root / "tests", suggest=root / "tests/test_more.py")
    names = list(report.suggested)
    assert names[:2] == ["test_merge_on_ordinary_input", "test_merge_raises_value_error"] and len(names) <= 12
    assert "test_merge_on_empty_input" not in names and not report.unsuggested
    assert "@given(st.sampled_from(MERGE_ANSWERS))\n@example(" in (root / "tests/test_more.py").read_text()
    (root / "strategies/inputs.py").unlink()
    for wrong in ("def merge(spans):\n    return spans[:1]\n", MERGE.replace("sorted(spans)", "spans")):
        assert mutagrade.check(root, write(tmp_path / "calc.py", wrong)).verdict.result == "fail"


@pytest.mark.soak
def test_none_is_never_pinned(tmp_path):
    code = "def first(items):\n    return items[0] if len(items) > 0 else None\n"
    root = adopted(
        tmp_path, code, "def test_some():\n    assert first([1, 2]) == 1", "first = st.tuples(st.lists(st.integers()))"
    )
    report = mutagrade.mutate(root, root / "tests", suggest=root / "tests/test_more.py")
    assert "None" not in (root / "tests/test_more.py").read_text().replace("answer: None", "")
    assert ["returns None" in reason for reason in report.unsuggested] == [True]


@pytest.mark.soak
def test_inputs_are_guessed_as_narrowly_as_the_reference_needs(tmp_path):
    done = run("new", "made", "--reference", write(tmp_path / "calc.py", OTHERS), cwd=tmp_path, COLUMNS="120")
    assert "These inputs are guessed" in done.stdout and "fib = st.tuples(st.integers(0, 12))" in done.stdout
    assert "# shout = st.sampled_from([('hi',)])" in (tmp_path / "made/strategies/inputs.py").read_text()
    assert ">>> shout(" in (tmp_path / "made/tests/test_calc.py").read_text()
    assert "assert fib(" in (tmp_path / "made/tests/test_calc_further.py").read_text()


def test_a_dependency_on_a_bundled_exercise_is_noticed(tmp_path):
    code = "from tinyllm.autograd.graph import toposort\n\ndef size(root):\n    return len(toposort(root, list))\n"
    exercise = mutagrade.new(tmp_path / "made", reference=write(tmp_path / "calc.py", code))
    assert [each.id for each in exercise.assignment.dependencies] == ["M06.1"]


def test_a_reference_that_does_not_import_leaves_nothing_behind(tmp_path):
    with pytest.raises(mutagrade.ExerciseError, match="No module named 'absent'"):
        mutagrade.new(
            tmp_path / "made", reference=write(tmp_path / "calc.py", "import absent\ndef f(n: int):\n    return n")
        )
    assert not (tmp_path / "made").exists()


@pytest.mark.slow
def test_inputs_alone_give_a_first_suite(tmp_path):
    root = mutagrade.new(
        tmp_path / "made", reference=write(tmp_path / "calc.py", "def f(n):\n    return n + 1")
    ).project.root
    write(root / "strategies/inputs.py", "from hypothesis import strategies as st\nf = st.tuples(st.integers())")
    assert (
        "test_f_on_ordinary_input" in mutagrade.mutate(root, root / "tests", suggest=root / "tests/test_f.py").suggested
    )
