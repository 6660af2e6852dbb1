"""An `ol` course as it stands."""

import shutil

import pytest
from support import ROOT, append, edit, outcomes, run, run_json, solve, statuses, write

import mutagrade
from mutagrade.exercise.registry import expand
from mutagrade.source.patches import PatchError, apply_patch


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.soak
def test_the_sample_course_passes_verify_and_nothing_is_written_in_it(course):
    before = snapshot(course.parent)
    result = run_json("verify", cwd=course, OL_COURSE_ROOT=str(course.parent))
    assert (result["exit"], len(result["checked"])) == (0, 4)
    assert snapshot(course.parent) == before


@pytest.mark.parametrize("own_init", [pytest.param(False, marks=pytest.mark.soak), True])
@pytest.mark.slow
def test_a_learner_goes_through_every_verdict(own_init, course, tmp_path):
    work = tmp_path / "work"
    if own_init:
        write(work / "python/tinyllm/__init__.py", "VERSION = 1\n")

    def check(module, *flags):
        return run_json("check", module, work, "--course", course, *flags)

    assert check("S03")["exit"] == 2
    mutagrade.start("S03", work, course=course)
    assert check("S03")["exit"] == 2
    solve(course, "S03", work)
    assert (check("S03")["exit"], check("S03")["needs"]) == (3, ["S01", "S02"])
    assert check("S03", "--ref-deps=S01")["needs"] == ["S02"]
    assisted = check("S03", "--ref-deps")
    assert (assisted["exit"], assisted["verdict"]["assisted"]) == (0, True)
    assert check("S03", "--ref-deps=all") == check("S03", "--ref-deps=S01,S02") == assisted

    solve(course, "S01", work)
    solve(course, "S02", work)
    window = work / "python/tinyllm/train/window.py"
    edit(window, "def push(self, value)", "def push(self, x, y)")
    assert check("S02")["exit"] == 4 and "Window.push(self, x, y)" in check("S02")["message"]
    solve(course, "S02", work)
    edit(window, "del self.values[: -self.size]", "pass")
    failed = check("S02")
    assert (failed["exit"], failed["resembles"]) == (1, ["old values never leave (m02)"])
    assert check("S03", "--ref-deps")["lent"] == ["S02"]

    solve(course, "S02", work)
    passed = check("S03")
    assert (passed["exit"], passed["verdict"]["assisted"]) == (0, False)
    assert {"S01::test_mean_of_known_values", "S02::test_one_value_is_its_own_mean"} < outcomes(passed).keys()
    assert [each.result for each in mutagrade.status(work, course=course)] == ["pass", "pass", "pass", "unsupported"]


@pytest.mark.slow
def test_breaking_an_upgraded_unit_fails_the_earlier_modules_tests(course, tmp_path):
    solve(course, "S02", tmp_path)
    edit(tmp_path / "python/tinyllm/stats.py", "/ len(values)", "/ min(len(values), 2)")
    report = mutagrade.check("S02", tmp_path, ref_deps="all", course=course)
    assert [test.name for test in report.tests if test.outcome != "passed"] == ["S01::test_mean_of_known_values"]


@pytest.mark.slow
def test_a_failure_inside_a_lent_reference_shows_the_learners_line(course, tmp_path):
    solve(course, "S03", tmp_path)
    edit(tmp_path / "python/tinyllm/nn/softmax.py", "Window(size)", "Window(None)")
    report = mutagrade.check("S03", tmp_path, ref_deps="all", course=course)
    assert [test.where.partition(":")[0] for test in report.tests if test.where] == ["softmax.py"]


def test_a_stub_never_gives_a_solution_away(course, tmp_path):
    mutagrade.start("S02", tmp_path, course=course)
    stub = (tmp_path / "python/tinyllm/stats.py").read_text()
    assert 'NotImplementedError("S01")' in stub and 'NotImplementedError("S02")' in stub and "sum(" not in stub
    (tmp_path / "python/tinyllm/train/window.py").unlink()
    assert mutagrade.check("S01", tmp_path, course=course).exit == 2


@pytest.mark.slow
def test_a_false_claim_a_stale_patch_and_a_broken_import_give_three_messages(course):
    edit(course / "tests/S01/test_stats.py", "# CATCHES: m03", "# CATCHES: m03 m01")
    edit(course / "mutants/S01/m02.patch", "-        raise ValueError", "-        raise KeyError")
    edit(course / "mutants/S01/m03.patch", "+    return min(value, high)", "+    return min(value, high")
    problems = mutagrade.verify("S01", course=course).problems
    assert [problem.kind for problem in problems] == ["false_claim", "bad_patch", "invalid_mutant"]
    assert "m02.patch does not apply: hunk 1" in problems[1].message and "does not import" in problems[2].message


@pytest.mark.soak
def test_one_broken_module_does_not_stop_the_others(course):
    write(course / "modules/B01.toml", "id = ")
    write(course / "modules/B02.toml", 'id = "B02"\nunits = ["python/tinyllm/gone.py"]')
    write(course / "modules/P01.toml", 'id = "P01"\nkind = "proof"\nsurprise = 1')
    append(course / "tests/S03/softmax_test.py", "import absent_library")
    states = {each.id: each.state for each in mutagrade.list_exercises(course=course)}
    assert states == {"B01": "broken", "B02": "broken", "P01": "unsupported", "S04": "unsupported"} | dict.fromkeys(
        ["S01", "S02", "S03"], "ready"
    )
    report = mutagrade.verify(course=course)
    for problem, name in zip(report.problems, ["B01.toml", "gone.py", "absent_library"], strict=True):
        assert name in problem.message
    assert sum("mutants killed" in line for line in report.checked) == 2
    assert "unsupported: its kind is proof" in run("check", "P01", "--course", course).stderr


