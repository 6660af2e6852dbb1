"""matrix, mutate, verify and new."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from support import ROOT, adopted, append, edit, run, run_json, statuses, write

import mutagrade

TESTS = "tests/contract/test_runs.py"
IMPORT = "from impl.runs import encode\n"


def add_mutant(exercise, source, name="m03"):
    write(exercise / f"mutants/{name}_new.py", source)
    append(exercise / "mutants/manifest.toml", f'[[mutant]]\nid = "{name}"')


@pytest.mark.soak
def test_the_toposort_matrix_fits_80_columns_and_every_designated_test_kills():
    done = run("matrix", "M06.1")
    assert done.returncode == 0 and max(map(len, done.stdout.splitlines())) <= 80
    assert "course: 7 of 7 killed by their designated tests" in done.stdout
    rows = [line for line in done.stdout.splitlines() if re.match(r"[sf]\d\d  killed ", line)]
    assert [row.count("D") for row in rows] == [1] * len(mutagrade.load("M06.1").known.mutants)
    result = run_json("matrix", "M06.1")
    assert all(mutant["designated"] in mutant["killed_by"] for mutant in result["mutants"]) and result["score"] == 1
    assert result["sole_killers"]["test_stack_depth_does_not_grow"] == ["f01"]


@pytest.mark.parametrize("flags", [(), ("--first-kill",)])
def test_weakening_a_designated_test_fails_the_matrix_though_the_mutant_still_dies(plain_exercise, flags):
    edit(plain_exercise / TESTS, 'encode("aaab") == [("a", 3), ("b", 1)]', 'encode("aaab")')
    result = run_json("matrix", plain_exercise, *flags)
    assert (result["exit"], result["score"]) == (1, 1)
    assert [(claim["test"], claim["mutant"]) for claim in result["false_claims"]] == [("test_worked_example", "m02")]


def test_hangs_and_crashes_kill_but_a_failed_import_or_a_skip_does_not(plain_exercise):
    add_mutant(plain_exercise, "def encode(text):\n    while text == 'aaab': pass", "hangs")
    add_mutant(plain_exercise, "import os\ndef encode(text):\n    os._exit(0)", "exits")
    add_mutant(plain_exercise, "def encode(text):\n    return [\n", "broken")
    add_mutant(
        plain_exercise, (plain_exercise / "impl/runs.py").read_text().replace("in text:", "in text.lower():"), "folds"
    )
    append(plain_exercise / TESTS, "import pytest\ndef test_shy():\n    encode('A') == [('A', 1)] or pytest.skip()")
    mutants = {mutant.id: mutant for mutant in mutagrade.matrix(plain_exercise).mutants}
    assert [mutants[name].status for name in ("hangs", "exits", "broken", "folds")] == [
        "killed",
        "killed",
        "invalid",
        "survived",
    ]
    assert [mutants[name].outcomes["test_worked_example"] for name in ("hangs", "exits")] == ["timeout", "crashed"]
    assert mutants["folds"].outcomes == {"test_shy": "not_run"} and mutants["folds"].findings[0].witness.text == "'A'"


@pytest.mark.slow
def test_a_harmless_generated_mutant_is_no_difference_and_is_not_scored(plain_exercise):
    edit(plain_exercise / "impl/runs.py", "    return runs", "    unused = 1\n    return runs")
    done = run("matrix", plain_exercise, "--mutants", "generated", "--bound", "6")
    assert done.returncode == 0 and "no difference found in 1,093 cases" in done.stdout
    assert "2 no difference" in done.stdout and "equivalent" not in done.stdout


@pytest.mark.parametrize(
    ("suite", "cause"),
    [
        ("", "holds no tests"),
        ("def test_no():\n    assert False", "no test passes on right code"),
        ("import absent_library", "does not import: test_mine.py: ModuleNotFoundError"),
        ("def test_broken(:", "does not import: test_mine.py: SyntaxError"),
        ("import pytest\n@pytest.mark.skip\ndef test_later():\n    assert False", "no test passes on right code"),
    ],
)
def test_a_useless_suite_gets_a_clear_failure(suite, cause, plain_exercise, tmp_path):
    result = run_json("mutate", plain_exercise, write(tmp_path / "mine/test_mine.py", suite), "--mutants", "named")
    assert (result["exit"], result["score"]) == (1, 0) and cause in result["message"]


def test_a_test_that_rejects_right_code_is_named_and_earns_no_kills(plain_exercise, tmp_path):
    suite = IMPORT + (
        "def test_peeks():\n"
        "    assert 'runs' in encode.__code__.co_varnames\n"
        "def test_fair():\n"
        "    assert len(encode('aa')) == 1\n"
    )
    result = run_json("mutate", plain_exercise, write(tmp_path / "mine/checks.py", suite), "--mutants", "named")
    assert [(each["test"], each["solution"]) for each in result["rejects_right"]] == [("test_peeks", "grouped")]
    assert statuses(result) == {"m01": "survived", "m02": "killed"} and result["exit"] == 1


def test_a_failure_while_loading_is_no_kill(plain_exercise, tmp_path):
    suite = write(
        tmp_path / "mine/test_mine.py",
        f"{IMPORT}assert len(encode('aba')) == 3\ndef test_it():\n    assert len(encode('aa')) == 1",
    )
    result = run_json("mutate", plain_exercise, suite, "--mutants", "named")
    assert (result["exit"], statuses(result)) == (1, {"m01": "survived", "m02": "killed"})


@pytest.mark.slow
def test_threshold_and_required_mutants_give_the_exit_code(plain_exercise, tmp_path):
    def passes(text, threshold):
        suite = write(
            tmp_path / "mine/test_mine.py",
            f"{IMPORT}def test_it():\n    assert len(encode({text!r})) == {len(set(text)) + text.count('ba')}",
        )
        return mutagrade.mutate(plain_exercise, suite, mutants="named", threshold=threshold).passed

    assert passes("aba", 0.5) and not passes("aba", 0.51)
    assert not passes("aa", 0.5)  # half die, but not the required one


def test_a_suite_may_use_any_name_of_the_unit_and_any_style(plain_exercise, tmp_path):
    write(tmp_path / "mine/runs.py", "raise SystemExit('the copy beside the tests must never be imported')")
    write(tmp_path / "mine/conftest.py", "import pytest, impl\n@pytest.fixture\ndef encode():\n    return impl.encode")
    write(
        tmp_path / "mine/one/test_same.py", "def test_it(encode, tmp_path, capsys):\n    assert len(encode('aba')) == 3"
    )
    write(
        tmp_path / "mine/two/test_same.py",
        """
        import unittest
        from hypothesis import given, settings, strategies as st
        from codec.runs import encode
        import runs
        def test_it(subtests):
            with subtests.test():
                assert len(runs.encode('aa')) == 1
        class Old(unittest.TestCase):
            def test_style(self):
                self.assertEqual(len(encode('aa')), 1)
        class TestMethods:
            @settings(deadline=0.001)
            @given(st.integers(2, 5))
            def test_given(self, n):
                assert len(encode('a' * n)) == 1
        """,
    )
    report = mutagrade.mutate(plain_exercise, tmp_path / "mine", mutants="named")
    assert [mutant.killed_by for mutant in report.mutants] == [
        ("one/test_same.py::test_it",),
        ("two/test_same.py::test_it", "Old::test_style", "TestMethods::test_given"),
    ]


@pytest.mark.soak
def test_suggested_tests_close_every_gap_of_the_worked_example(tmp_path):
    suite = shutil.copy(ROOT / "examples/test_worked_example.py", write(tmp_path / "mine/x", "").parent)
    suggested = tmp_path / "mine/test_suggested.py"
    weak = run_json("mutate", "M06.1", suite, "--suggest", suggested, "--bound", "5")
    assert weak["exit"] == 1 and weak["score"] < 0.65 and "remaining" not in json.dumps(weak)
    text = suggested.read_text()
    assert text.count("def test_") == text.count("# WHY:") == text.count("# CATCHES:") <= 16

    strong = run_json("mutate", "M06.1", suggested.parent, "--first-kill", "--bound", "5")
    assert (strong["exit"], strong["score"], strong["false_claims"], strong["rejects_right"]) == (0, 1, [], [])
    assert run("mutate", "M06.1", suite, "--suggest", suggested).returncode == 5 and suggested.read_text() == text


@pytest.mark.soak
def test_a_new_exercise_passes_pytest_mutmut_and_verify_and_agrees_with_mutmut(exercise):
    assert subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=exercise, capture_output=True).returncode == 0
    assert mutagrade.verify(exercise).problems == ()
    killed = killed_by_us(exercise)
    assert killed_by_mutmut(exercise) == killed and all(killed.values())
    assert run("new", exercise).returncode == 5


def killed_by_mutmut(folder):
    subprocess.run([sys.executable, "-m", "mutmut", "run"], cwd=folder, capture_output=True, check=True)
    listed = subprocess.check_output(
        [sys.executable, "-m", "mutmut", "results", "--all", "true"], cwd=folder, text=True
    )
    return {name: verdict != "survived" for name, verdict in re.findall(r"(\S+): (.+)", listed)}


def killed_by_us(folder):
    """It leaves out the operators that mutmut lacks. To mutmut, a mutant that breaks the collection is killed."""
    report = mutagrade.matrix(folder, mutants="generated", first_kill=True, include_ignored=True, explain=False)
    ours = ("statement", "guard", "constant", "regex", "decorator", "except")
    return {each.id: each.status in ("killed", "invalid") for each in report.mutants if each.operator not in ours}


@pytest.mark.soak
@pytest.mark.parametrize("name", ["M06.1", "sweep", "opgraph"])
def test_every_generated_mutant_of_a_bundled_exercise_agrees_with_mutmut(name, tmp_path):
    root = mutagrade.load(name).project.root
    for entry in ("impl", "mutants", "strategies", "tests"):
        shutil.copytree(root / entry, tmp_path / entry)
    selection = 'pytest_add_cli_args_test_selection = ["tests/contract"]'
    settings = re.sub(
        r"(?s)pytest_add_cli_args_test_selection = \[.*?\]", selection, (root / "pyproject.toml").read_text()
    )
    write(tmp_path / "pyproject.toml", settings)
    theirs = killed_by_mutmut(tmp_path)
    assert theirs and theirs.items() <= killed_by_us(tmp_path).items()  # ours include decorated functions


@pytest.mark.slow
def test_verify_names_every_planted_fault(plain_exercise):
    add_mutant(plain_exercise, (plain_exercise / "impl/runs.py").read_text().replace("in text:", "in text.lower():"))
    add_mutant(plain_exercise, "import absent_library", "m04")
    edit(plain_exercise / TESTS, "# CATCHES: m02", "# CATCHES: m02, m01, m99")
    append(plain_exercise / "pyproject.toml", "[tool.mutagrade.weights]\ntest_typo = 2")
    append(
        plain_exercise / TESTS,
        """
        seen = []
        def test_peeks():
            # WHY: planted
            # KIND: unit
            seen.append(1)
            assert "runs" in encode.__code__.co_varnames
        def test_second():
            assert seen
        """,
    )
    result = run_json("verify", plain_exercise)
    problems = sorted(f"{problem['kind']}: {problem['message']}" for problem in result["problems"])
    expected = [
        "false_claim: test_worked_example claims CATCHES m01, but it passes",
        "false_claim: test_worked_example claims CATCHES m99, but there is no such mutant",
        "header: test_second has no WHY and no KIND",
        "invalid_mutant: mutant m04 is invalid, not killed: it does not import",
        "order: test_second depends on test order",
        "rejects_right: test_peeks rejects the right solution grouped",
        "settings: pyproject.toml: tool.mutagrade.weights names test_typo",
    ]
    assert result["exit"] == 1 and all(any(problem.startswith(start) for problem in problems) for start in expected), (
        problems
    )


@pytest.mark.slow
def test_seeds_expose_a_lucky_kill(plain_exercise):
    test = """
    import random
    def test_lucky():
        # WHY: planted
        # KIND: property
        # CATCHES: m02
        assert len(encode("a" * (1 + (random.random() > 0.8)))) == 1
    """
    append(plain_exercise / TESTS, test)
    (plain_exercise / "strategies/probe.py").unlink()
    assert mutagrade.verify(plain_exercise).problems == ()
    report = mutagrade.verify(plain_exercise, seeds=5)
    assert [problem.message for problem in report.problems] == ["test_lucky catches m02 on only 2 of 5 seeds"]
    assert [(rate.mutant, rate.caught) for rate in report.catch_rates] == [("m01", 0), ("m02", 2)]


@pytest.mark.slow
def test_verify_reports_a_stub_that_passes_and_a_probe_that_rejects_the_reference(plain_exercise):
    write(plain_exercise / TESTS, "def test_nothing():\n    # WHY: planted\n    # KIND: unit\n    assert True")
    probe = (plain_exercise / "strategies/probe.py").rename(plain_exercise / "strategies/off.py")
    assert "stub_passes" in {problem.kind for problem in mutagrade.verify(plain_exercise).problems}
    edit(probe.rename(plain_exercise / "strategies/probe.py"), "length < 1", "length < 2")
    assert "on the case 'a', the reference breaks maximal" in mutagrade.verify(plain_exercise).problems[0].message


@pytest.mark.parametrize(
    ("file", "old", "new", "names"),
    [
        ("pyproject.toml", 'reference = "impl/runs.py"', "", "pyproject.toml: tool.mutagrade: missing key `reference`"),
        ("pyproject.toml", "title =", "titel =", "pyproject.toml: tool.mutagrade: unknown key `titel`"),
        ("pyproject.toml", "threshold = 0.8", "threshold = 80", "tool.mutagrade.learner_tests.threshold: expected"),
        (
            "pyproject.toml",
            '"impl/runs.py"  #',
            '"impl/gone.py"  #',
            "tool.mutagrade.reference: impl/gone.py does not exist",
        ),
        ("pyproject.toml", "python/codec", "../codec", "tool.mutagrade.unit"),
        ("pyproject.toml", "format = 1", "format = 2", "this version reads format 1"),
        ("pyproject.toml", "format = 1", "format =", "pyproject.toml is not valid TOML"),
        ("pyproject.toml", "format = 1", 'deps = ["."]', "tool.mutagrade.deps: '.' leads back here"),
        ("pyproject.toml", "format = 1", 'deps = ["nope"]', "tool.mutagrade.deps: 'nope' is neither"),
        ("pyproject.toml", '["m01"]', '["m09"]', "required_mutants: m09"),
        ("mutants/manifest.toml", 'id = "m02"', 'id = "m07"', "manifest.toml has no [[mutant]] for m02_single_runs.py"),
        ("mutants/manifest.toml", 'name = "runs never grow"', "name = 2", "manifest.toml: mutant[1].name: expected"),
        ("impl/runs.pyi", "def encode(", "def encode", "runs.pyi, line 1: syntax error"),
    ],
)
def test_a_malformed_exercise_names_the_file_and_the_key(file, old, new, names, exercise):
    edit(exercise / file, old, new)
    with pytest.raises(mutagrade.ExerciseError) as error:
        mutagrade.load(exercise)
    assert names in str(error.value)


@pytest.mark.slow
def test_the_six_entries_work_alone(tmp_path):
    for entry in ("impl", "mutants", "strategies", "tests"):
        shutil.copytree(ROOT / entry, tmp_path / entry)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    write(tmp_path / "mutagrade.py", "raise ImportError('the harness is not installed')")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-k", "s05 or single_node"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0 and "4 passed" in done.stdout, done.stdout


@pytest.mark.slow
def test_verify_runs_only_what_has_changed_or_is_asked_for(plain_exercise):
    def misses(*flags):
        done = run("verify", plain_exercise, *flags, MUTAGRADE_DEBUG="1")
        return done.stderr.count("cache miss"), done.stdout

    assert misses()[0] > 3 and misses()[0] == 0
    add_mutant(plain_exercise, (plain_exercise / "impl/runs.py").read_text().replace("in text:", "in text.lower():"))
    number, shown = misses()
    assert number == 1 and "mutant m03 survives" in shown
    assert "1 of 1 mutant killed; --only left out" in " ".join(misses("--only", "m02")[1].split())


def test_verify_says_so_if_only_an_ignored_mutant_is_asked_for(tmp_path):
    code = "def f(n):\n    if n < 0:\n        raise ValueError('Too small')\n    return n\n"
    root = adopted(tmp_path, code, "def test_f():\n    assert f(1) == 1", "f = st.tuples(st.integers())")
    listed = mutagrade.matrix(root, mutants="generated", list_only=True).mutants
    with pytest.raises(mutagrade.UsageError, match="only ignored mutants"):
        mutagrade.verify(root, only=[next(each.id for each in listed if each.status == "ignored")])
