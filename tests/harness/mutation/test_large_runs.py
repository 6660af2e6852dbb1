"""Large runs: lists, rounds, a time limit, shards, a cluster, and fixtures that are built once."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack

import builders
import pytest
from projects import CALC_VERDICTS, environment, lay_out, mutate, shop, verdicts
from support import append, processes_in, run, run_json, statuses, wait_for, write

import mutagrade
from mutagrade.mutation import cluster, pace
from mutagrade.mutation.results import Shard
from mutagrade.mutation.shards import merged
from mutagrade.project.interpreter import describe
from mutagrade.project.reading import read_project

slow = pytest.mark.slow
pytestmark = pytest.mark.usefixtures("no_plugins")


def test_a_list_names_and_counts_the_mutants_without_a_test(tmp_path):
    done = run("mutate", "--list", cwd=shop(tmp_path, {"tests/conftest.py": "raise SystemExit\n"}))
    assert done.returncode == 0 and "src/shop/calc.py:6  is_adult#1  return age > 18\n" in done.stdout
    assert done.stdout.endswith("5 mutants, 5 to run\n")


@slow
def test_small_rounds_give_the_same_results_and_each_survivor_is_announced_once(tmp_path, monkeypatch):
    monkeypatch.setattr(pace, "MOST_IN_A_ROUND", 2)
    said = []
    assert verdicts(mutate(shop(tmp_path), announce=said.append)) == CALC_VERDICTS
    assert "Running 5 mutants, which may take about" in said[0] and len(said) == 3


@pytest.mark.soak
def test_when_the_time_runs_out_every_file_has_had_a_turn_nothing_passes_and_a_rerun_carries_on(tmp_path):
    files = {f"{name}.py": f"def {name}():\n    return {list(range(150))}\n" for name in "abc"}
    tests = "".join(
        f"def test_{name}():\n    assert {name}.{name}() == [*range(150)] or time.sleep(0.1)\n" for name in "abc"
    )
    project = lay_out(tmp_path, files | {"test_all.py": f"import a, b, c, time\n{tests}"})
    result = run_json("mutate", "--max-time", "10s", "--threshold", "0", cwd=project)
    assert (result["exit"], result["passed"], result["is_out_of_time"], len(result["mutants"])) == (1, False, True, 450)
    assert set(statuses(result).values()) == {"killed", "not_run"}
    assert {each["file"] for each in result["mutants"] if each["status"] == "killed"} == set(files)
    killed = next(each["id"] for each in result["mutants"] if each["status"] == "killed")
    assert run_json("mutate", "--only", killed, cwd=project)["reused"] == 1


@pytest.fixture(scope="module")
def sharded(tmp_path_factory):
    """A project with the output of each of three shards, which ran in checkouts of their own."""
    folder = tmp_path_factory.mktemp("shards")
    extra = {"src/shop/more.py": "LIMIT = 3\ndef check(n):\n    raise ValueError('Too much')\n"}
    for number in (1, 2, 3):
        project = shop(folder / f"job{number}/shop", extra)
        done = run("mutate", "--json", "--shard", f"{number}/3", cwd=project, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
        assert done.returncode == 0
        write(folder / f"{number}.json", done.stdout.encode("utf-16" if number == 2 else "utf-8"))
    return folder


@slow
def test_merged_shards_give_the_report_pages_and_exit_code_of_one_run(sharded):
    def files(name):
        return [
            "--html",
            sharded / f"{name}.html",
            "--stryker",
            sharded / f"{name}.st",
            "--markdown",
            sharded / f"{name}.md",
        ]

    one = run_json("mutate", *files("one"), cwd=sharded / "job1/shop")
    assert run_json("merge", "3.json", "1.json", "2.json", *files("merged"), cwd=sharded) == one
    assert (one["exit"], len(one["mutants"])) == (1, 11)
    for suffix in ("html", "st", "md"):
        assert (sharded / f"merged.{suffix}").read_text() == (sharded / f"one.{suffix}").read_text()


def shard(number, killer, flaky=()):
    mutants = (builders.result(id=f"m{number}", origin="generated", killed_by=[killer]),)
    about = Shard(number, 2, "same", (number,), {}, has_all_mutants=True)
    return str(number), builders.matrix(tests=("a", "b", "c"), mutants=mutants, shard=about, flaky=flaky, threshold=0.5)


def test_a_test_adds_no_kill_only_if_it_adds_none_in_any_shard():
    whole, _ = merged([shard(1, "a"), shard(2, "b")])
    assert (whole.sole_killers, whole.redundant, whole.passed) == ({"a": ("m1",), "b": ("m2",)}, ("c",), True)


def test_a_test_that_one_shard_finds_flaky_loses_its_kills_in_all():
    whole, _ = merged([shard(1, "a", flaky=("b",)), shard(2, "b")])
    assert [(each.status, each.killed_by) for each in whole.mutants] == [("killed", ("a",)), ("not_run", ())]
    assert not whole.passed and "Mend or deselect b" in whole.notes[0]


@slow
@pytest.mark.parametrize(
    ("files", "message"),
    [
        ("1.json 3.json", "a shard is missing: 2/3"),
        ("1.json 2.json 3.json 1.json", "are both shard 1"),
        ("1.json 2.json other.json", "comes from other code"),
        ("1.json 2.json cut.json", "cut.json is not a whole report"),
        ("1.json 2.json 4.json", "cannot read 4.json"),
    ],
)
def test_a_missing_repeated_or_foreign_shard_is_refused(sharded, files, message):
    write(sharded / "cut.json", (sharded / "3.json").read_bytes()[:-50])
    if "other" in files:
        other = shop(sharded / "other/shop", {"src/shop/more.py": (sharded / "job1/shop/src/shop/more.py").read_text()})
        append(other / "tests/test_calc.py", "def test_more(): pass\n")
        write(sharded / "other.json", run("mutate", "--json", "--shard", "3/3", cwd=other).stdout.encode())
    done = run("merge", *files.split(), cwd=sharded)
    assert done.returncode == 5 and message in done.stderr


@pytest.mark.parametrize("flags", ["--shard 0/2", "--shard 3/2", "--shard x", "--max-time 0", "--max-time soon"])
def test_a_bad_shard_or_time_is_refused(tmp_path, flags):
    done = run("mutate", *flags.split(), cwd=shop(tmp_path))
    assert done.returncode == 5 and flags in done.stderr


def dask(stack, *arguments, **variables):
    command = [sys.executable, "-m", "dask", *map(str, arguments), "--host", "127.0.0.1", "--no-dashboard"]
    process = stack.enter_context(
        subprocess.Popen(
            [*command, "--dashboard-address", "127.0.0.1:0"], env=os.environ | variables, stderr=subprocess.DEVNULL
        )
    )
    stack.callback(process.kill)
    return process


@slow
def test_a_cluster_gives_the_results_of_one_run_although_a_worker_is_killed(tmp_path, scratch):
    import distributed

    project, file = shop(tmp_path / "shop"), tmp_path / "scheduler.json"
    with ExitStack() as stack:
        dask(stack, "scheduler", "--port", 0, "--scheduler-file", file)
        address = json.loads(wait_for(lambda: file.exists() and file.read_text()))["address"]
        worker = ("worker", address, "--nthreads", 1, "--no-nanny", "--local-directory", tmp_path)
        doomed, _ = dask(stack, *worker, TMPDIR=str(scratch)), dask(stack, *worker)
        client = stack.enter_context(distributed.Client(address, set_as_default=False))
        client.wait_for_workers(2)
        python = environment(tmp_path / "other", "pytest", "six", pinned=False)
        needs = cluster.needs_of(read_project(project, None), describe(python, ""))
        with pytest.raises(mutagrade.UsageError, match="has no six"):
            client.run(cluster.interpreter_for, needs._replace(executable="/absent/python"))

        command = [sys.executable, "-P", "-m", "mutagrade", "mutate", "--json", "--no-explain", "--cluster", address]
        with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE) as running:
            wait_for(lambda: any(scratch.glob("mutagrade-*/*/snapshot")))
            doomed.kill()
            result = json.load(running.stdout)
    assert {each["name"]: each["status"] for each in result["mutants"]} == CALC_VERDICTS and result["exit"] == 1
    wait_for(lambda: not processes_in(scratch))


def with_a_database(folder, fixture_body):
    code = f"def many():\n    return {list(range(25))}\ndef salt():\n    return 1\n"
    conftest = f"""\
        import calc, pytest, threading, time
        @pytest.fixture(scope="session", autouse=True)
        def database():
            {fixture_body}
            yield calc.salt()
        """
    tests = "import calc\ndef test_it(database):\n    assert calc.many() == [*range(25)] and calc.salt() == database\n"
    return lay_out(folder / "project", {"calc.py": code, "conftest.py": conftest, "test_calc.py": tests})


@pytest.mark.soak
def test_a_session_fixture_is_built_a_few_times_but_anew_for_a_mutant_that_it_runs(tmp_path):
    """The fixture counts its builds in a file outside the project, as a test database would be."""
    builds = tmp_path / "builds"
    report = mutate(
        with_a_database(tmp_path, f"open({str(builds)!r}, 'a').write('x')"), options=mutagrade.Options(jobs=1)
    )
    assert verdicts(report) == {f"many#{number}": "killed" for number in range(1, 26)} | {"salt#1": "survived"}
    assert len(builds.read_text()) < 10


@slow
def test_a_session_fixture_with_a_thread_is_not_shared_by_forks(tmp_path):
    project = with_a_database(tmp_path, "threading.Thread(target=time.sleep, args=[60], daemon=True).start()")
    done = run("mutate", "--only", "many#1", cwd=project, MUTAGRADE_DEBUG="1")
    assert done.returncode == 0 and "no built server starts" in done.stderr
