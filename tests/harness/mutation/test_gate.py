"""The gate of a pull request: what `--since` mutates, accepted survivors, patches, and the reports."""

import os
import re
import shlex
import subprocess

import pytest
from projects import commit_all, contents, git, lay_out, mutate, verdicts
from support import COMMAND, ROOT, append, edit, run, run_json, thinned, write

import mutagrade

slow = pytest.mark.slow
pytestmark = pytest.mark.usefixtures("no_plugins")

FEES = """\
FREE_FROM = 50


def fee(total):
    return total < FREE_FROM


def clamp(n):
    return n if n > 0 else 0
"""
TESTS = """\
from fees import FREE_FROM, clamp, fee

def test_fee():
    assert fee(FREE_FROM - 1) and not fee(FREE_FROM)

def test_clamp():
    assert [clamp(n) for n in (-1, 0, 1)] == [0, 0, 1]
"""
ACCEPTED = "mutagrade-accepted.toml"


@pytest.fixture
def fees(tmp_path):
    commit_all(lay_out(tmp_path / "shop", {"fees.py": FEES, "test_fees.py": TESTS}))
    return tmp_path / "shop"


def listed(folder, *arguments, **variables):
    return [each["name"] for each in run_json("mutate", "--list", *arguments, cwd=folder, **variables)["mutants"]]


SAVED = {
    "plain": FEES.encode(),
    "CRLF": FEES.replace("\n", "\r\n").encode(),
    "no last newline": FEES.removesuffix("\n").encode(),
    "a byte order mark": FEES.encode("utf-8-sig"),
    "Latin-1": f"# coding: latin-1\n# \xe9\n{FEES}".encode("latin-1"),
}


@pytest.mark.parametrize("saved", SAVED)
def test_git_applies_what_show_prints_however_the_file_is_saved(tmp_path, saved):
    file = write(lay_out(tmp_path / "two words", {}) / "fees.py", SAVED[saved])
    commit_all(tmp_path)
    for name in ("clamp#3", "FREE_FROM#1"):
        patch = subprocess.run([*COMMAND, "show", name, file], cwd=tmp_path, capture_output=True, check=True).stdout
        subprocess.run(["git", "apply"], input=patch, cwd=tmp_path, check=True)
    assert file.read_bytes() == SAVED[saved].replace(b"> 0", b">= 0").replace(b"50", b"51")


def test_every_diff_in_the_json_applies_and_an_ambiguous_name_is_refused(fees):
    write(fees / "other.py", "@register\n@register_too\ndef clamp(n):\n    save(\n        n,\n    )\n")
    for mutant in run_json("mutate", "--list", cwd=fees)["mutants"]:
        subprocess.run(["git", "apply", "--check"], input=mutant["diff"], text=True, cwd=fees, check=True)
    assert "fees.x_clamp__mutmut_1, other.x_clamp__mutmut_1" in run("show", "clamp#1", cwd=fees).stderr
    assert "no mutant matches clamp#99" in run("show", "clamp#99", cwd=fees).stderr


@slow
def test_an_accepted_survivor_outlasts_edits_around_it_and_is_reported_once_outdated(fees):
    write(fees / "pyproject.toml", "[tool.mutagrade]\nthreshold = 1\n")
    assert run("accept", "clamp#3", cwd=fees).returncode == 5 and not (fees / ACCEPTED).exists()
    assert run("accept", "clamp#3", "--reason", 'Both give "0".', cwd=fees).returncode == 0
    run("accept", "FREE_FROM#1", "--reason", "A price.", cwd=fees)
    append(fees / ACCEPTED, "# My remark.\n")
    edit(fees / "fees.py", "    return n if n > 0 else 0", "    n = +n\n    return n if n>0 else 0  # At least 0.")
    result = run_json("mutate", "--no-explain", "--only", "clamp#*", cwd=fees)
    accepted = [(each["name"], each["reason"]) for each in result["mutants"] if each["status"] == "accepted"]
    assert (accepted, result["threshold"], result["outdated"]) == ([("clamp#5", 'Both give "0".')], 1, [])

    write(fees / "fees.py", FEES.replace("n if n > 0 else 0", "max(n, 0)"))
    append(fees / "test_fees.py", "def test_price():\n    assert FREE_FROM == 50\n")
    said = run("mutate", "--no-explain", cwd=fees).stdout
    assert "no longer exists: fees.py clamp" in said and "now killed: fees.py FREE_FROM" in said
    assert "removed 2 outdated" in run("accept", "--all", cwd=fees).stdout
    assert "[[accepted]]" not in (fees / ACCEPTED).read_text()


