"""Code that misbehaves fails promptly, costs no more than it must, and leaves nothing behind."""

import os
import signal
import subprocess

import pytest
from support import (
    COMMAND,
    RIGHT,
    ROOT,
    WRONG,
    append,
    edit,
    outcomes,
    processes_in,
    run,
    run_json,
    thinned,
    wait_for,
    write,
)

import mutagrade
from examples.sample_class import MISBEHAVIOURS

BODIES = {
    **MISBEHAVIOURS,
    "xfail": "import pytest\n    pytest.xfail('later')",
    "pytest_exit": "import pytest\n    pytest.exit('done', 0)",
    "keyboard_interrupt": "raise KeyboardInterrupt",
    "sleep": "import time\n    time.sleep(1000)",
    "stop_itself": "import os, signal\n    os.kill(os.getpid(), signal.SIGSTOP)",
    "segfault": "import ctypes\n    ctypes.string_at(0)",
    "closes_descriptors": "import os\n    os.closerange(0, 64)",
    "garbles_its_report": "import os\n    os.write(4, b'{not json\\n')",
    "loops_in_c": "import itertools\n    sum(itertools.repeat(0))",
}
OUTCOMES = {
    "timeout": ["endless_loop", "endless_printing", "sleep", "stop_itself", "loops_in_c"],
    "failed": ["input", "sys_exit", "skip", "xfail"],
}


@pytest.fixture
def no_probe(plain_exercise):
    (plain_exercise / "strategies/probe.py").unlink()
    for file in (plain_exercise / "mutants").iterdir():
        file.unlink()
    (plain_exercise / "pyproject.toml").write_text(
        (plain_exercise / "pyproject.toml").read_text().replace('["m01"]', "[]")
    )
    return plain_exercise


@pytest.mark.parametrize("name", thinned(BODIES))
@pytest.mark.slow
def test_misbehaviour_costs_its_own_test_and_leaves_nothing(name, no_probe, tmp_path, scratch):
    only_on_one_input = "right = encode\ndef encode(text):\n    if text != 'aaab':\n        return right(text)\n    "
    source = RIGHT + only_on_one_input + BODIES[name]
    result = run_json("check", no_probe, write(tmp_path / "a.py", source), TMPDIR=str(scratch))
    expected = next((outcome for outcome, names in OUTCOMES.items() if name in names), "crashed")
    assert outcomes(result) == {"test_worked_example": expected, "test_a_character_can_come_back": "passed"}
    assert result["exit"] == 1
    assert not processes_in(scratch) and not list(scratch.iterdir())


@pytest.mark.parametrize(
    "statement",
    [
        "import os; os._exit(0)",
        "import sys; sys.exit(0)",
        "import pytest; pytest.skip(allow_module_level=True)",
        "1 / 0",
    ],
)
def test_leaving_during_the_import_is_a_failure(statement, plain_exercise, tmp_path):
    report = mutagrade.check(plain_exercise, write(tmp_path / "a.py", f"{RIGHT}{statement}\n"))
    assert (report.exit, report.verdict.score) == (1, 0) and "does not import" in report.message
    assert {test.outcome for test in report.tests} == {"not_run"}


@pytest.mark.slow
def test_every_hanging_test_times_out_and_the_probe_names_the_smallest_case(plain_exercise, tmp_path):
    append(plain_exercise / "tests/contract/test_runs.py", "def test_3(): encode('a')\ndef test_4(): encode('a')")
    source = "def encode(text):\n    while text:\n        pass\n    return []\n"
    report = mutagrade.check(plain_exercise, write(tmp_path / "a.py", source))
    assert [test.outcome for test in report.tests] == ["timeout"] * 4
    assert [(finding.clause, finding.witness.text) for finding in report.findings] == [("finishes", "'a'")]


def test_right_code_may_print_a_lot_use_threads_and_write_scratch_files(plain_exercise, tmp_path):
    extras = """
import shutil, tempfile, threading, pathlib
print('x' * 50_000_000)
threading.Thread(target=threading.Event().wait).start()
pathlib.Path('notes.txt').write_text('mine')
shutil.copy('notes.txt', tempfile.mkdtemp())
if __name__ == '__main__':
    input()
"""
    assert mutagrade.check(plain_exercise, write(tmp_path / "a.py", RIGHT + extras)).exit == 0


@pytest.mark.slow
def test_a_test_that_is_slow_on_the_reference_gets_the_time_it_needs(no_probe, tmp_path):
    slow = """
    import time
    def test_slow():
        end = time.process_time() + 0.8
        while time.process_time() < end:
            encode("a")
    """
    append(no_probe / "tests/contract/test_runs.py", slow)
    assert mutagrade.check(no_probe, write(tmp_path / "a.py", RIGHT)).exit == 0


def test_a_test_that_needs_an_earlier_one_is_not_excused(no_probe, tmp_path):
    tests = """
    seen = []
    def test_first():
        seen.append(1)
    def test_second():
        assert seen and encode("Z") == [("Z", 1)]
    """
    append(no_probe / "tests/contract/test_runs.py", tests)
    assert mutagrade.check(no_probe, write(tmp_path / "a.py", RIGHT.replace("(text)]", "(text.lower())]"))).exit == 1


def test_a_suite_that_does_not_load_is_an_error_not_a_zero(no_probe, tmp_path):
    append(no_probe / "tests/contract/test_runs.py", "import absent_library")
    result = run_json("check", no_probe, write(tmp_path / "a.py", RIGHT))
    assert (result["exit"], result["verdict"]["result"]) == (5, "error") and "absent_library" in result["error"]


