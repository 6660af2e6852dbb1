"""Grading any class against a pytest process per submission. `python -m benchmarks.own_class --help`"""

import os
import queue
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

import mutagrade

from .contest import HEADING, Contest, measure
from .harness import JOBS, run_mutagrade


class _PlainPytest:
    """As a teacher's script would: put the file in place, run pytest, and stop it if it hangs."""

    def __init__(self, exercise: mutagrade.Exercise, folder: Path, timeout: float) -> None:
        self._unit, self._timeout = exercise.project.units[0], timeout
        self._tests = str(Path(exercise.project.suite.paths[0]).relative_to(exercise.project.root))
        self._free: queue.SimpleQueue[Path] = queue.SimpleQueue()
        for number in range(JOBS):
            self._free.put(shutil.copytree(exercise.project.root, folder / f"pytest{number}"))

    def passes(self, submission: Path) -> bool:
        copy = self._free.get()
        for place in (copy / self._unit.reference_path, copy / self._unit.path.removeprefix("python/")):
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(submission, place)
            shutil.rmtree(place.parent / "__pycache__", ignore_errors=True)
        # Without the exercise's options and the installed plugins, which would only slow the peer down.
        command = [sys.executable, "-m", "pytest", self._tests, "-q", "--tb=no", "-oaddopts=", "-pno:cacheprovider"]
        environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        try:
            done = subprocess.run(
                command, cwd=copy, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=self._timeout
            )
            return done.returncode == 0 and bool(re.search(rb"\d+ passed", done.stdout))
        except subprocess.TimeoutExpired:
            return False
        finally:
            self._free.put(copy)


@click.command()
@click.argument("exercise", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.argument("submissions", type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path))
@click.option("--timeout", default=10.0, show_default=True, help="Seconds after which the peer stops a submission.")
def main(exercise: Path, submissions: Path, timeout: float) -> None:
    """SUBMISSIONS has a .py file for each student. The peer runs them with no sandbox, so read them first."""
    files = sorted(submissions.glob("*.py"))
    if not files:
        raise click.UsageError(f"{submissions} has no .py file.")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        peer = _PlainPytest(mutagrade.load(exercise), folder, timeout)

        def ours() -> set[str]:
            rows = run_mutagrade("grade", exercise, submissions, "--out", folder / "results", cwd=folder)["students"]
            # The peer has only the tests.
            return {row["file"] for row in rows if row["result"] == "pass" or "every test passes" in row["note"]}

        def theirs() -> set[str]:
            with ThreadPoolExecutor(JOBS) as pool:
                return {file.name for file, passed in zip(files, pool.map(peer.passes, files), strict=True) if passed}

        work = f"{len(files):,} submissions, with counterexamples"
        print(HEADING)
        print(measure(Contest(work, "a pytest process per submission", 3, ours, theirs, rounds=1)))


if __name__ == "__main__":
    main()
