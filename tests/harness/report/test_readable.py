"""What a second-year student and an author need to find in the output."""

import builders
import pytest
from support import ROOT, adopted, append, edit, run, write

import mutagrade
from mutagrade.counterexample.proposals import Proposal
from mutagrade.counterexample.proving import without_timing_accidents
from mutagrade.exercise.catalog import bundled_folders
from mutagrade.probe.protocol import Finding, Witness
from mutagrade.probe.writing import abridged, must_finish
from mutagrade.report.matrix_text import matrix_lines
from mutagrade.source.code import Mutant
from mutagrade.text import contrasted


@pytest.mark.slow
def test_a_check_explains_its_notation_once_and_says_what_each_example_breaks():
    said = run("check", "M06.1", ROOT / "examples/preorder.py", "--verbose").stdout
    assert said.count("How to read a graph") == 1 and "probe" not in said
    assert said.count("smallest  ") == 2 and 'breaks    "valid": every node stands before' in said
    assert 'breaks    "fixed order": exactly the reversed' in said


def test_long_values_are_cut_where_they_differ(tmp_path):
    reference = "def upto(n):\n    return list(range(300 + n))\n"
    root = adopted(tmp_path, reference, "def test_it():\n    assert upto(0)", "upto = st.tuples(st.integers(0, 3))")
    [finding] = mutagrade.check(root, write(tmp_path / "calc.py", reference.replace("))", ")) + [7]"))).findings
    assert finding.expected.startswith("...") and finding.expected.endswith("299]") and finding.got.endswith("299, 7]")


def test_two_different_values_never_read_alike():
    assert contrasted("abc", "abd", 10) == ("abc", "abd")
    assert contrasted("a" * 50 + "b" * 50, "a" * 50 + "c", 20) == ("...aaaaabbbbbbbbb...", "...aaaaac")
    assert contrasted("[1]", "[1]", 80) == ("[1]", "[1] (another value that prints alike)")
    assert abridged(range(9), 4, unlike=[0, 1, 2, 3, 4, 9]) == "[..., 3, 4, 5, 6, ...]"


@pytest.mark.soak
@pytest.mark.parametrize(
    ("name", "sabotage"),
    [
        ("sweep", "\ndef sweep(fan_out):\n    return [0, 0], False"),
        ("opgraph", "\nbackward_order = lambda operand: [0]"),
    ],
)
def test_a_broken_clause_has_a_hint_even_with_no_name(name, sabotage, tmp_path):
    solution = write(tmp_path / f"{name}.py", (bundled_folders()[name] / f"impl/{name}.py").read_text() + sabotage)
    findings = mutagrade.check(name, solution, ref_deps="all").findings
    assert None in {each.pitfall for each in findings} and all(each.hint and each.promise for each in findings)


@pytest.mark.slow
def test_the_matrix_names_killers_keeps_the_status_and_respects_a_designated_test(plain_exercise, tmp_path):
    tests = plain_exercise / "tests/contract/test_runs.py"
    edit(
        tests,
        "def test_worked_example",
        "def test_early():\n    assert encode('aba') == [('a', 1), ('b', 1), ('a', 1)]\ndef test_worked_example",
    )
    append(tests, "def test_idle():\n    assert encode('') == []")
    page = tmp_path / "matrix.html"
    said = run("matrix", plain_exercise, "--html", page).stdout
    designated = mutagrade.load(plain_exercise).known.mutants[0].designated
    assert f"{designated} (designated), and test" in " ".join(said.split()) and "\nm01  killed  x.D" in said
    for text in (said, page.read_text()):
        remarks = [line for line in text.splitlines() if "adds no kill" in line]
        assert any("test_idle" in line for line in remarks) and not any(designated in line for line in remarks)
        assert "--first-kill" not in text
    said = run("matrix", plain_exercise, "--first-kill", "--html", page).stdout
    assert "--first-kill stopped each mutant" in said and "--first-kill stopped each mutant" in page.read_text()


