"""A module that takes over an earlier module's file, and a learner's way through a long course."""

import pytest
from support import append, edit, fill, run, run_json, solve, write

import mutagrade


def marked(signature, owner, body):
    return f"def {signature}:\n    # SOLUTION-BEGIN {owner}\n    {body}\n    # SOLUTION-END\n"


def checking(module, name, check):
    return f"from pkg.{module} import {name}\ndef test_{name}():\n    assert {check}\n"


DOUBLE, TRIPLE = "def double(x):\n    return x + x\n", "def triple(x):\n    return x * 3\n"
CALC = "python/pkg/calc.py"


@pytest.fixture
def course(tmp_path):
    """B takes over calc.py without needing A, which also owns sign.py. C lists them in the wrong order."""
    files = {
        "modules/A.toml": f'id = "A"\nunits = ["{CALC}", "python/pkg/sign.py"]',
        "modules/B.toml": f'id = "B"\nupgrades = ["{CALC}"]',
        "modules/C.toml": 'id = "C"\ndeps = ["B", "A"]\nunits = ["python/pkg/use.py"]',
        "contracts/py/pkg/calc.pyi": "def double(x): ...\ndef triple(x): ...",
        f"ref/history/A/{CALC}": marked("double(x)", "A", "return 2 * x"),
        f"ref/{CALC}": marked("double(x)", "B", "return 2 * x") + marked("triple(x)", "B", "return 3 * x"),
        "ref/python/pkg/sign.py": marked("negate(x)", "A", "return -x"),
        "ref/python/pkg/use.py": "from pkg.calc import *\n" + marked("six(x)", "C", "return double(triple(x))"),
        "tests/A/test_a.py": checking("calc", "double", "double(2) == 4") + checking("sign", "negate", "negate(1) < 0"),
        "tests/B/test_b.py": checking("calc", "triple", "triple(2) == 6"),
        "tests/C/test_c.py": checking("use", "six", "six(1) == 6"),
    }
    return fill(tmp_path / "course", files)


@pytest.fixture
def work(course, tmp_path):
    return solve(course, "A", tmp_path / "work")


def test_the_earlier_owners_whole_suite_must_still_pass(course, work):
    write(work / CALC, DOUBLE + TRIPLE)
    assert [test.name for test in mutagrade.check("B", work, course=course).tests if test.outcome == "passed"] == [
        "test_triple",
        "A::test_double",
        "A::test_negate",
    ]
    edit(work / CALC, "x + x", "0")
    report = mutagrade.check("B", work, course=course)
    assert [test.name for test in report.tests if test.outcome != "passed"] == ["A::test_double"]


def test_the_latest_owners_text_wins_whatever_the_order_of_deps(course, work):
    assert mutagrade.verify("C", course=course).problems == ()
    assert mutagrade.check("C", solve(course, "C", work), ref_deps="all", course=course).exit == 0


@pytest.mark.slow
def test_verify_finds_an_upgrade_that_breaks_the_earlier_tests(course):
    edit(course / "ref" / CALC, "2 * x", "x")
    [problem] = mutagrade.verify("B", course=course).problems
    assert "A::test_double rejects this module's reference" in problem.message


def test_an_upgrade_that_was_never_begun_is_not_drift(course, work):
    standings = {each.id: (each.result, each.is_next) for each in mutagrade.status(work, course=course)}
    assert standings == {"A": ("pass", False), "B": ("not_started", True), "C": ("not_started", False)}
    append(work / CALC, "def triple(): ...")
    assert mutagrade.check("B", work, course=course).exit == 4


def test_start_says_what_an_upgrade_adds_and_changes(course, work):
    for file in (f"ref/{CALC}", "contracts/py/pkg/calc.pyi"):
        edit(course / file, "double(x)", "double(x, times=1)")
    said = run("start", "B", work, "--course", course).stdout
    assert "from A, whose tests must still pass.\n  add     triple(x)\n  change  double(x, times=...)\n" in said
    assert mutagrade.check("B", work, course=course).exit == 2
    edit(work / CALC, "double(x)", "double(x, times)")
    assert mutagrade.check("B", work, course=course).exit == 4


def test_owners_follow_their_passes_and_not_their_names(course):
    write(course / "modules/A2.toml", f'id = "A2"\npass = 3\nupgrades = ["{CALC}"]')
    append(course / "modules/B.toml", "pass = 2")
    assert mutagrade.load("A2", course=course).project.units[0].predecessor.owner == "B"


def test_a_lent_references_smoke_test_earns_no_points(course, tmp_path):
    append(course / "modules/A.toml", '[tests]\nsmoke = ["test_double"]')
    write(tmp_path / "idle/python/pkg/use.py", "def six(x):\n    pass")
    assert mutagrade.check("C", tmp_path / "idle", ref_deps="failing", course=course).verdict.score == 0


@pytest.mark.soak
def test_status_stays_short_on_a_long_course(course, work):
    for number in range(300):
        write(course / f"modules/M{number}.toml", f'id = "M{number}"\nunits = ["python/pkg/m{number}.py"]')
        write(course / f"ref/python/pkg/m{number}.py", marked("f()", "", "return 1"))
    write(work / CALC, DOUBLE + TRIPLE.replace("3", "4"))
    lines = run("status", work, "--course", course).stdout.splitlines()
    assert len(lines) < 10 and lines[1].split()[:2] == ["B", "FAIL"] and "Passed: A" in lines
    assert "303 modules: 1 pass, 1 fail, 301 not started. --verbose lists them all." in lines
    assert len(run("status", work, "--course", course, "--verbose").stdout.splitlines()) > 303
    assert len(run_json("status", work, "--course", course)["exercises"]) == 303