@pytest.mark.soak
def test_after_accepting_all_only_new_survivors_fail_the_gate(fees):
    assert len(mutagrade.accept(every_survivor=True, source=fees).added) == 2
    assert mutate(fees, threshold=1).passed and mutagrade.accept(every_survivor=True, source=fees).added == ()
    (fees / "fees.py").rename(fees / "prices.py")
    edit(fees / "test_fees.py", "from fees", "from prices")
    append(fees / "prices.py", "def new():\n    return 1\n")
    report = mutate(fees, threshold=1)
    assert not report.passed and [each.name for each in report.mutants if each.status.is_gap] == ["new#1"]


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        (ACCEPTED, "<<<<<<< HEAD\n", "is not valid TOML"),
        (ACCEPTED, "[[accepted]]\nfile = 'a'\n", "missing key `function`"),
        ("pyproject.toml", "[tool.mutagrade]\nthreshold = 80\n", "tool.mutagrade.threshold: expected `float` <= 1"),
        ("pyproject.toml", "[tool.mutagrade]\ntreshold = 1\n", "unknown key `treshold`"),
    ],
)
def test_bad_settings_are_refused_with_their_place(fees, file, text, message):
    write(fees / file, text)
    done = run("mutate", cwd=fees)
    assert done.returncode == 5 and file in done.stderr and message in done.stderr


def test_since_takes_a_changed_constant_and_no_comment_move_submodule_or_ignored_file(fees, tmp_path):
    commit_all(lay_out(tmp_path / "library", {"__init__.py": "def one():\n    return 1\n"}))
    git(fees, "-c", "protocol.file.allow=always", "submodule", "-q", "add", str(tmp_path / "library"))
    write(fees / ".gitignore", "*_pb2.py\n")
    commit_all(fees)
    write(fees / "wire_pb2.py", "def size():\n    return 4\n")
    (fees / "fees.py").rename(fees / "prices.py")
    edit(fees / "prices.py", "else 0", "else 0  # Never below.")
    before = contents(fees)
    assert listed(fees, "--since", "HEAD") == [] and contents(fees) == before
    edit(fees / "prices.py", "50", "5000")
    assert listed(fees, "--since", "HEAD") == ["FREE_FROM#1"]


def test_since_works_in_a_hook_of_a_worktree_whose_project_is_in_a_folder(tmp_path):
    main = tmp_path / "main"
    lay_out(main / "part", {"fees.py": FEES})
    commit_all(main)
    git(main, "worktree", "add", "-q", str(tmp_path / "tree"))
    command = shlex.join([*COMMAND, "mutate", "--list", "--since", "HEAD"])
    write(main / ".git/hooks/pre-commit", f"#!/bin/sh\ncd part && {command} > ../../said\n").chmod(0o755)
    edit(tmp_path / "tree/part/fees.py", "total <", "total <=")
    git(tmp_path / "tree", "commit", "-qam", "second")
    assert re.findall(r"\w+#\d", (tmp_path / "said").read_text()) == ["fee#1"]


def test_since_stops_with_the_cure_where_there_is_no_common_history(fees, tmp_path):
    git(fees, "branch", "base")
    edit(fees / "fees.py", "50", "60")
    commit_all(fees)
    git(tmp_path, "clone", "-q", "--depth", "1", "--no-single-branch", fees.as_uri(), "shallow")
    done = run("mutate", "--since", "origin/base", cwd=tmp_path / "shallow")
    assert done.returncode == 5 and "git fetch --unshallow" in done.stderr


