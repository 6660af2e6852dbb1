"""`mutate` on all of cachetools, beside an earlier revision of mutagrade: python -m benchmarks.against REVISION"""

import statistics
import tempfile
from functools import partial
from pathlib import Path

import click

from mutagrade.bundled import ROOT

from .contest import heading, row
from .projects import Installer, Project

CACHETOOLS = Project("cachetools", "8.0.5", "3.11", "-e . pytest")


@click.command()
@click.argument("revision")
@click.option("--rounds", default=3)
def main(revision: str, rounds: int) -> None:
    """Time this checkout and REVISION in turns. Nothing else should be running."""
    with tempfile.TemporaryDirectory() as folder:
        installer = Installer(Path(folder))
        ours, theirs = installer.prepare(CACHETOOLS), installer.prepare(CACHETOOLS, "earlier")
        # REVISION may be one that works only in the project's own environment.
        installer.add(theirs, "--constraints", ROOT / "constraints.txt", f"git+{ROOT.as_uri()}@{revision}")
        programs = {
            "this checkout": partial(ours.mutate, program := installer.mutagrade()),
            "this checkout, --no-explain": partial(ours.mutate, program, "--no-explain"),
            revision: partial(theirs.mutate, theirs.folder / ".venv/bin/mutagrade"),
        }
        runs = [{name: mutate() for name, mutate in programs.items()} for _ in range(rounds)]
    seconds = {name: statistics.median(run[name][0] for run in runs) for name in programs}
    statuses = {name: {each["id"]: each["status"] for each in runs[-1][name][1]} for name in programs}
    print(heading("Revision", "Mutants", "Time", f"Over {revision}'s", "Other statuses"))
    for name in programs:
        others = sum(status != statuses[revision].get(mutant) for mutant, status in statuses[name].items())
        print(
            row(name, len(statuses[name]), f"{seconds[name]:.1f} s", f"{seconds[name] / seconds[revision]:.2f}", others)
        )


if __name__ == "__main__":
    main()
