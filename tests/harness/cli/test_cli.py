"""Exit codes, JSON and the terminal, for the learner's commands."""

import os
import pty
import subprocess
from xml.etree import ElementTree

import pytest
from support import COMMAND, RIGHT, ROOT, TOPOSORT, TOPOSORT_UNIT, WRONG, append, edit, outcomes, run, run_json, write

import mutagrade


@pytest.mark.slow
def test_a_learner_goes_from_nothing_to_a_pass(tmp_path):
    assert run("check", "M06.1", cwd=tmp_path).returncode == 2
    assert run("start", "M06.1", cwd=tmp_path).returncode == 0
    stub = run("check", "M06.1", cwd=tmp_path)
    assert (stub.returncode, stub.stdout) == (2, "NOT STARTED M06.1: graph.py is still the untouched stub\n")

    write(tmp_path / TOPOSORT_UNIT, TOPOSORT)
    assert "left as it is" in run("start", "M06.1", cwd=tmp_path).stdout
    assert (tmp_path / TOPOSORT_UNIT).read_text() == TOPOSORT
    result = run_json("check", "M06.1", cwd=tmp_path)
    assert result["verdict"] == {"result": "pass", "score": 1, "assisted": False, "partial": False}
    assert set(outcomes(result).values()) == {"passed"} and "3,116" in result["coverage"]
    assert "+class CycleError" in run("diff", "M06.1", cwd=tmp_path).stdout
    standings = {each["id"]: each["result"] for each in run_json("status", cwd=tmp_path)["exercises"]}
    assert standings == {"M06.1": "pass", "opgraph": "not_started", "sweep": "not_started", "value": "not_started"}


@pytest.mark.parametrize(
    ("source", "code", "cause"),
    [
        (None, 2, "does not exist"),
        ("def toposort(root, parents):\n    return [\n", 4, "line 2"),
        ("def toposort(root, parents):\n    pass\nreturn 1\n", 4, "line 3"),
        (
            "def toposort(graph):\n    return []\n",
            4,
            "toposort(graph) does not match the contract's toposort(root, parents)",
        ),
        ("def topsort(root, parents):\n    return []\n", 4, "toposort(root, parents) is missing"),
        ("def toposort(root, parents):\n    print(\u201chi\u201d)\n", 4, "line 2: the character '\u201c' (U+201C"),
        ("def toposort(root, parents):\n\u00a0   pass\n", 4, "NO-BREAK SPACE"),
        ("x = " + "(" * 5000, 4, "syntax error"),
        (" ", 4, "the file is empty"),
        ("#" * 9_000_000, 5, "limit of 8 MB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_gets_its_exit_code_and_one_line(tmp_path, source, code, cause):
    if source:
        write(tmp_path / "mine.py", source)
    done = run("check", "M06.1", tmp_path / "mine.py")
    assert (done.returncode, len(done.stdout.splitlines())) == (code, 1)
    assert cause in done.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["check", "M06"], "Did you mean M06.1?"),
        (["check"], "Missing argument"),
        (["check", "M06.1", "--nope"], "--nope"),
        (["check", "M06.1", "--jobs", "0"], "at least 1"),
        (["check", "M06.1", "--ref-deps=X"], "not a dependency"),
        (["mutate", "--suggest", "a.py", "--max-time", "9"], "Leave out --max-time,"),
        (["chek"], "No such command"),
        (["matrix", "M06.1", "--tests", "nowhere"], "nowhere does not exist"),
        (["list", "--course", "nowhere"], "not an ol course"),
        (["grade", "M06.1", "nowhere", "--out", "out"], "nowhere does not exist"),
    ],
)
def test_usage_errors_exit_5_with_one_json_object(tmp_path, arguments, cause):
    result = run_json(*arguments, cwd=tmp_path)
    assert result["exit"] == 5 and cause in result["error"]
    assert arguments[0] != "check" or result["verdict"]["result"] == "error"
    assert not list(tmp_path.iterdir())


