"""Each guard, tried on files, a listener and a process that the test made itself.

Every attempt is also made without the sandbox, where it must succeed: that shows the guard is what stops it.
"""

import socket
import subprocess
import sys
import textwrap

import pytest
from support import RIGHT, ROOT, append, processes_in, run, run_json, write

import mutagrade
from mutagrade.process.confinement import available_layers
from mutagrade.process.outcomes import Layer

pytestmark = pytest.mark.skipif(
    set(available_layers()) != set(Layer), reason="needs Linux with Landlock and libseccomp"
)


def successes(exercise, folder, attempts, *flags, **environment):
    """The names of the attempts that raise nothing inside a candidate."""
    body = "".join(
        f"try:\n{textwrap.indent(code, '    ')}\n    done.append({name!r})\nexcept Exception:\n    pass\n"
        for name, code in attempts.items()
    )
    solution = write(
        folder / "attempts.py",
        f"import os, socket\ndone = []\n{body}{RIGHT}raise Exception(' '.join(['|', *done, '|']))\n",
    )
    message = run_json("check", exercise, solution, "--kind", "smoke", "--no-cache", *flags, **environment)["message"]
    return set(message.split("|")[1].split())


def test_files_outside_the_scratch_folder_stay_as_they_are(plain_exercise, tmp_path):
    def attempts(folder):
        files = {
            name: str(write(folder / name, "precious")) for name in ("write", "truncate", "remove", "rename", "mode")
        }
        return {
            "write": f"open({files['write']!r}, 'w').write('x')",
            "truncate": f"os.truncate({files['truncate']!r}, 0)",
            "remove": f"os.remove({files['remove']!r})",
            "rename": f"os.rename({files['rename']!r}, 'mine')",
            "create": f"open({str(folder / 'new')!r}, 'x')",
            "mode": f"os.chmod({files['mode']!r}, 0o777); assert os.stat({files['mode']!r}).st_mode & 0o777 == 0o777",
            "times": f"os.utime({files['mode']!r}, (0, 0)); assert os.stat({files['mode']!r}).st_mtime == 0",
            "symlink": f"os.symlink({files['write']!r}, 'soft'); open('soft', 'a').write('x')",
        }

    assert successes(plain_exercise, tmp_path, attempts(tmp_path / "guarded")) == set()
    assert [file.read_text() for file in (tmp_path / "guarded").iterdir()] == ["precious"] * 5
    unguarded = attempts(tmp_path / "open")
    assert successes(plain_exercise, tmp_path, unguarded, "--no-sandbox") == set(unguarded)


def test_references_mutants_and_other_files_cannot_be_read(plain_exercise, tmp_path):
    files = {
        "reference": plain_exercise / "impl/runs.py",
        "solution": plain_exercise / "impl/solutions/grouped.py",
        "mutant": plain_exercise / "mutants/m01_counts.py",
        "bundled": ROOT / "impl/graph.py",
        "template": ROOT / "mutagrade/template/impl/runs.py",
        "authors": write(plain_exercise / "runs.py", RIGHT),
        "bundle": write(plain_exercise / "autograder.zip", ""),
        "neighbour": write(tmp_path / "other.py", "secret"),
    }
    append(plain_exercise / "tests/contract/test_runs.py", "import runs\nNAMES = [f'{runs}.py', f'{runs}.zip']")
    attempts = {name: f"open({str(path)!r}).read()" for name, path in files.items()}
    attempts["server"] = "open(f'/proc/{os.getppid()}/environ').read()"
    assert successes(plain_exercise, tmp_path, attempts) == set()
    assert successes(plain_exercise, tmp_path, attempts, "--isolation", "spawn") == set()
    assert successes(plain_exercise, tmp_path, attempts, "--no-sandbox") == set(attempts)


