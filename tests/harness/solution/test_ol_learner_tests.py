"""A module's [learner_tests]: the learner's own tests are part of the verdict."""

import shutil
from pathlib import Path

import pytest
from support import append, edit, run, solve, write

import mutagrade
from mutagrade.solution.own_tests import Contracts, names_used

WEAK = "from tinyllm.stats import mean\n\ndef test_one():\n    assert mean([2]) == 2\n"


@pytest.fixture
def work(course, tmp_path):
    return solve(course, "S01", tmp_path / "work")


@pytest.fixture
def own(work):
    return work / "python/tests/test_stats.py"


def check(course, work, module="S01", **options):
    return mutagrade.check(module, work, course=course, **options)


@pytest.mark.slow
def test_a_right_solution_passes_only_with_tests_that_catch_the_bugs(course, work, own):
    passed = check(course, work)
    assert (passed.exit, passed.verdict.score, passed.learner_tests.caught) == (0, 1, 3)

    write(own, WEAK)
    weak = run("check", "S01", work, "--course", course)
    assert weak.returncode == 1 and "own tests fall short, score 0.83" in weak.stdout
    assert "catch 0 of 3 planted bugs" in weak.stdout and "missed the mean is rounded (required)" in weak.stdout
    assert "1 required mutant alive" in run("mutate", "S01", work, "--course", course).stdout

    own.unlink()
    assert "no tests of your own at python/tests/test_stats.py" in check(course, work).learner_tests.message
    assert check(course, work, kind="smoke").exit == 0
    assert check(course, solve(course, "S02", work), "S02").needs == ("S01",)


@pytest.mark.slow
def test_a_required_mutant_must_die_whatever_the_score(course, work, own):
    edit(own, "mean([1, 2]), 1.5", "mean([1, 3]), 2")
    grade = check(course, work).learner_tests
    assert (grade.passed, grade.score > grade.threshold, [bug.id for bug in grade.missed]) == (False, True, ["m01"])


@pytest.mark.soak
def test_they_must_pass_on_the_reference_and_on_the_learners_own_code(course, work, own):
    append(own, "def test_big():\n    assert mean([500]) == 500")
    edit(work / "python/tinyllm/stats.py", "return sum(values)", "return min(sum(values), 99)")
    report = check(course, work)
    assert (report.exit, report.learner_tests.fail_on_own) == (1, ("test_big",))
    append(work / "python/tinyllm/stats.py", "input()")
    assert check(course, work, lenient=True).learner_tests.fail_on_own == ("test_big",)
    edit(work / "python/tinyllm/stats.py", "input()", "")
    edit(own, "== 500", "== 99")
    assert check(course, work).learner_tests.rejecting == ("test_big",)


@pytest.mark.slow
def test_they_wait_until_the_course_tests_pass(course, work):
    edit(work / "python/tinyllm/stats.py", "/ len", "// len")
    report = check(course, work)
    assert (report.exit, report.learner_tests) == (1, None)


@pytest.mark.slow
def test_they_may_read_their_own_data_and_a_change_to_it_counts(course, work, own):
    append(own, "def test_data():\n    assert mean([int(open(__file__[:-2] + 'txt').read())]) == 4")
    write(own.with_suffix(".txt"), "4")
    assert check(course, work).exit == 0
    write(own.with_suffix(".txt"), "5")
    assert check(course, work).exit == 1


@pytest.mark.slow
def test_the_time_budget_and_the_tiers_that_need_a_command_are_honoured(course, work, own):
    edit(course / "mutants/S01/manifest.tsv", "semantic\treplace\t5\tn", "perf\treplace\t5\ty")
    edit(own, "(-1, 2)] == [0, 1]", "(2,)] == [1]")
    assert check(course, work).exit == 0
    append(course / "modules/S01.toml", "time_budget_s = 0.01")
    append(own, "def test_slow():\n    __import__('time').sleep(0.05)")
    assert "longer than the limit of 0.01 s" in check(course, work).learner_tests.message