WEAKENINGS = {
    "an assertion is gone": ("test_fees.py", TESTS.replace(" and not fee(FREE_FROM)", "")),
    "a test is skipped": (
        "test_fees.py",
        TESTS.replace("def test_fee", "import pytest\n@pytest.mark.skip\ndef test_fee"),
    ),
    "the settings leave it out": ("pyproject.toml", "[tool.pytest.ini_options]\naddopts = '-k clamp'\n"),
    "a new conftest drops it": ("conftest.py", "def pytest_collection_modifyitems(items):\n    del items[0]\n"),
}


@slow
@pytest.mark.parametrize("name", thinned(WEAKENINGS))
def test_since_fails_on_the_kills_that_the_tests_have_lost_and_on_no_older_survivor(fees, name):
    write(fees / WEAKENINGS[name][0], WEAKENINGS[name][1])
    report = mutate(fees, since="HEAD")
    assert not report.passed and list(verdicts(report)) == ["fee#1"]
    assert report.mutants[0].reason == "test_fees.py::test_fee killed it before the tests changed."


@slow
def test_since_passes_when_a_function_goes_with_its_test_and_another_test_is_reworded(fees):
    write(fees / "fees.py", FEES.partition("\n\ndef clamp")[0])
    write(fees / "test_fees.py", "import fees\ndef test_limit():\n    assert fees.fee(49) and not fees.fee(50)\n")
    report = mutate(fees, since="HEAD")
    assert report.passed and (report.mutants, report.notes, len(report.tests)) == ((), (), 1)


def test_new_tests_and_imports_start_no_run(fees):
    write(fees / "test_fees.py", f"import math\n{TESTS}\ndef test_new():\n    assert False\n")
    assert run("mutate", "--since", "HEAD", cwd=fees).stdout.endswith("nothing to mutate\n")


@slow
def test_the_manuals_recipe_annotates_and_summarises_a_pull_request(tmp_path):
    (command,) = re.findall(r"- run: mutagrade (mutate --since .*)", (ROOT / "docs/projects.md").read_text())
    origin = tmp_path / "origin"
    lay_out(origin / "app", {"fees.py": FEES, "test_fees.py": TESTS})
    commit_all(origin)
    git(origin, "branch", "-M", "main")
    git(tmp_path, "clone", "-q", "origin", "clone")
    edit(origin / "app/fees.py", "n > 0", "0 < n")  # Others go on meanwhile.
    commit_all(origin)
    app, summary = tmp_path / "clone/app", write(tmp_path / "summary", "")
    append(app / "fees.py", "def is_rich(n):\n    return n > 100 or n == '```%'\n")
    append(app / "test_fees.py", "def test_rich():\n    import fees\n    assert fees.is_rich(200)\n")
    git(app, "commit", "-qam", "topic")
    git(app, "fetch", "-q")
    variables = os.environ | {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(summary)}
    line = f"{shlex.join(COMMAND)} {command}"
    done = subprocess.run(line, shell=True, cwd=app, env=variables, capture_output=True, text=True)
    assert done.returncode == 1 and "clamp" not in done.stdout
    assert "fees.py:12  survived  is_rich#2  return n >= 100 or" in done.stderr  # That is printed during the run.
    assert (
        "::error file=app/fees.py,line=12,title=is_rich#2 survived::-    return n > 100 or n == '```%25'%0A+"
        in done.stdout
    )
    assert "## FAIL: `app`, score" in summary.read_text()
    assert "`fees.py:12` survived `is_rich#2`\n````diff\n-    return n > 100" in summary.read_text()


def test_since_calls_no_test_needless_that_other_lines_need(fees):
    edit(fees / "fees.py", "total < FREE_FROM", "FREE_FROM > total")
    report = mutagrade.matrix(fees, since="HEAD", explain=False)
    assert {test for each in report.mutants for test in each.killed_by} == {"test_fees.py::test_fee"}
    assert report.redundant == ()
