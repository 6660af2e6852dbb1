"""No verdict rests on one seed."""

import pytest
from projects import lay_out
from support import adopted, run, small_exercise

import mutagrade

pytestmark = pytest.mark.usefixtures("no_plugins")

CODE = "def is_bulk(n):\n    return n >= 10\n"
# Both mutants differ on 10 alone. Each suite draws that on some share of the seeds.
HALF = """
import random

def test_drawn():
    n = random.choice([11, 10])
    assert is_bulk(n) and not is_bulk(0)
"""
PROPERTY = """
from hypothesis import given, strategies as st

@given(st.integers(5, 15))
def test_property(n):
    assert is_bulk(n) == (n > 9)
"""


@pytest.mark.slow
def test_a_suite_that_catches_a_mutant_on_half_the_seeds_gets_one_score(tmp_path):
    root = adopted(tmp_path, CODE, "def test_one():\n    assert is_bulk(99)")
    tests = lay_out(tmp_path / "own", {"test_own.py": f"from calc import is_bulk\n{HALF}"})
    reports = [mutagrade.mutate(root, tests, explain=False, options=mutagrade.Options(seed=n)) for n in range(4)]
    assert {report.score for report in reports} == {0}
    assert all("of the 5 fixed seeds" in mutant.reason for report in reports for mutant in report.mutants)


@pytest.mark.soak
def test_a_project_gets_catch_rates_with_the_fragile_first(tmp_path):
    lay_out(tmp_path, {"calc.py": CODE, "test_calc.py": f"from calc import is_bulk\n{PROPERTY}{HALF}"})
    report = mutagrade.mutate(tmp_path / "calc.py", seeds=8, only=["is_bulk#1"])
    sure, fragile = report.catch_rates
    assert (report.score, sure.caught, sure.seeds) == (1, 8, 8) and 1 <= sure.examples <= 11
    assert 0 < fragile.caught < 8 and fragile.examples is None
    shown = run("matrix", "calc.py", "--seeds", 8, "--only", "is_bulk#1", cwd=tmp_path).stdout
    assert shown.index(f"test_drawn catches is_bulk#1 on {fragile.caught} of 8") < shown.index("always")
    assert "adds no kill" not in shown


@pytest.mark.soak
def test_a_lucky_kill_hides_no_sure_one(tmp_path):
    sure = "def test_edge():\n    assert is_bulk(10)\n"
    lay_out(tmp_path, {"calc.py": CODE, "test_calc.py": f"from calc import is_bulk\n{HALF}{sure}"})
    for seed in (0, 1):  # One of them lets the random test fail first.
        report = mutagrade.mutate(tmp_path / "calc.py", options=mutagrade.Options(seed=seed, cache=False))
        assert {mutant.killed_by for mutant in report.mutants} == {("test_calc.py::test_edge",)}


@pytest.mark.slow
@pytest.mark.parametrize("is_exercise", [False, True])
def test_a_search_that_a_test_makes_itself_still_shrinks(tmp_path, is_exercise):
    tests = """\
        from calc import is_bulk
        from hypothesis import find, given, strategies as st

        def test_smallest():
            assert find(st.integers(0, 10**6), lambda n: n > 4321) == 4322

        def test_inner():
            seen = []
            @given(st.integers(0, 10**6))
            def inner(n):
                seen.append(n)
                assert not is_bulk(n)
            try:
                inner()
            except AssertionError:
                pass
            assert seen[-1] == 10
        """
    if is_exercise:
        report = mutagrade.matrix(small_exercise(tmp_path, CODE, tests), mutants="generated")
    else:
        report = mutagrade.mutate(lay_out(tmp_path, {"calc.py": CODE, "test_calc.py": tests}) / "calc.py")
    assert [[test.split("::")[-1] for test in each.killed_by] for each in report.mutants] == [["test_inner"]] * 2
