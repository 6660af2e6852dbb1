"""Prints the tables of docs/benchmarks.md."""

import os
import platform
import tempfile
from pathlib import Path

import click

from .agreement import agreement
from .contest import HEADING, measure
from .harness import check, class_scaling, generated, matrix, startup, submissions
from .large_runs import large_package, mutant_scaling, shards
from .libraries import libraries, other_tools
from .reference import reference, reference_scaling

CONTESTS = {each.__name__: each for each in (generated, matrix, check, submissions, startup, reference)}
TABLES = {
    each.__name__: each
    for each in (
        libraries,
        other_tools,
        agreement,
        reference_scaling,
        class_scaling,
        mutant_scaling,
        shards,
        large_package,
    )
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([*CONTESTS, *TABLES]))
def main(names: tuple[str, ...]) -> None:
    """Run the named benchmarks, or all of them. Nothing else should be running."""
    print(f"Python {platform.python_version()}, {platform.system()} {platform.machine()}, {os.cpu_count()} cores\n")
    print(HEADING)
    for name in names or [*CONTESTS, *TABLES]:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["MUTAGRADE_CACHE_DIR"] = f"{folder}/cache"
            if name in TABLES:
                print()
                rows = TABLES[name](Path(folder))
            else:
                rows = map(measure, CONTESTS[name](Path(folder)))
            for row in rows:
                print(row, flush=True)


main()
