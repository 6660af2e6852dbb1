"""An exercise's mutant meets every test and case that could notice it, the likeliest first."""

import pytest
from support import small_exercise

import mutagrade

PROBE = """\
from mutagrade.probe import Probe

class Numbers(Probe):
    def cases(self, bound):
        return list(range(100))
    def observe(self, module, case):
        return module.f(case)
    def explain(self, case, observed, reference):
        return [] if observed == reference else ["value"]

probe = Numbers()
"""


def probed(folder, reference):
    tests = "from calc import f\ndef test_f():\n    assert f(0) == 0\n"
    return small_exercise(folder, reference, tests, files={"strategies/probe.py": PROBE})


def witnesses(exercise, line):
    report = mutagrade.matrix(exercise, mutants="generated", first_kill=True)
    return {finding.witness.text for each in report.mutants if each.line == line for finding in each.findings}


@pytest.mark.slow
def test_the_witness_is_the_smallest_case_that_differs(tmp_path):
    exercise = probed(tmp_path, "def f(n):\n    if n > 92:\n        return n * 2\n    return n\n")
    assert witnesses(exercise, 3) == {"93"}


@pytest.mark.slow
def test_a_line_that_changes_the_answer_to_a_later_case_is_probed_on_all(tmp_path):
    reference = (
        "SEEN = []\ndef f(n):\n    if n == 50:\n        SEEN.append(5)\n    return n + (SEEN[0] if n > 60 else 0)\n"
    )
    assert witnesses(probed(tmp_path, reference), 4) == {"61"}


@pytest.mark.slow
def test_a_line_that_runs_on_import_is_probed_on_all(tmp_path):
    reference = "def limit():\n    return 70\nfor LIMIT in [limit()]:\n    pass\ndef f(n):\n    return min(n, LIMIT)\n"
    assert witnesses(probed(tmp_path, reference), 2) == {"71"}


@pytest.mark.slow
def test_the_tests_that_reach_a_mutant_run_first_and_the_others_still_run(tmp_path):
    reference = "".join(f"def f{n}(x):\n    return x + 1\n" for n in range(25))
    tests = "import calc\n" + "".join(f"def test_{n}():\n    assert calc.f{n}(1) == 2\n" for n in range(1, 25))
    tests += "def test_slow():\n    __import__('time').sleep(0.2)\n"
    tests += "SEEN = []\ndef test_notes():\n    SEEN.append(calc.f0(1))\ndef test_reads():\n    assert SEEN == [2]\n"
    report = mutagrade.matrix(small_exercise(tmp_path, reference, tests), mutants="generated", first_kill=True)
    by_function = {each.function: each for each in report.mutants}
    assert [name for name, outcome in by_function["f24"].outcomes.items() if outcome != "not_run"] == ["test_24"]
    assert by_function["f0"].killed_by == ("test_reads",)
