"""`mutate` on many mutants: its memory and its pace at two sizes, and its shards and a cluster beside one run."""

import json
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean

from .contest import heading, row
from .harness import JOBS, watched
from .projects import Installer, Prepared, Project

_FUNCTIONS_PER_MODULE, _MUTANTS_PER_FUNCTION = 20, 12
_FUNCTION = """
def price_{n}(count, unit):
    total = count * unit
    if count > 10:
        total = total - {n} - 1
    return total + 2
"""
_TEST = """\
from shop import prices_{module} as prices

def test_prices():
    for n in range({functions}):
        price = getattr(prices, f"price_{{n}}")
        assert (price(10, 3), price(11, 3)) == (32, 34 - n)
"""
_SHARDS = 4
_LARGE, _LARGE_PACKAGE = Project("networkx", "3.6.1", "3.11", "-e . pytest"), "networkx/algorithms/shortest_paths"
_SHARDED = Project("tinydb", "4.9.0", "3.11", "-e . pytest pytest-cov pyyaml")


def _write_project(folder: Path, modules: int) -> None:
    (folder / "shop").mkdir(parents=True)
    (folder / "tests").mkdir()
    (folder / "shop/__init__.py").touch()
    code = "".join(_FUNCTION.format(n=n) for n in range(_FUNCTIONS_PER_MODULE))
    for module in range(modules):
        (folder / f"shop/prices_{module}.py").write_text(code)
        test = _TEST.format(module=module, functions=_FUNCTIONS_PER_MODULE)
        (folder / f"tests/test_prices_{module}.py").write_text(test)


def mutant_scaling(folder: Path) -> Iterator[str]:
    """A generated project, with the same work for each mutant."""
    yield heading("Mutants", "Tests", "Time", "Per mutant", "Peak of the judge")
    for size in (5_000, 50_000):
        project = folder / f"project{size}"
        _write_project(project, round(size / _FUNCTIONS_PER_MODULE / _MUTANTS_PER_FUNCTION))
        command = [sys.executable, "-m", "mutagrade", "mutate", "--json", "--no-cache", "--jobs", str(JOBS)]
        usage = watched(command, project, folder / "report.json")
        report = json.loads((folder / "report.json").read_text())
        mutants = len(report["mutants"])
        each = f"{1000 * usage.seconds / mutants:.1f} ms"
        yield row(f"{mutants:,}", len(report["tests"]), f"{usage.seconds:.0f} s", each, f"{usage.judge_mb} MB")


def _run(project: Prepared, *arguments: str | Path) -> tuple[float, str]:
    start = time.perf_counter()
    command = [sys.executable, "-m", "mutagrade", *arguments, "--json"]
    done = subprocess.run(command, cwd=project.folder, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1):
        raise SystemExit(done.stderr[-2000:])
    return time.perf_counter() - start, done.stdout


def _dask(stack: ExitStack, *arguments: str | Path) -> "subprocess.Popen[bytes]":
    on_loopback = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    command = [sys.executable, "-m", "dask", *arguments, *on_loopback]
    process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
    stack.callback(process.kill)
    return process


def _on_a_cluster(project: Prepared, flags: list[str], file: Path, fatal_seconds: float) -> tuple[float, str]:
    with ExitStack() as stack:
        _dask(stack, "scheduler", "--port", "0", "--scheduler-file", file)
        workers = [_dask(stack, "worker", "--scheduler-file", file, "--nthreads=1", "--no-nanny") for _ in range(JOBS)]
        time.sleep(5)
        threading.Timer(fatal_seconds, workers[0].kill).start()
        return _run(project, "mutate", *flags, "--cluster", json.loads(file.read_text())["address"])


def shards(folder: Path) -> Iterator[str]:
    """The shards run one after another, as they would on machines of their own."""
    project, flags = Installer(folder).prepare(_SHARDED), ["--no-cache", "--no-explain", "--python", ".venv"]
    seconds, whole = _run(project, "mutate", *flags)
    expected = [(each["id"], each["status"]) for each in json.loads(whole)["mutants"]]

    def likeness(output: str) -> str:
        found = [(each["id"], each["status"]) for each in json.loads(output)["mutants"]]
        return f"{sum(one == other for one, other in zip(found, expected, strict=True)):,} of {len(expected):,}"

    yield heading(_SHARDED.name, "Time", "Statuses as in one run")
    yield row("one run", f"{seconds:.0f} s", "")
    times, files = [], [folder / f"{number}.json" for number in range(1, _SHARDS + 1)]
    for file in files:
        taken, output = _run(project, "mutate", *flags, "--shard", f"{file.stem}/{_SHARDS}")
        times.append(taken)
        file.write_text(output)
    balance = f"{max(times):.1f} s for the longest, {max(times) / fmean(times):.2f} times their mean"
    yield row(f"{_SHARDS} shards, merged", balance, likeness(_run(project, "merge", *files)[1]))
    taken, output = _on_a_cluster(project, flags, folder / "scheduler.json", seconds / 2)
    yield row(f"{JOBS} workers, one killed after {seconds / 2:.0f} s", f"{taken:.0f} s", likeness(output))


def large_package(folder: Path) -> Iterator[str]:
    """One whole run under the default settings, with the package's own tests."""
    project = Installer(folder).prepare(_LARGE)
    flags = [_LARGE_PACKAGE, f"{_LARGE_PACKAGE}/tests", "--no-cache", "--python", ".venv", "--jobs", str(JOBS)]
    seconds, output = _run(project, "mutate", *flags)
    report = json.loads(output)
    statuses = Counter(each["status"] for each in report["mutants"])
    yield heading(f"{_LARGE.name} {_LARGE.version}", "Tests", "Mutants", "Time")
    listed = ", ".join(f"{number:,} {status}" for status, number in statuses.most_common())
    yield row(_LARGE_PACKAGE, len(report["tests"]), f"{statuses.total():,}: {listed}", f"{seconds:.0f} s")