def test_a_name_outside_the_contract_fails_with_its_line(course, work, own):
    write(own, "from tinyllm.stats import mean, _total\n")
    assert "test_stats.py, line 1 uses tinyllm.stats._total" in check(course, work).learner_tests.message
    write(own, "from tinyllm.stats import spread\n")
    assert "spread, which comes with a later module" in check(course, work).learner_tests.message


@pytest.mark.parametrize(
    ("code", "outside"),
    [
        ("from pkg.calc import double, LIMIT, Box\nBox.anything\nfrom os import _exit", []),
        ("from pkg.calc import *\nfrom pkg import calc\nimport pkg.calc as c\ncalc.double(c.__name__)", []),
        ("from pkg.free import helper\nfrom . import pkg", []),
        ("def test():\n    from pkg.calc import helper", ["pkg.calc.helper"]),
        ("import pkg.calc\npkg.calc.helper()", ["pkg.calc.helper"]),
        ("from pkg import calc as c\nc.helper", ["pkg.calc.helper"]),
        ("import pkg.mine\nfrom pkg.free import _secret", ["pkg.mine", "pkg.free._secret"]),
    ],
)
def test_which_names_lie_outside_the_contracts(code, outside, tmp_path):
    write(tmp_path / "pkg/calc.pyi", "LIMIT: int\ndef double(x): ...\nclass Box: ...")
    contracts = Contracts(tmp_path, {"pkg.calc", "pkg.free"})
    assert [name for _, name in names_used(code) if not contracts.allow(name)] == outside


@pytest.mark.slow
def test_an_upload_cannot_hand_in_the_courses_tests_as_its_own(course, tmp_path):
    work = solve(course, "S01", tmp_path / "class/sample")
    write(work / "python/tests/test_stats.py", "from S01.test_stats import *")
    [row] = mutagrade.grade("S01", tmp_path / "class", tmp_path / "out", course=course).students
    assert row.result == "fail" and "do not import" in row.note


@pytest.mark.soak
def test_verify_proves_that_the_model_suite_passes(course):
    assert "the model suite kills 3 of 3" in mutagrade.verify("S01", course=course).checked[0]
    write(course / "ref/learner-tests/S01/python/tests/test_stats.py", WEAK)
    [problem] = mutagrade.verify("S01", course=course).problems
    assert problem.kind == "model_suite" and "0.00 is under the threshold of 0.60" in problem.message
    shutil.rmtree(course / "ref/learner-tests")
    assert "the threshold is unproved" in mutagrade.verify("S01", course=course).checked[0]


def test_start_says_where_the_contract_and_the_tests_go(course, tmp_path):
    said = run("start", "S01", "work", "--course", course, cwd=tmp_path).stdout
    assert str(course / "contracts/py/tinyllm/stats.pyi") in said
    assert f"Your own tests go in {Path('work/python/tests/test_stats.py')}\nThey must catch 60%" in said


@pytest.mark.parametrize("path", ["../x", "/x", "."])
def test_their_path_must_lie_inside_the_learners_folder(path, course):
    edit(course / "modules/S01.toml", "python/tests/test_stats.py", path)
    with pytest.raises(mutagrade.ExerciseError, match="inside the learner's folder"):
        mutagrade.load("S01", course=course)


@pytest.mark.soak
def test_a_learner_reads_the_pitfalls_number_and_only_the_author_the_private_text(course, work, own, tmp_path):
    edit(
        course / "mutants/S01/manifest.tsv",
        "replace\t7\ty\tthe mean is rounded",
        "pitfall-2\t7\ty\t(hidden until pass)",
    )
    edit(course / "mutants/S01/manifest.tsv", "one end is open", "(hidden until pass)")
    write(own, WEAK)
    edit(work / "python/tinyllm/stats.py", "/ len", "// len")
    for command in (["check", "S01", work], ["mutate", "S01", own, "--json"]):
        said = run(*command, "--course", course).stdout
        assert "a planted bug from Pitfall 2" in said and "hidden until" not in said and "floor division" not in said
    assert mutagrade.load("S01", course=course).known.mutants[2].name == "a planted bug"
    page = tmp_path / "matrix.html"
    assert "floor division" in run("matrix", "S01", "--course", course, "--html", page).stdout
    assert "floor division" in page.read_text()
