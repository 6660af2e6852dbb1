"""The main commands beside an earlier revision of mutagrade: python -m benchmarks.against REVISION"""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path

import click

from examples.sample_class import right_and_wrong, write_class
from mutagrade.bundled import ROOT

from .contest import heading, row
from .harness import JOBS
from .projects import Installer, Prepared, Project

CACHETOOLS = Project("cachetools", "8.0.5", "3.11", "-e . pytest")

_PROGRAM = ".venv/bin/mutagrade"
_RIGHT, _STUDENTS = ROOT / "impl/solutions/enter_leave.py", 40
_AFRESH = ("--no-cache", "--jobs", JOBS)
# Each command has a number by which its rounds are multiplied, as a short one varies more.
_COMMANDS: dict[str, tuple[int, tuple[object, ...]]] = {
    "`--help`": (7, ("--help",)),
    "`check` again, cache on": (7, ("check", "M06.1", _RIGHT)),
    "`check` of a right solution": (2, ("check", "M06.1", _RIGHT, *_AFRESH)),
    "`check` of a wrong one (pre-order)": (2, ("check", "M06.1", ROOT / "examples/preorder.py", *_AFRESH)),
    "`check` of a wrong one (textbook)": (2, ("check", "M06.1", ROOT / "examples/textbook.py", *_AFRESH)),
    "`matrix M06.1`": (1, ("matrix", "M06.1", *_AFRESH)),
    f"`grade` of {_STUDENTS} students": (1, ("grade", "M06.1", "../class", "--out", "out", *_AFRESH)),
}


def _timed(program: Path, arguments: Sequence[object], folder: Path) -> tuple[float, int]:
    """Returns the time and the exit code."""
    folder.mkdir(exist_ok=True)
    variables = os.environ | {"MUTAGRADE_CACHE_DIR": str(folder / "cache")}
    start = time.perf_counter()
    done = subprocess.run([program, *map(str, arguments)], cwd=folder, env=variables, capture_output=True, check=False)
    return time.perf_counter() - start, done.returncode


def _row(work: str, ours: Sequence[float], theirs: Sequence[float]) -> str:
    now, before = statistics.median(ours), statistics.median(theirs)
    return row(work, f"{now:.2f} s", f"{before:.2f} s", f"{now / before:.2f}")


def _on_the_exercise(programs: Sequence[Path], folder: Path, rounds: int) -> Iterator[str]:
    write_class(folder / "class", right_and_wrong(), _STUDENTS)
    for work, (factor, arguments) in _COMMANDS.items():
        sides = [partial(_timed, each, arguments, folder / f"side{number}") for number, each in enumerate(programs)]
        runs = [[run() for run in sides] for _ in range(rounds * factor)]
        if {code for pair in runs for _, code in pair} not in ({0}, {1}):
            raise SystemExit(f"{work} does not give one verdict: {runs}")
        yield _row(work, [ours for (ours, _), _ in runs], [theirs for _, (theirs, _) in runs])


def _on_cachetools(installer: Installer, program: Path, earlier: Prepared, rounds: int) -> Iterator[str]:
    project = installer.prepare(CACHETOOLS)
    sides = {
        "`mutate` on cachetools": partial(project.mutate, program),
        "the same with `--no-explain`": partial(project.mutate, program, "--no-explain"),
    }
    ours, theirs = [], []
    for _ in range(rounds):
        ours.append({work: mutate() for work, mutate in sides.items()})
        theirs.append(earlier.mutate(earlier.folder / _PROGRAM))
    before = {each["id"]: each["status"] for each in theirs[-1][1]}
    for work in sides:
        mutants = ours[-1][work][1]
        others = sum(each["status"] != before.get(each["id"], each["status"]) for each in mutants)
        about = f"{work}: {len(mutants):,} mutants against {len(before):,}, {others} with another status"
        yield _row(about, [run[work][0] for run in ours], [seconds for seconds, _ in theirs])


@click.command()
@click.argument("revision")
@click.option("--rounds", default=3)
def main(revision: str, rounds: int) -> None:
    """Time this checkout and REVISION in turns. Nothing else should be running."""
    with tempfile.TemporaryDirectory() as folder:
        installer = Installer(Path(folder))
        program, earlier = installer.mutagrade(), installer.prepare(CACHETOOLS, "earlier")
        # REVISION may be one that works only in the project's own environment.
        installer.add(earlier, "--constraints", ROOT / "constraints.txt", f"git+{ROOT.as_uri()}@{revision}")
        print(heading("Work", "This checkout", revision, "Ratio"))
        for line in chain(
            _on_the_exercise([program, earlier.folder / _PROGRAM], Path(folder), rounds),
            _on_cachetools(installer, program, earlier, rounds),
        ):
            print(line, flush=True)


if __name__ == "__main__":
    main()
