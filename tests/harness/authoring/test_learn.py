"""`learn`: from one term's class to the next term's names."""

import pytest
from support import adopted, run, run_json, write

import mutagrade
from mutagrade.authoring.learn import NewMutant, add_mutants, mentions

REFERENCE = "def count_above(xs, limit):\n    return len([x for x in xs if x > limit])\n"
TESTS = "def test_a():\n    assert count_above([1, 5, 9], 4) == 2"
INPUTS = "count_above = st.tuples(st.lists(st.integers(0, 9), max_size=3), st.integers(0, 3))"
CLASS = {
    "sample_right": "def count_above(xs, n):\n    return sum(x > n for x in xs)\n",
    # These three pass the test. The shortest is named after its student.
    "sample_zed": "def count_above(zed, n):\n    return sum(x >= n for x in zed)\n",
    "sample_b": '# Sample B\ndef count_above(values, n):\n    "By B."\n    return sum(x >= n for x in values)\n',
    "sample_c": "def count_above(numbers, limit):\n    return len([x for x in numbers if not x < limit])\n",
    "sample_alone": "def count_above(xs, n):\n    return len(xs)\n",
}


def snapshot(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.fixture
def taught(tmp_path):
    for name, text in CLASS.items():
        write(tmp_path / f"class/{name}.py", text)
    return adopted(tmp_path, REFERENCE, TESTS, INPUTS)


@pytest.mark.slow
def test_a_shared_mistake_becomes_a_mutant_and_is_named_next_term(taught, tmp_path):
    shown = run("learn", taught, tmp_path / "class").stdout
    assert "4 of 5 submissions wrong, and 3 of those pass the tests" in shown
    assert "mutants/learned/c01.py  3         count_above([0], 0) gives 1" in shown
    text = (taught / "mutants/learned/c01.py").read_text()
    assert text == "def count_above(values, n):\n    return sum((x >= n for x in values))\n"
    later = write(tmp_path / "later.py", "def count_above(a, b):\n    return sum(1 for x in a if x + 1 > b)\n")
    assert mutagrade.check(taught, later).pitfalls == ["c01"]


@pytest.mark.soak
@pytest.mark.parametrize("suggests", [False, True])
def test_verify_passes_afterwards_and_a_second_run_adds_nothing(taught, tmp_path, suggests):
    flags = ["--suggest", taught / "tests/test_more.py"] * suggests
    first = run_json("learn", taught, tmp_path / "class", *flags)
    assert (len(first["learned"]), first["caught"]) == (1, 4 if suggests else 0)
    assert run_json("verify", taught)["problems"] == []
    before = snapshot(taught)
    second = run_json("learn", taught, tmp_path / "class", *flags)
    assert (second["exit"], second["known"], second["learned"], snapshot(taught)) == (0, 3, [], before)
    assert second["pass_the_tests"] == (0 if suggests else 3)


@pytest.mark.soak
def test_without_inputs_no_suggested_test_fails_a_submission_that_passes(taught, tmp_path):
    (taught / "strategies/inputs.py").unlink()
    report = mutagrade.learn(taught, tmp_path / "class", suggest=taught / "tests/test_more.py")
    assert (report.wrong, report.learned) == (1, ()) and "3 passing submissions may be wrong" in report.notes[-1]
    rows = mutagrade.grade(taught, tmp_path / "class", tmp_path / "out").students
    assert [row.student for row in rows if row.result != "pass"] == ["sample_alone"]


def test_nothing_is_overwritten_and_no_bundled_exercise_is_changed(taught, tmp_path):
    before = snapshot(taught)
    with pytest.raises(mutagrade.UsageError, match="already exists"):
        mutagrade.learn(taught, tmp_path / "class", suggest=taught / "tests/test_calc.py")
    with pytest.raises(mutagrade.UsageError, match="is bundled"):
        mutagrade.learn("value", tmp_path / "class")
    assert snapshot(taught) == before


@pytest.mark.parametrize(
    ("text", "is_named"), [("'Ana Sample: empty'", True), ("bo_sample = 1", True), ("'a sample of one'", False)]
)
def test_a_name_that_canvas_joins_is_recognised(text, is_named):
    assert mentions(text, "sampleana samplebo", "raise ValueError('empty sample')") is is_named


def test_ctrl_c_leaves_the_exercise_as_it_was(taught):
    class Interrupting(str):
        def encode(self, *_, **__):
            raise KeyboardInterrupt

    before = set(taught.rglob("*"))
    mutant = NewMutant(*("mutants/learned/c01.py" if name == "file" else "c01" for name in NewMutant._fields))
    with pytest.raises(KeyboardInterrupt):
        add_mutants(taught, [mutant], {taught / "tests/more/test_more.py": Interrupting()})
    assert set(taught.rglob("*")) == before