def test_the_catalogue_gives_each_tests_kind_and_reason():
    tests = run_json("tests", "M06.1")["tests"]
    assert len(tests) > 30 and all(test["why"] and test["kind"] and test["catches"] for test in tests)
    assert "test_single_node  boundary, smoke" in run("tests", "M06.1").stdout


@pytest.mark.slow
def test_the_textbook_version_is_told_all_three_mistakes_on_about_a_screen():
    lines = run("check", "M06.1", ROOT / "examples/textbook.py").stdout.splitlines()
    text = "\n".join(lines)
    assert all(name in text for name in ("recursion (s01)", "(s03)", "cycles ignored (s06)"))
    assert "your line graph.py:9: if node not in visited:" in text and "Tensors have no hash" in text
    assert len(lines) <= 45 and max(map(len, lines)) <= 80


@pytest.mark.slow
def test_an_invalid_order_is_drawn_with_its_backward_edge_and_its_gradient():
    text = run("check", "M06.1", ROOT / "examples/preorder.py").stdout
    assert "|     |<====o     b -> a points backward" in text and "holds 3 of 4" in " ".join(text.split())


@pytest.mark.slow
def test_a_kind_run_is_partial_and_an_unknown_kind_is_refused(plain_exercise, tmp_path):
    solution = write(tmp_path / "mine.py", (plain_exercise / "mutants/m01_counts.py").read_text())
    result = run_json("check", plain_exercise, solution, "--kind", "smoke")
    assert (result["exit"], result["verdict"]["partial"], len(result["tests"])) == (0, True, 1)
    assert run("diff", plain_exercise, solution).returncode == 1
    assert "Its kinds: boundary, smoke, unit" in run("check", plain_exercise, solution, "--kind", "smok").stderr


def test_the_diff_is_withheld_until_a_pass_or_spoil(plain_exercise, tmp_path):
    solution = write(tmp_path / "mine.py", WRONG)
    assert "runs[-1]" not in run("diff", plain_exercise, solution).stdout
    assert "runs[-1]" in run("diff", plain_exercise, solution, "--spoil").stdout


def test_weights_decide_the_score(plain_exercise, tmp_path):
    append(plain_exercise / "pyproject.toml", "[tool.mutagrade.weights]\ntest_worked_example = 3")
    assert mutagrade.check(plain_exercise, plain_exercise / "mutants/m01_counts.py").verdict.score == 0.75


def test_the_cache_follows_the_solution_its_helpers_and_the_suite(plain_exercise, tmp_path):
    solution = write(tmp_path / "work/runs.py", "from helper import encode\n")
    write(tmp_path / "work/helper.py", RIGHT)
    assert mutagrade.check(plain_exercise, solution).exit == 0
    write(tmp_path / "work/helper.py", WRONG)
    assert mutagrade.check(plain_exercise, solution).exit == 1
    write(tmp_path / "work/helper.py", RIGHT)
    # A hit starts no process, so it does not even need a temporary folder.
    hit = subprocess.run(
        [*COMMAND[:1], "-X", "importtime", *COMMAND[1:], "check", plain_exercise, solution],
        capture_output=True,
        text=True,
    )
    assert hit.returncode == 0 and "runner.launch" not in hit.stderr
    edit(plain_exercise / "tests/contract/test_runs.py", "test_worked_example", "test_worked_exampel")
    assert mutagrade.check(plain_exercise, solution).tests[0].name == "test_worked_exampel"


def test_the_cache_follows_a_helper_outside_the_course_tests(plain_exercise, tmp_path):
    append(
        plain_exercise / "tests/contract/test_runs.py",
        "from tests.kit import TEXT\ndef test_3():\n    assert encode(TEXT)",
    )
    solution = write(tmp_path / "a.py", RIGHT.replace("(text)]", "(text.strip('#'))]"))
    for text, code in (("a", 0), ("#", 1)):
        write(plain_exercise / "tests/kit.py", f"TEXT = {text!r}")
        assert mutagrade.check(plain_exercise, solution).exit == code