def test_only_picks_among_an_exercises_mutants(plain_exercise):
    assert [mutant.id for mutant in mutagrade.matrix(plain_exercise, only=["*2"]).mutants] == ["m02"]
    assert "--only matches no mutant" in run("matrix", plain_exercise, "--only", "zz").stderr


@pytest.mark.soak
def test_no_difference_is_explained(tmp_path):
    page = tmp_path / "matrix.html"
    said = run(
        "matrix", "M06.1", "--mutants", "generated", "--only", "CycleError.cycle#*", "--bound", "5", "--html", page
    ).stdout
    assert "probably harmless" in " ".join(said.split()) and "probably harmless" in page.read_text()


@pytest.mark.soak
def test_a_suggested_test_kills_what_it_claims_with_no_other_tests_help(tmp_path):
    write(
        tmp_path / "weak/test_weak.py",
        "from graph import toposort\ndef test_leaf():\n    assert toposort(7, lambda v: [])",
    )
    only, file = ["f09", "f16", "f11", "s06", "f18"], tmp_path / "weak/test_more.py"
    claims = mutagrade.mutate("M06.1", tmp_path / "weak", only=only, suggest=file).suggested
    after = mutagrade.mutate("M06.1", tmp_path / "weak", only=only)
    assert after.score == 1 and {name for names in claims.values() for name in names} == set(only)
    assert all(test in each.killed_by for each in after.mutants for test in claims if each.id in claims[test])


def test_a_timed_test_claims_only_the_code_that_it_is_a_witness_of():
    timed = Finding("linear", None, Witness("a chain", 9), "", "", reproduce="\n".join(must_finish("f()", 1)))
    plain = Finding("valid", None, Witness("r:[a]", 1), "", "", reproduce="assert f()")
    proposals = [
        Proposal(name, "", each.reproduce, frozenset([each.reproduce]))
        for name, each in (("test_timed", timed), ("test_plain", plain))
    ]
    targets = {Mutant("quadratic", ()): [timed], Mutant("unsorted", ()): [plain]}
    claims = {"test_timed": ["quadratic", "unsorted"], "test_plain": ["quadratic", "unsorted"]}
    assert without_timing_accidents(claims, proposals, targets) == claims | {"test_timed": ["quadratic"]}


@pytest.mark.slow
def test_a_suggested_test_that_the_users_suite_would_break_is_not_offered(plain_exercise, tmp_path):
    write(tmp_path / "weak/test_weak.py", "from runs import encode\ndef test_none():\n    assert encode('') == []")
    hostile = (
        "import pytest\n@pytest.fixture(autouse=True)\ndef f(request):\n    assert request.node.name == 'test_none'"
    )
    write(tmp_path / "weak/conftest.py", hostile)
    file = tmp_path / "weak/test_more.py"
    assert mutagrade.mutate(plain_exercise, tmp_path / "weak", mutants="named", suggest=file).suggested == {}
    assert not file.exists()


def test_pytests_advice_on_its_own_flags_is_left_out(tmp_path):
    tests = (
        "import os.path\ndef test_a():\n    assert f() == [1]\ndef test_b():\n    assert os.path.isabs('/' * f()[0])"
    )
    root = adopted(tmp_path, "def f():\n    return [1]\n", tests)
    first, second = mutagrade.check(root, write(tmp_path / "calc.py", "def f():\n    return [0]\n")).tests
    assert "[0] == [1]" in first.message and "-v" not in first.message
    assert "isabs(" in second.message and "0x" not in second.message.split("\n")[1]


def test_the_matrix_names_a_killer_that_only_the_mutant_has():
    mutants = (builders.result(id="m1", killed_by=["test_a", "test_new"]),)
    said = "\n".join(matrix_lines(builders.matrix(tests=("test_a",), mutants=mutants)))
    assert "test_a, and test test_new" in said