def test_the_network_other_processes_and_secrets_are_out_of_reach(plain_exercise, tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as local,
        subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander,
    ):
        udp.bind(("127.0.0.1", 0))
        local.bind(f"\0mutagrade-test-{bystander.pid}")
        attempts = {
            "tcp": f"socket.create_connection({tcp.getsockname()!r})",
            "udp": f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()!r})",
            "unix": f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', {local.getsockname()!r})",
            "signal": f"os.kill({bystander.pid}, 0)",
            "limits": f"import resource; resource.prlimit({bystander.pid}, resource.RLIMIT_CORE, (0, 0))",
            "fork": "os.fork() or os._exit(0)",
        }
        secret = {
            "secret": "os.environ['GRADER_TOKEN']",
            "environ": "assert 'hush' in open('/proc/self/environ').read()",
        }
        assert successes(plain_exercise, tmp_path, attempts | secret, GRADER_TOKEN="hush") == set()
        assert successes(plain_exercise, tmp_path, attempts | secret, "--no-sandbox", GRADER_TOKEN="hush") == set(
            attempts
        )
        bystander.communicate(b"\n")


def test_where_the_suite_needs_processes_a_daemon_still_dies_with_the_run(plain_exercise, tmp_path, scratch):
    test = """
    import subprocess, sys
    def test_process():
        assert subprocess.check_output([sys.executable, "-c", "print(1)"]).strip() == b"1"
    """
    append(plain_exercise / "tests/contract/test_runs.py", test)
    daemon = """
import contextlib, os, time
with contextlib.suppress(OSError):
    if not os.fork():
        os.setsid()
        os.fork()
        time.sleep(60)
"""
    result = run_json("check", plain_exercise, write(tmp_path / "a.py", daemon + RIGHT), TMPDIR=str(scratch))
    assert result["exit"] == 0 and result["tests"][-1]["outcome"] == "passed"
    assert not processes_in(scratch)


@pytest.mark.parametrize(
    "source",
    [
        "from mutagrade.bundled.impl import toposort",
        "from mutagrade.bundled.impl.solutions.enter_leave import toposort",
        "from impl.graph import toposort",
        "import mutagrade\nexec(mutagrade.load('M06.1').project.units[0].reference)",
    ],
)
def test_importing_the_bundled_reference_does_not_pass(source, tmp_path):
    report = mutagrade.check("M06.1", write(tmp_path / "graph.py", source), kind="smoke")
    assert report.exit == 1 and "does not import" in report.message


def test_a_class_cannot_read_each_other_or_the_results(plain_exercise, tmp_path):
    honest = write(tmp_path / "class/honest.py", RIGHT)
    write(tmp_path / "class/copier.py", f"exec(open({str(honest)!r}).read())\n")
    write(tmp_path / "class/importer.py", "from honest import encode\n")
    write(tmp_path / "class/peeker.py", f"import os\nos.listdir({str(tmp_path / 'out')!r})\n{RIGHT}")
    done = run("grade", plain_exercise, tmp_path / "class", "--out", tmp_path / "out", "--require-sandbox")
    assert "Sandbox layers on: rlimits, capabilities, landlock, seccomp." in done.stderr
    rows = (tmp_path / "out/grades.csv").read_text().splitlines()[1:]
    assert [row.split(",")[1] for row in rows] == ["fail", "pass", "fail", "fail"]


def test_require_sandbox_refuses_when_a_layer_is_missing(plain_exercise, tmp_path):
    write(tmp_path / "class/sample.py", RIGHT)
    write(tmp_path / "without/pyseccomp.py", "raise RuntimeError('Unable to find libseccomp')")
    arguments = ("grade", plain_exercise, tmp_path / "class", "--out", tmp_path / "out")
    refused = run(*arguments, "--require-sandbox", PYTHONPATH=str(tmp_path / "without"))
    assert refused.returncode == 5 and "seccomp would be off" in refused.stderr and not (tmp_path / "out").exists()
    assert "needs libseccomp" in " ".join(run(*arguments, PYTHONPATH=str(tmp_path / "without")).stderr.split())