def test_a_cache_that_cannot_be_written_changes_nothing(plain_exercise, tmp_path):
    blocked = write(tmp_path / "a file", "")
    assert (
        run("check", plain_exercise, write(tmp_path / "a.py", RIGHT), MUTAGRADE_CACHE_DIR=str(blocked)).returncode == 0
    )


def on_a_terminal(*arguments, **environment):
    leader, follower = pty.openpty()
    subprocess.run(
        [*COMMAND, *arguments], stdout=follower, env=os.environ | {"TERM": "xterm", "NO_COLOR": ""} | environment
    )
    os.close(follower)
    with os.fdopen(leader, "rb", buffering=0) as screen:
        return screen.read(4096)


def test_colour_only_on_a_terminal_and_never_with_no_color(tmp_path):
    arguments = ("check", "M06.1", str(tmp_path))
    assert b"\x1b[" in on_a_terminal(*arguments)
    assert b"\x1b[" not in on_a_terminal(*arguments, NO_COLOR="1") + on_a_terminal("list", NO_COLOR="1")
    assert "\x1b" not in run(*arguments, FORCE_COLOR="1").stdout + run("list", FORCE_COLOR="1").stdout


def test_a_learners_text_stays_text_in_the_terminal_and_in_junit(plain_exercise, tmp_path):
    source = (
        "def encode(text):\n    print('\\x1b[2J')\n    raise ValueError('\\x1b]0;x\\x07 [red] <a> \\ud800 \\x00')\n"
    )
    done = run("check", plain_exercise, write(tmp_path / "a.py", source), "--verbose", "--junit", tmp_path / "out.xml")
    assert "\x1b" not in done.stdout and r"\x1b]0;x\x07 [red] <a> \ud800 \x00" in done.stdout
    suite = ElementTree.parse(tmp_path / "out.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("3", "3")
    assert "[red] <a>" in suite.find("testcase/failure").get("message")


def test_junit_shows_a_verdict_without_tests_as_an_error_and_spares_other_files(tmp_path):
    run("check", "M06.1", tmp_path, "--junit", tmp_path / "out.xml")
    assert ElementTree.parse(tmp_path / "out.xml").find("testsuite").get("errors") == "1"
    solution = write(tmp_path / "graph.py", TOPOSORT)
    assert run("check", "M06.1", "--junit", solution).returncode == 5
    assert solution.read_text() == TOPOSORT


@pytest.mark.slow
def test_opgraph_is_blocked_without_a_toposort_and_assisted_with_ref_deps(tmp_path):
    (unit,) = mutagrade.load("opgraph").project.units
    write(tmp_path / unit.path, unit.reference)
    blocked = run("check", "opgraph", tmp_path)
    assert (blocked.returncode, blocked.stdout.splitlines()[0]) == (3, "BLOCKED opgraph needs M06.1")
    lent = run_json("check", "opgraph", "--ref-deps", tmp_path)
    assert (lent["exit"], lent["verdict"]["assisted"], lent["lent"]) == (0, True, ["M06.1"])


def test_a_misspelt_report_keyword_is_refused_before_any_work(tmp_path):
    with pytest.raises(TypeError, match="unexpected keyword argument 'htlm'"):
        mutagrade.matrix("M06.1", htlm=tmp_path / "page.html")
    with pytest.raises(TypeError, match="'html'"):
        mutagrade.check("M06.1", tmp_path, html=tmp_path / "page.html")


def test_the_api_offers_every_name_that_it_lists():
    assert all(getattr(mutagrade, name) for name in mutagrade.__all__)
    with pytest.raises(mutagrade.UsageError, match="no exercise 'nope'"):
        mutagrade.check("nope")