def test_dependencies_may_be_ranges_missing_circular_or_in_other_languages(course):
    assert expand(["ds.08 to ds.10", "M1"]) == ["ds.08", "ds.09", "ds.10", "M1"]
    edit(course / "modules/S03.toml", '["S02"]', '["S04 to S05"]')
    append(course / "modules/S04.toml", 'deps = ["S02"]')
    edit(course / "modules/S01.toml", "deps = []", 'deps = ["S03"]')
    assert [each.id for each in mutagrade.load("S03", course=course).assignment.dependencies] == ["S01", "S02"]


@pytest.mark.slow
def test_learner_tests_use_the_modules_path_threshold_and_required_mutants(course, tmp_path):
    suite = write(
        tmp_path / "python/tests/test_stats.py",
        "from tinyllm.stats import mean\ndef test_half():\n    assert mean([1, 2]) == 1.5\n",
    )
    weak = run("mutate", "S01", "--course", course, cwd=tmp_path)
    assert weak.returncode == 1 and "score 0.33 (threshold 0.60)" in weak.stdout
    assert "one end is open" in weak.stdout and "no lower bound" not in weak.stdout
    append(suite, "from tinyllm.bounds import clip\ndef test_low():\n    assert clip(-1, 0, 1) == 0")
    assert mutagrade.mutate("S01", suite, course=course).passed


def test_generated_mutants_stay_inside_the_modules_own_regions(course):
    edit(course / "ref/python/tinyllm/stats.py", "SOLUTION-BEGIN S01", "SOLUTION-BEGIN")
    report = mutagrade.matrix("S02", mutants="generated", course=course)
    assert {mutant.name.partition("#")[0] for mutant in report.mutants} == {"Window.__init__", "Window.push", "spread"}


@pytest.mark.slow
def test_a_class_is_graded_on_a_module_with_several_units(course, tmp_path):
    for student in ("whole", "flat", "half"):
        solve(course, "S01", tmp_path / "class" / student)
    shutil.copytree(tmp_path / "class/whole", tmp_path / "class/untested")
    (tmp_path / "class/untested/python/tests/test_stats.py").rename(tmp_path / "class/untested/python/test_other.py")
    for file in list((tmp_path / "class/flat").rglob("*.py")):
        file.rename(tmp_path / "class/flat" / file.name)
    (tmp_path / "class/half/python/tinyllm/bounds.py").unlink()
    report = mutagrade.grade("S01", tmp_path / "class", tmp_path / "out", course=course)
    results = {row.student: row.result for row in report.students}
    assert results == {"whole": "pass", "flat": "pass", "half": "drift", "untested": "fail"}


@pytest.mark.soak
def test_a_module_borrows_the_bundled_probe_solutions_and_mutants(course, tmp_path):
    write(course / "modules/M06.1.toml", 'id = "M06.1"\nunits = ["python/tinyllm/autograd/graph.py"]')
    reference = (ROOT / "impl/solutions/two_passes.py").read_text()
    write(course / "ref/python/tinyllm/autograd/graph.py", f"# SOLUTION-BEGIN\n{reference}# SOLUTION-END\n")
    tests = write(
        course / "tests/M06.1/test_graph.py",
        (ROOT / "examples/test_worked_example.py").read_text().replace("impl.", "tinyllm.autograd."),
    )
    suggested = tests.with_name("test_more.py")
    edit(tests, "():\n", "():\n    # WHY: By hand.\n    # KIND: unit\n")
    chosen = ["--mutants", "named", "--only", "M06.1/s07", "--only", "M06.1/f12"]
    result = run_json("mutate", "M06.1", tests, "--course", course, "--with", "M06.1", *chosen, "--suggest", suggested)
    assert (statuses(result)["M06.1/s07"], statuses(result)["M06.1/f12"]) == ("killed", "survived")
    assert "from tinyllm.autograd.graph import toposort" in suggested.read_text()
    assert "# WHY:" in suggested.read_text() and mutagrade.verify("M06.1", course=course).problems == ()
    assert mutagrade.matrix("M06.1", course=course, borrow_from="M06.1", only=["M06.1/f12"]).passed
    assert "is for the unit" in run("matrix", "S03", "--course", course, "--with", "M06.1").stderr


REFERENCE = {"a.py": "".join(f"line {number}\n" for number in range(1, 21))}


def test_patches_apply_with_offsets_and_several_hunks():
    patch = "--- a/a.py\n+++ b/a.py\n@@ -6,2 +6,3 @@\n line 2\n+new\n line 3\n@@ -12,2 +13,1 @@\n line 15\n-line 16\n"
    (source,) = apply_patch(patch, REFERENCE, "a.py")
    assert source.text == REFERENCE["a.py"].replace("line 2\n", "line 2\nnew\n").replace("line 16\n", "")


@pytest.mark.parametrize(
    "patch",
    [
        "",
        "words",
        "--- a/a.py\n+++ b/a.py\n@@ -1,1 +1,1 @@\n-other\n+x\n",
        "--- a/a.py\n+++ b/a.py\n@@ -1,9 +1,9 @@\n-line 1\n",
    ],
)
def test_a_patch_that_changes_nothing_or_does_not_fit_is_refused(patch):
    with pytest.raises(PatchError):
        apply_patch(patch, REFERENCE, "a.py")