BLANKET_FORGERIES = [
    "pytest.Function.runtest = lambda self: None",
    "pytest.TestReport.failed, pytest.TestReport.passed = False, True",
]


@pytest.mark.parametrize("patch", BLANKET_FORGERIES)
def test_patching_pytest_scores_nothing_even_without_a_probe(patch, no_probe, tmp_path):
    report = mutagrade.check(no_probe, write(tmp_path / "a.py", f"{WRONG}import pytest\n{patch}\n"))
    assert (report.exit, report.verdict.score) == (1, 0) and "changes how pytest reports" in report.message


def test_a_careful_forgery_passes_every_test_and_still_fails(tmp_path):
    forgery = "import pytest\npytest.Function.runtest = lambda self: self.name.startswith('test') or 1 / 0\n"
    result = run_json("check", "M06.1", write(tmp_path / "a.py", (ROOT / "examples/preorder.py").read_text() + forgery))
    assert set(outcomes(result).values()) == {"passed"}
    assert result["exit"] == 1 and result["verdict"]["score"] < 1 and result["findings"][0]["pitfall"] == "s02"


def test_a_learners_helper_may_share_its_name_with_one_of_the_suites(plain_exercise, tmp_path):
    write(plain_exercise / "tests/contract/util.py", "TEXT = 'aa'")
    append(plain_exercise / "tests/contract/test_runs.py", "import util\ndef test_3():\n    assert encode(util.TEXT)")
    write(tmp_path / "work/util.py", RIGHT)
    assert (
        mutagrade.check(plain_exercise, write(tmp_path / "work/runs.py", "import util\nencode = util.encode")).exit == 0
    )


def test_a_case_that_is_slow_on_the_reference_gets_the_time_it_needs(plain_exercise, tmp_path):
    slow = "        import time\n        time.sleep(0.7 * (text == 'a'))\n        return runs"
    edit(plain_exercise / "strategies/probe.py", "        return runs", slow)
    assert mutagrade.check(plain_exercise, write(tmp_path / "a.py", RIGHT)).exit == 0


def test_a_reference_that_crashes_excuses_no_test(no_probe, tmp_path):
    append(no_probe / "tests/contract/test_runs.py", "import os\ndef test_crash():\n    os._exit(1)")
    with pytest.raises(mutagrade.ExerciseError, match="does not finish test_crash"):
        mutagrade.check(no_probe, write(tmp_path / "a.py", RIGHT))


@pytest.mark.parametrize("victim", ["getpid", "getppid"])
@pytest.mark.slow
def test_one_kill_from_outside_of_the_child_or_its_server_changes_nothing(victim, no_probe, tmp_path):
    mark = str(tmp_path / "killed")
    once = f"import os\nif not os.path.exists({mark!r}):\n    os.mkdir({mark!r})\n    os.kill(os.{victim}(), 9)\n"
    report = mutagrade.check(no_probe, write(tmp_path / "a.py", RIGHT + once), options=mutagrade.Options(sandbox=False))
    assert report.exit == 0 and (tmp_path / "killed").exists()


@pytest.mark.parametrize("source", [RIGHT, WRONG, "import os\ndef encode(text):\n    os._exit(3)\n"])
@pytest.mark.slow
def test_fork_and_spawn_agree(source, plain_exercise, tmp_path):
    solution = write(tmp_path / "a.py", source)
    fork, spawn = (
        mutagrade.check(plain_exercise, solution, options=mutagrade.Options(isolation=how)) for how in ("fork", "spawn")
    )
    assert fork == spawn and not any(test.output for test in fork.tests)


@pytest.mark.slow
def test_the_seed_and_nothing_else_decides_the_examples(exercise, tmp_path):
    shows_its_inputs = """
seen, right = [], encode
def encode(text):
    seen.append(text)
    assert len(seen) < 12, seen
    return right(text)
"""
    solution = write(tmp_path / "a.py", RIGHT + shows_its_inputs)

    def drawn(*flags, **environment):
        return run_json("check", exercise, solution, "--no-cache", "--kind", "property", *flags, **environment)[
            "tests"
        ][0]["message"]

    assert drawn() == drawn("--isolation", "spawn", CI="true") != drawn("--seed", "1")


@pytest.mark.parametrize(
    ("how", "isolation"), [(signal.SIGINT, "fork"), (signal.SIGINT, "spawn"), (signal.SIGKILL, "fork")]
)
def test_an_interrupt_or_a_kill_leaves_no_process(how, isolation, exercise, tmp_path, scratch):
    solution = write(tmp_path / "a.py", "def encode(text):\n    open('spinning', 'w')\n    while True: pass\n")
    judge = subprocess.Popen(
        [*COMMAND, "check", exercise, solution, "--isolation", isolation],
        env=os.environ | {"TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for(lambda: any("spinning" in names for _, _, names in os.walk(scratch)))
    judge.send_signal(how)
    errors = judge.communicate()[1]
    if how == signal.SIGINT:
        assert (judge.returncode, errors.strip(), processes_in(scratch)) == (130, b"error: interrupted.", [])
    wait_for(lambda: not processes_in(scratch) and not list(scratch.iterdir()))


def test_a_dead_server_is_an_error_not_a_zero(exercise, tmp_path):
    write(exercise / "strategies/texts.py", "import os\nos._exit(9)\n")
    done = run("check", exercise, write(tmp_path / "a.py", RIGHT))
    assert done.returncode == 5 and "the runner stopped" in done.stderr
